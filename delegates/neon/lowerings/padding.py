"""PAD copies its input and fills the border. A convolution that follows does its own padding, and drops this."""

from __future__ import annotations

from typing import Any

import numpy as np

from armlet.delegates.neon.builder import ProgramBuilder, zero_point
from armlet.delegates.neon.copies import View, copy, fill
from armlet.delegates.neon.lowerings import lowers
from armlet.runtime.ops.base import Call
from armlet.runtime.ops.families.padding import borders


def _refusal(call: Call[Any]) -> str | None:
    return "its value is a variable" if (value := call.optional(2)) and value.is_variable else None


@lowers("PAD", "PADV2", refusal=_refusal)
def pad(builder: ProgramBuilder, call: Call[Any]) -> None:
    x, output = call.inputs[0], call.output
    widths, itemsize = borders(call.inputs[1], x.ndim), x.dtype.itemsize
    zero = np.array(zero_point(output) if x.dtype.kind in "iu" else 0, f"i{itemsize}")
    value = builder.input(call, 2) if call.optional(2) else builder.constant(zero)
    source, whole = View.of(builder.input(call), x), View.of(builder.output(call), output)
    copy(builder, source, whole.at([before for before, _ in widths]), x.shape, itemsize)
    for axis, (before, after) in enumerate(widths):
        # Each slab spans the input along the outer axes, and the whole output along the inner ones.
        for start, count in ((0, before), (before + x.shape[axis], after)):
            if count:
                corner = [*(before for before, _ in widths[:axis]), start, *[0] * (x.ndim - axis - 1)]
                fill(builder, value, whole.at(corner), (*x.shape[:axis], count, *output.shape[axis + 1 :]), itemsize)
