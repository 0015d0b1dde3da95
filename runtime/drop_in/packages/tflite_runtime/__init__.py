"""Armlet's stand-in for tflite_runtime. Where that is installed too, its other modules still import."""

from pkgutil import extend_path

__path__ = extend_path(__path__, __name__)
__version__ = "2.14.0"  # the release whose API and arithmetic Armlet follows; programs print and compare it
