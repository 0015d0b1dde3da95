"""Decides where Winograd's method repays its larger weights, and emits it. See csrc/microkernels/winograd.h."""

from __future__ import annotations

import numpy as np

from armlet.delegates.neon.builder import ProgramBuilder
from armlet.delegates.neon.commands import Operand
from armlet.delegates.neon.products import Product
from armlet.delegates.neon.weights import Arithmetic, pack

# Transformed weights take 4 times the memory for float32 and 8 times for int8. A partition may grow by this much.
EXTRA_BYTES = 3 * 2**20

# Modelled cycles: of a direct multiply-accumulate and of a transformed one, and of a tile for each channel in and out.
_CYCLES = {1: (0.47, 0.61, 150, 340), 4: (1.22, 1.21, 340, 340)}
_POINTS = 36
_MOST_WEIGHT = 32767 // 144  # that still fits int16 once transformed
_MOST_MAGNITUDE = 2**25 // 128 - 1  # of one channel's weights, so that 64 times their sum fits int32


def emit_winograd(
    builder: ProgramBuilder, source: Operand, product: Product, arithmetic: Arithmetic, output: Operand
) -> bool:
    """For 3x3 weights. Returns False, having done nothing, where the direct method is better or alone is exact."""
    images, down, across, depth = product.sweep
    weights, channels = product.weights, len(product.weights)
    if any(w.stride != 1 or w.dilation != 1 for w in (down, across)) or channels < 8 or product.channels is not None:
        return False
    tiles = images * -(-down.count // 4) * -(-across.count // 4)
    direct, transformed, tile_in, tile_out = _CYCLES[arithmetic.item_bytes]
    cycles = max(tiles, 3) * (_POINTS * depth * channels * transformed + depth * tile_in + channels * tile_out)
    point_bytes = max(arithmetic.item_bytes, 2)
    extra = builder.notes.get(__name__, 0) + _POINTS * depth * channels * point_bytes - weights.nbytes
    if cycles > 0.85 * direct * product.sweep.rows * across.count * weights.size or extra > EXTRA_BYTES:
        return False
    if not arithmetic.is_float:
        magnitudes = np.abs(np.subtract(weights, arithmetic.weight_zero_point, dtype=np.int16)).reshape(channels, -1)
        if magnitudes.max() > _MOST_WEIGHT or magnitudes.sum(1, np.int64).max() > _MOST_MAGNITUDE:
            return False
    builder.notes[__name__] = extra
    packed = pack("winograd", np.ascontiguousarray(weights), (channels, 9, depth), (9 * depth, depth, 1), arithmetic)
    batch = 16 if depth + channels <= 64 else 8
    builder.emit(
        "winograd",
        work=int(2 * cycles),
        workspace_bytes=_POINTS * (batch * (depth * point_bytes + channels * 4) + 2 * 192 + 4 * max(depth, channels)),
        input=source,
        weights=builder.constant(packed),
        output=output,
        vertical=down,
        horizontal=across,
        is_float=arithmetic.is_float,
        images=images,
        depth=depth,
        channels=channels,
        matrix_bytes=-(-channels // 8) * (32 + 8 * depth * point_bytes),
        batch=batch,
        padding=arithmetic.input_zero_point,
        finish=arithmetic.finish,
    )
    return True
