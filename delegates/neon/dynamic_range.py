"""Layers with float activations and int8 weights. Each batch of the input is quantised afresh on each run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from armlet.delegates.neon.builder import ProgramBuilder
from armlet.delegates.neon.commands import Operand
from armlet.delegates.neon.products import PackedProduct, Product
from armlet.delegates.neon.weights import Arithmetic
from armlet.runtime.graph import Array
from armlet.runtime.ops.base import Call

_QUANTIZATION_BYTES = 8


def emit_dynamic_products(
    builder: ProgramBuilder,
    call: Call[Any],
    source: Operand,
    products: Sequence[Product],
    arithmetic: Arithmetic,
    output: Operand,
    batches: int,
) -> None:
    channels, items = call.output.shape[-1], call.inputs[call.op.typed_input].size
    if not batches:
        batches, items = call.output.shape[0], products[0].sweep.input_items
    if any(product.row_stride for product in products):  # transposed, so a channel's weights vary from pixel to pixel
        source = rounded_to_steps(builder, call, source, batches, call.inputs[call.op.typed_input].size)
        for product in products:
            floats = product._replace(weights=dequantized_weights(call, product.weights, 0, product.channels))
            PackedProduct(builder, floats, arithmetic.of_channels(product.channels)).emit(source, output)
        return
    steps, quantization = _quantize(builder, call, source, batches, items)
    signed = [product._replace(weights=product.weights.view(np.int8)) for product in products]
    for product in signed:
        pads = product.sweep.images == batches
        PackedProduct(builder, product, Arithmetic.of_sums()).emit(steps, output, quantization if pads else None)
    sums = [product.weights.sum((1, 2, 3), np.int32) for product in signed]
    builder.emit(
        "scale_sums",
        rows=batches,
        image_rows=1,  # its rows are not the product's, so the two must not share a band
        work=8 * call.output.size,
        sums=output,
        quantization=quantization,
        weight_sums=builder.constant(np.concatenate(sums)),
        weight_scales=builder.constant(_scales(call)),
        bias=builder.constant(np.zeros(channels, np.float32) if arithmetic.bias is None else arithmetic.bias),
        output=output.by_rows(call.output.nbytes // batches),
        pixels=call.output.size // batches // channels,
        channels=channels,
        finish=arithmetic.finish,
    )


def rounded_to_steps(builder: ProgramBuilder, call: Call[Any], source: Operand, batches: int, items: int) -> Operand:
    """The floats that the quantised input stands for."""
    steps, quantization = _quantize(builder, call, source, batches, items)
    rounded = builder.scratch(4 * items)
    builder.emit(
        "dequantize_batches",
        rows=batches,
        work=6 * items,
        input=steps.by_rows(items // batches),
        quantization=quantization,
        output=rounded.by_rows(4 * items // batches),
    )
    return rounded


def dequantized_weights(call: Call[Any], weights: Array, axis: int, channels: slice | Array | None = None) -> Array:
    scales = _scales(call) if channels is None else _scales(call)[channels]
    return np.asarray(weights.view(np.int8) * scales.reshape(-1, *[1] * (weights.ndim - axis - 1)))


def _scales(call: Call[Any]) -> Array:
    return np.ascontiguousarray(np.broadcast_to(call.inputs[1].quantization.scales, call.output.shape[-1]))


def _quantize(
    builder: ProgramBuilder, call: Call[Any], source: Operand, batches: int, items: int
) -> tuple[Operand, Operand]:
    steps, quantization = (
        builder.scratch(items),
        builder.scratch(_QUANTIZATION_BYTES * batches).by_rows(_QUANTIZATION_BYTES),
    )
    builder.emit(
        "quantize_batches",
        rows=batches,
        image_rows=1,
        input=source.by_rows(4 * items // batches),
        output=steps.by_rows(items // batches),
        quantization=quantization,
        asymmetric=call.op.quantizes_asymmetrically(call),
    )
    return steps, quantization
