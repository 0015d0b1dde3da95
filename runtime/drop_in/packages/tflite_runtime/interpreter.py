"""Armlet, under the name tflite_runtime.interpreter."""

from armlet.runtime import *  # noqa: F403
