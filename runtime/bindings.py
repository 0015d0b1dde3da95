"""Inputs and outputs that live in the caller's memory."""

from __future__ import annotations

from typing import Any

import numpy as np

from armlet.runtime.graph import Array, Tensor
from armlet.runtime.plan import Plan


class Bindings:
    """They outlast a resize, since going back to the arena unasked would give stale results."""

    def __init__(self) -> None:
        self._buffers: dict[int, Array] = {}
        self._displaced: dict[int, Array] = {}  # the current plan's own memory for each

    def add(self, plan: Plan, index: int, buffer: Any) -> None:
        try:
            # By way of a memoryview, which stops an mmap from being closed, or a bytearray resized, under us.
            memory = buffer if isinstance(buffer, np.ndarray) else np.asarray(memoryview(buffer))
        except TypeError:
            raise ValueError(f"Cannot bind tensor {index}: a {type(buffer).__name__} is not a buffer") from None
        self._place(plan, index, memory)
        self._buffers[index] = memory

    def remove(self, plan: Plan | None, index: int) -> None:
        self._buffers.pop(index, None)
        own = self._displaced.pop(index, None)
        if plan is not None and own is not None:
            plan.relocate(index, own)

    def apply(self, plan: Plan) -> None:
        """Carries the bindings over to a new plan."""
        self._displaced.clear()
        for index, memory in self._buffers.items():
            try:
                self._place(plan, index, memory)
            except ValueError as error:
                raise ValueError(f"{error}. It was bound before a resize; bind it to None, then allocate") from None

    def _place(self, plan: Plan, index: int, memory: Array) -> None:
        tensor, written = plan.tensors[index], index not in plan.subgraph.inputs
        try:
            array = _shaped(tensor, memory)
            if written and not array.flags.writeable:
                raise ValueError("it is an output, and the buffer is read-only")
            for other in self._displaced.keys() - {index}:
                if (written or other not in plan.subgraph.inputs) and np.may_share_memory(array, plan.values[other]):
                    raise ValueError(f"the buffer overlaps that of tensor {other}")
        except ValueError as error:
            raise ValueError(f"Cannot bind tensor {index} ({tensor.name}): {error}") from None
        self._displaced.setdefault(index, plan.values[index])
        plan.relocate(index, array)


def _shaped(tensor: Tensor, memory: Array) -> Array:
    """`memory` as the tensor, with no copy."""
    if tensor.dynamic:
        raise ValueError("its size is known only at run time")
    if tensor.data is not None:
        raise ValueError("it is a constant or a variable")
    if not memory.flags.c_contiguous:
        raise ValueError("the buffer is not C-contiguous")
    if memory.ndim == 1 and memory.dtype in (np.dtype("B"), np.dtype("c")):
        if memory.size < tensor.nbytes:
            raise ValueError(f"it needs {tensor.nbytes:,} bytes, and the buffer has {memory.size:,}")
        memory = memory[: tensor.nbytes].view(tensor.dtype)
    elif memory.dtype != tensor.dtype or memory.squeeze().shape != tuple(size for size in tensor.shape if size != 1):
        raise ValueError(f"it is {tensor.dtype}{list(tensor.shape)}, and the buffer {memory.dtype}{list(memory.shape)}")
    if not memory.flags.aligned:
        raise ValueError(f"the buffer's address is not a multiple of {tensor.dtype.alignment}")
    return np.asarray(memory).reshape(tensor.shape)
