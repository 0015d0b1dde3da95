"""How an operator gets at the rows under its window; csrc/operators/window.h is the other half."""

from __future__ import annotations

from typing import Any, NamedTuple

from armlet.delegates.neon.builder import ProgramBuilder
from armlet.delegates.neon.commands import Operand, Reach
from armlet.runtime.graph import Tensor
from armlet.runtime.ops.base import Call
from armlet.runtime.ops.window import Window

_READ_BEYOND = 16  # the most bytes past a padded row that any microkernel reads


class Sweep(NamedTuple):
    """A window's way over a batch of images."""

    images: int
    vertical: Window
    horizontal: Window
    channels: int  # of the input

    @classmethod
    def of_rows(cls, rows: int, width: int, channels: int) -> Sweep:
        """Each pixel alone, as in a dense layer."""
        return cls(1, Window(rows, 1, 1, 1, 0, rows), Window(width, 1, 1, 1, 0, width), channels)

    @property
    def rows(self) -> int:
        return self.images * self.vertical.count

    @property
    def input_items(self) -> int:
        return self.images * self.vertical.size * self.horizontal.size * self.channels

    @property
    def is_pointwise(self) -> bool:
        return all(w.taps == w.stride == 1 and not w.before and w.size == w.count for w in self[1:3])

    def input_rows(self, source: Operand, itemsize: int) -> Operand:
        return source.by_rows(
            self.horizontal.size * self.channels * itemsize, None if self.is_pointwise else self._reach()
        )

    def row_layout(self, itemsize: int, depth: int, reads_beyond: bool) -> tuple[int, int, int, int]:
        """The struct of that name, for an operator that uses `depth` of each pixel's channels."""
        across = self.horizontal
        copies = reads_beyond or across.before != 0 or across.after > 0
        pixel_stride, pixel_bytes = self.channels * itemsize, depth * itemsize
        width = (across.count - 1) * across.stride + across.reach
        needs_slots = copies or self.vertical.before > 0 or self.vertical.after > 0
        slot_bytes = whole_lines(width * (pixel_bytes if copies else pixel_stride) + _READ_BEYOND) if needs_slots else 0
        return pixel_stride, pixel_bytes, copies, slot_bytes

    def workspace_bytes(self, row_layout: tuple[int, ...]) -> int:
        return 2 * pointer_bytes(self.vertical.taps) + self.vertical.taps * row_layout[3]

    def _reach(self) -> Reach:
        down = self.vertical
        return lambda rows: (rows * down.stride - down.before, rows * down.stride - down.before + down.reach)


def whole_lines(size: int) -> int:
    return -(-size // 64) * 64


def pointer_bytes(count: int) -> int:
    return whole_lines(8 * count)


def sweep_before_padding(builder: ProgramBuilder, call: Call[Any]) -> tuple[Operand, Sweep]:
    """A convolution's input and sweep. Where a PAD of zeros makes that input, the convolution pads in its place."""
    x: Tensor = call.inputs[0]
    windows = call.op.windows(x, call.inputs[1])
    pad = builder.writer(call)
    if pad and pad.op.name == "PAD" and not pad.optional(2):
        widths = pad.inputs[1].value.tolist()
        if widths[0] == widths[3] == [0, 0]:
            sizes = pad.inputs[0].shape[1:3]
            down, across = (
                w._replace(size=size, before=w.before + before)
                for w, size, (before, _) in zip(windows, sizes, widths[1:3], strict=True)
            )
            return builder.input(pad), Sweep(x.shape[0], down, across, x.shape[3])
    return builder.input(call), Sweep(x.shape[0], windows[0], windows[1], x.shape[3])
