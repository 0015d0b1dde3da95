"""Chooses the arithmetic of a layer with weights, by the types of its operands."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from armlet.delegates.neon.builder import ProgramBuilder, zero_point
from armlet.delegates.neon.commands import Operand
from armlet.delegates.neon.products import PackedProduct, Product, emit_depthwise
from armlet.delegates.neon.weights import Arithmetic
from armlet.delegates.neon.windows import Sweep
from armlet.runtime.graph import Array
from armlet.runtime.ops.base import Call

if TYPE_CHECKING:
    from armlet.runtime.ops.weighted import Weighted

LAYER_TYPES = "float32 int8 uint8 int16"
_MOST_INT16_TAPS = 511  # so that the sum over one input channel always fits int32
_WIDEST_BIAS = 2**47


def layer_refusal(call: Call[Weighted]) -> str | None:
    weights, bias = call.inputs[1], call.optional(call.op.bias_input)
    if not weights.constant or (bias and not bias.constant):
        return "its weights or its bias are not constants"
    if call.output.dtype.itemsize == 2 and (weights.dtype.itemsize == 2 or weights.zero_point):
        return "its C kernel for int16 takes symmetric int8 weights"
    if call.output.dtype.itemsize == 2 and weights.ndim == 4 and weights.shape[1] * weights.shape[2] > _MOST_INT16_TAPS:
        return f"its C kernel for int16 takes at most {_MOST_INT16_TAPS} taps"
    if bias and bias.dtype.itemsize == 8 and not -_WIDEST_BIAS < bias.value.min() <= bias.value.max() < _WIDEST_BIAS:
        return "its bias is wider than the 48 bits that int16 sums have"
    return None


def bias_of(call: Call[Weighted]) -> Array | None:
    bias = call.optional(call.op.bias_input)
    return bias.value.reshape(-1) if bias else None


def arithmetic_of(builder: ProgramBuilder, call: Call[Any]) -> Arithmetic:
    """For a layer whose output is float or 8-bit."""
    x, weights = call.inputs[call.op.typed_input], call.inputs[1]
    bounds = builder.clamp(call, call.op.fused_activation())
    if x.dtype.kind == "f":
        return Arithmetic.of_floats(bias_of(call), *bounds)
    zero_points = zero_point(x), weights.zero_point, zero_point(call.output)
    return Arithmetic.of_integers(bias_of(call), call.op.multipliers(call), bounds, zero_points)


def lower_products(
    builder: ProgramBuilder, call: Call[Any], source: Operand, products: Sequence[Product], batches: int = 0
) -> None:
    """`batches` is into how many parts a dynamic-range layer cuts its input to quantise it, if not into images."""
    if call.output.dtype.itemsize == 2:
        from armlet.delegates.neon.int16_layers import lower_int16_products

        lower_int16_products(builder, call, source, products)
        return
    arithmetic, output = arithmetic_of(builder, call), builder.output(call)
    if arithmetic.is_float and call.inputs[1].dtype.kind != "f":
        from armlet.delegates.neon.dynamic_range import emit_dynamic_products

        emit_dynamic_products(builder, call, source, products, arithmetic, output, batches)
        return
    if len(products) == 1 and products[0].weights.shape[1:3] == (3, 3) and products[0].weights.shape[3] >= 8:
        from armlet.delegates.neon.winograd import emit_winograd

        if emit_winograd(builder, source, products[0], arithmetic, output):
            return
    for product in products:
        PackedProduct(builder, product, arithmetic.of_channels(product.channels)).emit(source, output)


def lower_depthwise(builder: ProgramBuilder, call: Call[Any], source: Operand, sweep: Sweep, weights: Array) -> None:
    """`weights` are [1, row, column, channel]."""
    if call.output.dtype.itemsize == 2:
        from armlet.delegates.neon.int16_layers import lower_int16_depthwise

        lower_int16_depthwise(builder, call, source, sweep, weights)
        return
    if call.output.dtype.kind == "f" and weights.dtype.kind != "f":  # too few products to repay the trip through int8
        from armlet.delegates.neon.dynamic_range import dequantized_weights, rounded_to_steps

        source = rounded_to_steps(builder, call, source, sweep.images, sweep.input_items)
        weights = dequantized_weights(call, weights, 3)
    emit_depthwise(builder, source, sweep, weights, arithmetic_of(builder, call), builder.output(call))
