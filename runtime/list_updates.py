"""Recognises how converters write `items[i] = x` in a loop, so that its shapes can be known before it runs.

They join `items[:i]`, `x` and `items[i + 1:]`. Each slice's shape depends on `i`, which would keep the loop's result,
and all that follows it, on the NumPy kernels. As a DYNAMIC_UPDATE_SLICE it has the shape of `items`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

from armlet.runtime.graph import Node, Subgraph, Tensor
from armlet.runtime.ops.base import Call
from armlet.runtime.ops.registry import find_op


class ListUpdates:
    """`tensors` are the subgraph's, as far as their shapes have been worked out."""

    def __init__(self, subgraph: Subgraph, tensors: Sequence[Tensor]) -> None:
        self._tensors = tensors
        self._writers = {index: writer for writer in subgraph.nodes for index in writer.outputs}
        self._reads = Counter([*subgraph.outputs, *(index for node in subgraph.nodes for index in node.inputs)])
        self._unread: set[int] = set()

    def rewritten(self, node: Node) -> Node:
        """For a CONCATENATION, the update that does the same, or else the node itself."""
        update = self._as_update(node)
        if update is None:
            return node
        self._reads.update(update.inputs)
        self._reads.subtract(node.inputs)
        self._unread.update(index for index in node.inputs if not self._reads[index])
        return update

    def still_needed(self, calls: list[Call[Any]]) -> list[Call[Any]]:
        """Without the slices that only the rewritten nodes read."""
        return [call for call in calls if self._unread.isdisjoint(call.node.outputs)]

    def _as_update(self, node: Node) -> Node | None:
        if len(node.inputs) != 3 or vars(node.op).get("axis", 0) or vars(node.op).get("activation", "NONE") != "NONE":
            return None
        head, tail = self._operands(node.inputs[0], "SLICE", 3), self._operands(node.inputs[2], "SLICE", 3)
        if not (head and tail and head[0] == tail[0] and self._is_all(head[1], 0) and self._is_all(tail[2], -1)):
            return None
        position, following = self._leading(head[2], -1), self._leading(tail[1], 0)
        step = following is not None and self._operands(following, "ADD", 2)
        if not (step and step[0] == position and self._is_all(step[1], 1) and len(node.outputs) == 1):
            return None
        items, x, output = (self._tensors[index] for index in (head[0], node.inputs[1], node.outputs[0]))
        if items.dynamic or x.dynamic or x.shape != (1, *items.shape[1:]):
            return None
        update = find_op("DYNAMIC_UPDATE_SLICE")
        same = all((t.dtype, t.scale, t.zero_point) == (x.dtype, x.scale, x.zero_point) for t in (items, output))
        # The first slice's size, [i, -1, ...], serves as the start: that op takes a negative start for 0.
        return Node(update(), (head[0], node.inputs[1], head[2]), node.outputs) if update and same else None

    def _operands(self, index: int, name: str, count: int) -> Any:
        writer = self._writers.get(index)
        plain = writer and writer.op.name == name and getattr(writer.op, "activation", "NONE") == "NONE"
        return writer.inputs if writer and plain and len(writer.inputs) == count else None

    def _is_all(self, index: int, value: int) -> bool:
        tensor = self._tensors[index]
        return tensor.constant and bool((tensor.value == value).all())

    def _leading(self, index: int, rest: int) -> int | None:
        """The tensor that is the first entry of a vector whose others are all `rest`."""
        joined = self._operands(index, "CONCATENATION", 2)
        if not (joined and self._tensors[joined[0]].size == 1 and self._is_all(joined[1], rest)):
            return None
        reshaped = self._operands(joined[0], "RESHAPE", 2)
        return reshaped[0] if reshaped else None
