"""Pools and resizing."""

from __future__ import annotations

from typing import Any

from armlet.delegates.nnapi.codes import FUSE_CODES, PADDING_CODES, Operation
from armlet.delegates.nnapi.lowerings.registry import lowers
from armlet.delegates.nnapi.model import Model
from armlet.runtime.ops.base import Call, require


@lowers("AVERAGE_POOL_2D", "MAX_POOL_2D")
def pool(model: Model, call: Call[Any]) -> None:
    op = call.op
    geometry = PADDING_CODES[op.padding], op.stride_w, op.stride_h, op.filter_width, op.filter_height
    model.move(Operation[op.name], model.input(call), *geometry, FUSE_CODES[op.activation], into=model.output(call))


@lowers("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR")
def resize(model: Model, call: Call[Any]) -> None:
    op, x, output = call.op, model.input(call), model.output(call)
    _, height, width, _ = output.shape
    if x.is_quantized:
        model.needs(29, "quantised resizing")
    if height != width:
        model.needs(29, "a size that is not square")  # older drivers disagree about which comes first
    rest = [False] if op.name == "RESIZE_NEAREST_NEIGHBOR" else []  # False stands for NHWC
    if op.align_corners or op.half_pixel_centers:
        require(not (op.align_corners and op.half_pixel_centers), "it aligns both corners and pixel centres")
        model.needs(30, "align_corners" if op.align_corners else "half_pixel_centers")
        rest = [False, op.align_corners, op.half_pixel_centers]
    model.move(Operation[op.name], x, width, height, *rest, into=output)
