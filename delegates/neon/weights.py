"""Has the C pack a layer's weights for its microkernels."""

from __future__ import annotations

import math
import struct
from typing import Any, NamedTuple

import numpy as np

from armlet.delegates.neon import library
from armlet.runtime.graph import Array

# The kinds of csrc/microkernels/finish.h.
S8_RELU, S8_LINEAR, S8_GENERAL, INT32_SUMS = range(4)
F32_UNBOUNDED, F32_RELU, F32_BOUNDED_RELU, F32_BOUNDED = range(4)

_TYPE_NAMES = {1: "s8", 2: "s16", 4: "f32"}

Finish = tuple[int, Any, Any, int]  # the kind, the bounds and the zero point


class Arithmetic(NamedTuple):
    """All that a layer does beside multiplying by its weights."""

    item_bytes: int  # of the input: 1 for int8, 2 for int16 and 4 for float32
    finish: Finish
    bias: Array | None = None
    scaling: Array | None = None  # a row of multipliers and a row of shifts
    input_zero_point: int = 0
    weight_zero_point: int = 0

    @classmethod
    def of_floats(cls, bias: Array | None = None, low: float = -math.inf, high: float = math.inf) -> Arithmetic:
        if low == 0:
            kind = F32_RELU if high == math.inf else F32_BOUNDED_RELU
        else:
            kind = F32_UNBOUNDED if (low, high) == (-math.inf, math.inf) else F32_BOUNDED
        return cls(4, (kind, float(low), float(high), 0), bias)

    @classmethod
    def of_sums(cls, item_bytes: int = 1, bias: Array | None = None, input_zero_point: int = 0) -> Arithmetic:
        return cls(item_bytes, (INT32_SUMS, 0, 0, 0), bias, None, input_zero_point)

    @classmethod
    def of_integers(
        cls,
        bias: Array | None,
        scaling: tuple[Array, Array],
        bounds: tuple[int, int],
        zero_points: tuple[int, int, int],
    ) -> Arithmetic:
        """`zero_points` are the input's, the weights' and the output's."""
        multipliers, shifts = scaling
        if np.count_nonzero(multipliers[shifts >= 0]):
            kind = S8_GENERAL
        else:
            kind = S8_RELU if (*bounds, zero_points[2]) == (-128, 127, -128) else S8_LINEAR
        return cls(1, (kind, *bounds, zero_points[2]), bias, np.array(scaling, np.int32), *zero_points[:2])

    @property
    def is_float(self) -> bool:
        return self.item_bytes == 4

    @property
    def output_bytes(self) -> int:
        return 4 if self.is_float or self.finish[0] == INT32_SUMS else 1

    def of_channels(self, channels: slice | Array | None) -> Arithmetic:
        if channels is None:
            return self
        bias, scaling = self.bias, self.scaling
        return self._replace(
            bias=None if bias is None else bias[channels],
            scaling=None if scaling is None else scaling[:, channels].copy(),
        )


def weight_layout(
    sizes: tuple[int, ...], strides: tuple[int, ...], dtype: Any, arithmetic: Arithmetic
) -> tuple[Any, ...]:
    """The struct of that name. `sizes` and `strides`, in items, are of the channels, the segments and the depth."""
    return (
        *sizes,
        *strides,
        dtype.kind == "u",
        arithmetic.weight_zero_point,
        arithmetic.input_zero_point,
        *arithmetic.finish,
    )


def pack(kind: str, weights: Array, sizes: tuple[int, ...], strides: tuple[int, ...], arithmetic: Arithmetic) -> Array:
    """`kind` names a packer of csrc/packing, after its type. `weights` are C-contiguous."""
    is_float = arithmetic.is_float
    packer = library.function(f"armlet_pack_{_TYPE_NAMES[arithmetic.item_bytes]}_{kind}", "ipipppp")
    layout = struct.pack("<10i2fi" if is_float else "<13i", *weight_layout(sizes, strides, weights.dtype, arithmetic))
    operands = [
        library.pointer(array)
        for array in (np.frombuffer(layout, np.int32), weights, arithmetic.bias, arithmetic.scaling)
    ]
    guesses = kind == "gemm" and arithmetic.item_bytes == 1
    # Only an int8 matrix is worth a guess: its size depends on its values, and finding that out is most of the work.
    capacity = (sizes[0] + 8) * (sizes[1] * (sizes[2] * 3 // 2 + 16) + 24) if guesses else 0
    while True:
        packed = np.empty(capacity // 8 + 1, np.int64)
        size = packer(library.pointer(packed), capacity, *operands)
        if size <= capacity:
            packed.resize(size // 8, refcheck=False)
            return packed
        capacity = size + capacity * guesses
