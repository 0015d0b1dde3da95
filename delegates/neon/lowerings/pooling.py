"""Pools go by rows of their output, each of which reads the rows of one window."""

from __future__ import annotations

from typing import Any

from armlet.delegates.neon.builder import ProgramBuilder, by_rows, rows_of, signed_bias
from armlet.delegates.neon.lowerings import lowers
from armlet.delegates.neon.maps import prefix
from armlet.runtime.graph import Array
from armlet.runtime.ops.base import Call
from armlet.runtime.ops.window import Window

_SUMS_BYTES = 8192  # an integer average keeps about this much in the workspace
_POINTER_BYTES = 8


def _refusal(call: Call[Any]) -> str | None:
    x = call.inputs[0]
    taps = min(call.op.filter_height, x.shape[1]) * min(call.op.filter_width, x.shape[2])
    sums_fit = x.dtype.kind == "f" or call.op.name == "MAX_POOL_2D" or taps << 8 * x.dtype.itemsize <= 2**30
    return None if sums_fit else "its window's sum may not fit in 32 bits"


@lowers("AVERAGE_POOL_2D", "MAX_POOL_2D", refusal=_refusal)
def pool(builder: ProgramBuilder, call: Call[Any]) -> None:
    x, output, averages = call.inputs[0], call.output, call.op.name == "AVERAGE_POOL_2D"
    rows, columns = call.op.windows(x)
    channels, lines = x.shape[3], min(rows.taps, rows.size)
    keeps_sums = averages and x.dtype.kind != "f"
    pixels = max(_SUMS_BYTES // (4 * channels), 1) if keeps_sums else columns.count
    rounding: dict[str, Any] = {"bias": signed_bias(x)} if averages and x.dtype.itemsize == 1 else {}

    def reach(made: Array) -> tuple[Array, Array]:
        starts = made * rows.stride - rows.before
        return starts, starts + rows.taps

    builder.emit(
        f"{prefix(x.dtype)}_{'average' if averages else 'max'}_pool",
        rows=rows_of(output),
        image_rows=rows.count,
        work=output.size * lines * min(columns.taps, columns.size) * x.dtype.itemsize,
        workspace_bytes=_POINTER_BYTES * lines + keeps_sums * 4 * channels * pixels,
        input=builder.input(call).by_rows(x.nbytes // rows_of(x), reach),
        output=by_rows(builder.output(call), output),
        shape=(*_axis(rows), *_axis(columns), channels, x.dtype.itemsize, pixels, _POINTER_BYTES * lines),
        bounds=builder.clamp(call, call.op.activation),
        **rounding,
    )


def _axis(w: Window) -> tuple[int, ...]:
    first_whole, end_whole = -(-w.before // w.stride), (w.size + w.before - w.taps) // w.stride + 1
    return w.size, w.taps, w.stride, w.before, w.count, first_whole, end_whole
