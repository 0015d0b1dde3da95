"""Groups the nodes that each delegate takes into partitions, and orders them so that the graph can run."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from armlet.runtime.delegate import Delegate, Executable, Partition
from armlet.runtime.limits import LimitError
from armlet.runtime.ops.base import Call
from armlet.runtime.shapes import OPERAND_ERRORS, Resolved


class Group:
    """One step: a single node on its NumPy kernel or, once it has an executable, a partition."""

    __slots__ = ("calls", "delegate", "executable", "inputs", "outputs")

    def __init__(self, calls: tuple[Call[Any], ...], delegate: Delegate | None = None) -> None:
        self.calls, self.delegate = calls, delegate
        self.executable: Executable | None = None
        self.inputs, self.outputs = calls[0].node.inputs, calls[0].node.outputs


def estimated_work(call: Call[Any]) -> int:
    """In multiply-accumulates. It is 0 where the shapes are only guesses, and make no sense to the op."""
    try:
        return int(call.op.work(call))
    except OPERAND_ERRORS:
        return 0


class Partitioner:
    """`groups` holds the steps in order. `reasons` says, by node index, why each delegate passed the node over."""

    def __init__(self, resolved: Resolved, kept: Collection[int], threads: int) -> None:
        self._resolved, self._kept, self._threads = resolved, kept, threads
        self._reads = _count_reads(resolved.calls)
        self.groups = [Group((call,)) for call in resolved.calls]
        self.reasons: dict[int, list[str]] = {}

    def offer(self, delegate: Delegate) -> None:
        """Gives a delegate what it will take of the nodes that are left, within its limits."""
        wanted = []
        for group in self.groups:
            reason = None if group.delegate else self._refusal(delegate, group.calls[0])
            if reason:
                self._note(group, delegate, reason)
            wanted.append(not group.delegate and not reason)
        if any(wanted):
            merged = _merge(self.groups, wanted, delegate)
            self._compile_best([group for group in merged if group.delegate and not group.executable], delegate)
            self.groups = [step for group in merged for step in _as_steps(group)]
        if delegate.require_full_delegation:
            self._require_none_left(delegate)

    def _refusal(self, delegate: Delegate, call: Call[Any]) -> str | None:
        first, last = delegate.node_range
        if call.index < first:
            return f"first_delegate_node_index is {first}"
        if call.index > last:
            return f"last_delegate_node_index is {last}"
        if call.op.name in delegate.exclude_ops:
            return f"exclude_ops has {call.op.name}"
        if call.op.replacement:
            return "a kernel of the user's is registered for it"
        if call.index in self._resolved.blockers and not delegate.takes_unknown_ops:
            return self._resolved.blockers[call.index]
        for tensor in (*call.inputs, *call.outputs):
            if tensor and tensor.dynamic:
                return "its shapes are known only at run time"
        return delegate.refusal(call)

    def _compile_best(self, candidates: list[Group], delegate: Delegate) -> None:
        """A partition that is too small, or that fails to compile, does not use up a place under the limit."""
        limit, least, compiled = delegate.max_delegated_partitions, delegate.min_nodes_per_partition, 0
        if 0 < limit < len(candidates):
            candidates.sort(key=lambda group: self._rank(group, delegate))
        for group in candidates:
            if len(group.calls) < least:
                reason = f"min_nodes_per_partition is {least}, and its partition has {len(group.calls)}"
                self._note(group, delegate, reason)
            elif 0 < limit == compiled:
                best = "largest" if delegate.rank_by == "nodes" else "costliest"
                reason = f"max_delegated_partitions is {limit}, and its partition is not among the {best}"
                self._note(group, delegate, reason)
            else:
                self._compile(group, delegate)
                compiled += group.executable is not None

    def _rank(self, group: Group, delegate: Delegate) -> tuple[bool, int, int]:
        """A partition with a node that has no kernel comes first: the model cannot run without it."""
        size = len(group.calls) if delegate.rank_by == "nodes" else sum(map(estimated_work, group.calls))
        indices = [call.index for call in group.calls]
        return self._resolved.blockers.keys().isdisjoint(indices), -size, min(indices)

    def _compile(self, group: Group, delegate: Delegate) -> None:
        tensors, calls = self._resolved.tensors, group.calls
        reads = _count_reads(calls)
        written = dict.fromkeys(index for call in calls for index in call.node.outputs if tensors[index].data is None)
        group.inputs = tuple(i for i in reads if i >= 0 and i not in written and tensors[i].data is None)
        group.outputs = tuple(i for i in written if i in self._kept or self._reads.get(i) != reads.get(i))
        try:
            group.executable = delegate.compile(Partition(calls, group.inputs, group.outputs, tensors, self._threads))
        except LimitError as error:
            raise error.at(f"the partition from node {calls[0].index}") from None
        except Exception as error:  # a driver or a third party may raise anything
            calls[0].scope.checkpoint()
            cause = str(error) or type(error).__name__
            nodes = f"nodes {calls[0].index} to {calls[-1].index}" if calls[1:] else f"node {calls[0].index}"
            failure = f"{delegate.name} failed to compile the partition of {nodes}"
            if delegate.require_full_delegation:
                raise RuntimeError(f"{failure}, and require_full_delegation is set: {cause}") from error
            warnings.warn(f"{failure}, which will run elsewhere: {cause}", RuntimeWarning, stacklevel=1)
            self._note(group, delegate, f"its partition failed to compile: {cause}")

    def _note(self, group: Group, delegate: Delegate, reason: str) -> None:
        for call in group.calls:
            self.reasons.setdefault(call.index, []).append(f"{delegate.name}: {reason}")

    def _require_none_left(self, delegate: Delegate) -> None:
        from armlet.runtime.reporting.text import reason_lines

        left = [group.calls[0] for group in self.groups if not group.delegate]
        if left:
            lines = reason_lines((call.index, call.op.name, self.reasons[call.index][-1]) for call in left)
            heading = f"require_full_delegation is set, but {delegate.name} leaves {len(left)} of the nodes:"
            raise RuntimeError("\n".join([heading, *lines]))


def _count_reads(calls: Iterable[Call[Any]]) -> Counter[int]:
    return Counter([index for call in calls for index in call.node.inputs])


def _as_steps(group: Group) -> Sequence[Group]:
    """A partition that was not compiled falls back into its nodes."""
    return [Group((call,)) for call in group.calls] if group.delegate and not group.executable else (group,)


def _merge(groups: list[Group], wanted: list[bool], delegate: Delegate) -> list[Group]:
    """Takes every ready group of one kind until none is left, then turns to the other. That gives fewest partitions."""
    if all(wanted):
        return [Group(tuple(group.calls[0] for group in groups), delegate)]
    from heapq import heappop, heappush

    followers, waiting = _dependencies(groups)
    ready: dict[bool, list[int]] = {False: [], True: []}
    for position, count in enumerate(waiting):
        if not count:
            ready[wanted[position]].append(position)
    merged: list[Group] = []
    kind = False  # what can run before the first partition should not split it
    while ready[False] or ready[True]:
        taken = []
        while ready[kind]:
            position = heappop(ready[kind])
            taken.append(groups[position])
            for follower in followers[position]:
                waiting[follower] -= 1
                if not waiting[follower]:
                    heappush(ready[wanted[follower]], follower)
        merged += [Group(tuple(group.calls[0] for group in taken), delegate)] if kind and taken else taken
        kind = not kind
    return merged


def _dependencies(groups: list[Group]) -> tuple[list[list[int]], list[int]]:
    """For each group, those that must follow it, and how many it must wait for. Side effects keep their order."""
    followers: list[list[int]] = [[] for _ in groups]
    writer: dict[int, int] = {}
    waiting, last_effect = [], None
    for position, group in enumerate(groups):
        before: set[int | None] = set()
        for call in group.calls:
            before.update(map(writer.get, call.node.inputs))
            writer.update(dict.fromkeys(call.node.outputs, position))
            if call.op.stateful or any(tensor and tensor.is_variable for tensor in call.inputs):
                before.add(last_effect)
                last_effect = position
        earlier = [other for other in before if other is not None and other != position]
        for other in earlier:
            followers[other].append(position)
        waiting.append(len(earlier))
    return followers, waiting
