"""Runs partitions on an installed TensorFlow Lite, and so on the vendors' plugins that it can load."""

from armlet.delegates.tflite.delegate import PluginNotFoundError, TfliteDelegate

DELEGATE = TfliteDelegate

__all__ = ["PluginNotFoundError", "TfliteDelegate"]
