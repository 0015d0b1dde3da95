"""Reshapes are free, and a transpose is a strided copy."""

from __future__ import annotations

from armlet.delegates.neon.copies import lower_views, views_refusal
from armlet.delegates.neon.lowerings import lowers

lowers("RESHAPE", "SQUEEZE", "EXPAND_DIMS", "TRANSPOSE", refusal=views_refusal)(lower_views)
