"""Chooses the arithmetic of a layer with weights, by the types of its operands."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from armlet.delegates.neon.builder import ProgramBuilder, zero_point
from armlet.delegates.neon.commands import Operand
from armlet.delegates.neon.products import PackedProduct, Product
from armlet.delegates.neon.weights import Arithmetic
from armlet.runtime.graph import Array
from armlet.runtime.ops.base import Call

if TYPE_CHECKING:
    from armlet.runtime.ops.weighted import Weighted


def layer_refusal(call: Call[Weighted]) -> str | None:
    x, weights, bias = call.inputs[call.op.typed_input], call.inputs[1], call.optional(call.op.bias_input)
    if not weights.constant or (bias and not bias.constant):
        return "its weights or its bias are not constants"
    if x.dtype != weights.dtype:
        return f"its C kernel does not take {weights.dtype} weights with a {x.dtype} input"
    return None


def bias_of(call: Call[Weighted]) -> Array | None:
    bias = call.optional(call.op.bias_input)
    return bias.value.reshape(-1) if bias else None


def arithmetic_of(builder: ProgramBuilder, call: Call[Any]) -> Arithmetic:
    """For a layer that is float or 8-bit throughout."""
    x, weights = call.inputs[call.op.typed_input], call.inputs[1]
    bounds = builder.clamp(call, call.op.fused_activation())
    if x.dtype.kind == "f":
        return Arithmetic.of_floats(bias_of(call), *bounds)
    zero_points = zero_point(x), weights.zero_point, zero_point(call.output)
    return Arithmetic.of_integers(bias_of(call), call.op.multipliers(call), bounds, zero_points)


def lower_products(builder: ProgramBuilder, call: Call[Any], source: Operand, products: Sequence[Product]) -> None:
    arithmetic, output = arithmetic_of(builder, call), builder.output(call)
    for product in products:
        own = arithmetic if product.channels == slice(None) else arithmetic.of_channels(product.channels)
        PackedProduct(builder, product, own).emit(source, output)
