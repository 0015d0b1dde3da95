"""Groups the nodes that each delegate takes into partitions, and orders them so that the graph can run."""

from __future__ import annotations

from collections.abc import Sequence
from heapq import heappop, heappush
from typing import Any, NamedTuple

from armlet.runtime.delegate import Delegate
from armlet.runtime.ops.base import Call
from armlet.runtime.shapes import Resolved


class Group(NamedTuple):
    """One step: a partition, or a single node on its NumPy kernel."""

    calls: tuple[Call[Any], ...]
    delegate: Delegate | None = None

    @property
    def work(self) -> int:
        return sum(call.op.work(call) for call in self.calls)


def partition(resolved: Resolved, delegates: Sequence[Delegate]) -> tuple[list[Group], dict[int, list[str]]]:
    """The steps in order and, by node index, why each delegate passed it over. Each sees what the earlier ones left."""
    groups = [Group((call,)) for call in resolved.calls]
    reasons: dict[int, list[str]] = {call.index: [] for call in resolved.calls}
    for delegate in delegates:
        wanted = []
        for group in groups:
            call = group.calls[0]
            reason = None if group.delegate else _refusal(delegate, call, resolved)
            if reason:
                reasons[call.index].append(f"{delegate.name}: {reason}")
            wanted.append(not group.delegate and not reason)
        groups = _limit(_merge(groups, wanted, delegate), delegate, reasons)
    return groups, reasons


def _refusal(delegate: Delegate, call: Call[Any], resolved: Resolved) -> str | None:
    if call.index in resolved.blockers and not delegate.takes_unknown_ops:
        return resolved.blockers[call.index]
    if any(tensor and tensor.dynamic for tensor in (*call.inputs, *call.outputs)):
        return "its shapes are known only at run time"
    return delegate.refusal(call)


def _merge(groups: list[Group], wanted: list[bool], delegate: Delegate) -> list[Group]:
    """Takes every ready group of one kind until none is left, then turns to the other kind."""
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
            before.update(writer.get(index) for index in call.node.inputs)
            writer.update(dict.fromkeys(call.node.outputs, position))
            if call.op.stateful or any(tensor and tensor.is_variable for tensor in call.inputs):
                before.add(last_effect)
                last_effect = position
        earlier = [other for other in before if other is not None and other != position]
        for other in earlier:
            followers[other].append(position)
        waiting.append(len(earlier))
    return followers, waiting


def _limit(groups: list[Group], delegate: Delegate, reasons: dict[int, list[str]]) -> list[Group]:
    limit = delegate.max_delegated_partitions
    own = [position for position, group in enumerate(groups) if group.delegate is delegate]
    if not 0 < limit < len(own):
        return groups
    dropped = set(sorted(own, key=lambda position: -groups[position].work)[limit:])
    kept = []
    for position, group in enumerate(groups):
        if position not in dropped:
            kept.append(group)
            continue
        for call in group.calls:
            reasons[call.index].append(
                f"{delegate.name}: max_delegated_partitions is {limit}, and its partition is not among the costliest"
            )
            kept.append(Group((call,)))
    return kept
