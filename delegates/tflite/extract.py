"""Writes some nodes out as a model of their own."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from armlet.runtime.authoring.surgery import with_tensors
from armlet.runtime.format.writer import serialize_model
from armlet.runtime.graph import Graph, Subgraph, Tensor
from armlet.runtime.ops.base import Call


def extract_model(calls: Sequence[Call[Any]], inputs: Sequence[int], outputs: Sequence[int]) -> bytes:
    """Its shapes are the present ones, and what was folded at load is a plain constant in it."""
    tensors: dict[int, Tensor] = {}
    for call in calls:
        indices = (*call.node.inputs, *call.node.outputs, *call.node.intermediates)
        for index, tensor in zip(indices, (*call.inputs, *call.outputs, *call.intermediates), strict=True):
            if tensor is not None:
                tensors[index] = tensor._replace(signature=None, sparsity=None)
    number_of = {index: number for number, index in enumerate(tensors)}.__getitem__
    nodes = tuple(with_tensors(call.node, number_of) for call in calls)
    new_inputs, new_outputs = tuple(map(number_of, inputs)), tuple(map(number_of, outputs))
    return serialize_model(Graph((Subgraph(tuple(tensors.values()), nodes, new_inputs, new_outputs),)))
