"""Finds an op by its name, loading no more families than it must."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cache
from importlib import import_module
from itertools import chain
from typing import TypeVar

from armlet.runtime.format.schema import BUILTIN_OPS
from armlet.runtime.ops import families
from armlet.runtime.ops.base import Op

OpClass = TypeVar("OpClass", bound=type[Op])

_builtin: dict[str, type[Op]] = {}
_registered: dict[str, type[Op]] = {}


def op(name: str, *, options: int = 0, options_2: int = 0, types: str = "") -> Callable[[OpClass], OpClass]:
    """Registers an Op subclass for the models read from now on. A user's op replaces Armlet's of that name.

    `options` is a builtin's code in the schema's BuiltinOptions, and `options_2` in BuiltinOptions2.
    `types` names the dtypes that it takes, separated by spaces.
    """

    def register(op_type: OpClass) -> OpClass:
        op_type.name, op_type.custom = name, name not in BUILTIN_OPS
        if options or options_2:
            op_type.options_table = (2, options_2) if options_2 else (1, options)
        if types:
            op_type.types = tuple(types.split())
        own = op_type.__module__.startswith(families.__name__)
        op_type.replacement = not own and (name in BUILTIN_OPS or name in own_ops())
        (_builtin if own else _registered)[name] = op_type
        return op_type

    return register


def find_op(name: str) -> type[Op] | None:
    if found := _registered.get(name) or _builtin.get(name):
        return found
    # Importing a family costs a board as much as reading thirty, so those that spell out the name go first.
    spelled = f'"{name}"'.encode()
    for family in chain((family for family, code in _families().items() if spelled in code), _families()):
        import_module(family)
        if name in _builtin:
            break
    return _builtin.get(name)


def own_ops() -> dict[str, type[Op]]:
    """Every op that Armlet defines."""
    for family in _families():
        import_module(family)
    return dict(sorted(_builtin.items()))


@cache
def _families() -> dict[str, bytes]:
    """Each one's module name, and its file's content."""
    found = {}
    for entry in sorted(os.scandir(families.__path__[0]), key=lambda entry: entry.name):
        stem, _, suffix = entry.name.partition(".")
        if suffix in ("py", "pyc") and stem != "__init__":
            with open(entry, "rb", buffering=0) as file:
                found[f"{families.__name__}.{stem}"] = file.read()
    return found
