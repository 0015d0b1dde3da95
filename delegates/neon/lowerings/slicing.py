"""A slice is free where it is dense, and otherwise a strided copy."""

from __future__ import annotations

from armlet.delegates.neon.copies import lower_views, views_refusal
from armlet.delegates.neon.lowerings import lowers

lowers("SLICE", "STRIDED_SLICE", refusal=views_refusal)(lower_views)
