"""Runs .tflite models. `import armlet.runtime as tflite` takes the place of `tflite_runtime.interpreter`."""

from armlet.runtime.delegate import Delegate, load_delegate
from armlet.runtime.errors import UnsupportedModelError
from armlet.runtime.interpreter import Interpreter, OpResolverType, SignatureRunner
from armlet.runtime.limits import set_limits

__all__ = [
    "Delegate",
    "Interpreter",
    "OpResolverType",
    "SignatureRunner",
    "UnsupportedModelError",
    "load_delegate",
    "set_limits",
]
