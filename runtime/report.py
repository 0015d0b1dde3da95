"""What runs where, and why. Every load makes a report, so its contents are worked out only when they are read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from armlet.runtime.graph import Tensor
    from armlet.runtime.planner import Lifetime
    from armlet.runtime.reporting.rows import NodeReport, PartitionReport, TensorReport

NUMPY, FOLDED = "numpy", "folded"

Indices = Sequence[int]


class Layout(NamedTuple):
    """The facts of a plan, with none of its memory. Reports are made from these, and users read those."""

    tensors: Sequence[Tensor]
    wiring: Sequence[tuple[str, Indices, Indices]]  # each node's op, inputs and outputs
    ends: tuple[Indices, Indices]  # the subgraph's inputs and outputs
    steps: Sequence[tuple[str, Indices, Indices, Indices]]  # where each runs, and its nodes, inputs and outputs
    reasons: Mapping[int, Sequence[str]]  # by node index
    node_work: Mapping[int, int]
    lifetimes: Sequence[Lifetime]
    arena_bytes: int
    delegates: Mapping[str, str]  # in the order that they applied, each with what it runs on
    subgraphs: Sequence[tuple[int, DelegationReport]] = ()  # loop bodies, branches and other signatures, by index


class DelegationReport(Layout):
    """Printing it gives the text of `armlet inspect`. Indices are the file's own."""

    def detached(self, subgraphs: Mapping[int, DelegationReport]) -> DelegationReport:
        """With `subgraphs` and without the weights, so that it is plain data that can leave a board."""
        return self._replace(
            tensors=[tensor._replace(data=None, sparsity=None) for tensor in self.tensors],
            subgraphs=[(index, subgraphs[index].detached({})) for index in sorted(subgraphs)],
        )

    @property
    def inputs(self) -> tuple[TensorReport, ...]:
        from armlet.runtime.reporting.rows import tensor_rows

        return tensor_rows(self, self.ends[0])

    @property
    def outputs(self) -> tuple[TensorReport, ...]:
        from armlet.runtime.reporting.rows import tensor_rows

        return tensor_rows(self, self.ends[1])

    @cached_property
    def nodes(self) -> tuple[NodeReport, ...]:
        from armlet.runtime.reporting.rows import node_rows

        return node_rows(self)

    @cached_property
    def partitions(self) -> tuple[PartitionReport, ...]:
        """In the order that they run."""
        from armlet.runtime.reporting.rows import partition_rows

        return partition_rows(self)

    @property
    def work(self) -> int:
        """An estimate for one run, in multiply-accumulates. It leaves out the other subgraphs."""
        return sum(self.node_work.values())

    def summary(self) -> str:
        """A line for each place that nodes run, and one for each reason that keeps some on NumPy."""
        from armlet.runtime.reporting.text import summary

        return summary(self)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as `armlet inspect --json` prints them."""
        from armlet.runtime.reporting.rows import plain_values

        return plain_values(self)

    def __str__(self) -> str:
        from armlet.runtime.reporting.text import full_text

        return full_text(self)
