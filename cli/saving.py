"""Checks where a command is to save its results, before it does any work."""

from collections.abc import Iterable
from pathlib import Path


def require_savable(targets: Iterable[Path | None], sources: Iterable[Path | None]) -> None:
    """`sources` are the files that it reads. None stands for a flag that was not given."""
    saved, read = list(filter(None, targets)), set(filter(None, sources))
    for file in saved:
        if file.is_dir() or not file.parent.is_dir():
            raise ValueError(f"{file} cannot be written; name a file in a folder that exists")
        if file.exists() and any(source.exists() and source.samefile(file) for source in read):
            raise ValueError(f"saving to {file} would overwrite the model or an input; choose another name")
    if len({file.resolve() for file in saved}) < len(saved):
        raise ValueError(f"two results would both be saved to {saved[0]}; give each its own name")
