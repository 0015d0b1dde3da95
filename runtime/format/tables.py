"""Reads FlatBuffers tables, checking every offset against the file's end."""

from __future__ import annotations

from struct import Struct, unpack_from
from typing import Any

import numpy as np

from armlet.runtime.graph import Array
from armlet.runtime.limits import LIMITS, LimitError

_unsigned = Struct("<I").unpack_from
_signed = Struct("<i").unpack_from
_MOST_FIELDS = 32
_NO_FIELDS = (0,) * _MOST_FIELDS
_TABLES_PER_NODE = 10


class _Source:
    """What the tables of one file share. Offsets may lead to the same bytes again and again, which a sound file's
    seldom do, so reading is cut off at a few times the file's size."""

    __slots__ = ("bytes_left", "layouts", "tables_left")

    def __init__(self, size: int) -> None:
        self.layouts: dict[int, tuple[int, ...]] = {}
        self.bytes_left, self.tables_left = 4 * size, _TABLES_PER_NODE * LIMITS["nodes"]


class Table:
    """One table. A read past the end raises `struct.error` or `ValueError`; a missing field gives its default."""

    __slots__ = ("_at", "_data", "_fields", "_source")

    def __init__(self, data: memoryview, at: int, source: _Source) -> None:
        self._data, self._at, self._source = data, at, source
        layout_at = at - _signed(data, at)[0]
        fields = source.layouts.get(layout_at)
        if fields is None:
            if layout_at < 0:
                raise ValueError("a table lies outside the file")
            count = min(max(unpack_from("<H", data, layout_at)[0] // 2 - 2, 0), _MOST_FIELDS)
            fields = source.layouts[layout_at] = unpack_from(f"<{count}H", data, layout_at + 4) + _NO_FIELDS[count:]
        self._fields = fields

    @classmethod
    def root(cls, data: memoryview) -> Table:
        return cls(data, _unsigned(data, 0)[0], _Source(len(data)))

    def has(self, slot: int) -> bool:
        return self._fields[slot] != 0

    def scalar(self, slot: int, code: str, default: Any = 0) -> Any:
        """`code` is a format of the struct module, such as "<i"."""
        offset = self._fields[slot]
        return unpack_from(code, self._data, self._at + offset)[0] if offset else default

    def table(self, slot: int) -> Table | None:
        if not self._fields[slot]:
            return None
        at = self._at + self._fields[slot]
        return Table(self._data, at + _unsigned(self._data, at)[0], self._source)

    def tables(self, slot: int) -> list[Table]:
        start, count = self._vector(slot, 4)
        data, source = self._data, self._source
        source.tables_left -= count
        if source.tables_left < 0:
            raise LimitError.past("nodes", f"it has more tensors and buffers than {LIMITS['nodes']:,} nodes need")
        offsets = unpack_from(f"<{count}I", data, start)
        return [Table(data, start + 4 * i + offset, source) for i, offset in enumerate(offsets)]

    def length(self, slot: int) -> int:
        """Of a vector, without reading it."""
        return self._vector(slot, 0)[1]

    def ints(self, slot: int) -> tuple[int, ...]:
        start, count = self._vector(slot, 4)
        return unpack_from(f"<{count}i", self._data, start)

    def bytes(self, slot: int) -> memoryview:
        start, count = self._vector(slot, 1)
        return self._data[start : start + count]

    def text(self, slot: int) -> str:
        return str(self.bytes(slot), "utf-8", "replace")

    def array(self, slot: int, dtype: Any) -> Array:
        dtype = np.dtype(dtype)
        start, count = self._vector(slot, dtype.itemsize)
        return aligned(np.frombuffer(self._data, dtype, count, start))

    def _vector(self, slot: int, item_bytes: int) -> tuple[int, int]:
        if not self._fields[slot]:
            return 0, 0
        data, at = self._data, self._at + self._fields[slot]
        at += _unsigned(data, at)[0]
        count = _unsigned(data, at)[0]
        if at + 4 + count * item_bytes > len(data):
            raise ValueError("a vector runs past the end of the file")
        self._source.bytes_left -= count * item_bytes
        if self._source.bytes_left < 0:
            raise ValueError("its offsets lead to the same bytes again and again")
        return at + 4, count


def aligned(array: Array) -> Array:
    """Converters misalign some int64 vectors, which is a bus error on ARMv7; only those are copied."""
    if not array.flags.aligned:
        array = array.copy()
        array.flags.writeable = False
    return array
