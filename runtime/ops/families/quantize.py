"""Conversions between types and between quantisations."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from armlet.runtime.graph import Array, DType, Shape, Tensor
from armlet.runtime.ops import Call, Op, op, require
from armlet.runtime.ops.base import Kernel
from armlet.runtime.ops.fixed_point import (
    Multiplier,
    centred,
    is_quantized,
    limits,
    requantize,
    require_quantized,
    round_half_away,
    scalar_multiplier,
    single,
)


def _parameters(tensor: Tensor) -> tuple[Array, Array]:
    """The scales and zero points as float32 arrays that broadcast against the tensor."""
    assert tensor.quantization
    scales, zero_points, axis = tensor.quantization
    shape = [-1 if index == axis else 1 for index in range(tensor.ndim)] if tensor.per_channel else []
    return scales.reshape(shape), zero_points.astype(np.float32).reshape(shape)


class Conversion(Op):
    def shape(self, x: Tensor) -> Shape:
        return x.shape

    def dtype(self, x: Tensor) -> DType | None:
        return None

    def infer(self, call: Call[Any]) -> list[Tensor]:
        outputs = super().infer(call)
        for tensor in (*call.inputs, *outputs):
            if tensor.quantization and tensor.per_channel:
                scales, _, axis = tensor.quantization
                require(tensor.shape[axis : axis + 1] == scales.shape, "it does not have one scale for each channel")
        return outputs


@op("QUANTIZE", options=89, types="float32 int8 uint8 int16 int32")
class Quantize(Conversion):
    """From float32, or from one quantisation to another."""

    def check(self, call: Call[Any]) -> None:
        x, output = call.inputs[0], call.output
        require(is_quantized(output) or output.dtype.str == "<i4", "its output must be int8, uint8, int16 or int32")
        if x.dtype.kind != "f":
            require_quantized(x, output)
        elif not output.per_channel:
            require_quantized(output)

    def multiplier(self, call: Call[Any]) -> Multiplier:
        """For a quantised input: from its units to the output's."""
        return scalar_multiplier(call.inputs[0].scale / call.output.scale)

    def prepare(self, call: Call[Any]) -> Kernel:
        source, output = call.inputs[0], call.output
        if source.dtype.kind != "f":
            multiplier = self.multiplier(call)
            return lambda x: requantize(centred(x, source), *multiplier, output)
        scales, zero_points = _parameters(output)

        def kernel(x: Array) -> Any:
            steps = np.nan_to_num(round_half_away(x / scales)).astype(np.float64)
            return np.clip(steps + zero_points, *limits(output.dtype))

        return kernel


@op("DEQUANTIZE", options=38, types="float16 int8 uint8 int16")
class Dequantize(Conversion):
    def dtype(self, x: Tensor) -> DType:
        return np.dtype(np.float32)

    def check(self, call: Call[Any]) -> None:
        if is_quantized(call.inputs[0]) and not call.inputs[0].per_channel:
            require_quantized(call.inputs[0])

    def prepare(self, call: Call[Any]) -> Kernel:
        if not is_quantized(call.inputs[0]):
            return lambda x: x.astype(np.float32)
        scales, zero_points = _parameters(call.inputs[0])
        return lambda x: (x.astype(np.float32) - zero_points) * scales


@op("DENSIFY", options=99, types="float32 float16 int8")
class Densify(Op):
    """The reader has already expanded the sparse constant."""

    def shape(self, x: Tensor) -> Shape:
        return x.shape

    def run(self, x: Array) -> Array:
        return x


@op("FAKE_QUANT", options=58, types="float32")
class FakeQuant(Op):
    """Rounds floats to the values that `num_bits` can hold between `min` and `max`, moved so that 0 is among them."""

    min: float
    max: float
    num_bits: int = 8
    narrow_range: bool = False

    def shape(self, x: Tensor) -> Shape:
        return x.shape

    def check(self, call: Call[Any]) -> None:
        require(1e-30 < self.max - self.min < math.inf, "its min must be below its max")
        require(2 <= self.num_bits <= 16, "its num_bits must be from 2 to 16")

    def run(self, x: Array) -> Any:
        steps = 2**self.num_bits - 1 - self.narrow_range
        scale = single(single(self.max - self.min) / steps)
        zero = math.floor(min(max(single(-self.min / scale), 0), steps) + 0.5)
        low, high, inverse = map(np.float32, (-zero * scale, (steps - zero) * scale, 1 / scale))
        return round_half_away((np.clip(x, low, high) - low) * inverse) * np.float32(scale) + low


@op("CAST", options=37, types="float32 float16 float64 int8 uint8 int16 uint16 int32 uint32 int64 bool complex64")
class Cast(Conversion):
    """As in C, and heedless of quantisation. A float beyond an integer type's range goes through int32 or int64."""

    def check(self, call: Call[Any]) -> None:
        require(call.output.dtype.kind in "biufc", "its output must be a number or a bool")

    def prepare(self, call: Call[Any]) -> Kernel:
        dtype = call.output.dtype

        def kernel(x: Array) -> Array:
            if x.dtype.kind == "c" and dtype.kind != "c":
                x = x.real
            if x.dtype.kind == "f" and dtype.kind in "iu":
                # C leaves overflow undefined, and CPUs differ. Saturating first gives every CPU ARM's answer.
                wide = np.dtype(np.int32 if dtype.itemsize < 4 or dtype.str == "<i4" else np.int64)
                least, most = limits(wide)
                real = np.nan_to_num(x.astype(np.float64))
                x = np.where(real >= most, wide.type(most), np.clip(real, least, np.nextafter(most, 0)).astype(wide))
            return x.astype(dtype)

        return kernel
