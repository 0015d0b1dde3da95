"""Streaming state stays in C: a variable is read and assigned by copying from and to its storage."""

from __future__ import annotations

from typing import Any

import numpy as np

from armlet.delegates.neon.builder import ProgramBuilder
from armlet.delegates.neon.lowerings import lowers
from armlet.runtime.ops.base import Call
from armlet.runtime.ops.families.variables import variable_of


def _refusal(call: Call[Any]) -> str | None:
    return "its variable is uint8" if (*call.inputs, *call.outputs)[-1].dtype == np.uint8 else None


@lowers("READ_VARIABLE", refusal=_refusal)
def read(builder: ProgramBuilder, call: Call[Any]) -> None:
    storage = variable_of(call.inputs[0]).storage(call.output)
    builder.copy_bytes(builder.stored(storage), builder.output(call), storage.nbytes)


@lowers("ASSIGN_VARIABLE", refusal=_refusal)
def assign(builder: ProgramBuilder, call: Call[Any]) -> None:
    storage = variable_of(call.inputs[0]).storage(call.inputs[1])
    builder.copy_bytes(builder.input(call, 1), builder.stored(storage), storage.nbytes)
