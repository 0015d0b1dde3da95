"""Layers with int16 activations and int8 weights: exact int32 sums first, then the reference's 64-bit scaling."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from armlet.delegates.neon.builder import ProgramBuilder, by_rows, rows_of
from armlet.delegates.neon.commands import Operand
from armlet.delegates.neon.layers import bias_of
from armlet.delegates.neon.products import PackedProduct, Product
from armlet.delegates.neon.weights import Arithmetic
from armlet.delegates.neon.windows import Sweep
from armlet.runtime.graph import Array
from armlet.runtime.ops.base import Call
from armlet.runtime.ops.fixed_point import short_multiplier

_MOST_MAGNITUDE = 2**16 - 1  # of the weights in one sum, so that it fits int32 with any inputs
_RUN_ITEMS = 256


def lower_int16_products(
    builder: ProgramBuilder, call: Call[Any], source: Operand, products: Sequence[Product]
) -> None:
    """A sum that could overflow is made in parts, each over some of the input's channels."""
    depth = step = products[0].weights.shape[3]
    by_input = [np.abs(product.weights, dtype=np.int32).sum((1, 2), np.int64) for product in products]
    while any(np.add.reduceat(sums, range(0, depth, step), 1).max() > _MOST_MAGNITUDE for sums in by_input):
        step = -(-step // 2)
    starts, part_bytes = range(0, depth, step), 4 * call.output.size
    sums = builder.scratch(len(starts) * part_bytes)
    for part, start in enumerate(starts):
        for product in products:
            own = product._replace(
                weights=product.weights[..., start : start + step], input_start=product.input_start + start
            )
            PackedProduct(builder, own, Arithmetic.of_sums(2)).emit(source, sums.at(part * part_bytes))
    _finish(builder, call, sums, len(starts))


def lower_int16_depthwise(
    builder: ProgramBuilder, call: Call[Any], source: Operand, sweep: Sweep, weights: Array
) -> None:
    channels, across = sweep.channels, sweep.horizontal
    run = min(max(_RUN_ITEMS // channels, 1), across.count) if across.stride == 1 else 1
    layout, sums = sweep.row_layout(2, channels, False), builder.scratch(4 * call.output.size)
    builder.emit(
        "s16_depthwise",
        rows=sweep.rows,
        image_rows=sweep.vertical.count,
        work=4 * call.op.work(call),
        workspace_bytes=sweep.workspace_bytes(layout),
        input=sweep.input_rows(source, 2),
        weights=builder.constant(np.tile(weights.astype(np.int16), run)),
        output=sums.by_rows(4 * across.count * channels),
        vertical=sweep.vertical,
        horizontal=across,
        layout=layout,
        channels=channels,
        run=run,
    )
    _finish(builder, call, sums, 1)


def _finish(builder: ProgramBuilder, call: Call[Any], sums: Operand, parts: int) -> None:
    output, bias, is_wide = call.output, bias_of(call), call.op.is_wide(call)
    scaling = np.zeros((output.shape[-1], 3), np.int64)
    scaling[:, 0] = 0 if bias is None else bias
    scaling[:, 1], scaling[:, 2] = call.op.multipliers(call)
    if is_wide:
        scaling[:, 1], scaling[:, 2] = short_multiplier(scaling[:, 1], scaling[:, 2])
    low, high = builder.clamp(call, call.op.fused_activation())
    builder.emit(
        "s16_finish",
        rows=rows_of(output),
        work=40 * output.size,
        sums=sums.by_rows(4 * output.size // rows_of(output)),
        scaling=builder.constant(scaling),
        output=by_rows(builder.output(call), output),
        parts=parts,
        part_bytes=4 * output.size,
        channels=output.shape[-1],
        is_wide=is_wide,
        low=low,
        high=high,
    )
