"""Convolutions read their windows in place; see csrc/microkernels/gemm.h and depthwise.h."""

from __future__ import annotations

from typing import TYPE_CHECKING

from armlet.delegates.neon.builder import ProgramBuilder
from armlet.delegates.neon.commands import Operand
from armlet.delegates.neon.layers import LAYER_TYPES, layer_refusal, lower_depthwise, lower_products
from armlet.delegates.neon.lowerings import lowers
from armlet.delegates.neon.products import Product
from armlet.delegates.neon.windows import Sweep, sweep_before_padding

if TYPE_CHECKING:
    from armlet.runtime.ops.base import Call
    from armlet.runtime.ops.families.convolution import Conv2D, DepthwiseConv2D


@lowers("CONV_2D", types=LAYER_TYPES, refusal=layer_refusal)
def convolution(builder: ProgramBuilder, call: Call[Conv2D]) -> None:
    source, sweep = sweep_before_padding(builder, call)
    weights = call.inputs[1].value
    channels, depth = len(weights), weights.shape[3]
    if depth == 1 < channels == sweep.channels:  # how Keras writes a depthwise layer that was given as groups
        lower_depthwise(builder, call, source, sweep, weights.transpose(3, 1, 2, 0))
        return
    products = [Product(sweep, weights)]
    if (groups := sweep.channels // depth) > 1:
        parts = [slice(group * channels // groups, (group + 1) * channels // groups) for group in range(groups)]
        products = [
            Product(sweep, weights[part], group * depth, part.start, channels, channels=part)
            for group, part in enumerate(parts)
        ]
    lower_products(builder, call, source, products)


@lowers("DEPTHWISE_CONV_2D", types=LAYER_TYPES, refusal=layer_refusal)
def depthwise(builder: ProgramBuilder, call: Call[DepthwiseConv2D]) -> None:
    source, sweep = sweep_before_padding(builder, call)
    weights = call.inputs[1].value
    if sweep.channels == 1 < weights.shape[3]:  # every output sees the whole input, so it is a plain convolution
        lower_products(builder, call, source, [Product(sweep, weights.transpose(3, 1, 2, 0))])
        return
    if weights.shape[3] > sweep.channels:
        source = _repeat_channels(
            builder, source, sweep, weights.shape[3] // sweep.channels, call.inputs[0].dtype.itemsize
        )
        sweep = sweep._replace(channels=weights.shape[3])
    lower_depthwise(builder, call, source, sweep, weights)


def _repeat_channels(builder: ProgramBuilder, source: Operand, sweep: Sweep, times: int, itemsize: int) -> Operand:
    from armlet.delegates.neon.copies import View, copy

    rows, row_items = sweep.images * sweep.vertical.size, sweep.horizontal.size * sweep.channels
    shape, repeated = (1, rows, row_items, times), builder.scratch(rows * row_items * times * itemsize)
    copy(
        builder,
        View(source, (0, row_items * itemsize, itemsize, 0)),
        View.dense(repeated, shape, itemsize),
        shape,
        itemsize,
    )
    return repeated
