"""What all the subgraphs of one interpreter share, and how one calls another."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from armlet.runtime.delegate import Delegate
from armlet.runtime.graph import Array, Graph, Shape, Subgraph, Tensor
from armlet.runtime.ops.base import require
from armlet.runtime.plan import Plan
from armlet.runtime.report import DelegationReport
from armlet.runtime.shapes import resolve

if TYPE_CHECKING:
    from armlet.runtime.ops.families.variables import Variable

_MOST_SPECIALISATIONS = (
    4  # past this, a subgraph's shapes keep changing, and planning for each costs more than it saves
)


class Scope:
    def __init__(
        self,
        graph: Graph,
        name: str = "The model",
        delegates: Sequence[Delegate] = (),
        threads: int = 1,
        preserve_all_tensors: bool = False,
    ) -> None:
        self.graph, self.name, self.delegates, self.threads = graph, name, delegates, threads
        self.preserve_all_tensors = preserve_all_tensors
        self.variables: dict[tuple[str, str], Variable] = {}
        self.initialised: set[int] = set()  # subgraphs that CALL_ONCE has run
        self.reports: dict[int, DelegationReport] = {}  # of each subgraph's latest plan
        self.nested_blockers: dict[tuple[int, int], str] = {}
        self._entered: list[int] = []

    def subgraph(self, index: int) -> Subgraph:
        subgraphs = self.graph.subgraphs
        require(0 <= index < len(subgraphs), f"it names subgraph {index}, but there are {len(subgraphs)}")
        return subgraphs[index]

    def plan(self, index: int, inputs: Sequence[Tensor], delegated: bool = True) -> Plan:
        with self._entering(index, inputs):
            plan = Plan(self, index, inputs, self.delegates if delegated else ())
        self.reports[index] = plan.report
        return plan

    def infer(self, index: int, inputs: Sequence[Tensor]) -> list[Tensor]:
        """The outputs of a subgraph, given these inputs."""
        with self._entering(index, inputs):
            resolved = resolve(self.subgraph(index), inputs, self)
        if resolved.blockers and not any(delegate.takes_unknown_ops for delegate in self.delegates):
            self.nested_blockers.update({(index, node): cause for node, cause in resolved.blockers.items()})
            raise ValueError(f"it calls subgraph {index}, which cannot run")
        return [resolved.tensors[output] for output in self.subgraph(index).outputs]

    def function(
        self, index: int, inputs: Sequence[Tensor], delegated: bool = True
    ) -> Callable[[Sequence[Array]], list[Array]]:
        """A subgraph as a function of arrays. It is planned for the shapes of `inputs` now, and for others on use."""
        varying = [position for position, tensor in enumerate(inputs) if not tensor.constant]
        plans: dict[tuple[Shape, ...] | None, Plan] = {}

        def plan_for(shapes: tuple[Shape, ...]) -> Plan:
            key = shapes if len(plans) < _MOST_SPECIALISATIONS else None
            if key not in plans:
                shaped = list(inputs)
                for position, shape in zip(varying, shapes, strict=True):
                    shaped[position] = inputs[position]._replace(shape=shape, dynamic=key is None)
                plans[key] = self.plan(index, shaped, delegated)
            return plans[key]

        def run(arrays: Sequence[Array]) -> list[Array]:
            shapes = tuple([arrays[position].shape for position in varying])
            plan = plans.get(shapes) or plan_for(shapes)
            for position in varying:
                plan.store(plan.subgraph.inputs[position], arrays[position])
            plan.run()
            return [
                plan.values[i] if plan.tensors[i].constant else plan.values[i].copy() for i in plan.subgraph.outputs
            ]

        plan_for(tuple(inputs[position].shape for position in varying))
        return run

    @contextmanager
    def _entering(self, index: int, inputs: Sequence[Tensor]) -> Iterator[None]:
        subgraph = self.subgraph(index)
        require(index not in self._entered, f"subgraph {index} calls itself")
        expected, given = [subgraph.tensors[i].dtype for i in subgraph.inputs], [t and t.dtype for t in inputs]
        if not all(inputs) or expected != given:
            raise ValueError(
                f"subgraph {index} takes ({', '.join(map(str, expected))}), not ({', '.join(map(str, given))})"
            )
        if not self._entered:
            self.nested_blockers.clear()
        self._entered.append(index)
        try:
            yield
        finally:
            self._entered.pop()
