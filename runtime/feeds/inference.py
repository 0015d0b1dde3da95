"""One inference, from plain values to plain values, so that it can run on another machine."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from armlet.runtime.entry import Entry
from armlet.runtime.graph import Array
from armlet.runtime.plan import Plan
from armlet.runtime.report import DelegationReport
from armlet.runtime.settings import Settings


class Output(NamedTuple):
    name: str
    values: Array
    scale: float = 0.0  # 0 where it is not quantised
    zero_point: int = 0

    @property
    def reals(self) -> Array:
        return (self.values.astype(float) - self.zero_point) * self.scale if self.scale else self.values


class Inference(NamedTuple):
    outputs: list[Output]
    report: DelegationReport


def infer(model: Path, inputs: Sequence[Array], settings: Settings) -> Inference:
    entry = Entry(settings.scope(model), 0)
    feed(entry, inputs).run()
    return Inference(outputs_of(entry), report_of(entry))


def resize(entry: Entry, inputs: Sequence[Array]) -> None:
    for index, value in zip(entry.subgraph.inputs, inputs, strict=True):
        entry.resize(index, value.shape, strict=False)


def feed(entry: Entry, inputs: Sequence[Array]) -> Plan:
    """A plan for the shapes of `inputs`, which holds them and is ready to run."""
    resize(entry, inputs)
    plan = entry.allocate()
    for index, value in zip(entry.subgraph.inputs, inputs, strict=True):
        entry.set(index, value)
    return plan


def outputs_of(entry: Entry) -> list[Output]:
    """Always arrays, where `get_tensor` would give scalars, and objects for text. A resource stays behind as None."""
    outputs = []
    for index in entry.subgraph.outputs:
        tensor, values = entry.tensor(index), entry.get(index)
        values = np.full(values.shape, None) if values.dtype.hasobject else values.copy()
        outputs.append(Output(tensor.name, values, tensor.scale, tensor.zero_point))
    return outputs


def report_of(entry: Entry) -> DelegationReport:
    """With every other subgraph that has been planned."""
    report = entry.allocate().report
    return report.detached({index: other for index, other in entry.scope.reports.items() if index != entry.index})
