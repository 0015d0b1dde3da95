"""Recognises how converters write `items[i] = x` in a loop, so that its shapes can be known before it runs.

They join `items[:i]`, `x` and `items[i + 1:]`. Each slice's shape depends on `i`, which would keep the loop's result,
and all that follows it, on the NumPy kernels. As a DYNAMIC_UPDATE_SLICE it has the shape of `items`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from armlet.runtime.graph import Node, Subgraph, Tensor
from armlet.runtime.ops.registry import find_op


def as_update(node: Node, subgraph: Subgraph, tensors: Sequence[Tensor]) -> Node | None:
    """For a CONCATENATION, the node that does the same, or None where it is not such an update."""
    if len(node.inputs) != 3 or vars(node.op).get("axis", 0) or vars(node.op).get("activation", "NONE") != "NONE":
        return None
    writers = {index: writer for writer in subgraph.nodes for index in writer.outputs}

    def operands(index: int, name: str, count: int) -> Any:
        writer = writers.get(index)
        plain = writer and writer.op.name == name and getattr(writer.op, "activation", "NONE") == "NONE"
        return writer.inputs if writer and plain and len(writer.inputs) == count else None

    def is_all(index: int, value: int) -> bool:
        return tensors[index].constant and bool((tensors[index].value == value).all())

    def leading(index: int, rest: int) -> int | None:
        """The tensor that is the first entry of a vector whose others are all `rest`."""
        joined = operands(index, "CONCATENATION", 2)
        reshaped = (
            joined and tensors[joined[0]].size == 1 and is_all(joined[1], rest) and operands(joined[0], "RESHAPE", 2)
        )
        return reshaped[0] if reshaped else None

    head, tail = operands(node.inputs[0], "SLICE", 3), operands(node.inputs[2], "SLICE", 3)
    if not (head and tail and head[0] == tail[0] and is_all(head[1], 0) and is_all(tail[2], -1)):
        return None
    position, following = leading(head[2], -1), leading(tail[1], 0)
    step = following is not None and operands(following, "ADD", 2)
    if not (step and step[0] == position and is_all(step[1], 1)):
        return None
    items, x, output = tensors[head[0]], tensors[node.inputs[1]], tensors[node.outputs[0]]
    if items.dynamic or x.dynamic or x.shape != (1, *items.shape[1:]):
        return None
    update = find_op("DYNAMIC_UPDATE_SLICE")
    same = all((t.dtype, t.scale, t.zero_point) == (x.dtype, x.scale, x.zero_point) for t in (items, output))
    # The first slice's size, [i, -1, ...], serves as the start: that op takes a negative start for 0.
    return Node(update(), (head[0], node.inputs[1], head[2]), node.outputs) if update and same else None
