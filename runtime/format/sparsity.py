"""Where the stored values of a sparse tensor belong in the dense one."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from armlet.runtime.graph import Array, Shape


class CompressedDimension(NamedTuple):
    """Entry i of the level above has children at `indices[segments[i]:segments[i + 1]]`."""

    segments: Array
    indices: Array


class Sparsity(NamedTuple):
    traversal_order: tuple[int, ...]  # the tensor's axes, then one more axis for each blocked one
    block_map: tuple[int, ...]  # which axes are blocked
    dimensions: tuple[int | CompressedDimension, ...]  # in traversal order; an int is a dense size

    def positions(self, shape: Shape, stored: int) -> Array:
        """The flat dense index of each stored value. There are at most `stored` of them."""
        rank, levels = len(shape), len(shape) + len(self.block_map)
        is_whole = sorted(self.traversal_order) == list(range(levels)) and len(self.dimensions) == levels
        if not (is_whole and 0 < levels <= 2 * rank):
            raise ValueError("its sparse layout does not match its rank")
        by_axis = dict(zip(self.traversal_order, self._coordinates(stored), strict=True))
        for block_axis, axis in enumerate(self.block_map, rank):
            block = self.dimensions[self.traversal_order.index(block_axis)]
            if not (isinstance(block, int) and 0 <= axis < rank):
                raise ValueError("its sparse blocks are not dense blocks of its own axes")
            by_axis[axis] = by_axis[axis] * block + by_axis[block_axis]
        if any(by_axis[a].size and not 0 <= by_axis[a].min() <= by_axis[a].max() < shape[a] for a in range(rank)):
            raise ValueError("its sparse indices lie outside its shape")
        return np.asarray(np.ravel_multi_index([by_axis[axis] for axis in range(rank)], shape))

    def _coordinates(self, stored: int) -> list[Array]:
        coordinates: list[Array] = []
        entries = 1
        # An entry of any level has a segment or a value below it, so the file's size bounds their number.
        most = max([stored, *(len(level.segments) for level in self.dimensions if not isinstance(level, int))])
        for dimension in self.dimensions:
            if isinstance(dimension, int):
                if dimension < 0 or entries * dimension > most:
                    raise ValueError("its sparse layout describes more values than it holds")
                children, level = np.full(entries, dimension), np.arange(entries * dimension) % max(dimension, 1)
            else:
                children, level = np.diff(dimension.segments.astype(np.intp)), dimension.indices.astype(np.intp)
                if (
                    len(children) != entries
                    or children.min(initial=0) < 0
                    or children.sum(dtype=np.int64) != len(level)
                ):
                    raise ValueError("its sparse segments do not match its indices")
            coordinates = [*(np.repeat(outer, children) for outer in coordinates), level]
            entries = len(level)
        if entries > stored:
            raise ValueError(f"its sparse layout describes {entries} values, but it holds {stored}")
        return coordinates
