"""A reduction is one pass for each run of neighbouring axes that it reduces, innermost first."""

from __future__ import annotations

from math import prod
from typing import Any

from armlet.delegates.neon.builder import ProgramBuilder, rows_of, zero_point
from armlet.delegates.neon.commands import Operand
from armlet.delegates.neon.lowerings import lowers
from armlet.delegates.neon.maps import as_int32, map_values, prefix, rescale
from armlet.runtime.graph import Shape, Tensor
from armlet.runtime.ops.base import Call
from armlet.runtime.ops.families.reductions import reduced_axes
from armlet.runtime.ops.fixed_point import short_multiplier

_FOLDS = {"REDUCE_MAX": "max", "REDUCE_ANY": "max", "REDUCE_MIN": "min", "REDUCE_ALL": "min", "REDUCE_PROD": "product"}

Pass = tuple[int, int, int]  # the counts of the axes outside the run, in it, and inside it


def _axes_refusal(call: Call[Any]) -> str | None:
    return None if call.inputs[1].constant else "its axes are not a constant"


def _sum_refusal(call: Call[Any]) -> str | None:
    dtype = call.output.dtype
    if dtype.kind != "f" and not call.op.rescales(call) and (call.op.name == "MEAN" or dtype.itemsize < 4):
        return f"its {dtype} values have no scale"
    return _axes_refusal(call)


@lowers("SUM", "MEAN", refusal=_sum_refusal)
def total(builder: ProgramBuilder, call: Call[Any]) -> None:
    op, x = call.op, call.inputs[0]
    source, kind, passes = builder.input(call), prefix(x.dtype), _passes(call)
    rescales, itemsize = x.dtype.itemsize < 4, x.dtype.itemsize
    for step in passes:
        final = step is passes[-1] and not rescales
        output = builder.output(call) if final else builder.scratch(step[0] * step[2] * max(itemsize, 4))
        scale = {"scale": 1 / step[1] if op.name == "MEAN" else 1} if kind == "f32" else {}
        source = _reduce(builder, f"{kind}_reduce_sum", source, output, x, itemsize, step, **scale)
        if rescales:
            kind, itemsize = "s32", 4
    if rescales:
        rescale(builder, source, call, -zero_point(x) * op.count(call), op.multiplier(call))


@lowers("REDUCE_MAX", "REDUCE_MIN", "REDUCE_ANY", "REDUCE_ALL", refusal=_axes_refusal)
def fold(builder: ProgramBuilder, call: Call[Any]) -> None:
    x, source, passes = call.inputs[0], builder.input(call), _passes(call)
    operator, itemsize = f"{prefix(x.dtype)}_reduce_{_FOLDS[call.op.name]}", x.dtype.itemsize
    for step in passes:
        output = builder.output(call) if step is passes[-1] else builder.scratch(step[0] * step[2] * itemsize)
        source = _reduce(builder, operator, source, output, x, itemsize, step)


def _product_refusal(call: Call[Any]) -> str | None:
    if call.output.dtype.itemsize >= 4 or not call.inputs[1].constant:
        return _axes_refusal(call)
    if not call.op.rescales(call):
        return f"its {call.output.dtype} values have no scale"
    return "its C kernel takes quantised values only along neighbouring axes" if _passes(call)[1:] else None


@lowers("REDUCE_PROD", refusal=_product_refusal)
def product(builder: ProgramBuilder, call: Call[Any]) -> None:
    x = call.inputs[0]
    if x.dtype.itemsize >= 4:
        fold(builder, call)
        return
    multiplier, shift = short_multiplier(*call.op.factor_multiplier(call))
    scaling = {"multiplier": multiplier, "shift": shift, "output_zero_point": call.output.zero_point}
    operator, source, output = f"{prefix(x.dtype)}_reduce_product", builder.input(call), builder.output(call)
    _reduce(
        builder, operator, source, output, x, x.dtype.itemsize, _passes(call)[0], zero_point=x.zero_point, **scaling
    )


@lowers("ARG_MAX", "ARG_MIN", types="float32 int8 uint8 int16 int32 bool", refusal=_axes_refusal)
def find_extreme(builder: ProgramBuilder, call: Call[Any]) -> None:
    x, output, (step,) = call.inputs[0], call.output, _passes(call)
    wide = output.dtype.itemsize == 8
    indices = builder.scratch(4 * output.size) if wide else builder.output(call)
    operator = f"{prefix(x.dtype)}_{call.op.name.lower()}"
    _reduce(builder, operator, builder.input(call), indices, x, x.dtype.itemsize, step)
    if wide:
        rows = _rows(x, step)
        like = as_int32(output)._replace(shape=(1, rows, 1, output.size // rows))  # so that it joins the same bands
        map_values(builder, "s32_to_s64", indices, builder.output(call), like, 4)


def _passes(call: Call[Any]) -> list[Pass]:
    x, axes = call.inputs
    reduced = reduced_axes(axes.value, x.ndim)
    shape: Shape = x.shape
    passes, length, inner = [], 1, 1
    for axis in reversed(range(x.ndim)):
        if axis in reduced:
            length *= shape[axis]
        elif shape[axis] > 1:
            if length > 1:
                passes.append((prod(shape[: axis + 1]), length, inner))
            length, inner = 1, inner * shape[axis]
    return [*passes, (1, length, inner)] if length > 1 or not passes else passes


def _rows(x: Tensor, step: Pass) -> int:
    """A pass goes by the image's rows if it stays inside them."""
    return 1 if step[0] % rows_of(x) else rows_of(x)


def _reduce(
    builder: ProgramBuilder,
    operator: str,
    source: Operand,
    output: Operand,
    x: Tensor,
    itemsize: int,
    step: Pass,
    **parameters: Any,
) -> Operand:
    (outer, length, inner), rows = step, _rows(x, step)
    builder.emit(
        operator,
        rows=rows,
        work=2 * prod(step) if outer * inner > 1 else 0,
        input=source.by_rows(prod(step) * itemsize // rows),
        output=output.by_rows(output.buffer.size // rows),
        outer=outer // rows,
        length=length,
        inner=inner,
        **parameters,
    )
    return output
