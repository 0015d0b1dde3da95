"""What a delegate is, and how one is found by name."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any, NamedTuple

from armlet.runtime.graph import Array, Tensor
from armlet.runtime.ops.base import Call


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
        """Returns what runs the partition, reading and writing these C-contiguous arrays in place."""
        raise NotImplementedError


class Delegate:
    """Takes nodes from the NumPy kernels. The runtime does the partitioning, the limits and the report."""

    name = "delegate"
    takes_unknown_ops = False  # whether it is also asked about nodes that Armlet has no kernel for

    def __init__(self, *, max_delegated_partitions: int | str = 0) -> None:
        """Under a limit above 0, the partitions with the most estimated work stay."""
        try:
            self.max_delegated_partitions = int(max_delegated_partitions)
        except ValueError:
            raise ValueError(f"max_delegated_partitions is {max_delegated_partitions!r}, not a whole number") from None

    def refusal(self, call: Call[Any]) -> str | None:
        """Why it cannot take this node, or None if it can."""
        raise NotImplementedError

    def compile(self, partition: Partition) -> Executable:
        raise NotImplementedError


def load_delegate(library: str | os.PathLike[str], options: Mapping[str, Any] | None = None) -> Delegate:
    """Makes the delegate of that name, such as "neon". Option values may be strings. Raises ValueError."""
    name = os.fspath(library)
    module = f"armlet.delegates.{name}"
    try:
        if not name.isidentifier():
            raise ModuleNotFoundError(name=module)
        delegate: Delegate = import_module(module).DELEGATE(**(options or {}))
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        raise ValueError(f"Failed to load delegate from {name}\nThere is no delegate of that name") from None
    except (TypeError, ValueError) as error:
        raise ValueError(f"Failed to load delegate from {name}\n{error}") from None
    return delegate
