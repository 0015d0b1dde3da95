"""The LSTM cell that Keras and PyTorch export, in float, dynamic-range and integer form."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from armlet.delegates.neon import library
from armlet.delegates.neon.builder import ProgramBuilder
from armlet.delegates.neon.lowerings import lowers
from armlet.delegates.neon.recurrence import UNBOUNDED, activation, cell_parameters, recurrent_refusal, stack
from armlet.runtime.ops.lstm_cell import CELL, FORGET, INPUT, OUTPUT

if TYPE_CHECKING:
    from armlet.runtime.graph import Array
    from armlet.runtime.ops.base import Call
    from armlet.runtime.ops.families.lstm import OneCell

_ORDER = INPUT, FORGET, OUTPUT, CELL  # so that one call of the logistic function serves three gates


def _refusal(call: Call[OneCell]) -> str | None:
    cell = call.op.cell(call.inputs)
    if cell.coupled or cell.projection or any(g.peephole or g.layer_norm or g.recurrent.ndim < 2 for g in cell.gates):
        return "its C kernel has no peepholes, projection, layer norm, coupled gates or diagonal weights"
    return recurrent_refusal(call, states=2)


@lowers("LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM", types="float32 int8", refusal=_refusal)
def lstm(builder: ProgramBuilder, call: Call[OneCell]) -> None:
    cell = call.op.cell(call.inputs)
    gates = [cell.gates[index] for index in _ORDER]
    of_input = stack(builder, call, call.inputs[0], [gate.weights for gate in gates], [gate.bias for gate in gates])
    of_hidden = stack(builder, call, cell.output_state, [gate.recurrent for gate in gates])
    shared = cell_parameters(builder, call, of_input, of_hidden, cell.output_state)
    memory = builder.stored(cell.cell_state.data)
    if call.output.dtype.kind == "f":
        bounds = (-call.op.cell_clip, call.op.cell_clip) if call.op.cell_clip > 0 else UNBOUNDED
        builder.emit("float_cell", memory=memory, activation=activation(call), memory_bounds=bounds, **shared)
        return
    from armlet.runtime.ops.lstm_integer import GATE_BITS, scaling

    scales = scaling(call, cell)
    factors = [gate for index in _ORDER if (gate := scales.gates[index])]
    builder.emit(
        "integer_lstm",
        logistic=builder.constant(gate_table("logistic", GATE_BITS)),
        tanh=builder.constant(gate_table("tanh", GATE_BITS)),
        memory_tanh=builder.constant(gate_table("tanh", scales.cell_bits)),
        memory=memory,
        of_input=[word for gate in factors for word in gate.weights],
        of_hidden=[word for gate in factors for word in gate.recurrent],
        memory_bits=scales.cell_bits,
        memory_limit=scales.cell_clip,
        to_hidden=(*scales.hidden, scales.hidden_zero_point, -128, 127),
        **shared,
    )


@cache
def gate_table(function: str, integer_bits: int) -> Array:
    table = np.empty(1 << 16, np.int16)
    library.function("armlet_gate_table", "ipii")(library.pointer(table), function == "tanh", integer_bits)
    return table
