"""Turns a constant's stored bytes into an array, and back."""

from __future__ import annotations

from itertools import accumulate, pairwise

import numpy as np

from armlet.runtime.format.schema import PACKED_BITS
from armlet.runtime.format.tables import aligned
from armlet.runtime.graph import Array, Tensor
from armlet.runtime.limits import Budget

_BYTES_PER_OBJECT = 128  # what Python takes for each string and its offset, until they are in an array


def decode(tensor: Tensor, stored: memoryview, budget: Budget) -> Array:
    """A read-only array: a view of `stored` unless that is sparse, bit-packed, text or misaligned."""
    if tensor.dtype.kind == "O":
        raise ValueError(f"a {tensor.stored_as} tensor cannot be a constant")
    if tensor.dtype.kind == "S":
        values = _decode_strings(stored, budget)
    elif tensor.stored_as in PACKED_BITS:
        budget.hold(len(stored) * 8 // PACKED_BITS[tensor.stored_as])
        values = _unpack_bits(stored, PACKED_BITS[tensor.stored_as], tensor)
    else:
        values = aligned(np.frombuffer(stored, tensor.dtype, len(stored) // tensor.dtype.itemsize))
        if values.base is None:
            budget.hold(values.nbytes)
    size = tensor.size
    if tensor.sparsity:
        budget.hold(size * values.itemsize)
        positions, dense = tensor.sparsity.positions(tensor.shape, len(values)), np.zeros(size, values.dtype)
        dense[positions] = values[: len(positions)]
        values = dense
    if len(values) < size:
        raise ValueError(f"its shape {list(tensor.shape)} needs {size} values, but it holds {len(values)}")
    values = values[:size].reshape(tensor.shape)
    values.flags.writeable = False
    return values


def encode(tensor: Tensor, data: Array) -> bytes:
    values = data.reshape(-1)
    if tensor.sparsity:
        values = values[tensor.sparsity.positions(tensor.shape, len(values))]
    if tensor.dtype.kind == "S":
        strings = values.tolist()
        ends = accumulate(map(len, strings), initial=4 * (len(strings) + 2))
        return np.array([len(strings), *ends], "<i4").tobytes() + b"".join(strings)
    if tensor.stored_as in PACKED_BITS:
        bits = np.unpackbits(values.view(np.uint8)[:, None], 1, PACKED_BITS[tensor.stored_as], "little")
        return np.packbits(bits, bitorder="little").tobytes()
    return values.tobytes()


def _decode_strings(stored: memoryview, budget: Budget) -> Array:
    count = int(np.frombuffer(stored, "<u4", 1)[0])
    if 4 * (count + 2) > len(stored):
        raise ValueError("its strings run past its end")
    budget.require_room(count * _BYTES_PER_OBJECT)
    ends = np.frombuffer(stored, "<u4", count + 1, 4).tolist()
    if ends != sorted(ends) or ends[-1] > len(stored):
        raise ValueError("its strings overlap, or run past its end")
    budget.hold(count * max((end - start or 1 for start, end in pairwise(ends)), default=0))  # each as the longest
    return np.array([bytes(stored[start:end]) for start, end in pairwise(ends)], "S")


def _unpack_bits(stored: memoryview, bits: int, tensor: Tensor) -> Array:
    to_top = np.arange(8 - bits, -1, -bits, dtype=np.uint8)  # the first value is in the lowest bits
    at_top = (np.frombuffer(stored, np.uint8)[:, None] << to_top).view(tensor.dtype)
    values: Array = at_top.reshape(-1) >> tensor.dtype.type(8 - bits)
    return values
