import numpy as np

from tests.runtime.ops.cases import GIVEN, case


def _suppression_inputs(g, given):
    count = g.choice(1, 12, 300)
    limit = g.operand(g.choice(0, 3, 20, 20), given)
    thresholds = [g.constant(g.choice(*choices)) for choices in ((0.02, 0.3, 0.6), (0.0, 0.5))]
    return g.input((count, 4), low=0, high=1), g.input((count,), low=0, high=1), limit, *thresholds


@case(given=GIVEN, seeds=10)
def non_max_suppression(g, given):
    return g.add("NON_MAX_SUPPRESSION_V4", *_suppression_inputs(g, given))


@case(sigma=[0.0, 0.4], seeds=10)
def soft_non_max_suppression(g, sigma):
    return g.add("NON_MAX_SUPPRESSION_V5", *_suppression_inputs(g, "constant"), g.constant(sigma))


@case(dtype="float32 uint8", mode="fast regular", seeds=6)
@case(dtype="float32", mode=["several classes"])
def detection_postprocess(g, dtype, mode):
    """The fast mode's oracle leaves unused rows as they were, so those cases have enough boxes to fill them all."""
    count, classes = g.randint(150, 300), g.randint(3, 6)
    encodings = g.input((1, count, g.choice(4, 6)), dtype, (0.02, 128) if dtype == "uint8" else None)
    scores = g.input((1, count, classes + g.randint(0, 1)), dtype, (1 / 128, 0) if dtype == "uint8" else None)
    anchors = np.hstack([g.random((count, 2), low=0, high=1), g.random((count, 2), low=0.1, high=0.5)])
    anchors = g.constant(anchors * 255, dtype, (1 / 255, 0)) if dtype == "uint8" else g.constant(anchors)
    return g.add(
        "TFLite_Detection_PostProcess",
        *(encodings, scores, anchors),
        max_detections=g.randint(1, 30 if mode == "regular" else 10),
        max_classes_per_detection=3 if mode == "several classes" else 1,
        detections_per_class=g.choice(2, 100),
        use_regular_nms=mode == "regular",
        nms_score_threshold=g.choice(0.5, 1.97) if mode == "regular" else 0.5,
        nms_iou_threshold=g.choice(0.1, 0.5),
        num_classes=classes,
        y_scale=10,
        x_scale=8,
        h_scale=5,
        w_scale=4,
    )
