"""Places buffers in one arena, so that those alive at the same time do not overlap."""

from __future__ import annotations

import mmap
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from armlet.runtime.graph import Array

ALIGNMENT = 64  # a cache line
_FREE_COMPARISONS, _COMPARISONS_PER_BUFFER = 200_000, 500

Lifetime = tuple[int, int, int]  # bytes, then the first and the last step that use it


def plan_arena(buffers: Sequence[Lifetime]) -> tuple[list[int], int]:
    """Each buffer's offset, and the arena's size."""
    return _in_order_of_time(buffers) if _is_crowded(buffers) else _largest_first(buffers)


def _is_crowded(buffers: Sequence[Lifetime]) -> bool:
    """Whether so many are alive at once, as in an unrolled loop, that a search for gaps would take too long."""
    most = _FREE_COMPARISONS + _COMPARISONS_PER_BUFFER * len(buffers)
    if not buffers or len(buffers) ** 2 * (max([last for _, _, last in buffers]) + 1) <= most:
        return False
    _, firsts, lasts = zip(*buffers, strict=True)
    steps = max(lasts) + 2
    alive = np.cumsum(np.bincount(firsts, minlength=steps) - np.bincount(np.add(lasts, 1)), dtype=np.float64)
    return bool((alive * alive).sum() > most)


def _in_order_of_time(buffers: Sequence[Lifetime]) -> tuple[list[int], int]:
    """Each takes the place of a dead one of its size, or else a new one."""
    from heapq import heappop, heappush

    offsets, total = [0] * len(buffers), 0
    places: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)  # by size: heaps of last step and offset
    for index in sorted(range(len(buffers)), key=lambda i: buffers[i][1]):
        size, first, last = buffers[index]
        size += -size % ALIGNMENT
        if places[size] and places[size][0][0] < first:
            offsets[index] = heappop(places[size])[1]
        else:
            offsets[index], total = total, total + size
        heappush(places[size], (last, offsets[index]))
    return offsets, total


def _largest_first(buffers: Sequence[Lifetime]) -> tuple[list[int], int]:
    """Each goes into the lowest gap that fits."""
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
