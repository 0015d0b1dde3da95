"""The ops: each one's attributes, shape rule and NumPy kernel, in one class. Families load on first use."""

from armlet.runtime.ops.base import Call, Op, require
from armlet.runtime.ops.registry import op

__all__ = ["Call", "Op", "op", "require"]
