"""What ops of two broadcast operands share."""

from __future__ import annotations

from itertools import zip_longest
from typing import Any

from armlet.runtime.graph import Shape, Tensor
from armlet.runtime.ops.base import Call, Op
from armlet.runtime.ops.operands import require_same_type


def broadcast(a: Shape, b: Shape) -> Shape:
    if a == b:
        return a
    pairs = list(zip_longest(a[::-1], b[::-1], fillvalue=1))
    if any(m != n and 1 not in (m, n) for m, n in pairs):
        raise ValueError(f"the shapes {list(a)} and {list(b)} do not broadcast")
    return tuple(n if m == 1 else m for m, n in reversed(pairs))


class Binary(Op):
    def shape(self, x: Tensor, y: Tensor) -> Shape:
        return broadcast(x.shape, y.shape)

    def check(self, call: Call[Any]) -> None:
        require_same_type(call.inputs[0], call.inputs[1:])
