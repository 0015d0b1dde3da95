"""The transform of an audio front end: along one axis, with a length that is a power of two."""

from __future__ import annotations

from typing import Any

import numpy as np

from armlet.delegates.neon.builder import ProgramBuilder
from armlet.delegates.neon.copies import lower_views, views_refusal
from armlet.delegates.neon.lowerings import lowers
from armlet.delegates.neon.maps import map_node
from armlet.runtime.ops.base import Call

lowers("REAL", "IMAG", refusal=views_refusal)(lower_views)


def _refusal(call: Call[Any]) -> str | None:
    x, lengths = call.inputs
    if not lengths.constant:
        return "its lengths are not a constant"
    height, width = lengths.value.ravel().tolist()
    if height > 1 or x.shape[-2] > 1:
        return "it transforms more than one axis"
    return "its length is not a power of two from 2 up" if width < 2 or width & width - 1 else None


@lowers("RFFT2D", refusal=_refusal)
def transform(builder: ProgramBuilder, call: Call[Any]) -> None:
    x, half = call.inputs[0], call.output.shape[-1] - 1
    order = np.zeros(1, np.int32)
    while len(order) < half:
        order = np.concatenate([2 * order, 2 * order + 1])
    builder.emit(
        "real_fourier_transform",
        work=16 * call.output.size * half.bit_length() if x.size > x.shape[-1] else 0,
        input=builder.input(call),
        turns=builder.constant(np.exp(np.arange(2 * half) * (-1j * np.pi / half)).astype(np.complex64)),
        order=builder.constant(order),
        output=builder.output(call),
        lines=x.size // x.shape[-1],
        length=x.shape[-1],
        half=half,
    )


@lowers("COMPLEX_ABS", types="complex64")
def magnitude(builder: ProgramBuilder, call: Call[Any]) -> None:
    map_node(builder, "complex_abs", call, 60)
