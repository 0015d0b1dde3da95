"""Conversions. From an 8-bit type they are lookups, and one that changes no stored value is free."""

from __future__ import annotations

from typing import Any

from armlet.delegates.neon.builder import ProgramBuilder, zero_point
from armlet.delegates.neon.lookups import lowered_as_lookup
from armlet.delegates.neon.lowerings import lowers
from armlet.delegates.neon.maps import as_int32, map_node, map_values, prefix, rescale, widened
from armlet.runtime.graph import Tensor
from armlet.runtime.ops.base import Call

_CAST_TYPES = "float32 int8 uint8 int16 int32 int64 bool"
_DIRECT_CASTS = ("f32_to_bool", "s64_to_bool", "s64_to_f32")  # the others go by way of int32


def _scales_refusal(call: Call[Any]) -> str | None:
    x, output = call.inputs[0], call.output
    if x.per_channel or output.per_channel:
        return "it has a scale for each channel"
    if output.dtype.str == "<i4" and x.dtype.itemsize > 1 and (x.dtype.kind == "f" or output.zero_point):
        return "its int32 output comes from floats, or has a zero point"
    return None


@lowers("QUANTIZE", refusal=_scales_refusal)
def quantize(builder: ProgramBuilder, call: Call[Any]) -> None:
    x, output = call.inputs[0], call.output
    if lowered_as_lookup(builder, call):
        return
    if x.dtype.kind == "f":
        operator = f"f32_quantize_{prefix(output.dtype)}"
        map_node(builder, operator, call, 12, scale=output.scale, zero_point=zero_point(output))
    else:
        rescale(builder, widened(builder, call), call, -x.zero_point, call.op.multiplier(call))


@lowers("DEQUANTIZE", types="int8 uint8 int16", refusal=_scales_refusal)
def dequantize(builder: ProgramBuilder, call: Call[Any]) -> None:
    if not lowered_as_lookup(builder, call):
        map_node(builder, "s16_dequantize", call, 12, scale=call.inputs[0].scale, zero_point=call.inputs[0].zero_point)


def _cast_name(tensor: Tensor) -> str:
    return {"b": "bool", "u": "u8"}.get(tensor.dtype.kind) or prefix(tensor.dtype)


def _cast_refusal(call: Call[Any]) -> str | None:
    x, output = call.inputs[0], call.output
    if not prefix(output.dtype) or (x.dtype.kind == "f" and prefix(output.dtype) == "s64"):
        return f"it has no C kernel from {x.dtype} to {output.dtype}"
    if x.is_variable:
        return "it reads a variable tensor"
    return "it has a scale for each channel" if x.per_channel or output.per_channel else None


@lowers("CAST", types=_CAST_TYPES, refusal=_cast_refusal)
def cast(builder: ProgramBuilder, call: Call[Any]) -> None:
    if lowered_as_lookup(builder, call):
        return
    x, source = call.inputs[0], builder.input(call)
    before, after = _cast_name(x), _cast_name(call.output)
    if before == after:
        builder.alias(call, source)
        return
    if "s32" not in (before, after) and f"{before}_to_{after}" not in _DIRECT_CASTS:
        source = map_values(builder, f"{before}_to_s32", source, builder.scratch(4 * x.size), x, 6)
        x, before = as_int32(x), "s32"
    map_values(builder, f"{before}_to_{after}", source, builder.output(call), x, 6)
