"""Draws detections on the picture that they were found in."""

import os
from collections.abc import Sequence
from math import isfinite
from pathlib import Path

from armlet.runtime.feeds.images import open_picture
from armlet.runtime.feeds.results import Answer
from armlet.runtime.feeds.sources import Sources

_COLOURS = ("#ffd400", "#00e0ff", "#ff7ac8", "#7dff5a", "#ff9838", "#c4a8ff")  # light, under black text


def drawing_paths(sources: Sources, target: Path) -> dict[Path, Path]:
    """Where the drawing of each run's first file goes: to `target`, or for a series under its own name in there."""
    pictures = dict.fromkeys(file for files in sources.runs for file in files[:1])
    paths = {file: target / file.name if sources.is_series else target for file in pictures}
    if len(set(paths.values())) < len(paths):
        raise ValueError(f"some pictures share a name, so their drawings in {target} would too; draw them apart")
    if set(map(os.path.realpath, paths)) & set(map(os.path.realpath, paths.values())):
        raise ValueError(f"drawing to {target} would overwrite an input; choose another place")
    return paths


def draw_boxes(picture: Path, detections: Sequence[Answer], file: Path) -> None:
    """Saves the picture, upright and at its own size, in the format that the name of `file` gives."""
    try:
        image = open_picture(picture)[0].convert("RGB")
    except ValueError:
        raise ValueError(f"boxes cannot be drawn on {picture}, which is not an image") from None
    from PIL import Image, ImageDraw, ImageFont

    pen, font, zoom = ImageDraw.Draw(image), ImageFont.load_default(), max(1, round(max(image.size) / 500))
    for answer in reversed(detections):  # so that the best ends up on top
        if not all(map(isfinite, answer.box)):
            continue
        top, bottom = sorted(round(min(max(edge, 0), 1) * (image.height - 1)) for edge in answer.box[::2])
        left, right = sorted(round(min(max(edge, 0), 1) * (image.width - 1)) for edge in answer.box[1::2])
        colour = _COLOURS[answer.category % len(_COLOURS)]
        pen.rectangle((left, top, right, bottom), outline=colour, width=2 * zoom)
        name = answer.label if answer.label and answer.label.isascii() else answer.category  # the font has only ASCII
        text = f"{name} {answer.score:.2f}"
        width, height = map(int, pen.textbbox((2, 1), text, font)[2:])
        caption = Image.new("RGB", (width + 2, height + 2), colour)
        ImageDraw.Draw(caption).text((2, 1), text, "black", font)
        image.paste(caption.resize((caption.width * zoom, caption.height * zoom)), (left, top))
    if Image.registered_extensions().get(file.suffix.lower()) not in Image.SAVE:
        raise ValueError(f"{file} does not name a kind of image that can be saved; end it with .png or .jpg")
    file.parent.mkdir(parents=True, exist_ok=True)
    image.save(file, quality=90)
