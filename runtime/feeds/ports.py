"""A model's inputs and outputs, with the names and the metadata that belong to each."""

import warnings
from pathlib import Path
from typing import NamedTuple

from armlet.runtime.format.reader import read_model
from armlet.runtime.graph import Tensor
from armlet.runtime.metadata import TensorMetadata, read_metadata
from armlet.runtime.printing import dtype_text


class Port(NamedTuple):
    tensor: Tensor
    names: tuple[str, ...]  # the one to show comes first
    metadata: TensorMetadata = TensorMetadata()

    @property
    def name(self) -> str:
        return self.names[0]

    def __str__(self) -> str:
        return f"{self.name} ({dtype_text(self.tensor.dtype)} {list(self.tensor.signature or self.tensor.shape)})"


class Ports(NamedTuple):
    model: Path
    subgraph: int
    inputs: list[Port]
    outputs: list[Port]
    other_signatures: list[str]  # those of other subgraphs


def read_ports(model: Path, signature: str | None = None) -> Ports:
    """Those of a signature, or else of the main graph. Each answers to its tensor's name and to the signature's."""
    graph = read_model(model)
    if signature is None:
        index, chosen = 0, next((found for found in graph.signatures if found.subgraph == 0), None)
    elif chosen := next((found for found in graph.signatures if found.key == signature), None):
        index = chosen.subgraph
    else:
        keys = ", ".join(found.key for found in graph.signatures) or "none"
        raise ValueError(f"{model} has no signature {signature!r}; it has {keys}")
    try:
        metadata = None if index else read_metadata(graph)  # it describes only the main graph
    except ValueError as error:
        warnings.warn(f"{model}: {error}. Going on without it", stacklevel=2)
        metadata = None
    subgraph = graph.subgraphs[index]

    def ports(side: str) -> list[Port]:
        found = []
        for position, tensor_index in enumerate(getattr(subgraph, side)):
            tensor = subgraph.tensors[tensor_index]
            keys = [key for key, named in getattr(chosen, side, {}).items() if named == tensor_index]
            names = (tensor.name, *keys) if signature is None else (*keys, tensor.name)
            found.append(Port(tensor, names, getattr(metadata, side)[position] if metadata else TensorMetadata()))
        return found

    others = [found.key for found in graph.signatures if found.subgraph != index]
    return Ports(model, index, ports("inputs"), ports("outputs"), others)
