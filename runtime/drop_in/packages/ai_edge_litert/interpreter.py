"""Armlet, under the name ai_edge_litert.interpreter."""

from armlet.runtime import *  # noqa: F403
