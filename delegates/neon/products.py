"""Commands for the layers whose outputs are sums of inputs times weights."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from armlet.delegates.neon.builder import ProgramBuilder
from armlet.delegates.neon.commands import Operand
from armlet.delegates.neon.weights import Arithmetic, pack
from armlet.delegates.neon.windows import Sweep, pointer_bytes
from armlet.runtime.graph import Array

_STAGED_PIXELS = 64  # as in the C
_STRIP_BYTES = 8 * 1024  # what a strip of depthwise rows touches for one cache line of channels, so that L1 holds it
# Modelled cycles for one pixel: a block of 8 inputs by 8 channels, starting a segment, and gathering 16 bytes.
_BLOCK_CYCLES, _SEGMENT_CYCLES, _GATHER_CYCLES = 28, 2, 7


class Product(NamedTuple):
    """One convolution. A grouped or transposed layer is several, each with its own part of the input or the output."""

    sweep: Sweep
    weights: Array  # [channel, row, column, input channel]
    input_start: int = 0  # these four are in items
    output_start: int = 0
    pixel_stride: int = 0  # of the output; 0 where it is dense
    row_stride: int = 0
    channels: slice | Array | None = None  # which of the layer's it makes, if not each once

    @property
    def output_strides(self) -> tuple[int, int]:
        pixel_stride = self.pixel_stride or len(self.weights)
        return pixel_stride, self.row_stride or pixel_stride * self.sweep.horizontal.count


class PackedProduct:
    """Its weights are packed once, however many commands use them."""

    def __init__(
        self, builder: ProgramBuilder, product: Product, arithmetic: Arithmetic, packed: Operand | None = None
    ) -> None:
        """`packed` is for weights that a command packs at run time, as one segment."""
        self.builder, self.product, self.arithmetic = builder, product, arithmetic
        self.itemsize = itemsize = arithmetic.item_bytes
        sweep = product.sweep
        channels, height, width, depth = product.weights.shape
        runs_on = sweep.horizontal.dilation == 1 and depth == sweep.channels  # a row of the window is contiguous
        self.row_segments = 1 if runs_on else width
        segments = height * self.row_segments
        self.segment_bytes = width // self.row_segments * depth * itemsize
        gathers = itemsize == 1 and _gathering_pays(segments, self.segment_bytes, channels)
        self.patch_bytes = -(-segments * self.segment_bytes // 8) * 8 + 16 if gathers else 0
        self.layout = sweep.row_layout(itemsize, depth, gathers or (itemsize == 1 and self.segment_bytes % 8 > 0))
        self.workspace_bytes = (
            sweep.workspace_bytes(self.layout) + 2 * pointer_bytes(segments) + _STAGED_PIXELS * (self.patch_bytes + 32)
        )
        if packed is None:
            weights, inputs = np.ascontiguousarray(product.weights), height * width * depth
            packed_depth = inputs if gathers else inputs // segments
            sizes = channels, inputs // packed_depth, packed_depth
            packed = builder.constant(pack("gemm", weights, sizes, (inputs, packed_depth, 1), arithmetic))
        self.weights = packed

    def emit(self, source: Operand, output: Operand, padding: Operand | None = None) -> None:
        """`padding` is a byte, or one for each image, to use in place of the input's zero point."""
        product, arithmetic, builder = self.product, self.arithmetic, self.builder
        sweep, output_bytes = product.sweep, arithmetic.output_bytes
        pixel_stride, row_stride = product.output_strides
        if padding is None and arithmetic.input_zero_point and self.layout[3]:
            padding = builder.constant(np.int8(arithmetic.input_zero_point))
        builder.emit(
            "convolution",
            rows=sweep.rows,
            image_rows=sweep.vertical.count,
            work=sweep.rows * sweep.horizontal.count * product.weights.size * (3 if arithmetic.is_float else 1),
            workspace_bytes=self.workspace_bytes,
            input=sweep.input_rows(source.at(product.input_start * self.itemsize), self.itemsize),
            weights=self.weights,
            padding=padding,
            output=output.at(product.output_start * output_bytes).by_rows(row_stride * output_bytes),
            vertical=sweep.vertical,
            horizontal=sweep.horizontal,
            layout=self.layout,
            item_bytes=self.itemsize,
            row_segments=self.row_segments,
            segment_bytes=self.segment_bytes,
            patch_bytes=self.patch_bytes,
            joins_rows=sweep.is_pointwise
            and not self.layout[2]
            and row_stride == pixel_stride * sweep.horizontal.count,
            channels=len(product.weights),
            output_stride=pixel_stride * output_bytes,
            finish=arithmetic.finish,
        )


def _gathering_pays(segments: int, segment_bytes: int, channels: int) -> bool:
    blocks_saved = segments * -(-segment_bytes // 8) - -(-segments * segment_bytes // 8)
    saved = -(-channels // 8) * (blocks_saved * _BLOCK_CYCLES + (segments - 1) * _SEGMENT_CYCLES)
    return blocks_saved > 0 and saved > segments * -(-segment_bytes // 16) * _GATHER_CYCLES


def emit_depthwise(
    builder: ProgramBuilder, source: Operand, sweep: Sweep, weights: Array, arithmetic: Arithmetic, output: Operand
) -> None:
    """`weights` are [1, row, column, channel], with one channel for each of the input's."""
    _, down, across, channels = sweep
    itemsize, lanes = (4, 4) if arithmetic.is_float else (1, 8)
    is_3x3 = channels >= lanes and down.stride == across.stride <= 2 and across.before <= 1 and across.after <= 1
    is_3x3 = is_3x3 and all(w.taps == 3 and w.dilation == 1 for w in (down, across))
    taps = down.taps * across.taps
    packer = "depthwise_3x3" if is_3x3 and not arithmetic.is_float else "depthwise"
    packed = pack(packer, np.ascontiguousarray(weights), (channels, taps, 1), (1, channels, 0), arithmetic)
    source = sweep.input_rows(source, itemsize)
    if is_3x3:
        strip_rows = max(_STRIP_BYTES // (across.size * down.stride * min(channels * itemsize, 64)), 1)
        workspace_bytes = pointer_bytes(2 * strip_rows + 1) + source.row_bytes
        own: dict[str, Any] = {"strip_rows": strip_rows}
    else:
        layout = sweep.row_layout(itemsize, channels, channels < lanes)
        workspace_bytes = sweep.workspace_bytes(layout) + pointer_bytes(taps) + _STAGED_PIXELS * 16
        own = {"layout": layout}
    builder.emit(
        "depthwise_3x3" if is_3x3 else "depthwise",
        rows=sweep.rows,
        image_rows=down.count,
        work=sweep.rows * across.count * channels * (taps + 4) * (3 if arithmetic.is_float else 2),
        workspace_bytes=workspace_bytes,
        input=source,
        weights=builder.constant(packed),
        output=output.by_rows(across.count * channels * itemsize),
        vertical=down,
        horizontal=across,
        is_float=arithmetic.is_float,
        channels=channels,
        group_bytes=packed.nbytes // -(-channels // lanes),
        padding=arithmetic.input_zero_point,
        finish=arithmetic.finish,
        **own,
    )
