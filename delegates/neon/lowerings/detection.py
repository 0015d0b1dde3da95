"""Non-maximum suppression is one command, and so is the whole of an SSD's post-processing."""

from __future__ import annotations

from typing import Any

from armlet.delegates.neon.builder import ProgramBuilder, zero_point
from armlet.delegates.neon.lowerings import lowers
from armlet.runtime.graph import Tensor
from armlet.runtime.ops.base import Call
from armlet.runtime.ops.fixed_point import single

_CANDIDATE_BYTES, _DETECTION_BYTES = 8, 24  # as in the C


def _softness_refusal(call: Call[Any]) -> str | None:
    sigma = call.optional(5)
    return "its suppression is soft" if sigma and (not sigma.constant or sigma.value.any()) else None


@lowers("NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5", refusal=_softness_refusal)
def suppress(builder: ProgramBuilder, call: Call[Any]) -> None:
    count, gives_scores = call.inputs[1].size, len(call.outputs) == 3
    builder.emit(
        "suppress",
        workspace_bytes=_DETECTION_BYTES * count,
        boxes=builder.input(call, 0),
        scores=builder.input(call, 1),
        overlap_threshold=builder.input(call, 3),
        score_threshold=builder.input(call, 4),
        indices_out=builder.output(call),
        scores_out=builder.output(call, 1) if gives_scores else None,
        count_out=builder.output(call, 1 + gives_scores),
        count=count,
        limit=call.output.size,
    )


def _refusal(call: Call[Any]) -> str | None:
    usable = all(x.dtype.kind == "f" or (x.scale > 0 and abs(x.zero_point) < 256) for x in call.inputs)
    return None if usable else "an input's scale or zero point is out of range"


@lowers("TFLite_Detection_PostProcess", refusal=_refusal)
def detect(builder: ProgramBuilder, call: Call[Any]) -> None:
    op, (encodings, scores, anchors) = call.op, call.inputs
    boxes = scores.shape[1]
    limit = min(op.max_detections, boxes, op.detections_per_class if op.use_regular_nms else boxes)
    builder.emit(
        "detect",
        workspace_bytes=_CANDIDATE_BYTES * max(boxes, op.num_classes) + _DETECTION_BYTES * limit,
        encodings=builder.input(call, 0),
        scores=builder.input(call, 1),
        anchors=builder.input(call, 2),
        boxes_out=builder.output(call, 0),
        classes_out=builder.output(call, 1),
        scores_out=builder.output(call, 2),
        count_out=builder.output(call, 3),
        encoding_rows=_real_rows(encodings),
        score_rows=_real_rows(scores),
        anchor_rows=_real_rows(anchors),
        boxes=boxes,
        classes=op.num_classes,
        most_detections=op.max_detections,
        classes_per_box=op.max_classes_per_detection,
        by_class=op.use_regular_nms,
        limit=limit,
        least_score=single(op.nms_score_threshold),
        most_overlap=op.nms_iou_threshold,
        scales=[single(scale) for scale in (op.y_scale, op.x_scale, op.h_scale, op.w_scale)],
    )


def _real_rows(x: Tensor) -> tuple[int, int, float]:
    return (x.shape[-1], 0, 0.0) if x.dtype.kind == "f" else (x.shape[-1], zero_point(x), x.scale)
