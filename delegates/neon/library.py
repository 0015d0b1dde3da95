"""Opens the C library through cffi's backend, which needs no C parser and so imports quickly."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import _cffi_backend

from armlet.runtime.graph import Array

backend: Any = _cffi_backend

PATH = os.path.join(os.path.dirname(__file__), "libarmlet_neon.so")

_CHAR = backend.new_primitive_type("char")
_POINTER = backend.new_pointer_type(_CHAR)
_BYTES = backend.new_array_type(_POINTER, None)
_ADDRESS = backend.new_primitive_type("uintptr_t")
_TYPES = {"p": _POINTER, "i": backend.new_primitive_type("int32_t")}
_ENTRY = backend.new_struct_type("operator_entry")
backend.complete_struct_or_union(_ENTRY, [("run", _POINTER), ("fields", _POINTER), ("parameter_bytes", _TYPES["i"])])

NULL = backend.cast(_POINTER, 0)


class Operator(NamedTuple):
    name: str
    address: int
    fields: dict[str, str]  # each parameter's C type, in order
    parameter_bytes: int


@cache
def open_library() -> Any:
    try:
        return backend.load_library(PATH)
    except OSError as error:
        raise ValueError(f"Its C library cannot be loaded; install Armlet again with a C compiler ({error})") from None


@cache
def function(name: str, signature: str) -> Callable[..., Any]:
    """`signature` has a letter for the result and for each argument: p for a pointer, i for an int32_t."""
    result, *arguments = (_TYPES[letter] for letter in signature)
    loaded: Callable[..., Any] = open_library().load_function(backend.new_function_type(tuple(arguments), result), name)
    return loaded


@cache
def operator(name: str) -> Operator:
    """The operator that OPERATOR declares under this name."""
    pointer = function(f"armlet_operator_{name}", "p")()
    entry = backend.cast(backend.new_pointer_type(_ENTRY), pointer)
    fields = {}
    for declaration in backend.string(entry.fields).decode().split(";")[:-1]:
        kind, *names = declaration.replace(",", " ").split()
        fields.update({name.partition("[")[0]: kind for name in names})
    return Operator(name, int(backend.cast(_ADDRESS, pointer)), fields, entry.parameter_bytes)


def pointer(array: Array | None) -> Any:
    """To a C-contiguous array, which it keeps alive."""
    return NULL if array is None else backend.from_buffer(_BYTES, array)


def address(array: Array) -> int:
    return int(backend.cast(_ADDRESS, backend.from_buffer(_BYTES, array)))
