"""Gathers check each index as they go, and stop the program at one that is out of range."""

from __future__ import annotations

from math import prod
from typing import Any

from armlet.delegates.neon.builder import ProgramBuilder
from armlet.delegates.neon.lowerings import lowers
from armlet.runtime.graph import Shape, Tensor
from armlet.runtime.ops.base import Call

MOST_COORDINATES = 6  # as in the C
PLAIN_TYPES = "float32 float16 int8 uint8 int16 int32 uint32 int64 bool"
_OUTSIDE = "{} is outside the range from 0 to {}"


def indices_refusal(indices: Tensor) -> str | None:
    return None if indices.dtype.str in ("<i4", "<i8") else f"its indices are {indices.dtype}, not int32 or int64"


@lowers("GATHER", types=PLAIN_TYPES, refusal=lambda call: indices_refusal(call.inputs[1]))
def gather(builder: ProgramBuilder, call: Call[Any]) -> None:
    x, indices = call.inputs
    axis, batch = call.op.axes(x.ndim, indices.ndim)
    _emit(builder, call, 0, x.shape[axis : axis + 1], prod(x.shape[:batch]), prod(x.shape[batch:axis]))


def _coordinates_refusal(call: Call[Any]) -> str | None:
    many = call.inputs[1].shape[-1] > MOST_COORDINATES or not call.inputs[1].size
    return f"it does not have from 1 to {MOST_COORDINATES} coordinates" if many else indices_refusal(call.inputs[1])


@lowers("GATHER_ND", types=PLAIN_TYPES, refusal=_coordinates_refusal)
def gather_nd(builder: ProgramBuilder, call: Call[Any]) -> None:
    _emit(builder, call, 0, call.inputs[0].shape[: call.inputs[1].shape[-1]])


def _embedding_refusal(call: Call[Any]) -> str | None:
    ids, table = call.inputs
    if table.dtype != call.output.dtype and not table.constant:
        return "its quantised table is not a constant"
    return indices_refusal(ids)


@lowers("EMBEDDING_LOOKUP", types=PLAIN_TYPES, refusal=_embedding_refusal)
def embed(builder: ProgramBuilder, call: Call[Any]) -> None:
    (ids, table), output = call.inputs, call.output
    if table.dtype == output.dtype:
        _emit(builder, call, 1, table.shape[:1])
        return
    builder.emit(
        "gather_scaled",
        work=8 * output.size,
        fault=f"its id {_OUTSIDE}",
        input=builder.constant(table.value),
        scales=builder.constant(table.quantization.scales),
        indices=builder.input(call),
        output=builder.output(call),
        entries=_entries(ids, ids.size, table.shape[:1]),
        length=table.size // table.shape[0],
        scale_step=len(table.quantization.scales) == table.shape[0],
    )


def _emit(
    builder: ProgramBuilder, call: Call[Any], position: int, sizes: Shape, batches: int = 1, outer: int = 1
) -> None:
    """`position` is the table's among the inputs, and `sizes` are those of the axes that are indexed."""
    table, indices = call.inputs[position], call.inputs[1 - position]
    table_bytes = table.nbytes // (batches * outer)
    builder.emit(
        "gather",
        work=call.output.nbytes // 2,
        fault=f"its {'id' if position else 'index'} {_OUTSIDE}",
        input=builder.input(call, position),
        indices=builder.input(call, 1 - position),
        output=builder.output(call),
        entries=_entries(indices, indices.size // (batches * len(sizes)), sizes),
        batches=batches,
        outer=outer,
        table_bytes=table_bytes,
        run_bytes=table_bytes // prod(sizes),
    )


def _entries(indices: Tensor, count: int, sizes: Shape) -> list[int]:
    return [indices.dtype.itemsize, count, len(sizes), *sizes, *[0] * (MOST_COORDINATES - len(sizes))]
