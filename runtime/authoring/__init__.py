"""Builds and edits models without TensorFlow. Running a model imports none of this."""

from armlet.runtime.authoring.model import Model, trace
from armlet.runtime.authoring.values import Spec, Value, constant, ops

__all__ = ["Model", "Spec", "Value", "constant", "ops", "trace"]
