"""The SVG of a report's page: the graph's edges, and memory over time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from itertools import accumulate

from armlet.runtime.planner import Lifetime
from armlet.runtime.report import DelegationReport

_LANE_WIDTH, _DOT_Y = 14, 14
_CHART_WIDTH, _CHART_HEIGHT = 1000, 160


class Lanes:
    """Draws the graph a row at a time. A tensor is a line down a lane, from its writer to its last reader."""

    def __init__(self, report: DelegationReport) -> None:
        wiring = [report.wiring[index][1:] for _, nodes, _, _ in report.steps for index in nodes]
        rows = [*(((), (index,)) for index in report.ends[0]), *wiring, *(((index,), ()) for index in report.ends[1])]
        reads = Counter(index for inputs, _ in rows for index in set(inputs))
        self._unread, self._count = reads.copy(), 1
        self._lanes: dict[int, int] = {}
        for inputs, outputs in rows:  # once through, to learn how wide it gets
            self.node(inputs, outputs)
        self._unread = reads

    def passing(self) -> str:
        return self._svg(_line(lane, 0, lane, "100%") for lane in self._lanes.values())

    def node(self, inputs: Sequence[int], outputs: Sequence[int]) -> str:
        sources = {index: self._lanes[index] for index in inputs if index in self._lanes}
        for index in sources:
            self._unread[index] -= 1
            if not self._unread[index]:
                del self._lanes[index]
        shapes = [_line(lane, 0, lane, "100%") for lane in self._lanes.values()]
        here = self._free_lane()
        shapes += [_line(lane, 0, here, _DOT_Y) for lane in sources.values()]
        for index in outputs:
            if self._unread[index] and index not in self._lanes:
                lane = self._lanes[index] = self._free_lane()
                shapes.append(_line(here, _DOT_Y, lane, "100%"))
        return self._svg([*shapes, f'<circle cx="{_x(here)}" cy="{_DOT_Y}" r="4"/>'])

    def _free_lane(self) -> int:
        lane = min(set(range(len(self._lanes) + 1)).difference(self._lanes.values()))
        self._count = max(self._count, lane + 1)
        return lane

    def _svg(self, shapes: Iterable[str]) -> str:
        return f'<div class=lanes style="width:{_x(self._count)}px"><svg>{"".join(shapes)}</svg></div>'


def _x(lane: int) -> int:
    return (lane + 1) * _LANE_WIDTH


def _line(from_lane: int, top: int, to_lane: int, bottom: int | str) -> str:
    return f'<line x1="{_x(from_lane)}" y1="{top}" x2="{_x(to_lane)}" y2="{bottom}"/>'


def live_bytes(report: DelegationReport) -> list[int]:
    """For each node in the order that they run, the bytes of the inputs and results that are alive."""
    order = [report.wiring[index] for _, nodes, _, _ in report.steps for index in nodes]
    spans = dict.fromkeys(report.ends[0], (0, len(order)))
    for position, (_, inputs, outputs) in enumerate(order):
        spans.update({index: (spans[index][0], max(spans[index][1], position)) for index in inputs if index in spans})
        spans.update({index: (position, len(order) if index in report.ends[1] else position) for index in outputs})
    return _totals([(report.tensors[index].nbytes, *span) for index, span in spans.items()], len(order))


def memory_chart(report: DelegationReport, colours: Mapping[str, str]) -> str:
    order = [(step, report.nodes[index]) for step, (_, nodes, _, _) in enumerate(report.steps) for index in nodes]
    alive, in_use = live_bytes(report), _totals(report.lifetimes, len(report.steps))
    top, width = max([*alive, *in_use, 1]), _CHART_WIDTH / max(len(order), 1)
    bars, corners = [], []
    for position, ((step, node), size) in enumerate(zip(order, alive, strict=True)):
        x, y, arena_y = position * width, _CHART_HEIGHT * (1 - size / top), _CHART_HEIGHT * (1 - in_use[step] / top)
        tip = f"node {node.index} {node.op}: {size:,} bytes alive, {in_use[step]:,} of the arena in use"
        bars.append(
            f'<rect class="{colours[node.runs_on]}" x="{x:.2f}" y="{y:.1f}" width="{width * 0.85:.2f}" '
            f'height="{_CHART_HEIGHT - y:.1f}"><title>{escape(tip)}</title></rect>'
        )
        corners.append(f"{x:.2f},{arena_y:.1f} {x + width:.2f},{arena_y:.1f}")
    return (
        f'<div class=note>{top:,} bytes</div><svg class=chart viewBox="0 0 {_CHART_WIDTH} {_CHART_HEIGHT}" '
        f'preserveAspectRatio="none">{"".join(bars)}<polyline points="{" ".join(corners)}"/></svg>'
    )


def _totals(lifetimes: Iterable[Lifetime], count: int) -> list[int]:
    changes = [0] * (count + 2)
    for size, first, last in lifetimes:
        changes[first] += size
        changes[last + 1] -= size
    return list(accumulate(changes))[:count]
