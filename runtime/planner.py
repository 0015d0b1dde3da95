"""Places buffers in one arena, so that those alive at the same time do not overlap."""

from __future__ import annotations

import mmap
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from armlet.runtime.graph import Array

ALIGNMENT = 64  # a cache line

Lifetime = tuple[int, int, int]  # bytes, then the first and the last step that use it


def plan_arena(buffers: Sequence[Lifetime]) -> tuple[list[int], int]:
    """Each buffer's offset, and the arena's size. The largest go first, each into the lowest gap that fits."""
    offsets, total = [0] * len(buffers), 0
    taken: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
    for index in sorted(range(len(buffers)), key=lambda i: -buffers[i][0]):
        size, first, last = buffers[index]
        size, steps, offset = -(-size // ALIGNMENT) * ALIGNMENT, range(first, last + 1), 0
        for start, end in sorted({span for step in steps for span in taken[step]}):
            if offset + size <= start:
                break
            offset = max(offset, end)
        for step in steps:
            taken[step].append((offset, offset + size))
        offsets[index], total = offset, max(total, offset + size)
    return offsets, total


def allocate_arena(size: int) -> Array:
    """Zeroed, page-aligned bytes that become resident only when touched, and that a forked child gets a copy of."""
    try:
        return np.frombuffer(mmap.mmap(-1, max(size, 1), mmap.MAP_PRIVATE), np.uint8, size)
    except (OSError, OverflowError):
        raise RuntimeError(f"The model needs {size:,} bytes for its tensors, which this machine cannot give") from None
