"""The options that every delegate has, as flags."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from armlet.runtime.settings import Settings

_FLAGS = {
    "max_delegated_partitions": ("N", "keep the N best partitions; 0 means no limit"),
    "min_nodes_per_partition": ("N", "leave out smaller partitions"),
    "first_delegate_node_index": ("N", "leave out the nodes before this one"),
    "last_delegate_node_index": ("N", "leave out the nodes after this one"),
    "exclude_ops": ("A,B", "leave out these ops, such as ADD,MEAN"),
    "rank_by": ("work|nodes", "what makes a partition the best; default: work"),
}


def add_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("partitions, for each --delegate, or else for the default")
    for name, (metavar, text) in _FLAGS.items():
        group.add_argument(f"--{name.replace('_', '-')}", metavar=metavar, help=text)
    group.add_argument("--require-full-delegation", action="store_true", help="fail if they leave any node")


def limited(args: Namespace, settings: Settings) -> Settings:
    """`settings` under the flags. The delegates check the values."""
    limits = {name: value for name in _FLAGS if (value := getattr(args, name)) is not None}
    if not limits and not args.require_full_delegation:
        return settings
    delegates = {name: {**options, **limits} for name, options in named(settings).delegates.items()}
    if args.require_full_delegation:  # only the last can tell that a node is left over
        delegates[list(delegates)[-1]]["require_full_delegation"] = True
    return settings._replace(delegates=delegates)


def named(settings: Settings) -> Settings:
    """With the default delegate named, if no other is."""
    if not settings.delegates and not settings.default_delegate:
        raise ValueError("this needs a delegate, and `--delegate none` leaves none")
    return settings._replace(delegates=settings.delegates or {"neon": {}})
