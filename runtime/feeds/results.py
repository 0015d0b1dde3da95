"""Reads a model's outputs as classes or as detections, going by their shapes."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from armlet.runtime.feeds.inference import Output
from armlet.runtime.graph import Array, Tensor
from armlet.runtime.printing import dtype_text, printable

Labels = Mapping[int, str]

SERIES_VERSION = 1


class Answer(NamedTuple):
    score: float
    category: int
    label: str = ""
    box: tuple[float, ...] = ()  # top, left, bottom and right, as shares of the image


class Reading(NamedTuple):
    """What one run's outputs mean. Printing it gives a few lines for a person."""

    outputs: Sequence[Output]
    classes: Sequence[list[Answer] | None]  # for each output that is a vector of scores
    detections: list[Answer] | None

    def __str__(self) -> str:
        if self.detections is not None:
            return "\n".join(printable(_format_answer(answer)) for answer in self.detections) or "nothing detected"
        lines = []
        for output, answers in zip(self.outputs, self.classes, strict=True):
            if answers is None or len(self.outputs) > 1:
                lines.append(f"{output.name}: {dtype_text(output.values.dtype)} {list(output.values.shape)}")
            lines += [_format_values(output.reals)] if answers is None else map(_format_answer, answers)
        return "\n".join(map(printable, lines))


def top_classes(output: Output, labels: Labels | None, count: int) -> list[Answer] | None:
    """The highest scores, or None where the output is no vector of scores."""
    if not _is_scores(output):
        return None
    scores = output.reals.ravel().astype(float)
    if labels and not _fits(labels, len(scores)):
        raise ValueError(
            f"the labels name classes {min(labels)} to {max(labels)}, but the model scores 0 to {len(scores) - 1}; "
            "look for a heading, a blank line or a background class that only one of them has"
        )
    best = np.argsort(-scores, kind="stable")[:count].tolist()
    return [Answer(float(scores[index]), index, (labels or {}).get(index, "")) for index in best]


def top_detections(outputs: Sequence[Output], labels: Labels | None, count: int) -> list[Answer] | None:
    """The best boxes, or None where the outputs are not those of TensorFlow's detection post-processing."""
    arrays = [output.reals for output in outputs]
    match [array.shape for array in arrays]:
        case [(1, n, 4), (1, m), (1, k), (1,)] if n == m == k:  # the order of TensorFlow 1
            boxes, classes, scores, found = arrays
        case [(1, m), (1, n, 4), (1,), (1, k)] if n == m == k:  # and of TensorFlow 2
            scores, boxes, found, classes = arrays
        case _:
            return None
    valid = scores[0, : np.count_nonzero(np.arange(n) < found[0])]  # the count may be anything, even NaN
    best = np.argsort(-valid, kind="stable")[:count]
    rows = zip(scores[0, best].tolist(), classes[0, best].astype(int).tolist(), boxes[0, best].tolist(), strict=True)
    return [Answer(score, category, (labels or {}).get(category, ""), tuple(box)) for score, category, box in rows]


def read_outputs(
    outputs: Sequence[Output], labels: Labels | None, count: int, packed: Sequence[Sequence[str]] = ()
) -> Reading:
    """Where several outputs are scores, `labels` go to those that they fit.

    `packed` has the model's own labels for each output, which serve where `labels` do not.
    """
    own = [dict(enumerate(names)) for names in packed or [()] * len(outputs)]
    detections = top_detections(outputs, labels or next(filter(None, own), None), count)
    if detections is not None:
        return Reading(outputs, [None] * len(outputs), detections)
    fitting = [bool(labels and _is_scores(output) and _fits(labels, output.values.size)) for output in outputs]
    classes = []
    for output, fits, names in zip(outputs, fitting, own, strict=True):
        given = labels if fits or not any(fitting) else None
        classes.append(top_classes(output, given or (names if len(names) == output.values.size else None), count))
    return Reading(outputs, classes, None)


def require_fitting_labels(labels: Labels, tensors: Sequence[Tensor]) -> None:
    """Raises as `read_outputs` would after a run. Only a run can tell for outputs that leave their last size open."""
    if not any(tensor.dynamic or (tensor.signature or ())[-1:] == (-1,) or not tensor.shape for tensor in tensors):
        blanks = [Output(t.name, np.broadcast_to(np.zeros((), t.dtype), t.shape), t.scale) for t in tensors]
        read_outputs(blanks, labels, 1)


def save_outputs(outputs: Sequence[Output], file: Path) -> None:
    """A .npz whose arrays `arr_0`, `arr_1` and so on are the outputs, in order and not dequantised."""
    with file.open("wb") as stream:
        np.savez(stream, *(output.values for output in outputs))


def save_series(runs: Sequence[tuple[str, Sequence[Output]]], file: Path) -> None:
    """A .npz in which `files` names the runs, and `N/arr_0`, `N/arr_1` and so on are the outputs of the Nth."""
    arrays: dict[str, Any] = {"version": SERIES_VERSION, "files": [title for title, _ in runs]}
    for number, (_, outputs) in enumerate(runs):
        arrays.update({f"{number}/arr_{position}": output.values for position, output in enumerate(outputs)})
    with file.open("wb") as stream:
        np.savez(stream, **arrays)


def _is_scores(output: Output) -> bool:
    values = output.reals
    return values.dtype.kind == "f" and values.size > 0 and values.shape[-1:] == (values.size,)


def _fits(labels: Labels, classes: int) -> bool:
    return max(labels) == classes - 1


def _format_answer(answer: Answer) -> str:
    box = f"  at {' '.join(f'{edge:.2f}' for edge in answer.box)}" if answer.box else ""
    return f"{answer.score:7.3f} {answer.category:5}  {answer.label}".rstrip() + box


def _format_values(values: Array) -> str:
    if values.size <= 16 or values.dtype.kind not in "iuf":
        return f"  {np.array2string(values.ravel(), precision=4, threshold=16, max_line_width=sys.maxsize)}"
    return f"  from {values.min():.4g} to {values.max():.4g}, mean {values.mean():.4g}"
