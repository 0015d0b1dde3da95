"""Builds and edits models without TensorFlow. Running a model imports none of this."""

from armlet.runtime.authoring.model import Model, trace
from armlet.runtime.authoring.values import Spec, Value, constant, ops
from armlet.runtime.graph import Quantization

__all__ = ["Model", "Quantization", "Spec", "Value", "constant", "ops", "trace"]
