"""Comparisons, and the logical and bitwise ops. All of them broadcast."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from armlet.runtime.graph import Array, DType, Shape, Tensor
from armlet.runtime.ops import Call, Op, op
from armlet.runtime.ops.base import Kernel
from armlet.runtime.ops.fixed_point import multiply_by_quantized, quantize_multiplier
from armlet.runtime.ops.operands import broadcast, require_same_type

_ORDERED = "float32 float16 int8 uint8 int16 int32 int64"
_BITS = "int8 uint8 int16 uint16 int32 uint32"
_FRACTION_BITS = 8


class Pairwise(Op):
    function: ClassVar[Callable[..., Any]]

    def shape(self, x: Tensor, y: Tensor) -> Shape:
        return broadcast(x.shape, y.shape)

    def check(self, call: Call[Any]) -> None:
        require_same_type(call.inputs[0], call.inputs[1:])

    def prepare(self, call: Call[Any]) -> Kernel:
        return type(self).function


class Comparison(Pairwise):
    """Quantised 8-bit values are compared as the reference does: as real numbers rounded to 1/256."""

    def dtype(self, x: Tensor, y: Tensor) -> DType:
        return np.dtype(bool)

    def prepare(self, call: Call[Any]) -> Kernel:
        compare = type(self).function
        if not compares_real_values(call):
            return compare
        left, right = map(real_values, call.inputs)
        return lambda x, y: compare(left[x], right[y])


def compares_real_values(call: Call[Any]) -> bool:
    return all(tensor.scale and tensor.dtype.char in "bB" for tensor in call.inputs)


def real_values(x: Tensor) -> Array:
    """In fixed point, indexed by the stored value. Negative ones count from the end, as their bytes do."""
    stored = np.arange(256, dtype=np.uint8).view(x.dtype).astype(np.int64)
    return multiply_by_quantized((stored - x.zero_point) << _FRACTION_BITS, *quantize_multiplier(x.scale))


@op("EQUAL", options=53, types=f"{_ORDERED} bool bytes")
class Equal(Comparison):
    function = operator.eq


@op("NOT_EQUAL", options=54, types=f"{_ORDERED} bool bytes")
class NotEqual(Comparison):
    function = operator.ne


@op("LESS", options=41, types=_ORDERED)
class Less(Comparison):
    function = operator.lt


@op("LESS_EQUAL", options=46, types=_ORDERED)
class LessEqual(Comparison):
    function = operator.le


@op("GREATER", options=44, types=_ORDERED)
class Greater(Comparison):
    function = operator.gt


@op("GREATER_EQUAL", options=45, types=_ORDERED)
class GreaterEqual(Comparison):
    function = operator.ge


@op("LOGICAL_AND", options=62, types="bool")
class LogicalAnd(Pairwise):
    function = np.logical_and


@op("LOGICAL_OR", options=60, types="bool")
class LogicalOr(Pairwise):
    function = np.logical_or


@op("LOGICAL_NOT", options=63, types="bool")
class LogicalNot(Op):
    def shape(self, x: Tensor) -> Shape:
        return x.shape

    def run(self, x: Array) -> Any:
        return np.logical_not(x)


@op("BITWISE_XOR", options=125, types=_BITS)
class BitwiseXor(Pairwise):
    function = np.bitwise_xor


@op("RIGHT_SHIFT", options=126, types=_BITS)
class RightShift(Pairwise):
    """The count is clamped to what the type can be shifted by."""

    def prepare(self, call: Call[Any]) -> Kernel:
        most = 8 * call.output.dtype.itemsize - 1
        return lambda x, count: x >> count.clip(0, most)
