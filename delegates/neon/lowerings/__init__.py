"""How each op becomes commands. A module here has the name of its family of ops, and loads on first use."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple, TypeVar

from armlet.delegates.neon.builder import ProgramBuilder
from armlet.runtime.ops import families
from armlet.runtime.ops.base import Call, Op

Lower = TypeVar("Lower", bound=Callable[[ProgramBuilder, Any], None])
Refusal = Callable[[Any], "str | None"]


class Lowering(NamedTuple):
    lower: Callable[[ProgramBuilder, Any], None]
    types: list[str]
    own_refusal: Refusal | None

    def refusal(self, call: Call[Any]) -> str | None:
        dtype = call.inputs[call.op.typed_input].dtype if self.types else None
        if dtype is not None and dtype.type.__name__ not in self.types and dtype.name not in self.types:
            return f"its C kernel takes {', '.join(self.types)}, not {dtype.name}"
        return self.own_refusal(call) if self.own_refusal else None


_lowerings: dict[str, Lowering] = {}


def lowers(*names: str, types: str = "", refusal: Refusal | None = None) -> Callable[[Lower], Lower]:
    """Registers `lower(builder, call)` for these ops, where their data input has one of `types` and `refusal` gives
    no reason. The node has passed its op's own checks, has known shapes, and has no empty tensor."""

    def register(lower: Lower) -> Lower:
        _lowerings.update(dict.fromkeys(names, Lowering(lower, types.split(), refusal)))
        return lower

    return register


def find_lowering(op: Op) -> Lowering | None:
    """A kernel that a user registered in place of Armlet's has none."""
    return _lowerings.get(op.name) if _load_family(type(op).__module__) else None


@cache
def _load_family(op_module: str) -> bool:
    package, _, family = op_module.rpartition(".")
    if package != families.__name__:
        return False
    try:
        import_module(f"{__name__}.{family}")
    except ModuleNotFoundError as error:
        if error.name != f"{__name__}.{family}":
            raise
        return False
    return True
