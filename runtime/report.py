"""What runs where, and why."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from armlet.runtime.delegate import Partition
from armlet.runtime.graph import Subgraph
from armlet.runtime.partitioner import Group

NUMPY, FOLDED = "numpy", "folded"


class NodeReport(NamedTuple):
    index: int  # type: ignore[assignment]  # the file's own
    op: str
    runs_on: str  # a delegate's name, "numpy" or "folded"
    reason: str | None  # why it is on no delegate, or why the earlier delegates passed it over


class PartitionReport(NamedTuple):
    delegate: str
    nodes: tuple[int, ...]
    input_bytes: int
    output_bytes: int


class DelegationReport(NamedTuple):
    partitions: tuple[PartitionReport, ...]
    nodes: tuple[NodeReport, ...]
    arena_bytes: int
    subgraphs: tuple[tuple[int, DelegationReport], ...] = ()  # loop bodies, branches and other signatures, by index

    def summary(self) -> str:
        """A line for each place that nodes run, and one for each reason that keeps some on NumPy."""
        places: dict[str, list[NodeReport]] = {}
        for node in self.nodes:
            places.setdefault(node.runs_on, []).append(node)
        lines = []
        for place, nodes in places.items():
            line = f"{place}: {len(nodes)} of {len(self.nodes)} nodes"
            count = sum(partition.delegate == place for partition in self.partitions)
            lines.append(f"{line}, in {count} partition{'s' * (count > 1)}" if count else line)
            causes: dict[tuple[str, str | None], list[str]] = {}
            for node in nodes if place == NUMPY else ():
                causes.setdefault((node.op, node.reason), []).append(str(node.index))
            lines += [f"  {op} (node {', '.join(indices)}): {reason}" for (op, reason), indices in causes.items()]
        for index, report in self.subgraphs:
            lines += [f"subgraph {index}", *(f"  {line}" for line in report.summary().splitlines())]
        return "\n".join(lines)


def describe(
    subgraph: Subgraph,
    groups: Sequence[Group],
    partitions: Mapping[int, Partition],
    reasons: Mapping[int, Sequence[str]],
    arena_bytes: int,
) -> DelegationReport:
    nodes = [
        NodeReport(i, node.op.name, FOLDED, "constant, so computed at load") for i, node in enumerate(subgraph.nodes)
    ]
    summaries = []
    for position, group in enumerate(groups):
        place, default = (group.delegate.name, None) if group.delegate else (NUMPY, "no delegate is in use")
        for call in group.calls:
            nodes[call.index] = NodeReport(call.index, call.op.name, place, "; ".join(reasons[call.index]) or default)
        if group.delegate:
            part = partitions[position]
            taken, given = (sum(part.tensors[i].nbytes for i in edge) for edge in (part.inputs, part.outputs))
            summaries.append(PartitionReport(place, tuple(sorted(call.index for call in group.calls)), taken, given))
    return DelegationReport(tuple(summaries), tuple(nodes), arena_bytes)
