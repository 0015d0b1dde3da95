"""Runs programs written for tflite_runtime or ai_edge_litert on Armlet, unchanged.

`packages/` holds stand-ins for the two. Nothing imports them until `install` puts that folder on `sys.path`.
"""

from __future__ import annotations

import os
import sys
from functools import cache
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from types import ModuleType

__all__ = ["install"]

PACKAGES = os.path.join(os.path.dirname(os.path.abspath(__file__)), "packages")


def install() -> None:
    """Makes `tflite_runtime.interpreter` and `ai_edge_litert.interpreter` Armlet, here and in child processes.

    Raises RuntimeError if either has been imported already, since that would leave the program on the other runtime.
    """
    for name in ("tflite_runtime", "ai_edge_litert"):
        if name in sys.modules and not _is_stand_in(sys.modules[name]):
            raise RuntimeError(f"{name} is already imported; call install() before anything imports it")
    if sys.path[:1] != [PACKAGES]:
        sys.path.insert(0, PACKAGES)
    inherited = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    os.environ["PYTHONPATH"] = os.pathsep.join([PACKAGES, *(path for path in inherited if path and path != PACKAGES)])


@cache
def genuine_interpreter(package_name: str) -> ModuleType:
    """TensorFlow Lite's own `interpreter` module, even after `install`. Raises ImportError where it is absent."""
    name, package = f"{package_name}.interpreter", import_module(package_name)
    if not _is_stand_in(package):
        return import_module(name)
    spec = PathFinder.find_spec(name, package.__path__[1:])
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError(f"No module named {package_name!r}", name=package_name)
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _is_stand_in(package: ModuleType) -> bool:
    return (package.__file__ or "").startswith(PACKAGES)
