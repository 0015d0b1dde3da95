"""The 8-bit forms read their exponentials from the NumPy kernel's own table."""

from __future__ import annotations

from typing import Any

from armlet.delegates.neon.builder import ProgramBuilder
from armlet.delegates.neon.lowerings import lowers
from armlet.delegates.neon.maps import map_lines, prefix
from armlet.runtime.ops.base import Call
from armlet.runtime.ops.families.softmax import int16_tables


def _refusal(call: Call[Any]) -> str | None:
    x = call.inputs[0]
    if x.dtype.itemsize == 2 and x.shape[-1] > 2**16:
        return "its sum may not fit in 32 bits"
    return "its beta is negative" if call.op.beta < 0 else None


@lowers("SOFTMAX", refusal=_refusal)
def softmax(builder: ProgramBuilder, call: Call[Any]) -> None:
    op, x = call.op, call.inputs[0]
    if x.dtype.kind == "f":
        map_lines(builder, "f32_softmax", call, 40, beta=op.beta)
    elif x.dtype.itemsize == 1:
        operator, table = f"s8_softmax_{prefix(call.output.dtype)}", builder.constant(op.exponentials(call))
        map_lines(builder, operator, call, 24, table=table, workspace_bytes=4 * x.shape[-1])
    else:
        exponentials, reciprocals = map(builder.constant, int16_tables())
        by = op.input_multiplier(x)
        map_lines(builder, "s16_softmax", call, 80, exponentials=exponentials, reciprocals=reciprocals, by=by)


@lowers("LOG_SOFTMAX", types="float32")
def log_softmax(builder: ProgramBuilder, call: Call[Any]) -> None:
    map_lines(builder, "f32_log_softmax", call, 48, workspace_bytes=4 * call.inputs[0].shape[-1])
