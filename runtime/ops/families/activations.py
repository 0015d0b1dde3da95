"""Activation functions as ops of their own."""

from __future__ import annotations

import math
from typing import Any, ClassVar

import numpy as np

from armlet.runtime.graph import Array, Tensor
from armlet.runtime.ops import Call, op, require
from armlet.runtime.ops.base import Kernel
from armlet.runtime.ops.binary import Binary
from armlet.runtime.ops.fixed_point import (
    CLAMPS,
    Multiplier,
    centred,
    divide_toward_zero,
    is_quantized,
    multiply_by_quantized,
    requantize,
    require_quantized,
    rounding_shift_right,
    saturate,
    single_ratio,
)
from armlet.runtime.ops.lookup import Elementwise, portably

_ALL_TYPES = "float32 int8 uint8 int16"


class Clamp(Elementwise):
    """The op's name is that of the fused activation which it equals."""

    def run(self, x: Array) -> Any:
        return np.clip(x, *CLAMPS[self.name])

    def quantized(self, stored: Array, x: Tensor, output: Tensor) -> Array:
        return requantize(stored - x.zero_point, *single_ratio(x.scale, output.scale), output, self.name)


@op("RELU", types=_ALL_TYPES)
class Relu(Clamp):
    pass


@op("RELU6", types=_ALL_TYPES)
class Relu6(Clamp):
    pass


@op("RELU_N1_TO_1", types=_ALL_TYPES)
class ReluN1To1(Clamp):
    pass


@op("RELU_0_TO_1", types=_ALL_TYPES)
class Relu0To1(Clamp):
    pass


class Sigmoidal(Elementwise):
    """An int16 output is in units of 2**-15."""

    exact_powers: ClassVar[tuple[int, ...]]

    def check(self, call: Call[Any]) -> None:
        super().check(call)
        if call.output.dtype.itemsize == 2:
            require(abs(math.log2(call.output.scale) + 15) < 1e-3, "its int16 output must have the scale 1/32768")

    def quantized(self, stored: Array, x: Tensor, output: Tensor) -> Array:
        if x.dtype.itemsize == 1:
            return super().quantized(stored, x, output)
        from armlet.runtime.ops import sigmoid

        function = sigmoid.tanh_int16 if self.name == "TANH" else sigmoid.logistic_int16
        return function(stored, *sigmoid.input_scaling(x.scale, self.exact_powers))


@op("LOGISTIC", types=_ALL_TYPES)
class Logistic(Sigmoidal):
    exact_powers = (-12,)

    def run(self, x: Array) -> Any:
        return 1 / (np.float32(1) + np.exp(-x))

    def portable(self, x: Array) -> Array:
        return np.asarray(1 / (1 + portably(np.exp, -x)))


@op("TANH", types=_ALL_TYPES)
class Tanh(Sigmoidal):
    exact_powers = (-12, -11)

    def run(self, x: Array) -> Any:
        return np.tanh(x)


@op("HARD_SWISH", options=91, types="float32 int8 uint8")
class HardSwish(Elementwise):
    def run(self, x: Array) -> Any:
        return x * np.clip(x + np.float32(3), 0, 6) / np.float32(6)

    def quantized(self, stored: Array, x: Tensor, output: Tensor) -> Array:
        """x times a ramp from 0 to 1, both as 16-bit fractions."""
        from armlet.runtime.ops.fixed_functions import product, saturating_shift_left

        def short(denominator: float) -> Multiplier:
            multiplier, shift = single_ratio(x.scale / 128, denominator)
            return min((multiplier + 2**15) >> 16, 2**15 - 1), shift

        fine = (stored - x.zero_point) << 7
        multiplier, shift = short(3 / 32768)
        ramp = product(saturating_shift_left(fine, max(shift - 1, 0), 16), multiplier, 16)
        ramp = saturating_shift_left(ramp, 1, 16) if shift > 0 else rounding_shift_right(ramp, -shift)
        multiplier, shift = short(output.scale)
        result = divide_toward_zero(((ramp + 2**15) >> 1) * product(fine, multiplier, 16), 2**15)
        return rounding_shift_right(result << max(shift, 0), max(-shift, 0)) + output.zero_point


@op("LEAKY_RELU", options=75, types=_ALL_TYPES)
class LeakyRelu(Elementwise):
    alpha: float = 0.0

    def check(self, call: Call[Any]) -> None:
        super().check(call)
        require(math.isfinite(self.alpha), "its alpha must be finite")

    def run(self, x: Array) -> Any:
        return np.where(x > 0, x, x * np.float32(self.alpha))

    def quantized(self, stored: Array, x: Tensor, output: Tensor) -> Array:
        steps = stored - x.zero_point
        above = multiply_by_quantized(steps, *single_ratio(x.scale, output.scale))
        below = multiply_by_quantized(steps, *single_ratio(x.scale * self.alpha, output.scale))
        return np.where(steps >= 0, above, below) + output.zero_point


@op("PRELU", types=_ALL_TYPES)
class Prelu(Binary):
    """The second input holds the slopes below 0."""

    def check(self, call: Call[Any]) -> None:
        x, alpha = call.inputs
        if (x.dtype.char, alpha.dtype.char) != ("h", "b"):
            super().check(call)
        if is_quantized(x):
            require_quantized(x, alpha, call.output)

    def multipliers(self, call: Call[Any]) -> tuple[Multiplier, Multiplier]:
        """To the output's units: from an input that is not negative, and from a negative one times its slope."""
        x, alpha = call.inputs
        return single_ratio(x.scale, call.output.scale), single_ratio(x.scale * alpha.scale, call.output.scale)

    def run(self, x: Array, alpha: Array) -> Any:
        return np.where(x >= 0, x, x * alpha)

    def prepare(self, call: Call[Any]) -> Kernel:
        source, slopes, output = *call.inputs, call.output
        if not is_quantized(output):
            return self.run
        positive, negative = self.multipliers(call)

        def kernel(x: Array, alpha: Array) -> Array:
            x = centred(x, source)
            below = multiply_by_quantized(x * centred(alpha, slopes), *negative)
            scaled = np.where(x >= 0, multiply_by_quantized(x, *positive), below)
            return saturate(scaled + output.zero_point, output.dtype)

        return kernel


@op("ELU", types="float32 int8")
class Elu(Elementwise):
    def run(self, x: Array) -> Any:
        return np.where(x < 0, np.expm1(np.minimum(x, 0)), x)


@op("GELU", options=116, types=_ALL_TYPES)
class Gelu(Elementwise):
    approximate: bool = False

    def run(self, x: Array) -> Any:
        if self.approximate:
            return self.portable(x)
        return x * np.float32(0.5) * portably(_erfc, x * np.float32(-math.sqrt(0.5)))

    def portable(self, x: Array) -> Array:
        if self.approximate:
            inner = np.float32(math.sqrt(2 / math.pi)) * (x + np.float32(0.044715) * x * x * x)
            return np.asarray(x * np.float32(0.5) * (np.float32(1) + portably(np.tanh, inner)))
        return np.asarray(x * np.float32(0.5) * portably(np.vectorize(math.erfc), x * np.float32(-math.sqrt(0.5))))


def _erfc(x: Array) -> Any:
    """Within 1.5e-7, since NumPy has none: formula 7.1.26 of Abramowitz and Stegun."""
    t = 1 / (1 + 0.3275911 * abs(x))
    tail = t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))))
    tail = tail * np.exp(-x * x)
    return np.where(x < 0, 2 - tail, tail)
