"""Mathematical functions are lookups for 8-bit values, interpolated for 16-bit ones, and computed for floats."""

from __future__ import annotations

from typing import Any

import numpy as np

from armlet.delegates.neon.broadcasts import combine, inputs_of, rank_refusal
from armlet.delegates.neon.builder import ProgramBuilder
from armlet.delegates.neon.lookups import interpolate, lowered_as_lookup
from armlet.delegates.neon.lowerings import lowers
from armlet.delegates.neon.lowerings.arithmetic import arithmetic
from armlet.delegates.neon.maps import map_node
from armlet.runtime.ops.base import Call
from armlet.runtime.ops.fixed_point import CLAMPS

lowers("FLOOR_DIV", "FLOOR_MOD", types="int32 int64", refusal=rank_refusal)(arithmetic)
lowers("POW", types="float32", refusal=rank_refusal)(arithmetic)

_COSTS = {"ABS": 3, "SIN": 160, "COS": 160}


def _refusal(call: Call[Any]) -> str | None:
    return "it has a scale for each channel" if call.inputs[0].per_channel or call.output.per_channel else None


@lowers("RSQRT", "EXP", "LOG", types="float32 int8 int16", refusal=_refusal)
@lowers("ABS", "SQRT", types="float32 int8", refusal=_refusal)
@lowers("SIN", "COS", "FLOOR", "CEIL", "ROUND", "SIGN", types="float32")
def function(builder: ProgramBuilder, call: Call[Any]) -> None:
    if lowered_as_lookup(builder, call):
        return
    if call.output.dtype == np.int16:
        interpolate(builder, call)
    else:
        map_node(builder, f"f32_{call.op.name.lower()}", call, _COSTS.get(call.op.name, 40))


@lowers("NEG", types="float32")
def negate(builder: ProgramBuilder, call: Call[Any]) -> None:
    if not lowered_as_lookup(builder, call):
        map_node(builder, "f32_scale", call, 4, by=-1.0)


@lowers("SQUARE", refusal=rank_refusal)
def square(builder: ProgramBuilder, call: Call[Any]) -> None:
    if not lowered_as_lookup(builder, call):
        combine(builder, "f32_multiply", inputs_of(builder, call) * 2, call, 6, bounds=CLAMPS["NONE"])
