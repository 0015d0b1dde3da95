"""What a partition is lowered to: commands, each an operator with its parameters, over buffers."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from armlet.delegates.neon.library import Operator
from armlet.runtime.graph import Array

# For an array of output rows: the first input row that each one reads, and the row after its last.
# Both rise with the output row, and may lie in the padding.
Reach = Callable[[Array], tuple[Array, Array]]


class Buffer:
    """Bytes with no address yet. They lie in the scratch memory, unless they have a `home` or a `parent`."""

    __slots__ = ("depth", "home", "offset", "parent", "ring_rows", "size")

    def __init__(self, size: int, home: Array | int | None = None) -> None:
        self.size = size
        self.home = home  # a constant or a variable's storage, or a position among the bound inputs and outputs
        self.parent: Buffer | None = None  # the buffer that it is a part of
        self.depth = 0  # of the parts within parts that it holds
        self.offset = 0  # in its parent, or else in the scratch memory
        self.ring_rows = 0  # how many rows it holds, where it lives only inside a band

    @property
    def root(self) -> Buffer:
        buffer = self
        while buffer.parent:
            buffer = buffer.parent
        return buffer


class Operand(NamedTuple):
    """With `row_bytes` of 0, a command may touch all of it at any time. Otherwise it goes by rows: the very rows
    that the command is making, or those that `reach` gives."""

    buffer: Buffer
    offset: int = 0
    row_bytes: int = 0
    reach: Reach | None = None

    def at(self, offset: int) -> Operand:
        return Operand(self.buffer, self.offset + offset, self.row_bytes, self.reach)

    def by_rows(self, row_bytes: int, reach: Reach | None = None) -> Operand:
        return Operand(self.buffer, self.offset, row_bytes, reach)


class Command(NamedTuple):
    operator: Operator
    parameters: dict[str, Any]
    reads: list[Operand]
    writes: list[Operand]
    nodes: tuple[int, ...]
    rows: int
    image_rows: int
    work: int
    threads: int
    workspace_bytes: int
    in_place: bool
    fault: str


class Group(NamedTuple):
    """Commands that take turns. `marks[c][r]` is how many rows command c has made before round r."""

    commands: list[Command]
    marks: list[list[int]]
