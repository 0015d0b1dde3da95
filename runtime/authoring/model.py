"""Models as values that can be traced, called, cut and saved."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from armlet.runtime.authoring import surgery
from armlet.runtime.authoring.recorder import Recorder, as_quantization, held_as
from armlet.runtime.authoring.values import (
    ACTIVE,
    Spec,
    Value,
    constant,
    index_in,
    mistake,
    open_shape,
    result,
    returned,
)
from armlet.runtime.format.reader import parse_model
from armlet.runtime.format.writer import serialize_model
from armlet.runtime.graph import Graph, Signature, Tensor
from armlet.runtime.interpreter import Interpreter
from armlet.runtime.ops.base import UnknownOp
from armlet.runtime.printing import graph_text, tensor_text
from armlet.runtime.shapes import OPERAND_ERRORS

_SIGNATURE_KEY = "serving_default"


class Model:
    """A whole .tflite model. Calling it runs its main subgraph: at once on arrays, or as part of a trace."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    @classmethod
    def load(cls, source: str | os.PathLike[str] | bytes) -> Model:
        """From a path or a file's content. It is read whole, so the model may be saved over its own file."""
        if isinstance(source, bytes):
            return cls(parse_model(source))
        with open(source, "rb") as file:
            return cls(parse_model(file.read(), os.fsdecode(source)))

    def to_bytes(self) -> bytes:
        return serialize_model(self.graph)

    def save(self, path: str | os.PathLike[str]) -> None:
        content = self.to_bytes()
        with open(path, "wb") as file:
            file.write(content)

    @property
    def inputs(self) -> tuple[Spec, ...]:
        return self._specs(self.graph.subgraphs[0].inputs)

    @property
    def outputs(self) -> tuple[Spec, ...]:
        return self._specs(self.graph.subgraphs[0].outputs)

    def cut(self, outputs: str | Sequence[str] = (), inputs: str | Sequence[str] = ()) -> Model:
        """The part that computes the tensors named `outputs` from those named `inputs`; by default, its own."""
        main = self.graph.subgraphs[0]
        subgraphs = surgery.extract(self.graph.subgraphs, 0, self._find(inputs), self._find(outputs) or main.outputs)
        tensors, _, new_inputs, new_outputs, _ = subgraphs[0]
        named = ({tensors[index].name: index for index in edge} for edge in (new_inputs, new_outputs))
        return Model(Graph(subgraphs, (Signature(_SIGNATURE_KEY, 0, *named),)))

    def __call__(self, *inputs: Any) -> Any:
        """Gives its output, or a tuple where it has several."""
        main = self.graph.subgraphs[0]
        if len(inputs) != len(main.inputs):
            raise mistake(f"the model takes {len(main.inputs)} inputs, not {len(inputs)}", TypeError)
        values = [_fitted(value, main.tensors[index]) for value, index in zip(inputs, main.inputs, strict=True)]
        recorder = ACTIVE.get()
        return returned(self._record(recorder, values) if recorder else self._run(values))

    def __repr__(self) -> str:
        return graph_text(self.graph)

    @cached_property
    def _interpreter(self) -> Interpreter:
        return Interpreter(model_content=self.to_bytes())

    def _run(self, values: Sequence[Value]) -> list[Any]:
        interpreter, main = self._interpreter, self.graph.subgraphs[0]
        arrays = dict(zip(main.inputs, map(np.asarray, values), strict=True))
        for index, array in arrays.items():
            interpreter.resize_tensor_input(index, array.shape)
        interpreter.allocate_tensors()
        for index, array in arrays.items():
            interpreter.set_tensor(index, array)
        interpreter.invoke()
        outputs = [
            (main.tensors[i], np.asarray(interpreter.get_tensor(i), main.tensors[i].dtype)) for i in main.outputs
        ]
        return [result(tensor._replace(shape=data.shape, signature=None, data=data)) for tensor, data in outputs]

    def _record(self, recorder: Recorder, values: Sequence[Value]) -> list[Value]:
        main, offset = self.graph.subgraphs[0], len(recorder.subgraphs) - 1
        recorder.subgraphs += [surgery.renumbered(other, offset.__add__) for other in self.graph.subgraphs[1:]]
        places = {index: index_in(recorder, value) for index, value in zip(main.inputs, values, strict=True)}

        def place_of(index: int) -> int:
            if index not in places:
                places[index] = recorder.add_tensor(main.tensors[index])
            return places[index]

        for position, original in enumerate(main.nodes):
            node = surgery.with_callees(surgery.with_tensors(original, place_of), offset.__add__)
            if isinstance(node.op, UnknownOp):  # for a delegate to run; the file's shapes are all there is to go by
                recorder.nodes.append(node)
                continue
            try:
                recorder.add_node(node)
            except OPERAND_ERRORS as error:
                raise mistake(f"node {position} of the model ({node.op.name}): {error}") from None
        return [Value((recorder, place_of(index))) for index in main.outputs]

    def _specs(self, indices: Sequence[int]) -> tuple[Spec, ...]:
        tensors = (self.graph.subgraphs[0].tensors[index] for index in indices)
        return tuple(Spec(tensor.dtype, open_shape(tensor), tensor.quantization) for tensor in tensors)

    def _find(self, names: str | Sequence[str]) -> list[int]:
        known, found = [tensor.name for tensor in self.graph.subgraphs[0].tensors], []
        for name in [names] if isinstance(names, str) else names:
            if known.count(name) != 1:
                raise mistake(f"the model has {known.count(name)} tensors named {name!r}; print it to see the names")
            found.append(known.index(name))
        return found


