"""Options that several commands take. Each `add_*` declares some, and the function after it reads them.

Imports are late, so that a board loads none of the cross-building code.
"""

from __future__ import annotations

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from armlet.cli import delegate_flags
from armlet.cross.machine import Machine

if TYPE_CHECKING:
    from armlet.cross.board import Board
    from armlet.cross.bundle import Contents
    from armlet.cross.ssh_board import SshBoard
    from armlet.runtime.feeds.images import Normalization
    from armlet.runtime.settings import Settings


def add_board(parser: ArgumentParser, purpose: str, required: bool = False) -> None:
    group = parser.add_argument_group("board")
    group.add_argument("--board", metavar="NAME", required=required, help=f"{purpose}: see `armlet boards`, or a .toml")
    group.add_argument("--toolchain", metavar="NAME", help="in place of the board's: zig, gcc, sdk or a .toml")
    group.add_argument("--distribution", metavar="NAME", help="in place of the board's: bookworm or trixie")


def board(args: Namespace) -> Board:
    from armlet.cross.board import load_board

    return load_board(args.board).using(args.toolchain, args.distribution)


def add_ssh(parser: ArgumentParser, required: bool = False) -> None:
    group = parser.add_argument_group("real board")
    group.add_argument("--ssh", metavar="[USER@]HOST", required=required, help="as for ssh; or ssh://USER@HOST:PORT")
    group.add_argument("--ssh-config", type=Path, metavar="FILE", help="in place of ~/.ssh/config")


@contextmanager
def ssh_board(args: Namespace) -> Iterator[SshBoard]:
    """The board at `--ssh`. A `--board` beside it gives the toolchain, threads and delegates."""
    from armlet.cross.probe import probe
    from armlet.cross.ssh import connect
    from armlet.cross.ssh_board import SshBoard

    described = board(args) if args.board else None
    with connect(args.ssh, args.ssh_config) as connection:
        found = probe(connection)
        yield SshBoard(connection, found, found.board(described).using(args.toolchain, args.distribution))


def add_machine(parser: ArgumentParser) -> None:
    add_board(parser, "run on this board, emulated unless --ssh is given")
    add_ssh(parser)


@contextmanager
def machine(args: Namespace) -> Iterator[Machine]:
    """This machine, the emulated `--board`, or the board at `--ssh`."""
    if args.ssh is not None:
        with ssh_board(args) as target:
            yield target
    elif args.ssh_config:
        raise ValueError("--ssh-config needs --ssh")
    elif args.board is not None:
        from armlet.cross.emulated_board import EmulatedBoard

        yield EmulatedBoard(board(args))
    elif args.toolchain or args.distribution:
        raise ValueError("--toolchain and --distribution need --board or --ssh")
    else:
        yield Machine()


def add_settings(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("running")
    group.add_argument("--threads", type=positive, metavar="N", help="default: the board's, or one for each core")
    group.add_argument(
        "--delegate",
        type=_delegate,
        action="append",
        metavar="NAME[,KEY=VALUE...]",
        help="in place of the board's; repeat it for several; `none` leaves out NEON, which otherwise takes the rest",
    )
    group.add_argument(
        "--limit",
        type=_limit,
        action="append",
        default=[],
        metavar="NAME=N",
        help="change a limit on what a model may ask for: tensor_bytes, arena_bytes, rank, nodes or nesting",
    )
    delegate_flags.add_arguments(parser)


@contextmanager
def limits(args: Namespace) -> Iterator[None]:
    """Puts `--limit` in force. Limits belong to the process, from where calls to a board and bundles take them."""
    if "limit" not in args:
        yield
        return
    from armlet.runtime import set_limits

    before = set_limits(**dict(args.limit))
    try:
        yield
    finally:
        set_limits(**before)


def settings(args: Namespace, defaults: Settings) -> Settings:
    return delegate_flags.limited(args, unlimited_settings(args, defaults))


def unlimited_settings(args: Namespace, defaults: Settings) -> Settings:
    chosen = defaults._replace(threads=args.threads or defaults.threads)
    if not args.delegate:
        return chosen
    delegates = dict(args.delegate)
    return chosen._replace(default_delegate=delegates.pop("none", None) is None, delegates=delegates).located(Path())


def add_inputs(parser: ArgumentParser, purpose: str = "one for each input of the model") -> None:
    """`args.input` is a list of paths for `armlet.runtime.feeds.inputs.load_inputs`."""
    parser.add_argument(
        "--input", type=Path, action="append", default=[], metavar="FILE", help=f"an image or a .npy file; {purpose}"
    )
    add_normalization(parser)


def add_normalization(parser: ArgumentParser) -> None:
    parser.add_argument("--mean", type=_numbers, metavar="M[,M,M]", help="images become (pixel - mean) / std")
    parser.add_argument("--std", type=_numbers, metavar="S[,S,S]", help="where only one is given, the other is 127.5")


def normalization(args: Namespace) -> Normalization | None:
    from armlet.runtime.feeds.images import Normalization

    given = {name: values for name in Normalization._fields if (values := getattr(args, name))}
    return Normalization(**given) if given else None


def add_contents(parser: ArgumentParser) -> None:
    parser.add_argument("--labels", type=Path, metavar="FILE", help="class names, one on each line")
    parser.add_argument("--app", type=Path, metavar="SCRIPT", help="what the launcher starts; default: `armlet run`")
    parser.add_argument("--self-contained", action="store_true", help="carry Python, NumPy and their libraries too")
    add_settings(parser)


def contents(args: Namespace, defaults: Settings) -> Contents:
    """What goes in a bundle."""
    from armlet.cross.bundle import Contents
    from armlet.cross.bundled import Bundled

    return Contents(Bundled(args.model, args.labels, settings(args, defaults), normalization(args)), args.app)


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def amount(text: str) -> float:
    try:
        if 0 <= float(text) < float("inf"):
            return float(text)
    except ValueError:
        pass
    raise ArgumentTypeError(f"{text!r} is not a number from 0 up")


def _limit(text: str) -> tuple[str, int]:
    name, equals, number = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"{text!r} is not NAME=N, such as nodes=200000")
    return name, positive(number)


def _numbers(text: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, text.split(",")))
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a number, or numbers with commas between") from None


def _delegate(text: str) -> tuple[str, dict[str, str]]:
    name, *words = re.split(r",(\w+)=", text)
    if "," in name:
        raise ArgumentTypeError(f"in {text!r}, each option must be KEY=VALUE")
    return name, dict(zip(words[::2], words[1::2], strict=True))
