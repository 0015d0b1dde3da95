"""The plain recurrent cell, and SVDF."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from armlet.delegates.neon.builder import ProgramBuilder
from armlet.delegates.neon.lowerings import lowers
from armlet.delegates.neon.recurrence import UNBOUNDED, activation, cell_parameters, project, recurrent_refusal, stack
from armlet.runtime.ops.recurrence import dequantized

if TYPE_CHECKING:
    from armlet.runtime.ops.base import Call
    from armlet.runtime.ops.families.rnn import Svdf


@lowers("RNN", "UNIDIRECTIONAL_SEQUENCE_RNN", types="float32", refusal=recurrent_refusal)
def rnn(builder: ProgramBuilder, call: Call[Any]) -> None:
    x, weights, recurrent, bias, state = call.inputs
    matrices = stack(builder, call, x, [weights], [bias]), stack(builder, call, state, [recurrent])
    shared = cell_parameters(builder, call, *matrices, state)
    builder.emit("float_cell", memory=None, activation=activation(call), memory_bounds=UNBOUNDED, **shared)


@lowers("SVDF", types="float32 int8", refusal=recurrent_refusal)
def svdf(builder: ProgramBuilder, call: Call[Svdf]) -> None:
    x, features, times, bias, state = call.inputs
    matrix, is_float = stack(builder, call, x, [features]), x.dtype.kind == "f"
    to_state, to_output = ((0, 0), (0, 0)) if is_float else call.op.multipliers(call)
    builder.emit(
        "svdf",
        responses=project(builder, call, matrix),
        times=builder.constant(dequantized(times.value, times) if is_float else times.value),
        bias=builder.input(call, 3) if bias else None,
        output=builder.output(call),
        state=builder.stored(state.data),
        batch=x.shape[0],
        units=call.output.shape[1],
        rank=call.op.rank,
        length=times.shape[1],
        response_stride=matrix.channels,
        is_float=is_float,
        activation=activation(call),
        to_state=to_state,
        to_output=(*to_output, call.output.zero_point, -128, 127),
    )
