"""Reads a file of class names."""

import os
import re
import warnings
from pathlib import Path

_NUMBERED = re.compile(r'"?(\d+)"?(?:\s*[:,;]\s*|\s+)(\S.*)')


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
    matches = [_NUMBERED.fullmatch(line) for line in lines]
    numbered = {int(match[1]): _unquoted(match[2]) for match in matches if match}
    # Names such as "20 km/h" start with a number too, but indices are all there, differ, and start from 0 or 1.
    if len(numbered) == sum(map(bool, matches)) and min(numbered, default=2) <= 1:
        others = [number for number, line in enumerate(lines, 1) if line and not matches[number - 1]]
        if not others:
            return numbered
        if len(numbered) > len(others):
            doubt = f"{file}: line {others[0]} has no index, so the numbers on the other lines are not taken as indices"
            warnings.warn(doubt, stacklevel=2)
    return dict(enumerate(lines))


def _unquoted(name: str) -> str:
    """A spreadsheet puts quotes round a name that has a comma, and may leave an empty column after it."""
    name = name.rstrip(",;")
    return name[1:-1].replace('""', '"') if name.startswith('"') and name.endswith('"') else name
