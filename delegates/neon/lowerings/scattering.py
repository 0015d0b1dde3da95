"""An update copies the whole tensor, then the block to where its start says on that run."""

from __future__ import annotations

from typing import Any

from armlet.delegates.neon.builder import ProgramBuilder
from armlet.delegates.neon.copies import View
from armlet.delegates.neon.lowerings import lowers
from armlet.delegates.neon.lowerings.gathering import MOST_COORDINATES, PLAIN_TYPES, indices_refusal
from armlet.runtime.ops.base import Call


def _refusal(call: Call[Any]) -> str | None:
    fits = 0 < call.output.ndim <= MOST_COORDINATES
    return indices_refusal(call.inputs[2]) if fits else f"it does not have from 1 to {MOST_COORDINATES} axes"


@lowers("DYNAMIC_UPDATE_SLICE", types=PLAIN_TYPES, refusal=_refusal)
def update_slice(builder: ProgramBuilder, call: Call[Any]) -> None:
    x, update, start = call.inputs
    whole, block = View.of(builder.output(call), x), View.of(builder.input(call, 1), update)
    builder.copy_bytes(builder.input(call), whole.operand, x.nbytes)
    depth = max((axis for axis in range(x.ndim) if update.shape[axis] < x.shape[axis]), default=0)
    axes = zip(update.shape, x.shape, whole.strides, block.strides, strict=True)
    words = [word for part, size, to, of in axes for word in (part, size - part, to, of)]
    builder.emit(
        "update_block",
        input=block.operand,
        start=builder.input(call, 2),
        output=whole.operand,
        index_size=start.dtype.itemsize,
        rank=x.ndim,
        depth=depth,
        run_bytes=update.shape[depth] * block.strides[depth],
        axes=words + [0] * (4 * MOST_COORDINATES - len(words)),
    )
