"""The geometry of a window that slides along one axis, for convolutions and pools."""

from __future__ import annotations

from typing import NamedTuple

from armlet.runtime.ops.base import require


class Window(NamedTuple):
    """Tap t of output i reads input `i * stride + t * dilation - before`."""

    size: int  # of the input
    taps: int
    stride: int
    dilation: int
    before: int  # padding
    count: int  # type: ignore[assignment]  # outputs

    @property
    def reach(self) -> int:
        """From the first tap to the last."""
        return (self.taps - 1) * self.dilation + 1

    @property
    def after(self) -> int:
        """The padding that the last output reads."""
        return max((self.count - 1) * self.stride + self.reach - self.before - self.size, 0)


def window(size: int, taps: int, stride: int, dilation: int, padding: str) -> Window:
    require(
        min(taps, stride, dilation) > 0, f"its size {taps}, stride {stride} and dilation {dilation} must be above 0"
    )
    reach = (taps - 1) * dilation + 1
    count = max((size - (1 if padding == "SAME" else reach)) // stride + 1, 0)
    return Window(size, taps, stride, dilation, max((count - 1) * stride + reach - size, 0) // 2, count)
