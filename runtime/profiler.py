"""Times one run node by node, and writes such records as a trace."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Sequence
from time import monotonic_ns
from typing import NamedTuple

import numpy as np

from armlet.runtime.delegate import Span
from armlet.runtime.plan import Plan

__all__ = ["ProfileRecord", "write_chrome_trace"]

TRACE_VERSION = 1


class ProfileRecord(NamedTuple):
    """Fused nodes share a record, as do those of a partition that is timed whole. A node may have several."""

    nodes: tuple[int, ...]  # the file's own indices
    ops: tuple[str, ...]
    runs_on: str
    start_ns: int  # on the clock of `time.monotonic_ns`
    duration_ns: int


def profile(plan: Plan) -> list[ProfileRecord]:
    for part in plan.delegated.values():  # before the run, so that binding leaves no gaps in the trace
        part.timed = part.timed or part.executable.bind_timed(*part.operands(plan.values))
    spans: list[Sequence[Span]] = []
    with np.errstate(all="ignore"):
        for position, (step, (_, nodes, _, _)) in enumerate(zip(plan.steps, plan.report.steps, strict=True)):
            if position in plan.delegated and (timed := plan.delegated[position].timed):
                spans.append(timed())
            else:
                start = monotonic_ns()
                step()
                duration = monotonic_ns() - start
                spans.append([(tuple(nodes), start, duration)])
            plan.scope.checkpoint()
    return [
        ProfileRecord(tuple(nodes), tuple(plan.subgraph.nodes[i].op.name for i in nodes), place, start, duration)
        for (place, *_), found in zip(plan.report.steps, spans, strict=True)
        for nodes, start, duration in found
    ]


def write_chrome_trace(records: Iterable[ProfileRecord], path: str | os.PathLike[str]) -> None:
    """Writes the records of one run or several as Chrome trace JSON, which Perfetto opens. Each place has a track."""
    ordered = sorted(records, key=lambda record: record.start_ns)
    tracks = {place: tid for tid, place in enumerate(dict.fromkeys(record.runs_on for record in ordered), 1)}
    names = [
        {"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "armlet"}},
        *({"ph": "M", "name": "thread_name", "pid": 1, "tid": t, "args": {"name": n}} for n, t in tracks.items()),
    ]
    slices = [
        {
            "ph": "X",
            "name": "+".join(record.ops) if len(record.ops) <= 3 else f"{len(record.ops)} nodes",
            "cat": record.runs_on,
            "pid": 1,
            "tid": tracks[record.runs_on],
            "ts": (record.start_ns - ordered[0].start_ns) / 1000,  # the format counts microseconds
            "dur": record.duration_ns / 1000,
            "args": {"nodes": record.nodes, "ops": record.ops},
        }
        for record in ordered
    ]
    trace = {"traceEvents": names + slices, "displayTimeUnit": "ns", "otherData": {"version": TRACE_VERSION}}
    with open(path, "w", encoding="utf-8") as file:
        json.dump(trace, file)
