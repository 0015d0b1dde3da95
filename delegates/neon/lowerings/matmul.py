"""A product by one constant matrix is a dense layer. Any other right-hand side is packed, a matrix at a time."""

from __future__ import annotations

from math import prod
from typing import TYPE_CHECKING

import numpy as np

from armlet.delegates.neon.builder import ProgramBuilder
from armlet.delegates.neon.commands import Operand
from armlet.delegates.neon.copies import View, copy
from armlet.delegates.neon.layers import LAYER_TYPES, arithmetic_of, layer_refusal, lower_products
from armlet.delegates.neon.lowerings import lowers
from armlet.delegates.neon.products import PackedProduct, Product
from armlet.delegates.neon.weights import weight_layout
from armlet.delegates.neon.windows import Sweep

if TYPE_CHECKING:
    from armlet.runtime.graph import Shape
    from armlet.runtime.ops.base import Call
    from armlet.runtime.ops.families.matmul import BatchMatMul

_MOST_MATRICES = 512  # each is two commands
_MOST_BLOCK_BYTES = 64 + 24 * 16  # 8 by 8 int8 weights, with the most corrections that they can need


def _is_dense_layer(call: Call[BatchMatMul]) -> bool:
    return bool(call.inputs[1].constant and prod(call.inputs[1].shape[:-2]) == 1)


def _refusal(call: Call[BatchMatMul]) -> str | None:
    if _is_dense_layer(call):
        return layer_refusal(call)
    x, y = call.inputs
    if x.dtype != y.dtype or x.dtype == np.int16:
        return f"its C kernel takes {x.dtype} by {y.dtype} only where the second is one constant matrix"
    return f"it has over {_MOST_MATRICES} matrices" if prod(call.output.shape[:-2]) > _MOST_MATRICES else None


@lowers("BATCH_MATMUL", types=LAYER_TYPES, refusal=_refusal)
def batch_matmul(builder: ProgramBuilder, call: Call[BatchMatMul]) -> None:
    (x, y), (*stack, rows, channels) = call.inputs, call.output.shape
    source, depth, itemsize = _left_side(builder, call), y.shape[-1 if call.op.adj_y else -2], x.dtype.itemsize
    if _is_dense_layer(call):
        weights = (y.value if call.op.adj_y else y.value.swapaxes(-1, -2)).reshape(channels, 1, 1, depth)
        product = Product(Sweep.of_rows(1, x.size // depth, depth), weights)
        lower_products(builder, call, source, [product], batches=x.size // depth)
        return
    arithmetic, output = arithmetic_of(builder, call), builder.output(call)
    strides = (depth, 0, 1) if call.op.adj_y else (1, 0, channels)
    tile_bytes = 32 * depth if arithmetic.is_float else -(-depth // 8) * _MOST_BLOCK_BYTES
    capacity = -(-channels // 8) * (tile_bytes + 160)
    scaling = None if arithmetic.scaling is None else builder.constant(arithmetic.scaling)
    shape_only = Product(Sweep.of_rows(1, rows, depth), np.broadcast_to(np.int8(0), (channels, 1, 1, depth)))
    product_by, last = PackedProduct(builder, shape_only, arithmetic, builder.scratch(capacity)), None
    for matrix, (left, right) in enumerate(zip(_matrices(x.shape, stack), _matrices(y.shape, stack), strict=True)):
        if right != last:
            builder.emit(
                "pack",
                input=builder.input(call, 1).at(right * depth * channels * itemsize),
                scaling=scaling,
                output=product_by.weights,
                is_float=arithmetic.is_float,
                capacity=capacity,
                layout=weight_layout((channels, 1, depth), strides, y.dtype, arithmetic),
            )
        product_by.emit(source.at(left * rows * depth * itemsize), output.at(matrix * rows * channels * itemsize))
        last = right


def _left_side(builder: ProgramBuilder, call: Call[BatchMatMul]) -> Operand:
    """With each row of each matrix contiguous."""
    x, source = call.inputs[0], builder.input(call)
    if not call.op.adj_x:
        return source
    (depth, rows), itemsize, turned = x.shape[-2:], x.dtype.itemsize, builder.scratch(x.nbytes)
    shape = x.size // (depth * rows), rows, depth
    stored = View(source, (depth * rows * itemsize, itemsize, rows * itemsize))
    copy(builder, stored, View.dense(turned, shape, itemsize), shape, itemsize)
    return turned


def _matrices(shape: Shape, stack: list[int]) -> list[int]:
    """Which of an operand's matrices each of the output's uses."""
    indices: list[int] = np.broadcast_to(np.arange(prod(shape[:-2])).reshape(shape[:-2]), stack).ravel().tolist()
    return indices
