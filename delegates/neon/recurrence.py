"""What the lowerings of the recurrent ops share. csrc/operators/matrix.h and recurrent.c are the other half."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from armlet.delegates.neon.builder import ProgramBuilder
from armlet.delegates.neon.commands import Operand
from armlet.delegates.neon.weights import Arithmetic, pack
from armlet.runtime.graph import Array, Tensor
from armlet.runtime.ops.base import Call
from armlet.runtime.ops.fixed_point import CLAMPS

_FLOAT, _INT8, _SYMMETRIC, _ASYMMETRIC = range(4)
_HEAD_BYTES = 32
UNBOUNDED = (-math.inf, math.inf)


class Matrix(NamedTuple):
    packed: Operand
    channels: int  # padded to at least 8
    depth: int

    @property
    def spare_bytes(self) -> int:
        return self.depth + 8


def recurrent_refusal(call: Call[Any], states: int = 1) -> str | None:
    if call.op.activation == "SIGN_BIT":
        return "its C kernel has no SIGN_BIT activation"
    if sum(tensor.is_variable for tensor in call.inputs[1:] if tensor) > states:
        return "its weights are variables"
    unknown = (tensor for tensor in call.inputs[1:] if tensor and tensor.data is None)
    return next((f"{tensor.name!r} is not a constant" for tensor in unknown), None)


def activation(call: Call[Any]) -> tuple[Any, ...]:
    return call.op.activation == "TANH", *map(float, CLAMPS.get(call.op.activation, UNBOUNDED))


def stack(
    builder: ProgramBuilder, call: Call[Any], x: Tensor, weights: Sequence[Tensor], biases: Sequence[Tensor] = ()
) -> Matrix:
    """One matrix for multiplying `x` by all of `weights`."""
    units, depth = weights[0].shape
    channels = max(units * len(weights), 8)

    def joined(parts: Sequence[Array], dtype: Any, *inner: int) -> Array:
        whole = np.zeros((channels, *inner), dtype)
        for position, part in enumerate(parts):
            whole[position * units : (position + 1) * units] = part.view(dtype)
        return whole

    is_float = weights[0].dtype.kind == "f"
    values = joined([tensor.value for tensor in weights], np.float32 if is_float else np.int8, depth)
    bias = joined([tensor.value for tensor in biases], np.float32 if x.dtype.kind == "f" else np.int32)
    parts = []
    if is_float:
        kind, arithmetic = _FLOAT, Arithmetic.of_floats(bias)
    elif x.dtype.kind != "f":
        kind, arithmetic = _INT8, Arithmetic.of_sums(1, bias, x.zero_point)
    else:
        kind, arithmetic = _ASYMMETRIC if call.op.asymmetric_quantize_inputs else _SYMMETRIC, Arithmetic.of_sums()
        parts = [
            values.sum(1, np.int32),
            joined([t.quantization.scales for t in weights if t.quantization], np.float32),
            bias,
        ]
    parts = [pack("gemm", values, (channels, 1, depth), (depth, 0, 1), arithmetic), *parts]
    head = np.zeros(_HEAD_BYTES // 4, np.int32)
    head[: 4 + len(parts)] = kind, channels, depth, *accumulate([part.nbytes for part in parts], initial=_HEAD_BYTES)
    return Matrix(builder.constant(np.concatenate([part.view(np.uint8) for part in (head, *parts)])), channels, depth)


def project(builder: ProgramBuilder, call: Call[Any], matrix: Matrix) -> Operand:
    """Every vector of the node's input, times `matrix`."""
    vectors = call.inputs[0].size // matrix.depth
    sums = builder.scratch(4 * vectors * matrix.channels)
    builder.emit(
        "project",
        work=vectors * matrix.channels * matrix.depth * (vectors > 4),
        workspace_bytes=matrix.spare_bytes,
        input=builder.input(call),
        matrix=matrix.packed,
        output=sums,
        vectors=vectors,
    )
    return sums


def cell_parameters(
    builder: ProgramBuilder, call: Call[Any], of_input: Matrix, of_hidden: Matrix, hidden: Tensor
) -> dict[str, Any]:
    """What every cell's command has."""
    assert hidden.data is not None  # a variable's storage
    x, units = call.inputs[0], of_hidden.depth
    batch = hidden.size // units
    times = x.size // of_input.depth // batch
    return {
        "workspace_bytes": 4 * batch * of_hidden.channels + of_hidden.spare_bytes,
        "projected": project(builder, call, of_input),
        "matrix": of_hidden.packed,
        "output": builder.output(call),
        "hidden": builder.stored(hidden.data),
        "sequence": (times, batch, units, *((batch, 1) if getattr(call.op, "time_major", False) else (1, times))),
    }
