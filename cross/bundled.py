"""A bundle as its application sees it, on the board:

interpreter = read_bundle().interpreter()
"""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from armlet.runtime import Interpreter, limits
from armlet.runtime.feeds.images import Normalization
from armlet.runtime.feeds.inference import Inference, infer
from armlet.runtime.graph import Array
from armlet.runtime.settings import Settings

__all__ = ["read_bundle"]

MANIFEST, MODEL, LABELS, DEVICES = "bundle.json", "model.tflite", "labels.txt", "devices.toml"
_FORMAT = 1


class Bundled(NamedTuple):
    """A model, and how to run it."""

    model: Path
    labels: Path | None = None
    settings: Settings | None = None
    normalization: Normalization | None = None

    def interpreter(self) -> Interpreter:
        """With the bundle's threads and delegates, and its tensors allocated."""
        interpreter = (self.settings or Settings()).interpreter(self.model)
        interpreter.allocate_tensors()
        return interpreter

    def manifest(self) -> str:
        facts = {
            "format": _FORMAT,
            "settings": self.settings and self.settings._asdict(),
            "normalization": self.normalization and self.normalization._asdict(),
            "limits": limits.changed(),
        }
        return json.dumps(facts, indent=2, default=lambda _: DEVICES) + "\n"  # for the one Path that settings hold


def read_bundle(folder: str | os.PathLike[str] | None = None) -> Bundled:
    """The bundle in `folder`; by default the one whose launcher started this process.

    Its limits come into force, except for those that this process has changed.
    """
    folder = Path(folder or os.environ.get("ARMLET_BUNDLE", "."))
    path = folder / MANIFEST
    if not path.exists():
        raise ValueError(f"{folder} is a folder with no {MANIFEST}, so it is neither a model nor a bundle")
    try:
        facts = json.loads(path.read_bytes())
        if facts["format"] != _FORMAT:
            raise ValueError(f"it has format {facts['format']}, and this Armlet reads only format {_FORMAT}")
        settings = facts["settings"] and Settings(**facts["settings"]).located(folder)
        scaling = facts["normalization"] and Normalization(**{k: tuple(v) for k, v in facts["normalization"].items()})
        limits.set_limits(**facts["limits"] | limits.changed())
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} cannot be read: {error}") from None
    return Bundled(folder / MODEL, folder / LABELS if (folder / LABELS).exists() else None, settings, scaling)


def infer_in_bundle(inputs: Sequence[Array]) -> Inference:
    """The test of a release, on the board. It has only what an application will have."""
    bundle = read_bundle()
    return infer(bundle.model, inputs, bundle.settings or Settings())
