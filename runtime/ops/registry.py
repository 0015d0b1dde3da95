"""Finds an op by its name, loading no more families than it must."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import TypeVar

from armlet.runtime.format.schema import BUILTIN_OPS
from armlet.runtime.ops import families
from armlet.runtime.ops.base import Op

OpClass = TypeVar("OpClass", bound=type[Op])

# Searched before the other families, since each one that is loaded adds to a board's start-up time.
_COMMON: tuple[str, ...] = (
    "convolution",
    "dense",
    "reshaping",
    "pooling",
    "softmax",
    "arithmetic",
    "quantize",
    "activations",
)
_COMMON += ("joining", "reductions", "padding", "slicing", "resizing", "variables", "control_flow")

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
    for family in _family_modules():
        if name in _builtin:
            break
        import_module(family)
    return _builtin.get(name)


def own_ops() -> dict[str, type[Op]]:
    """Every op that Armlet defines."""
    for family in _family_modules():
        import_module(family)
    return dict(sorted(_builtin.items()))


@cache
def _family_modules() -> list[str]:
    present = {os.path.splitext(file)[0] for file in os.listdir(families.__path__[0]) if file.endswith((".py", ".pyc"))}
    ordered = [name for name in _COMMON if name in present] + sorted(present - {"__init__", *_COMMON})
    return [f"{families.__name__}.{name}" for name in ordered]
