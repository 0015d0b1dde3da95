"""With a stride of s, every s-th output along an axis meets the same taps, so each such phase is a convolution."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from armlet.delegates.neon.builder import ProgramBuilder
from armlet.delegates.neon.layers import LAYER_TYPES, layer_refusal, lower_products
from armlet.delegates.neon.lowerings import lowers
from armlet.delegates.neon.products import Product
from armlet.delegates.neon.windows import Sweep
from armlet.runtime.graph import Array
from armlet.runtime.ops.window import Window

if TYPE_CHECKING:
    from armlet.runtime.ops.base import Call
    from armlet.runtime.ops.families.transposed_convolution import Transposed


@lowers("TRANSPOSE_CONV", "Convolution2DTransposeBias", types=LAYER_TYPES, refusal=layer_refusal)
def transposed_convolution(builder: ProgramBuilder, call: Call[Transposed]) -> None:
    weights, x = call.inputs[1], call.inputs[call.op.typed_input]
    images, height, width, channels = call.output.shape
    down, across = call.op.windows(call)
    together = images if height % down.stride == 0 else 1  # only then do a phase's rows go on evenly between images
    products = []
    for y, rows, by_row in _phases(down, weights.value, 1, weights.zero_point):
        phases = _phases(across, by_row, 2, weights.zero_point)
        repeated = None
        if len({columns for _, columns, _ in phases}) == 1:  # neighbouring outputs are then just more channels
            repeated = np.tile(np.arange(channels), len(phases))
            phases = [(0, phases[0][1], np.concatenate([taps for *_, taps in phases]))]
        products += [
            Product(
                Sweep(together, rows, columns, x.shape[3]),
                taps,
                input_start=image * x.size // images,
                output_start=((image * height + y) * width + start) * channels,
                pixel_stride=across.stride * channels,
                row_stride=down.stride * width * channels,
                channels=repeated if repeated is not None else slice(None),
            )
            for image in range(0, images, together)
            for start, columns, taps in phases
        ]
    lower_products(builder, call, builder.input(call, call.op.typed_input), products)


def _phases(forward: Window, weights: Array, axis: int, zero: int) -> list[tuple[int, Window, Array]]:
    """For each phase that has outputs: its first output, its window over the input, and its taps in that order."""
    phases = []
    for start in range(min(forward.stride, forward.size)):
        lead, first_tap = divmod(start + forward.before, forward.stride)
        taps = weights.take(range(first_tap, forward.taps, forward.stride)[::-1], axis)
        if not taps.size:  # a stride wider than the window leaves outputs that get only the bias
            taps = np.full_like(weights.take([0], axis), zero)
        count = len(range(start, forward.size, forward.stride))
        phases.append((start, Window(forward.count, taps.shape[axis], 1, 1, taps.shape[axis] - 1 - lead, count), taps))
    return phases
