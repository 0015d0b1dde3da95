"""Activations are lookups for 8-bit values, interpolated for 16-bit ones, and computed for floats."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np

from armlet.delegates.neon.broadcasts import Values, combine, inputs_of, rank_refusal
from armlet.delegates.neon.builder import ProgramBuilder, zero_point
from armlet.delegates.neon.lookups import interpolate, lowered_as_lookup
from armlet.delegates.neon.lowerings import lowers
from armlet.delegates.neon.maps import map_node, rescale, widened
from armlet.runtime.graph import Array
from armlet.runtime.ops.base import Call
from armlet.runtime.ops.fixed_point import CLAMPS, limits, single_ratio

_UNBOUNDED = CLAMPS["NONE"]


@lowers("RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1")
def clamp(builder: ProgramBuilder, call: Call[Any]) -> None:
    x, output = call.inputs[0], call.output
    if lowered_as_lookup(builder, call):
        return
    if x.dtype.kind == "f":
        map_node(builder, "f32_clamp", call, 5, bounds=CLAMPS[call.op.name])
    else:
        rescale(builder, widened(builder, call), call, -x.zero_point, single_ratio(x.scale, output.scale), call.op.name)


@lowers("LOGISTIC", "TANH", "HARD_SWISH", "ELU", "GELU")
def function(builder: ProgramBuilder, call: Call[Any]) -> None:
    op, x = call.op, call.inputs[0]
    if lowered_as_lookup(builder, call):
        return
    if x.dtype.kind == "f":
        name = "approximate_gelu" if getattr(op, "approximate", False) else op.name.lower()
        map_node(builder, f"f32_{name}", call, 8 if name == "hard_swish" else 40)
    elif op.name == "GELU":
        interpolate(builder, call)
    else:
        from armlet.runtime.ops.sigmoid import input_scaling

        multiplier, shift = input_scaling(x.scale, op.exact_powers)
        segments = builder.constant(_segments(op.name))
        map_node(builder, f"s16_{op.name.lower()}", call, 28, segments=segments, multiplier=multiplier, shift=shift)


@cache
def _segments(name: str) -> Array:
    """The reference's table as starts and slopes. The starts include the offset and the rounding of the result."""
    from armlet.runtime.ops.sigmoid import sigmoid_table

    bits, beyond, offset = (8, 0xFFFF << 8, 128 - 2**23) if name == "TANH" else (9, 0x7FFF << 10, 512)
    samples = sigmoid_table().astype(np.int32)
    segments = np.stack([samples << bits, np.diff(samples, append=samples[-1:])], 1)
    segments[-1, 0] = beyond
    segments[:, 0] += offset
    return segments


@lowers("LEAKY_RELU", refusal=rank_refusal)
def leaky_relu(builder: ProgramBuilder, call: Call[Any]) -> None:
    x, output, alpha = call.inputs[0], call.output, call.op.alpha
    if lowered_as_lookup(builder, call):
        return
    if x.dtype.kind == "f":
        slope = Values(builder.constant(np.float32(alpha)), (), 4)
        combine(builder, "f32_prelu", [*inputs_of(builder, call), slope], call, 8, bounds=_UNBOUNDED)
    else:
        above, below = (
            (*single_ratio(x.scale * slope, output.scale), output.zero_point, *limits(output.dtype))
            for slope in (1, alpha)
        )
        map_node(builder, "s16_leaky_relu", call, 40, zero_point=x.zero_point, above=above, below=below)


@lowers("PRELU", types="float32 int8 uint8", refusal=rank_refusal)
def prelu(builder: ProgramBuilder, call: Call[Any]) -> None:
    if lowered_as_lookup(builder, call):
        return
    if call.output.dtype.kind == "f":
        combine(builder, "f32_prelu", inputs_of(builder, call), call, 8, bounds=_UNBOUNDED)
    else:
        above, below = call.op.multipliers(call)
        bounds = builder.clamp(call, "NONE")
        scaling = *map(zero_point, call.inputs), 0, 1, *above, *above, *below, zero_point(call.output), *bounds
        combine(builder, "s8_prelu", inputs_of(builder, call), call, 20, scaling=scaling)