def trace(function: Callable[..., Any], /, *specs: Spec, **named_specs: Spec) -> Model:
    """Calls `function` with a placeholder for each Spec, and gives what it did with them as a model.

    Inputs take the names of its parameters. It returns a value, a sequence of them, or a dict that names them.
    """
    recorder = Recorder()
    names = _parameter_names(function, len(specs))
    given = {**dict(zip(names, specs, strict=True)), **named_specs}
    placeholders = {name: Value((recorder, recorder.add_input(_input(name, spec)))) for name, spec in given.items()}
    token = ACTIVE.set(recorder)
    try:
        results = function(
            *(placeholders[name] for name in names), **{name: placeholders[name] for name in named_specs}
        )
    finally:
        ACTIVE.reset(token)
    if results is None:
        raise mistake("the traced function returned nothing", TypeError)
    if not isinstance(results, Mapping):
        results = {f"output_{i}": r for i, r in enumerate(results if isinstance(results, (tuple, list)) else [results])}
    outputs = [index_in(recorder, value) for value in results.values()]
    whole = [recorder.subgraph_giving(outputs), *recorder.subgraphs[1:]]
    subgraphs = surgery.extract(whole, 0, recorder.inputs, outputs)
    edges = zip(given, subgraphs[0].inputs, strict=True), zip(results, subgraphs[0].outputs, strict=True)
    return Model(Graph(subgraphs, (Signature(_SIGNATURE_KEY, 0, *map(dict, edges)),)))


def _parameter_names(function: Callable[..., Any], count: int) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    names = [parameter.name for parameter in parameters if parameter.kind < inspect.Parameter.VAR_POSITIONAL]
    return [names[position] if position < len(names) else f"input_{position}" for position in range(count)]


def _input(name: str, spec: Spec) -> Tensor:
    if not isinstance(spec, Spec):
        raise mistake(f"{name} is a {type(spec).__name__}, not a Spec such as Spec('float32', (None, 3))", TypeError)
    shape = tuple(-1 if size is None else int(size) for size in spec.shape)
    if min(shape, default=0) < -1:
        raise mistake(f"{name} has a negative size in {spec.shape}")
    return Tensor(name, held_as(spec.dtype), shape, as_quantization(spec.quantization))


def _fitted(given: Any, wanted: Tensor) -> Value:
    """A plain array is taken to be quantised as the model's input is."""
    value = given if isinstance(given, Value) else constant(given, quantization=wanted.quantization)
    found = value._tensor
    if (found.dtype, found.scale, found.zero_point) != (wanted.dtype, wanted.scale, wanted.zero_point):
        raise mistake(f"the model takes {tensor_text(wanted)}, not {value!r}; convert it as `model.inputs` says")
    return value
