"""Comparisons and logic. Quantised 8-bit values are first looked up as the numbers that the reference compares."""

from __future__ import annotations

from typing import Any

import numpy as np

from armlet.delegates.neon.broadcasts import Values, combine, inputs_of, rank_refusal
from armlet.delegates.neon.builder import ProgramBuilder
from armlet.delegates.neon.lookups import every_value, look_up, lowered_as_lookup
from armlet.delegates.neon.lowerings import lowers
from armlet.delegates.neon.maps import prefix
from armlet.runtime.ops.base import Call
from armlet.runtime.ops.families.comparisons import compares_real_values, real_values

_TYPES = "float32 int8 uint8 int16 int32 int64 bool"


@lowers("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL", types=_TYPES, refusal=rank_refusal)
def compare(builder: ProgramBuilder, call: Call[Any]) -> None:
    if lowered_as_lookup(builder, call):
        return
    name, kind, inputs = call.op.name.lower(), prefix(call.inputs[0].dtype), inputs_of(builder, call)
    if compares_real_values(call):
        kind = "s32"
        for position, x in enumerate(call.inputs):
            table = real_values(x)[every_value(x)].astype(np.int32)
            reals = look_up(builder, inputs[position].operand, builder.scratch(4 * x.size), x, table)
            inputs[position] = Values(reals, x.shape, 4)
    if name.startswith("greater"):
        name, inputs = name.replace("greater", "less"), inputs[::-1]
    combine(builder, f"{kind}_{name}", inputs, call, 14)


@lowers("LOGICAL_AND", "LOGICAL_OR", refusal=rank_refusal)
def join_truths(builder: ProgramBuilder, call: Call[Any]) -> None:
    combine(builder, "s8_minimum" if call.op.name == "LOGICAL_AND" else "s8_maximum", inputs_of(builder, call), call, 1)


@lowers("LOGICAL_NOT")
def negate(builder: ProgramBuilder, call: Call[Any]) -> None:
    x = call.inputs[0]
    look_up(builder, builder.input(call), builder.output(call), x, ~every_value(x))
