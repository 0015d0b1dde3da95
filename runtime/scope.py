"""What all the subgraphs of one interpreter share, and how one calls another."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from armlet.runtime.delegate import Delegate
from armlet.runtime.graph import Graph, Subgraph, Tensor
from armlet.runtime.limits import LIMITS, Budget, LimitError
from armlet.runtime.ops.base import require
from armlet.runtime.plan import Plan
from armlet.runtime.report import DelegationReport
from armlet.runtime.shapes import resolve

if TYPE_CHECKING:
    from armlet.runtime.function import Function

_NODES_PER_CALL = 10  # what it costs to plan even an empty subgraph
_OPERANDS_PER_NODE = 16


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
        self.may_run_unknown_ops = any(delegate.takes_unknown_ops for delegate in delegates)
        self.resources: dict[Hashable, Any] = {}  # what ops keep from one invoke to the next, such as variables
        self.initialised: set[int] = set()  # subgraphs that CALL_ONCE has run
        self.reports: dict[int, DelegationReport] = {}  # of each subgraph's latest plan
        self.nested_blockers: dict[tuple[int, int], str] = {}
        self.budget = Budget()  # of the latest allocation
        self.cancelled = False
        self._entered: list[int] = []

    def checkpoint(self) -> None:
        """Raises if the user has cancelled the call that is under way."""
        if self.cancelled:
            raise RuntimeError("The run was cancelled")

    def subgraph(self, index: int) -> Subgraph:
        subgraphs = self.graph.subgraphs
        require(0 <= index < len(subgraphs), f"it names subgraph {index}, but there are {len(subgraphs)}")
        return subgraphs[index]

    def plan(self, index: int, inputs: Sequence[Tensor], delegated: bool = True) -> Plan:
        with self._entering(index, inputs):
            plan = Plan(self, index, inputs, self.delegates if delegated else ())
        self.reports[index] = plan.report
        return plan

    def infer(self, indices: Sequence[int], inputs: Sequence[Tensor]) -> list[list[Tensor]]:
        """The outputs of each of these subgraphs, given these inputs. All are looked at before any is refused."""
        results, blocked = [], []
        for index in indices:
            with self._entering(index, inputs):
                resolved = resolve(self.subgraph(index), inputs, self)
            results.append([resolved.tensors[output] for output in self.subgraph(index).outputs])
            if resolved.blockers and not self.may_run_unknown_ops:
                self.nested_blockers.update({(index, node): cause for node, cause in resolved.blockers.items()})
                blocked.append(f"subgraph {index}")
        require(not blocked, f"it calls {' and '.join(blocked)}, which cannot run")
        return results

    def function(self, index: int, inputs: Sequence[Tensor], delegated: bool = True) -> Function:
        from armlet.runtime.function import Function

        return Function(self.subgraph(index), inputs, lambda shaped: self.plan(index, shaped, delegated))

    @contextmanager
    def _entering(self, index: int, inputs: Sequence[Tensor]) -> Iterator[None]:
        subgraph = self.subgraph(index)
        require(index not in self._entered, f"subgraph {index} calls itself")
        if len(self._entered) > LIMITS["nesting"]:
            raise LimitError.past("nesting", f"its subgraphs are nested {len(self._entered)} deep or more")
        if self._entered:  # calls that fan out can make a small file a vast graph
            operands = len(subgraph.tensors) + sum(len(node.inputs) for node in subgraph.nodes)
            count = _NODES_PER_CALL + len(subgraph.nodes) + operands // _OPERANDS_PER_NODE
            self.budget.count_nodes(count, "its subgraphs, counted each time that they are planned, come to")
        expected, given = [subgraph.tensors[i].dtype for i in subgraph.inputs], [tensor.dtype for tensor in inputs]
        if expected != given:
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
