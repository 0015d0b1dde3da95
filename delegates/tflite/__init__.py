"""Runs partitions on an installed TensorFlow Lite, and so on the vendors' plugins that it can load."""

from armlet.delegates.tflite.delegate import TfliteDelegate

DELEGATE = TfliteDelegate
