"""Runs a model on delegates and on the NumPy kernels, and finds where the two part."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from copy import copy
from pathlib import Path
from typing import NamedTuple

import numpy as np

from armlet.runtime.delegate import Delegate
from armlet.runtime.entry import Entry
from armlet.runtime.feeds.inference import feed
from armlet.runtime.format.reader import read_model
from armlet.runtime.graph import Array, Graph
from armlet.runtime.plan import Plan
from armlet.runtime.reporting.rows import NodeReport
from armlet.runtime.scope import Scope
from armlet.runtime.settings import Settings


class Tolerance(NamedTuple):
    """Indices, booleans and other plain integers have none."""

    steps: float = 1  # for a quantised tensor
    relative: float = 1e-3  # for floats, as a share of the reference's largest magnitude


class Difference(NamedTuple):
    tensor: str
    largest: float  # inf where the shapes differ, or only one side has a NaN or an infinity
    unit: str  # "steps", "relative" or "exact"
    differing: int  # values
    size: int
    is_tolerated: bool


class Comparison(NamedTuple):
    """Each node is judged on the inputs that it really had, so that it answers only for its own error."""

    nodes: list[tuple[NodeReport, Difference]]  # those that differ, in the order that they ran
    outputs: list[Difference]  # of the model, run as it would be deployed
    fused_suspect: NodeReport | None  # where the outputs are wrong only then: the first node that makes them so
    placement: str  # the report's summary

    @property
    def passes(self) -> bool:
        return all(found.is_tolerated for found in (*(found for _, found in self.nodes), *self.outputs))


def compare(
    graph: Graph,
    delegates: Sequence[Delegate],
    inputs: Sequence[Array],
    tolerance: Tolerance,
    threads: int = 1,
    name: str = "The model",
) -> Comparison:
    """What the delegates leave runs on the NumPy kernels, so any difference is theirs."""

    def loaded(chosen: Sequence[Delegate], every_tensor: bool = False) -> Plan:
        return feed(Entry(Scope(graph, name, chosen, threads, every_tensor), 0), inputs)

    def finished(chosen: Sequence[Delegate], every_tensor: bool = False) -> Plan:
        plan = loaded(chosen, every_tensor)
        plan.run()
        return plan

    def outputs_of(plan: Plan) -> list[Difference]:
        return [_difference(reference, index, plan.values[index], tolerance) for index in plan.subgraph.outputs]

    def is_wrong(plan: Plan) -> bool:
        return not all(found.is_tolerated for found in outputs_of(plan))

    def is_wrong_up_to(last: int) -> bool:
        return is_wrong(finished(_up_to(delegates, last)))

    reference, deployed = finished((), every_tensor=True), finished(delegates)
    exposed = finished(delegates, every_tensor=True)
    nodes, suspect = deployed.report.nodes, None
    if is_wrong(deployed) and not is_wrong(exposed):  # keeping every tensor stopped the fusion or reuse at fault
        suspect = nodes[bisect_left(range(len(nodes) - 1), True, key=is_wrong_up_to)]
    differing = _replay(loaded((), every_tensor=True), exposed, tolerance)
    return Comparison(differing, outputs_of(deployed), suspect, deployed.report.summary())


def compare_file(model: Path, inputs: Sequence[Array], settings: Settings, tolerance: Tolerance) -> Comparison:
    """From plain values, so that it can run on another machine."""
    return compare(read_model(model), settings.load_delegates(), inputs, tolerance, settings.threads, str(model))


def _up_to(delegates: Sequence[Delegate], last: int) -> list[Delegate]:
    limited = [copy(delegate) for delegate in delegates]
    for delegate in limited:
        delegate.node_range = delegate.node_range[0], min(delegate.node_range[1], last)
        delegate.require_full_delegation = False
    return limited


def _replay(reference: Plan, exposed: Plan, tolerance: Tolerance) -> list[tuple[NodeReport, Difference]]:
    """Steps through the NumPy kernels, and after each one carries on from the delegates' result."""
    differing = []
    with np.errstate(all="ignore"):
        for step, (_, (node,), _, outputs) in zip(reference.steps, reference.report.steps, strict=True):
            step()
            for index in outputs:
                if reference.tensors[index].data is None and reference.tensors[index].dtype.kind != "O":
                    found = _difference(reference, index, exposed.values[index], tolerance)
                    if found.largest:
                        differing.append((exposed.report.nodes[node], found))
                        reference.store(index, exposed.values[index])
    return differing


def _difference(reference: Plan, index: int, got: Array, tolerance: Tolerance) -> Difference:
    tensor, expected = reference.tensors[index], reference.values[index]
    if got.shape != expected.shape:
        return Difference(tensor.name, np.inf, "exact", expected.size, expected.size, False)
    if tensor.dtype.kind not in "biufc":
        count = int(np.count_nonzero(got != expected)) if tensor.dtype.kind == "S" else 0
        return Difference(tensor.name, float(count > 0), "exact", count, expected.size, not count)
    wide = np.result_type(tensor.dtype, np.float64)
    unequal = (got != expected) & ~(np.isnan(got) & np.isnan(expected))
    with np.errstate(all="ignore"):
        gaps = np.abs(got[unequal].astype(wide) - expected[unequal].astype(wide))
    largest = np.inf if np.isnan(gaps).any() else float(gaps.max(initial=0))
    if step := _step_of(reference, index):
        largest, unit, allowed = round(largest / step, 2), "steps", tolerance.steps
    elif tensor.dtype.kind in "fc":
        largest, unit, allowed = largest / (_magnitude_of(reference, index) or 1), "relative", tolerance.relative
    else:
        largest, unit, allowed = max(largest, float(gaps.size > 0)), "exact", 0
    return Difference(tensor.name, largest, unit, gaps.size, expected.size, largest <= allowed)


def _step_of(plan: Plan, index: int) -> float:
    """In the tensor's own units, or 0 where it has none. What DEQUANTIZE gives moves in its input's steps."""
    if plan.tensors[index].dtype.kind in "iu":
        return float(plan.tensors[index].scale > 0)
    return next((plan.tensors[source].scale for source in _sources(plan, index, "DEQUANTIZE")), 0.0)


def _magnitude_of(plan: Plan, index: int) -> float:
    """The terms of a sum can cancel and leave only their rounding, so there the terms count too."""
    arrays = (plan.values[i] for i in (index, *_sources(plan, index, "SUM", "MEAN")))
    return max(float(np.abs(array[np.isfinite(array)]).max(initial=0)) for array in arrays)


def _sources(plan: Plan, index: int, *ops: str) -> list[int]:
    """The first input of the node that writes a tensor, if it is of one of these ops."""
    return [node.inputs[0] for node in plan.subgraph.nodes if index in node.outputs and node.op.name in ops]
