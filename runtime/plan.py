"""A subgraph made ready to run for given input shapes: its steps, and the arena that they share."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from armlet.runtime.delegate import Delegate, Span
from armlet.runtime.errors import UnsupportedModelError
from armlet.runtime.graph import Array, Tensor
from armlet.runtime.partitioner import Group, Partitioner, estimated_work
from armlet.runtime.planner import Lifetime, allocate_arena, plan_arena
from armlet.runtime.report import NUMPY, DelegationReport
from armlet.runtime.shapes import Resolved, resolve
from armlet.runtime.steps import Step, Values, keep_copy, kernel_step

if TYPE_CHECKING:
    from armlet.runtime.scope import Scope


class Delegated:
    """A compiled partition and its place in the arena: what it takes to bind it again."""

    __slots__ = ("executable", "inputs", "outputs", "scratch", "timed")

    def __init__(self, group: Group, scratch: Array) -> None:
        assert group.executable
        self.executable, self.inputs, self.outputs = group.executable, group.inputs, group.outputs
        self.scratch = scratch
        self.timed: Callable[[], list[Span]] | None = None  # kept from one profiled run to the next

    def operands(self, values: Values) -> tuple[list[Array], list[Array], Array]:
        return [values[i] for i in self.inputs], [values[i] for i in self.outputs], self.scratch

    def bind(self, values: Values) -> Step:
        self.timed = None
        return self.executable.bind(*self.operands(values))


class Plan:
    """`values` holds an array for each tensor that a step reads or writes, and None for the rest."""

    def __init__(self, scope: Scope, index: int, inputs: Sequence[Tensor], delegates: Sequence[Delegate]) -> None:
        self.subgraph = subgraph = scope.subgraph(index)
        self.scope, self._budget = scope, scope.budget
        resolved = resolve(subgraph, inputs, scope)
        tensors = resolved.tensors
        # What must outlast a run. Everything else shares memory with other tensors.
        self.kept = set(range(len(tensors))) if scope.preserve_all_tensors else {*subgraph.inputs, *subgraph.outputs}
        groups, reasons = _partition(scope, index, resolved, delegates, self.kept)

        self.values: Values = [None] * (len(tensors) + 1)
        self.delegated: dict[int, Delegated] = {}  # by position in `steps`
        lifetimes, arena_bytes = self._allocate(groups, tensors)
        self._fill_in_values(groups, tensors)
        self.steps: list[Step] = [
            self.delegated[position].bind(self.values) if group.delegate else kernel_step(group.calls[0], self.values)
            for position, group in enumerate(groups)
        ]
        self.computes_in_numpy = any(not g.delegate and g.outputs and g.calls[0].op.computes for g in groups)
        # Folded weights that a delegate has packed are let go here.
        self.tensors = [
            tensor if value is not None or tensor.data is None or tensor is stored else tensor._replace(data=None)
            for tensor, stored, value in zip(tensors, subgraph.tensors, self.values, strict=False)
        ]
        self.report = DelegationReport(
            self.tensors,
            [(node.op.name, node.inputs, node.outputs) for node in subgraph.nodes],
            (subgraph.inputs, subgraph.outputs),
            [
                (g.delegate.name if g.delegate else NUMPY, [c.index for c in g.calls], g.inputs, g.outputs)
                for g in groups
            ],
            reasons,
            {call.index: estimated_work(call) for call in resolved.calls},
            lifetimes,
            arena_bytes,
            {delegate.name: delegate.description for delegate in delegates},
        )

    def run(self) -> None:
        if self.computes_in_numpy:
            with np.errstate(all="ignore"):  # overflow and NaN are results here, as they are in C
                for step in self.steps:
                    step()
                    if self.scope.cancelled:
                        break
        else:
            for step in self.steps:
                step()
                if self.scope.cancelled:
                    break
        if self.scope.cancelled:  # also with no steps, as in a loop that does nothing for ever
            self.scope.checkpoint()

    def store(self, index: int, value: Array) -> None:
        """Copies `value` into a tensor. The caller has checked its type and shape."""
        if self.tensors[index].dynamic:
            keep_copy(self.values, index, value, self._budget)
        else:
            self.values[index][...] = value

    def relocate(self, index: int, array: Array) -> None:
        """Makes `array` the memory of a tensor. The caller has checked its type, shape and alignment."""
        self.values[index] = array
        for position, part in self.delegated.items():
            if index in part.inputs or index in part.outputs:
                self.steps[position] = part.bind(self.values)

    def _allocate(self, groups: list[Group], tensors: list[Tensor]) -> tuple[list[Lifetime], int]:
        """Gives each tensor and scratch buffer its view of a new arena. Returns their lifetimes, and its size."""
        end = len(groups)
        spans = dict.fromkeys(self.subgraph.inputs, (0, end))
        for position, group in enumerate(groups):
            for index in (*group.inputs, *group.outputs):
                spans[index] = (spans.get(index, (position,))[0], end if index in self.kept else position)
        placed = [i for i in spans if i >= 0 and tensors[i].data is None and not tensors[i].dynamic]
        buffers: list[Lifetime] = [(tensors[i].nbytes, *spans[i]) for i in placed]
        scratch = {
            position: group.executable.scratch_bytes for position, group in enumerate(groups) if group.executable
        }
        buffers += [(size, position, position) for position, size in scratch.items()]
        offsets, size = plan_arena(buffers)
        self._budget.hold(size)
        arena = allocate_arena(size)
        views = [arena[offset : offset + buffer[0]] for offset, buffer in zip(offsets, buffers, strict=True)]
        for index, view in zip(placed, views, strict=False):
            self.values[index] = view.view(tensors[index].dtype).reshape(tensors[index].shape)
        for position, view in zip(scratch, views[len(placed) :], strict=True):
            self.delegated[position] = Delegated(groups[position], view)
        return buffers, size

    def _fill_in_values(self, groups: list[Group], tensors: list[Tensor]) -> None:
        read = {index for group in groups if not group.delegate for index in group.inputs}
        for index, tensor in enumerate(tensors):
            if tensor.data is not None and (tensor.is_variable or index in read or index in self.kept):
                self.values[index] = tensor.data
        for index in self.subgraph.inputs:
            if (tensor := tensors[index]).dtype.kind in "SO" and tensor.data is None:
                self.values[index] = np.zeros(tensor.shape, tensor.dtype)  # text has no place in the arena


def _partition(
    scope: Scope, index: int, resolved: Resolved, delegates: Sequence[Delegate], kept: set[int]
) -> tuple[list[Group], Mapping[int, Sequence[str]]]:
    """Offers the nodes to each delegate in turn, and refuses the model if one without a kernel is left over."""
    partitioner = Partitioner(resolved, kept, scope.threads)
    if not resolved.blockers or any(delegate.takes_unknown_ops for delegate in delegates):
        for delegate in delegates:
            partitioner.offer(delegate)
    if resolved.blockers:
        left = {group.calls[0].index for group in partitioner.groups if not group.delegate}
        blocked = {}
        for node in left.intersection(resolved.blockers):
            cause = resolved.blockers[node]
            others = [reason for reason in partitioner.reasons.get(node, ()) if not reason.endswith(cause)]
            blocked[index, node] = "; ".join([cause, *others])
        if blocked:
            raise UnsupportedModelError.listing(scope.name, scope.graph, scope.nested_blockers | blocked)
    return partitioner.groups, partitioner.reasons
