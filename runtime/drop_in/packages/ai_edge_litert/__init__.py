"""Armlet's stand-in for ai_edge_litert. Where that is installed too, its other modules still import."""

from pkgutil import extend_path

__path__ = extend_path(__path__, __name__)
