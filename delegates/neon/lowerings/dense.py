"""A dense layer is a convolution with a window of one pixel."""

from __future__ import annotations

from typing import TYPE_CHECKING

from armlet.delegates.neon.builder import ProgramBuilder, rows_of
from armlet.delegates.neon.layers import LAYER_TYPES, layer_refusal, lower_products
from armlet.delegates.neon.lowerings import lowers
from armlet.delegates.neon.products import Product
from armlet.delegates.neon.windows import Sweep

if TYPE_CHECKING:
    from armlet.runtime.ops.base import Call
    from armlet.runtime.ops.families.dense import FullyConnected


@lowers("FULLY_CONNECTED", types=LAYER_TYPES, refusal=layer_refusal)
def fully_connected(builder: ProgramBuilder, call: Call[FullyConnected]) -> None:
    weights, rows = call.inputs[1].value, rows_of(call.output)
    units, depth = weights.shape
    sweep = Sweep.of_rows(rows, call.output.size // units // rows, depth)
    product = Product(sweep, weights.reshape(units, 1, 1, depth))
    lower_products(builder, call, builder.input(call), [product], batches=call.output.size // units)
