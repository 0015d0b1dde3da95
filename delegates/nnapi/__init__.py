"""Runs partitions through Android's Neural Networks API: on a board's own library, or on a simulator."""

from armlet.delegates.nnapi.delegate import NnapiDelegate

DELEGATE = NnapiDelegate

__all__ = ["NnapiDelegate"]
