"""The integer arithmetic of TensorFlow Lite's reference kernels, which the delegates share."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from armlet.runtime.graph import Array, Tensor

_ACTIVATION_BOUNDS = {
    "NONE": (-math.inf, math.inf),
    "RELU": (0.0, math.inf),
    "RELU6": (0.0, 6.0),
    "RELU_N1_TO_1": (-1.0, 1.0),
}


def quantize_multiplier(real: Any) -> tuple[Array, Array]:
    """int32 arrays with real = multiplier * 2**(shift - 31), and each multiplier 0 or in [2**30, 2**31)."""
    fraction, shift = np.frexp(np.asarray(real, np.float64))
    multiplier = np.copysign(np.floor(np.abs(fraction) * 2.0**31 + 0.5), fraction)
    carried = multiplier == 2.0**31
    shift = shift + carried
    usable = shift >= -31
    multiplier = np.where(carried, 2.0**30, multiplier)
    return np.asarray(multiplier * usable, np.int32), np.asarray(shift * usable, np.int32)


def rounding_high_multiply(x: Any, multiplier: Any) -> Array:
    """x * multiplier / 2**31 with ties upward, saturated to int32's range: ARM's `vqrdmulh`. Gives int64."""
    product = np.asarray(x, np.int64) * np.asarray(multiplier, np.int64)
    return np.asarray(np.minimum((product + 2**30) >> 31, 2**31 - 1))


def rounding_shift_right(x: Any, shift: Any) -> Array:
    """x / 2**shift with ties away from zero. Gives int64."""
    x, shift = np.asarray(x, np.int64), np.asarray(shift, np.int64)
    half = (np.ones_like(shift) << shift) >> 1
    return np.asarray((x + half - ((x < 0) & (shift > 0))) >> shift)


def multiply_by_quantized(x: Any, multiplier: Any, shift: Any) -> Array:
    """Scales int32 values with the reference's two roundings. Gives int64."""
    raised = (np.asarray(x, np.int64) << np.maximum(shift, 0)).astype(np.int32)  # wraps, as it does in C
    return rounding_shift_right(rounding_high_multiply(raised, multiplier), np.maximum(-np.asarray(shift), 0))


def activation_range(activation: str, output: Tensor) -> tuple[Any, Any]:
    """The bounds of a fused activation in the output's own units: floats for a float tensor, and ints otherwise."""
    if activation not in _ACTIVATION_BOUNDS:
        raise ValueError(f"its fused activation {activation} is not a clamp; convert it as an op of its own")
    bounds = _ACTIVATION_BOUNDS[activation]
    if output.dtype.kind == "f":
        return bounds
    limits = np.iinfo(output.dtype)

    def stored(bound: float) -> int:
        if not math.isinf(bound) and output.scale:
            steps = float(np.float32(bound / output.scale))  # the reference divides in float32
            bound = output.zero_point + math.copysign(math.floor(abs(steps) + 0.5), steps)
        return int(min(max(bound, limits.min), limits.max))

    return stored(bounds[0]), stored(bounds[1])
