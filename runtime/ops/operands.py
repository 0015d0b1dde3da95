"""Reads and checks the operands that say where and how much: axes, sizes and indices."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import zip_longest

import numpy as np

from armlet.runtime.graph import Array, Shape, Tensor


def axis_in(axis: int, rank: int) -> int:
    """`axis` counted from the front."""
    if not -rank <= axis < rank:
        raise ValueError(f"its axis {axis} is not one of {rank} axes")
    return axis % rank


def integers(tensor: Tensor, what: str, count: int | None = None) -> list[int]:
    """The values of an integer operand, flattened. There must be `count` of them, if that is given."""
    require_integers(tensor, what)
    if count is not None and tensor.size != count:
        raise ValueError(f"its {what} has {tensor.size} values, not {count}")
    return tensor.value.ravel().tolist()


def integer(tensor: Tensor, what: str) -> int:
    return integers(tensor, what, 1)[0]


def require_integers(tensor: Tensor, what: str) -> None:
    if tensor.dtype.kind not in "iu":
        raise ValueError(f"its {what} is {tensor.dtype}, not an integer type")


def require_same_type(first: Tensor, others: Iterable[Tensor | None]) -> None:
    for other in others:
        if other is None or other.dtype != first.dtype:
            raise ValueError(f"its inputs mix {first.dtype} with {other.dtype if other else 'an absent one'}")


def require_same_quantization(output: Tensor, inputs: Iterable[Tensor]) -> None:
    """For ops that copy stored values from several tensors into one."""
    for tensor in inputs:
        if (tensor.scale, tensor.zero_point) != (output.scale, output.zero_point):
            raise ValueError(f"{tensor.name} is not quantised as its output is; put a QUANTIZE before it")


def require_zero_in_range(tensor: Tensor) -> None:
    if zero_of(tensor) and not np.iinfo(tensor.dtype).min <= tensor.zero_point <= np.iinfo(tensor.dtype).max:
        raise ValueError(f"its zero point {tensor.zero_point} is outside the range of {tensor.dtype}")


def zero_of(tensor: Tensor) -> int:
    """The stored value that stands for zero."""
    return tensor.zero_point if tensor.dtype.kind in "iu" else 0


def broadcast(first: Shape, *others: Shape) -> Shape:
    """The shape that these broadcast to."""
    result = first
    for other in others:
        if other != result:
            pairs = list(zip_longest(result[::-1], other[::-1], fillvalue=1))
            if any(a != b and 1 not in (a, b) for a, b in pairs):
                raise ValueError(f"the shapes {list(result)} and {list(other)} do not broadcast")
            result = tuple(b if a == 1 else a for a, b in reversed(pairs))
    return result


def positions(indices: Array, size: int, what: str = "index") -> Array:
    """Checked indices into an axis. NumPy would count a negative one from the end, where TensorFlow Lite refuses it."""
    if indices.size:
        low, high = int(indices.min()), int(indices.max())
        if low < 0 or high >= size:
            raise ValueError(f"its {what} {low if low < 0 else high} is outside the range from 0 to {size - 1}")
    return indices.astype(np.intp, copy=False)  # a 32-bit NumPy refuses int64 in some places


def flat_positions(coordinates: Array, shape: Shape) -> Array:
    """Checked indices into a flattened `shape`, from coordinates along the last axis."""
    flat = np.zeros(coordinates.shape[:-1], np.intp)
    for axis, size in enumerate(shape):
        flat = flat * size + positions(coordinates[..., axis], size)
    return flat
