"""Tries a model on this machine: whether a board can run it, and what the board should answer."""

from collections.abc import Sequence
from math import ceil
from pathlib import Path

import numpy as np

from armlet.cross import layout
from armlet.cross.board import Board
from armlet.runtime import UnsupportedModelError, load_delegate
from armlet.runtime.delegate_plugins import installed_delegate
from armlet.runtime.feeds.inference import Inference, infer
from armlet.runtime.format.reader import read_model
from armlet.runtime.graph import Array
from armlet.runtime.interpreter import DEFAULT_DELEGATE
from armlet.runtime.report import FOLDED, NUMPY
from armlet.runtime.settings import Settings

_MEGABYTE = 2**20
_PYTHON_MB = 20  # Python and NumPy, resident, before any model
_ADDRESS_SPACE_MB = 3072  # of a 32-bit process
_TOLERANCE = 0.02  # of an output's largest magnitude, wherever floats or an accelerator take part


def require_fit(model: Path, settings: Settings, board: Board) -> None:
    """Raises if the model cannot run on the board, or cannot fit in its RAM."""
    for name, options in settings.delegates.items():
        if name == DEFAULT_DELEGATE and options:
            load_delegate(name, options)  # refuses any that it does not know
        elif name == "nnapi":  # the simulator stands in for the library and the device that only the board has
            portable = {key: value for key, value in options.items() if key not in ("library", "accelerator_name")}
            load_delegate(name, options if "simulator" in options else {**portable, "simulator": 30})
        elif name.isidentifier() and not (layout.ROOT / "delegates" / name).is_dir():
            _require_installed(name)
    try:
        arena = _here(settings).interpreter(model).delegation_report().arena_bytes
    except UnsupportedModelError:
        if not settings.delegates.keys() - {DEFAULT_DELEGATE}:
            raise
        arena = 0  # a delegate that only the board has may take those nodes
    weights_mb, arena_mb = ceil(model.stat().st_size / _MEGABYTE), ceil(arena / _MEGABYTE)
    needed, limit = weights_mb + arena_mb + _PYTHON_MB, min(board.ram_mb, _ADDRESS_SPACE_MB)
    if needed > limit:
        raise ValueError(
            f"{model} needs at least {needed} MB of RAM ({weights_mb} for weights, {arena_mb} for tensors and "
            f"{_PYTHON_MB} for Python), and {board.name} can give it {limit} MB"
        )


def require_agreement(model: Path, inputs: Sequence[Array], settings: Settings, theirs: Inference) -> bool:
    """Raises RuntimeError unless a board's outputs are this machine's. Returns whether they are identical.

    An integer model on Armlet's own kernels must be identical.
    """
    ours = infer(model, inputs, _here(settings))
    is_ours = all(node.runs_on in (DEFAULT_DELEGATE, NUMPY, FOLDED) for node in theirs.report.nodes)
    has_floats = any(tensor.dtype.kind in "fc" for graph in read_model(model).subgraphs for tensor in graph.tensors)
    is_identical = True
    for expected, got in zip(ours.outputs, theirs.outputs, strict=True):
        if np.array_equal(expected.values, got.values):
            continue
        is_identical = False
        if (is_ours and not has_floats) or not _is_close(expected.values, got.values):
            raise RuntimeError(
                f"the board's {got.name} is not this machine's; `armlet compare` finds the first node that differs"
            )
    return is_identical


def _require_installed(name: str) -> None:
    try:
        installed_delegate(name)
    except ValueError as error:
        raise ValueError(f"the delegate {name}: {error}") from None


def _here(settings: Settings) -> Settings:
    return Settings(default_delegate=settings.default_delegate)


def _is_close(expected: Array, got: Array) -> bool:
    """Rounding may tip an ARG_MAX, so one integer in a hundred may be far off. No float may."""
    if expected.shape != got.shape or expected.dtype.kind == "S":
        return False
    ours, theirs = expected.astype(complex), got.astype(complex)
    largest = np.abs(ours[np.isfinite(ours)]).max(initial=0)
    is_near = np.isclose(theirs, ours, rtol=0, atol=_TOLERANCE * largest, equal_nan=True)
    return bool(is_near.mean() >= (1 if expected.dtype.kind in "fc" else 0.99))
