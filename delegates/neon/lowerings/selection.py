"""Choosing by a condition, for values of any type."""

from __future__ import annotations

from typing import Any

from armlet.delegates.neon.broadcasts import combine, inputs_of, rank_refusal
from armlet.delegates.neon.builder import ProgramBuilder
from armlet.delegates.neon.lowerings import lowers
from armlet.runtime.ops.base import Call


@lowers("SELECT", "SELECT_V2", types="float32 float16 int8 uint8 int16 int32 uint32 int64 bool", refusal=rank_refusal)
def select(builder: ProgramBuilder, call: Call[Any]) -> None:
    output, (condition, *choices) = call.output, inputs_of(builder, call)
    if call.op.name == "SELECT":  # a vector chooses along the first axis, not the last
        condition = condition._replace(shape=condition.shape + (1,) * (output.ndim - len(condition.shape)))
    combine(builder, f"select_{output.dtype.itemsize}", [condition, *choices], call, 14)
