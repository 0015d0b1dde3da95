"""Normalising the length of each vector."""

from __future__ import annotations

from typing import Any

from armlet.delegates.neon.builder import ProgramBuilder, zero_point
from armlet.delegates.neon.lowerings import lowers
from armlet.delegates.neon.maps import map_lines
from armlet.runtime.ops.base import Call


def _refusal(call: Call[Any]) -> str | None:
    x = call.inputs[0]
    return "its sum may not fit in 32 bits" if x.dtype.kind != "f" and x.shape[-1] > 2**15 else None


@lowers("L2_NORMALIZATION", refusal=_refusal)
def normalize(builder: ProgramBuilder, call: Call[Any]) -> None:
    x = call.inputs[0]
    if x.dtype.kind == "f":
        map_lines(builder, "f32_l2_normalize", call, 12, workspace_bytes=4 * x.shape[-1])
    else:
        rounding = {"zero_point": zero_point(x), "early_bits": 7 if x.dtype.kind == "u" else 0}
        map_lines(builder, "s8_l2_normalize", call, 24, workspace_bytes=4 * x.shape[-1], **rounding)
