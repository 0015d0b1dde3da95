"""Reads a file of class names."""

import os
import re
from pathlib import Path

_NUMBERED = re.compile(r"(\d+)(?:\s*[:,;]\s*|\s+)(\S.*)")


def load_labels(file: str | os.PathLike[str]) -> dict[int, str]:
    """Names by class index, from UTF-8 text: one name on each line, or on each line an index and a name."""
    try:
        text = Path(file).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise ValueError(f"{file} is not UTF-8 text; save it as UTF-8, with one label on each line")
    lines = [line.strip() for line in text.rstrip().split("\n")]
    if lines == [""]:
        raise ValueError(f"{file} has no labels")
    matches = [match for line in lines if (match := _NUMBERED.fullmatch(line))]
    numbered = {int(match[1]): match[2] for match in matches}
    # Names such as "20 km/h" start with a number too, but indices are all there, differ, and start from 0 or 1.
    if len(numbered) == sum(map(bool, lines)) and min(numbered) <= 1:
        return numbered
    return dict(enumerate(lines))
