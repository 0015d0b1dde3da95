"""Repeating a tensor is a strided copy, and a one-hot encoding is a comparison and a choice."""

from __future__ import annotations

from typing import Any

import numpy as np

from armlet.delegates.neon.broadcasts import Values, combine, combine_into, inputs_of, rank_refusal
from armlet.delegates.neon.builder import ProgramBuilder
from armlet.delegates.neon.copies import lower_views, views_refusal
from armlet.delegates.neon.lowerings import lowers
from armlet.delegates.neon.lowerings.gathering import indices_refusal
from armlet.delegates.neon.maps import prefix
from armlet.runtime.ops.base import Call

lowers("TILE", "BROADCAST_TO", "FILL", refusal=views_refusal)(lower_views)


@lowers("ONE_HOT", refusal=lambda call: indices_refusal(call.inputs[0]) or rank_refusal(call))
def one_hot(builder: ProgramBuilder, call: Call[Any]) -> None:
    output, dtype, (indices, _, on, off) = call.output, call.inputs[0].dtype, inputs_of(builder, call)
    axis = call.op.axis % output.ndim
    steps = np.arange(output.shape[axis], dtype=dtype).reshape(-1, *[1] * (output.ndim - axis - 1))
    sides = [
        indices._replace(shape=(*indices.shape[:axis], 1, *indices.shape[axis:])),
        Values(builder.constant(steps), steps.shape, dtype.itemsize),
    ]
    hot = Values(builder.scratch(output.size), output.shape, 1)
    combine_into(builder, f"{prefix(dtype)}_equal", sides, hot, 14)
    combine(builder, f"select_{output.dtype.itemsize}", [hot, on._replace(shape=()), off._replace(shape=())], call, 14)
