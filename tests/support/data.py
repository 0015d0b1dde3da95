"""Published models and samples, which are not part of the project. Tests that need them skip without them."""

import os
from pathlib import Path

import pytest

ROOT = Path(os.environ.get("ARMLET_TEST_DATA") or Path(__file__).resolve().parents[3] / "shared").absolute()


def path(*parts):
    """A file of the test data, such as `path("models", "manifest.json")`. Skips the test, or module, without it."""
    found = ROOT.joinpath(*parts)
    if not found.exists():
        pytest.skip(f"{found} is absent; ARMLET_TEST_DATA names the test data folder", allow_module_level=True)
    return found


def model(name):
    return path("models", f"{name.removesuffix('.tflite')}.tflite")


def sample(name):
    return path("samples", name)
