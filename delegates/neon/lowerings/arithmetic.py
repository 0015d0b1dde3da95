"""Arithmetic on two operands. Where together they are a function of one 8-bit tensor, it is a lookup."""

from __future__ import annotations

from typing import Any

from armlet.delegates.neon.broadcasts import combine, inputs_of, rank_refusal
from armlet.delegates.neon.builder import ProgramBuilder, zero_point
from armlet.delegates.neon.lookups import lowered_as_lookup
from armlet.delegates.neon.lowerings import lowers
from armlet.delegates.neon.maps import prefix
from armlet.runtime.ops.base import Call
from armlet.runtime.ops.fixed_point import FLOAT32_MAX, INT32_MAX, is_quantized

# Each op's operator, after its type's prefix, and a value's share of the work.
_OPERATORS = {
    "ADD": ("add", 6),
    "SUB": ("subtract", 6),
    "MUL": ("multiply", 6),
    "DIV": ("divide", 36),
    "SQUARED_DIFFERENCE": ("squared_difference", 8),
    "MAXIMUM": ("maximum", 4),
    "MINIMUM": ("minimum", 4),
    "FLOOR_DIV": ("floor_divide", 60),
    "FLOOR_MOD": ("floor_modulo", 60),
    "POW": ("power", 200),
}
_HALF = 2**30, 0


def _refusal(call: Call[Any]) -> str | None:
    op, output = call.op, call.output
    if is_quantized(output) and op.name not in ("MAXIMUM", "MINIMUM"):
        if not op.rescales(call):
            return "its int16 values have no scale"
        if op.name in ("ADD", "SUB") and (scaling := op.scaling(call)).left_shift and scaling.output[1] >= 0:
            return "its output's scale is far finer than its inputs'"
    elif output.dtype.kind == "i" and getattr(op, "activation", "NONE") != "NONE":
        return "it has a fused activation on plain integers"
    return rank_refusal(call)


@lowers("ADD", "SUB", "MUL", "MAXIMUM", "MINIMUM", types="float32 int8 uint8 int16 int32 int64", refusal=_refusal)
@lowers("SQUARED_DIFFERENCE", types="float32 int8 int32", refusal=_refusal)
@lowers("DIV", types="float32 int32", refusal=_refusal)
def arithmetic(builder: ProgramBuilder, call: Call[Any]) -> None:
    if lowered_as_lookup(builder, call):
        return
    (name, cost), dtype = _OPERATORS[call.op.name], call.output.dtype
    operator, inputs = f"{prefix(dtype)}_{name}", inputs_of(builder, call)
    if dtype.kind == "f":
        clamps = hasattr(call.op, "activation")
        bounds = builder.clamp(call, call.op.activation) if clamps else (-float("inf"), float("inf"))
        if clamps and bounds[0] == -float("inf"):  # the reference makes a mask's -inf finite, and models rely on it
            bounds = -FLOAT32_MAX, min(bounds[1], FLOAT32_MAX)
        combine(builder, operator, inputs, call, cost, bounds=bounds)
    elif dtype.itemsize > 2 or name in ("maximum", "minimum"):
        divides = name in ("divide", "floor_divide", "floor_modulo")
        combine(builder, operator, inputs, call, cost, fault="it divides by 0" if divides else "")
    else:
        _scaled(builder, call, name)


def _scaled(builder: ProgramBuilder, call: Call[Any], name: str) -> None:
    op, output, inputs = call.op, call.output, inputs_of(builder, call)
    zero_points = [zero_point(x) for x in call.inputs]
    if name == "multiply":
        left_shift, sign, x, y, (multiplier, shift) = 0, 1, _HALF, _HALF, op.multiplier(call)
    else:
        # A difference is the sum of -x and y. The output's multiplier turns that round, which changes no product.
        left_shift, x, y, (multiplier, shift) = op.scaling(call)
        sign = 1 if name == "add" else -1
        if name == "subtract":
            name, multiplier = "add", -multiplier
        if y == _HALF:  # the coarser input's is, unless int16 scales are powers of two
            x, y, inputs, zero_points = y, x, inputs[::-1], zero_points[::-1]
            multiplier *= sign if name == "add" else 1
        if x == _HALF and y[1] == 0:  # the other is a half too or 0, and the microkernels want a shift
            y = (INT32_MAX if y[0] else 0), -1
    bounds = builder.clamp(call, op.fused_activation())
    scaling = *zero_points, left_shift, sign, *x, *y, multiplier, shift, zero_point(output), *bounds
    combine(builder, f"{prefix(output.dtype)}_{name}", inputs, call, 12, scaling=scaling)
