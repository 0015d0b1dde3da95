"""The published models of the test data, and fixed inputs for any of them."""

import json

import numpy as np
import pytest

from tests.support import data, oracle

MANIFEST = json.loads(data.path("models", "manifest.json").read_text())
_LIGHT_BYTES = 64_000


def is_light(name):
    return data.model(name).stat().st_size <= _LIGHT_BYTES


def models(refused=False):
    """Parameters for a test: names, with all but the small models marked slow."""
    return [
        pytest.param(name, marks=[pytest.mark.slow] * (not is_light(name)))
        for name, entry in MANIFEST.items()
        if ("refused_naming" in entry) == refused
    ]


def oracle_of(name):
    """Skips the test where that is an ARM build of LiteRT, which the manifest's tolerances were not set for."""
    if MANIFEST[name]["oracle"].startswith("tflite-runtime"):
        return "tflite-runtime"
    if not oracle.is_x86("litert"):
        pytest.skip("this model's tolerance is for LiteRT's x86-64 build")
    return "litert"


def feeds(interpreter, steps):
    rng = np.random.RandomState(0)

    def value(shape, dtype):
        if dtype.kind == "f":
            return np.asarray(rng.uniform(0, 1, shape), dtype)
        small = dtype.kind == "b" or dtype.itemsize > 2  # masks, token ids and positions
        low, high = (0, 1) if small else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return np.asarray(rng.randint(low, high + 1, shape, np.int32), dtype)

    inputs = interpreter.get_input_details()
    return [[value(tuple(x["shape"]), np.dtype(x["dtype"])) for x in inputs] for _ in range(steps)]
