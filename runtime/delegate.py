"""What a delegate is, the options that every one has, and how one is found by name."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import import_module
from typing import Any, NamedTuple

from armlet.runtime.graph import Array, Tensor
from armlet.runtime.ops.base import Call

__all__ = ["Delegate", "Executable", "Partition"]

Span = tuple[tuple[int, ...], int, int]  # node indices, then a start on `time.monotonic_ns`'s clock and a duration

_FLAG_WORDS = {"true": True, "false": False, "1": True, "0": False}


class Partition(NamedTuple):
    """Nodes that one delegate runs as one step. Every shape in it is known."""

    calls: tuple[Call[Any], ...]  # in an order that can run
    inputs: tuple[int, ...]  # tensors that come from outside; constants and variables are on the tensors themselves
    outputs: tuple[int, ...]  # tensors that something outside reads
    tensors: Sequence[Tensor]  # the subgraph's, by index
    threads: int


class Executable:
    """A compiled partition."""

    scratch_bytes = 0  # arena memory that it needs while it runs; the contents do not last between runs

    def bind(self, inputs: Sequence[Array], outputs: Sequence[Array], scratch: Array) -> Callable[[], object]:
        """Returns what runs the partition, reading and writing these C-contiguous arrays in place.

        It is called again whenever the user binds a buffer, so it is cheap, and only its result holds the arrays.
        The inputs may be read-only.
        """
        raise NotImplementedError

    def bind_timed(
        self, inputs: Sequence[Array], outputs: Sequence[Array], scratch: Array
    ) -> Callable[[], list[Span]] | None:
        """Like `bind`, for profiling: the result also says when each node ran. With None, it is timed as a whole.

        Fused nodes share a span, and a node that runs in bands may have several.
        """
        return None


class Delegate:
    """Takes nodes from the NumPy kernels. The runtime does the partitioning, the limits and the report.

    A subclass takes its own options as keyword-only arguments, and passes the rest on. Any value may be a string.
    """

    name = "delegate"
    description = ""  # what it runs on, for reports
    takes_unknown_ops = False  # whether it is also asked about nodes that Armlet has no kernel for

    def __init__(
        self,
        *,
        max_delegated_partitions: int | str = 0,
        min_nodes_per_partition: int | str = 1,
        first_delegate_node_index: int | str = 0,
        last_delegate_node_index: int | str = 2**31 - 1,
        exclude_ops: Iterable[str] | str = (),
        rank_by: str = "work",
        require_full_delegation: bool | str = False,
        **unknown: Any,
    ) -> None:
        """docs/delegates.md describes the options. Raises ValueError for an unknown one or a bad value."""
        if unknown:
            raise ValueError(f"Unknown option {', '.join(unknown)}; the options are {', '.join(self.option_names())}")
        self.max_delegated_partitions = integer_option("max_delegated_partitions", max_delegated_partitions)
        self.min_nodes_per_partition = integer_option("min_nodes_per_partition", min_nodes_per_partition, 0)
        first = integer_option("first_delegate_node_index", first_delegate_node_index, 0)
        self.node_range = first, integer_option("last_delegate_node_index", last_delegate_node_index, first)
        self.exclude_ops = _op_names(exclude_ops) if exclude_ops else frozenset()
        self.rank_by = choice_option("rank_by", rank_by, ("work", "nodes"))
        self.require_full_delegation = flag_option("require_full_delegation", require_full_delegation)

    @classmethod
    def option_names(cls) -> list[str]:
        """Its own options, then the shared ones."""
        constructors = (vars(ancestor).get("__init__") for ancestor in cls.__mro__)
        return list(dict.fromkeys(name for init in constructors for name in getattr(init, "__kwdefaults__", ()) or ()))

    def refusal(self, call: Call[Any]) -> str | None:
        """Why it cannot take this node, or None if it can."""
        raise NotImplementedError

    def compile(self, partition: Partition) -> Executable:
        """If this raises, the nodes go to the next delegate, with a warning."""
        raise NotImplementedError


def integer_option(name: str, value: object, least: int | None = None) -> int:
    try:
        number = int(str(value))  # by way of text, so that 1.5 and True are refused
    except ValueError:
        raise ValueError(f"{name} is {value!r}, not a whole number") from None
    if least is not None and number < least:
        raise ValueError(f"{name} is {number}, not {least} or more")
    return number


def flag_option(name: str, value: object) -> bool:
    return _FLAG_WORDS[choice_option(name, value, _FLAG_WORDS)]


def choice_option(name: str, value: object, choices: Iterable[str]) -> str:
    if (word := str(value).lower()) not in choices:
        raise ValueError(f"{name} is {value!r}, not one of {', '.join(choices)}")
    return word


def _op_names(given: Iterable[str] | str) -> frozenset[str]:
    from armlet.runtime.format.schema import BUILTIN_OPS
    from armlet.runtime.ops.registry import find_op, own_ops

    words = [str(word).strip() for word in (given.split(",") if isinstance(given, str) else given)]
    names = frozenset(word.upper() if word.upper() in BUILTIN_OPS else word for word in words if word)
    if strangers := sorted(name for name in names if name not in BUILTIN_OPS and not find_op(name)):
        raise ValueError(f"exclude_ops has {', '.join(strangers)}, which is not one of {', '.join(own_ops())}")
    return names


def load_delegate(library: str | os.PathLike[str], options: Mapping[str, Any] | None = None) -> Delegate:
    """Makes a delegate from its name, such as "neon", or from a TensorFlow Lite plugin, such as "libedgetpu.so.1".

    Option values may be strings. Raises ValueError, which for a missing plugin is also an OSError.
    """
    name = os.fspath(library)
    try:
        if "/" in name or ".so" in name:
            return _delegate_type("tflite")(library=name, **(options or {}))
        return _delegate_type(name)(**(options or {}))
    except (TypeError, ValueError) as error:
        if isinstance(error, OSError):
            raise
        raise ValueError(f"Failed to load delegate from {name}\n{error}") from None


def _delegate_type(name: str) -> Callable[..., Delegate]:
    module = f"armlet.delegates.{name}"
    try:
        if name.isidentifier() and (found := getattr(import_module(module), "DELEGATE", None)):
            return found  # type: ignore[no-any-return]
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
    from armlet.runtime.delegate_plugins import installed_delegate

    return installed_delegate(name)
