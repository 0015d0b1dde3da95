"""Commands whose inputs broadcast against each other. csrc/operators/broadcast.h goes along what this lays out."""

from __future__ import annotations

from collections.abc import Sequence
from math import gcd, prod
from typing import Any, NamedTuple

from armlet.delegates.neon.builder import ProgramBuilder
from armlet.delegates.neon.commands import Operand
from armlet.runtime.graph import Shape
from armlet.runtime.ops.base import Call

_AXES, _INPUTS, _SPREAD_EXCESS = 6, 3, 32  # as in the C
_PIECE_BYTES = 4096  # of each input
_LONGEST_STEP = 16  # of a microkernel, in values


class Values(NamedTuple):
    operand: Operand
    shape: Shape
    itemsize: int


def inputs_of(builder: ProgramBuilder, call: Call[Any]) -> list[Values]:
    return [Values(builder.input(call, i), x.shape, x.dtype.itemsize) for i, x in enumerate(call.inputs)]


def rank_refusal(call: Call[Any]) -> str | None:
    shape = call.output.shape
    return f"it has more than {_AXES} axes" if len(shape) - shape.count(1) > _AXES else None


def combine(
    builder: ProgramBuilder, operator: str, inputs: Sequence[Values], call: Call[Any], cost: int, **parameters: Any
) -> None:
    """Makes the node's output. The operator calls its inputs x, y and z. `cost` is a value's share of the work."""
    output = Values(builder.output(call), call.output.shape, call.output.dtype.itemsize)
    combine_into(builder, operator, inputs, output, cost, **parameters)


def combine_into(
    builder: ProgramBuilder, operator: str, inputs: Sequence[Values], output: Values, cost: int, **parameters: Any
) -> None:
    count, rank = prod(output.shape), len(output.shape)
    shapes = [(1,) * (rank - len(x.shape)) + x.shape for x in inputs]
    sizes = [x.itemsize for x in inputs]
    axes = _merged_axes(output.shape, shapes, sizes)
    rows = prod(output.shape[:2]) if rank == 4 else 1
    if rows > 1 and any(shape[:2] not in (output.shape[:2], (1, 1)) for shape in shapes):
        rows = 1
    for name, x, shape in zip("xyz", inputs, shapes, strict=False):
        follows_rows = shape[:2] == output.shape[:2] if rows > 1 else prod(shape) == count
        parameters[name] = x.operand.by_rows(prod(shape) * x.itemsize // rows if follows_rows else 0)

    length, piece = axes[0][0], _PIECE_BYTES // max(sizes)
    runs, whole_steps = max(piece // length, 1), _LONGEST_STEP // gcd(length, _LONGEST_STEP)
    runs -= runs % whole_steps if runs > whole_steps else 0
    repeats_values = 0 in axes[0][1 : 1 + len(inputs)] and count > 1
    spelled_out = repeats_values or (runs > 1 and len(axes) > 1)
    room = _PIECE_BYTES + 2 * _SPREAD_EXCESS
    layout = [count // rows, output.itemsize, *sizes, *[0] * (_INPUTS - len(sizes))]
    layout += piece if repeats_values else length, runs, room
    for axis in axes + [[1, 0, 0, 0]] * (_AXES - len(axes)):
        layout += axis
    builder.emit(
        operator,
        rows=rows,
        work=count * cost,
        workspace_bytes=room * len(inputs) if spelled_out else 0,
        in_place=all(size == output.itemsize for size in sizes),
        output=output.operand.by_rows(count * output.itemsize // rows),
        layout=layout,
        **parameters,
    )


def _merged_axes(output: Shape, shapes: list[Shape], sizes: list[int]) -> list[list[int]]:
    """Each one's count and strides, innermost first. Neighbours that broadcast alike become one."""
    axes: list[list[int]] = []
    extents, pattern, padding = sizes, None, [0] * (_INPUTS - len(sizes))
    for axis in reversed(range(len(output))):
        if (count := output[axis]) > 1:
            spans = [shape[axis] > 1 for shape in shapes]
            if spans == pattern:
                axes[-1][0] *= count
            else:
                axes.append([count, *(extent * own for extent, own in zip(extents, spans, strict=True)), *padding])
            extents, pattern = [extent * shape[axis] for extent, shape in zip(extents, shapes, strict=True)], spans
    return axes or [[1, *sizes, *padding]]
