"""The default delegate: it lowers each partition to a program that one call into C runs."""

from armlet.delegates.neon.delegate import NeonDelegate

DELEGATE = NeonDelegate

__all__ = ["NeonDelegate"]
