"""Commands that go along a tensor in step with their output: value by value, or line by line."""

from __future__ import annotations

from typing import Any

import numpy as np

from armlet.delegates.neon.builder import ProgramBuilder, by_rows, rows_of, zero_point
from armlet.delegates.neon.commands import Operand
from armlet.runtime.graph import DType, Tensor
from armlet.runtime.ops.base import Call

_PREFIXES = {"f4": "f32", "i1": "s8", "u1": "s8", "b1": "s8", "i2": "s16", "i4": "s32", "i8": "s64"}


def prefix(dtype: DType) -> str:
    """What the names of a type's operators begin with. Empty for a type that has none."""
    return _PREFIXES.get(dtype.str[1:], "")


def map_values(
    builder: ProgramBuilder, operator: str, source: Operand, output: Operand, like: Tensor, cost: int, **parameters: Any
) -> Operand:
    """From a source with the shape and type of `like` to a new buffer. `cost` is a value's share of the work."""
    rows, size = rows_of(like), output.buffer.size
    builder.emit(
        operator,
        rows=rows,
        work=like.size * cost,
        in_place=size == like.nbytes,
        input=by_rows(source, like),
        output=output.by_rows(size // rows),
        row_values=like.size // rows,
        **parameters,
    )
    return output


def map_node(builder: ProgramBuilder, operator: str, call: Call[Any], cost: int, **parameters: Any) -> None:
    """From the node's first input to its output."""
    map_values(builder, operator, builder.input(call), builder.output(call), call.inputs[0], cost, **parameters)


def map_lines(builder: ProgramBuilder, operator: str, call: Call[Any], cost: int, **parameters: Any) -> None:
    """For an operator that sees the whole last axis at once."""
    x, output = call.inputs[0], call.output
    rows, length = rows_of(x), x.shape[-1]
    builder.emit(
        operator,
        rows=rows,
        work=x.size * cost if x.size > length else 0,
        in_place=x.nbytes == output.nbytes,
        input=by_rows(builder.input(call), x),
        output=by_rows(builder.output(call), output),
        row_lines=x.size // length // rows,
        length=length,
        **parameters,
    )


def rescale(
    builder: ProgramBuilder,
    source: Operand,
    call: Call[Any],
    offset: int,
    by: tuple[int, int],
    activation: str = "NONE",
) -> None:
    """Makes the node's output from int32 values, to each of which `offset` is added first."""
    output = call.output
    map_values(
        builder,
        f"s32_rescale_{prefix(output.dtype)}",
        source,
        builder.output(call),
        as_int32(output),
        10,
        offset=(offset + 2**31) % 2**32 - 2**31,
        how=(*by, zero_point(output), *builder.clamp(call, activation)),
    )


def widened(builder: ProgramBuilder, call: Call[Any]) -> Operand:
    """The node's int16 or int32 input as int32."""
    x, source = call.inputs[0], builder.input(call)
    return (
        source
        if x.dtype.itemsize == 4
        else map_values(builder, "s16_to_s32", source, builder.scratch(4 * x.size), x, 4)
    )


def as_int32(tensor: Tensor) -> Tensor:
    return tensor._replace(dtype=np.dtype(np.int32))
