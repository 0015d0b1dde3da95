"""Normalising the length of each float vector."""

from __future__ import annotations

from typing import Any

from armlet.delegates.neon.builder import ProgramBuilder
from armlet.delegates.neon.lowerings import lowers
from armlet.delegates.neon.maps import map_lines
from armlet.runtime.ops.base import Call


@lowers("L2_NORMALIZATION", types="float32")
def normalize(builder: ProgramBuilder, call: Call[Any]) -> None:
    map_lines(builder, "f32_l2_normalize", call, 12, workspace_bytes=4 * call.inputs[0].shape[-1])
