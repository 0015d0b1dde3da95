"""Transcendental functions of fixed-point numbers, rounding where the reference kernels round.

Qm is a `bits`-wide number with m integer bits. Values travel as int64 arrays.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from armlet.runtime.graph import Array
from armlet.runtime.ops.fixed_point import rounding_shift_right


def product(a: Any, b: Any, bits: int = 32) -> Array:
    """Qm times Qn gives Q(m+n), with ties upward."""
    top = 1 << bits - 1
    return np.asarray(np.minimum((np.multiply(a, b, dtype=np.int64) + top // 2) >> bits - 1, top - 1))


def saturating_shift_left(x: Any, shift: Any, bits: int = 32) -> Array:
    top = 1 << bits - 1
    return np.asarray(np.clip(np.asarray(x, np.int64) << shift, -top, top - 1))


def bit_length(x: Any) -> Array:
    """Of numbers in [0, 2**53)."""
    return np.asarray(np.frexp(np.asarray(x, np.float64))[1], np.int64)


def exp_of_negative(x: Array, integer_bits: int, bits: int = 32) -> Array:
    """exp(x) in Q0, for x <= 0: a polynomial around -1/8, times a factor for each higher bit of x."""
    fraction_bits, one = bits - 1 - integer_bits, (1 << bits - 1) - 1
    quarter = 1 << fraction_bits - 2
    low = (x & (quarter - 1)) - quarter
    t = (low << integer_bits) + (1 << bits - 4)
    t2 = product(t, t, bits)
    cubic = rounding_shift_right(product(t2, t2, bits), 2) + product(t2, t, bits)
    series = t + rounding_shift_right(product(cubic, _constant(1 / 3, 0, bits), bits) + t2, 1)
    centre = _constant(math.exp(-1 / 8), 0, bits)
    result = np.minimum(centre + product(centre, series, bits), one)
    for power in range(-2, min(integer_bits, 5)):
        factor = _constant(math.exp(-(2.0**power)), 0, bits)
        result = np.where((low - x) & (1 << fraction_bits + power), product(result, factor, bits), result)
    if integer_bits > 5:
        result = np.where(x < -32 << fraction_bits, 0, result)
    return np.asarray(np.where(x == 0, one, result))


def reciprocal(x: Any, integer_bits: int) -> tuple[Array, Array]:
    """For a positive 32-bit x, a Q0 number and a right shift that together are 1/x."""
    headroom = 32 - bit_length(x)
    fraction = (np.asarray(x, np.int64) << headroom) - 2**31
    return saturating_shift_left(_two_over_one_plus(fraction, 32), 1), integer_bits - headroom


def _two_over_one_plus(x: Array, bits: int) -> Array:
    """2 / (1 + x) in Q2, for a Q0 number in [0, 1], by three steps of Newton's method."""
    half = (x + (1 << bits - 1)) >> 1
    estimate = _constant(48 / 17, 2, bits) + product(half, _constant(-32 / 17, 2, bits), bits)
    for _ in range(3):
        error = (1 << bits - 3) - product(half, estimate, bits)
        estimate = estimate + saturating_shift_left(product(estimate, error, bits), 2, bits)
    return np.asarray(estimate)


def _constant(real: float, integer_bits: int, bits: int) -> int:
    return round(math.ldexp(round(math.ldexp(real, 31 - integer_bits)), bits - 32))
