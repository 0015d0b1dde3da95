"""A subgraph made ready to run for given input shapes: its steps, and the arena that they share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from armlet.runtime.delegate import Delegate, Executable, Partition
from armlet.runtime.errors import UnsupportedModelError
from armlet.runtime.graph import Array, Tensor
from armlet.runtime.partitioner import Group, partition
from armlet.runtime.planner import Lifetime, allocate_arena, plan_arena
from armlet.runtime.report import describe
from armlet.runtime.shapes import Resolved, resolve
from armlet.runtime.steps import Step, Values, kernel_step

if TYPE_CHECKING:
    from armlet.runtime.scope import Scope


class Plan:
    """`values` holds an array for each tensor that a step reads or writes, and None for the rest."""

    def __init__(self, scope: Scope, index: int, inputs: Sequence[Tensor], delegates: Sequence[Delegate]) -> None:
        self.subgraph = subgraph = scope.subgraph(index)
        resolved = resolve(subgraph, inputs, scope)
        groups, reasons = partition(resolved, delegates)
        _refuse_blocked(scope, index, resolved, groups)
        tensors = resolved.tensors
        # What must outlast a run. Everything else shares memory with other tensors.
        self.kept = set(range(len(tensors))) if scope.preserve_all_tensors else {*subgraph.inputs, *subgraph.outputs}

        partitions = _partitions(groups, tensors, self.kept, scope.threads)
        executables = {
            position: group.delegate.compile(partitions[position])
            for position, group in enumerate(groups)
            if group.delegate
        }
        self.values: Values = [None] * (len(tensors) + 1)
        scratch, arena_bytes = self._allocate(groups, partitions, executables, tensors)
        self._keep_constants(groups, tensors)
        self.steps: list[Step] = [
            self._bind(executables[position], partitions[position], scratch[position])
            if group.delegate
            else kernel_step(group.calls[0], self.values)
            for position, group in enumerate(groups)
        ]
        self.computes_in_numpy = any(not group.delegate and group.calls[0].outputs for group in groups)
        self.report = describe(subgraph, groups, partitions, reasons, arena_bytes)
        # Folded weights that a delegate has packed are let go here.
        self.tensors = [
            tensor if tensor.data is None or value is not None else tensor._replace(data=None)
            for tensor, value in zip(tensors, self.values, strict=False)
        ]

    def run(self) -> None:
        if self.computes_in_numpy:
            with np.errstate(all="ignore"):  # overflow and NaN are results here, as they are in C
                for step in self.steps:
                    step()
        else:
            for step in self.steps:
                step()

    def store(self, index: int, value: Array) -> None:
        """Copies `value` into a tensor. The caller has checked its type and shape."""
        if self.tensors[index].dynamic:
            self.values[index] = value.copy()
        else:
            self.values[index][...] = value

    def _allocate(
        self,
        groups: list[Group],
        partitions: dict[int, Partition],
        executables: dict[int, Executable],
        tensors: list[Tensor],
    ) -> tuple[dict[int, Array], int]:
        """Gives each tensor its view of a new arena. Returns each partition's scratch, and the arena's size."""
        spans = dict.fromkeys(self.subgraph.inputs, (0, 0))
        for position, group in enumerate(groups):
            edge = partitions[position] if group.delegate else group.calls[0].node
            for index in (*edge.inputs, *edge.outputs):
                spans[index] = (spans.get(index, (position,))[0], position)
        placed = [i for i in spans if i >= 0 and tensors[i].data is None and not tensors[i].dynamic]
        buffers: list[Lifetime] = [
            (tensors[i].nbytes, *((0, len(groups)) if i in self.kept else spans[i])) for i in placed
        ]
        buffers += [(executable.scratch_bytes, position, position) for position, executable in executables.items()]
        offsets, size = plan_arena(buffers)
        arena = allocate_arena(size)
        views = [arena[offset : offset + buffer[0]] for offset, buffer in zip(offsets, buffers, strict=True)]
        for index, view in zip(placed, views, strict=False):
            self.values[index] = view.view(tensors[index].dtype).reshape(tensors[index].shape)
        return dict(zip(executables, views[len(placed) :], strict=True)), size

    def _keep_constants(self, groups: list[Group], tensors: list[Tensor]) -> None:
        read = {index for group in groups if not group.delegate for index in group.calls[0].node.inputs}
        for index, tensor in enumerate(tensors):
            if tensor.data is not None and (tensor.is_variable or index in read or index in self.kept):
                self.values[index] = tensor.data

    def _bind(self, executable: Executable, part: Partition, scratch: Array) -> Step:
        return executable.bind([self.values[i] for i in part.inputs], [self.values[i] for i in part.outputs], scratch)


def _refuse_blocked(scope: Scope, index: int, resolved: Resolved, groups: list[Group]) -> None:
    left = [group.calls[0] for group in groups if not group.delegate]
    if any(call.index in resolved.blockers for call in left):
        blocked = {
            (index, call.index): resolved.blockers[call.index] for call in left if call.index in resolved.blockers
        }
        raise UnsupportedModelError.listing(scope.name, scope.graph, scope.nested_blockers | blocked)


def _partitions(groups: list[Group], tensors: list[Tensor], kept: set[int], threads: int) -> dict[int, Partition]:
    """By position in `groups`, each with the tensors that cross its boundary."""
    last_reader = {i: position for position, group in enumerate(groups) for c in group.calls for i in c.node.inputs}
    partitions = {}
    for position, group in enumerate(groups):
        if group.delegate:
            written = dict.fromkeys(index for call in group.calls for index in call.node.outputs)
            read = dict.fromkeys(index for call in group.calls for index in call.node.inputs)
            inputs = tuple(i for i in read if i >= 0 and i not in written and tensors[i].data is None)
            outputs = tuple(i for i in written if i in kept or last_reader.get(i, position) > position)
            partitions[position] = Partition(group.calls, inputs, outputs, tensors, threads)
    return partitions
