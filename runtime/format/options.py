"""Reads and writes an op's attributes, as their annotations direct."""

from __future__ import annotations

import struct
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from armlet.runtime.format.schema import TENSOR_TYPES, TYPE_NAMES
from armlet.runtime.format.tables import Table
from armlet.runtime.ops.attributes import ACTIVATIONS, PADDINGS
from armlet.runtime.ops.base import Op


class Scalar(NamedTuple):
    code: str
    absent: int = 0  # what the schema gives a field that the file leaves out
    choices: tuple[Any, ...] = ()


SCALARS = {
    "int": Scalar("<i"),
    "float": Scalar("<f"),
    "bool": Scalar("<?"),
    "Byte": Scalar("<b"),
    "Long": Scalar("<q"),
    "Dilation": Scalar("<i", absent=1),
    "TrueIfAbsent": Scalar("<?", absent=True),
    "Padding": Scalar("<b", choices=PADDINGS),
    "Activation": Scalar("<b", choices=ACTIVATIONS),
    "DType": Scalar("<b", choices=tuple(np.dtype(name) for name in TENSOR_TYPES.values())),
}
SCALARS["IndexType"] = SCALARS["DType"]._replace(absent=TYPE_NAMES.index("INT32"))
VECTORS = {"Ints": "<i4", "Floats": "<f4"}


def read_builtin(op_type: type[Op], table: Table | None) -> Op:
    """An op with no options table at all takes its class's defaults."""
    values: dict[str, Any] = {}
    for slot, (name, kind) in enumerate(op_type.attribute_kinds.items()):
        if table is None:
            if not hasattr(op_type, name):
                raise ValueError(f"{op_type.name} has no options, but needs {name}")
        elif kind in SCALARS:
            code, absent, _ = SCALARS[kind]
            values[name] = _chosen(name, kind, table.scalar(slot, code, absent))
        elif kind in VECTORS:
            values[name] = tuple(table.array(slot, VECTORS[kind]).tolist())
        else:
            values[name] = table.text(slot) if kind == "str" else bytes(table.bytes(slot))
    return op_type(**values)


def builtin_fields(op: Op) -> dict[int, Any]:
    """By slot, in the forms that `writer` takes."""
    fields: dict[int, Any] = {}
    for slot, (name, kind) in enumerate(op.attribute_kinds.items()):
        value = getattr(op, name)
        if kind in SCALARS:
            fields[slot] = (SCALARS[kind].code, _numbered(kind, value))
        else:
            fields[slot] = np.array(value, VECTORS[kind]) if kind in VECTORS else value
    return fields


def read_custom(op_type: type[Op], stored: memoryview) -> Op:
    """From the op's `custom_layout`, or else a FlexBuffers map, whose other keys are ignored."""
    kinds = op_type.attribute_kinds
    if op_type.custom_layout:
        values = dict(zip(kinds, struct.unpack_from(op_type.custom_layout, stored), strict=True))
    elif kinds and stored:
        values = _flat_entries(op_type, bytes(stored))
    else:
        values = {}
    try:
        return op_type(**{name: _chosen(name, kinds[name], values[name]) for name in kinds if name in values})
    except TypeError as error:
        raise ValueError(str(error)) from None


def _flat_entries(op_type: type[Op], stored: bytes) -> dict[str, Any]:
    """Only the op's own keys, and nothing nested: a few bytes can describe a tree of any size."""
    from flatbuffers import flexbuffers

    def flat(entry: Any, may_be_vector: bool = True) -> Any:
        if not (entry.IsVector or entry.IsTypedVector or entry.IsFixedTypedVector):
            return entry.Value
        if entry.IsMap or not may_be_vector:
            raise ValueError("it is nested")
        if entry.IsVector:
            return [flat(item, False) for item in entry.AsVector]
        items = entry.AsTypedVector if entry.IsTypedVector else entry.AsFixedTypedVector
        return [flat(item, False) for item in items]

    values = {}
    try:
        entries = flexbuffers.GetRoot(stored).AsMap
        for name in op_type.attribute_kinds:
            with suppress(KeyError):
                values[name] = flat(entries[name])
    except Exception as error:  # the library raises whatever its first bad read does
        raise ValueError(f"the options of {op_type.name} are not a flat FlexBuffers map") from error
    return values


def custom_bytes(op: Op) -> bytes:
    values = {name: _numbered(kind, getattr(op, name)) for name, kind in op.attribute_kinds.items()}
    if op.custom_layout:
        return struct.pack(op.custom_layout, *values.values())
    from flatbuffers import flexbuffers

    return bytes(flexbuffers.Dumps(values))


def _chosen(name: str, kind: str, stored: Any) -> Any:
    choices = SCALARS[kind].choices if kind in SCALARS else ()
    if not choices or isinstance(stored, str):
        return stored
    if not 0 <= stored < len(choices):
        raise ValueError(f"{name} has the unknown value {stored}")
    return choices[stored]


def _numbered(kind: str, value: Any) -> Any:
    return SCALARS[kind].choices.index(value) if kind in SCALARS and SCALARS[kind].choices else value
