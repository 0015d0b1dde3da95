"""Reads a model's outputs as classes or as detections, going by their shapes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from armlet.runtime.feeds.inference import Output
from armlet.runtime.graph import Array

Labels = Mapping[int, str]


class Answer(NamedTuple):
    score: float
    category: int
    label: str = ""
    box: tuple[float, ...] = ()  # top, left, bottom and right, as shares of the image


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
    best = np.argsort(-scores[0, : int(found[0])], kind="stable")[:count]
    rows = zip(scores[0, best].tolist(), classes[0, best].astype(int).tolist(), boxes[0, best].tolist(), strict=True)
    return [Answer(score, category, (labels or {}).get(category, ""), tuple(box)) for score, category, box in rows]


def format_results(outputs: Sequence[Output], labels: Labels | None, count: int) -> str:
    """A few lines for a person. Where several outputs are scores, the labels go to those that they fit."""
    if (detections := top_detections(outputs, labels, count)) is not None:
        return "\n".join(map(_format_answer, detections)) or "nothing detected"
    fitting = [bool(labels and _is_scores(output) and _fits(labels, output.values.size)) for output in outputs]
    lines = []
    for output, fits in zip(outputs, fitting, strict=True):
        answers = top_classes(output, labels if fits or not any(fitting) else None, count)
        if answers is None or len(outputs) > 1:
            lines.append(f"{output.name}: {output.values.dtype.name} {list(output.values.shape)}")
        lines += [_format_values(output.reals)] if answers is None else map(_format_answer, answers)
    return "\n".join(lines)


def save_outputs(outputs: Sequence[Output], file: Path) -> None:
    """A .npz whose arrays `arr_0`, `arr_1` and so on are the outputs, in order and not dequantised."""
    with file.open("wb") as stream:
        np.savez(stream, *(output.values for output in outputs))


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
        return f"  {np.array2string(values.ravel(), precision=4, threshold=16, max_line_width=200)}"
    return f"  from {values.min():.4g} to {values.max():.4g}, mean {values.mean():.4g}"
