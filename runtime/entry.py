"""One subgraph as its user drives it: resize, allocate, set, run, get."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from armlet.runtime.format.reader import release_pages
from armlet.runtime.graph import Array, Shape, Tensor
from armlet.runtime.limits import Budget, LimitError
from armlet.runtime.plan import Plan
from armlet.runtime.scope import Scope
from armlet.runtime.shapes import resting_value

if TYPE_CHECKING:
    from armlet.runtime.bindings import Bindings

_FOLDING_WORK = 1 << 32  # in multiply-accumulates


class Entry:
    def __init__(self, scope: Scope, index: int) -> None:
        self.scope, self.index, self.subgraph = scope, index, scope.subgraph(index)
        self.input_shapes = {i: self.subgraph.tensors[i].shape for i in self.subgraph.inputs}
        self.plan: Plan | None = None  # None until allocation, and again after a resize
        self.bindings: Bindings | None = None

    def tensor(self, index: int) -> Tensor:
        """With the shape that it has now."""
        count = len(self.subgraph.tensors)
        if not 0 <= index < count:
            raise ValueError(f"Invalid tensor index {index} exceeds max tensor index {count - 1}")
        if self.plan is None:
            tensor = self.subgraph.tensors[index]
            return tensor._replace(shape=self.input_shapes.get(index, tensor.shape))
        tensor, value = self.plan.tensors[index], self.plan.values[index]
        return tensor._replace(shape=value.shape) if tensor.dynamic and value is not None else tensor

    def resize(self, index: int, shape: Shape, strict: bool) -> None:
        if index not in self.input_shapes:
            raise RuntimeError(f"Cannot resize tensor {index}: the inputs are {list(self.input_shapes)}")
        if not all(0 <= size < 2**31 for size in shape):
            raise ValueError(f"Cannot resize tensor {index} to {list(shape)}: a size is negative, or over 31 bits")
        tensor = self.subgraph.tensors[index]
        allowed = tensor.signature or tensor.shape
        if strict and (
            len(shape) != len(allowed) or any(a not in (-1, s) for a, s in zip(allowed, shape, strict=True))
        ):
            raise RuntimeError(
                f"Cannot resize tensor {index} to {list(shape)} strictly: only -1 may change in {list(allowed)}"
            )
        if shape != self.input_shapes[index]:
            self.input_shapes[index], self.plan = shape, None

    def allocate(self) -> Plan:
        if self.plan is None:
            inputs = [self.tensor(index)._replace(data=None) for index in self.subgraph.inputs]
            self.scope.budget = Budget(_FOLDING_WORK)
            try:
                plan = self.scope.plan(self.index, inputs)
            except LimitError as error:
                raise RuntimeError(f"{self.scope.name} is too large at these input shapes: {error}") from None
            if self.bindings:
                self.bindings.apply(plan)
            self.plan = plan
            release_pages(self.scope.graph)
        return self.plan

    def bind(self, index: int, buffer: Any) -> None:
        from armlet.runtime.bindings import Bindings

        if index not in self.input_shapes and index not in self.subgraph.outputs:
            raise ValueError(f"Cannot bind tensor {index}: it is neither an input nor an output")
        self.bindings = self.bindings or Bindings()
        if buffer is None:
            self.bindings.remove(self.plan, index)
        elif self.plan is None:
            raise ValueError(f"Cannot bind tensor {index}: call allocate_tensors() first")
        else:
            self.bindings.add(self.plan, index, buffer)

    def set(self, index: int, value: Any) -> None:
        plan, array = self.plan, np.asarray(value)
        if plan is not None and index in self.input_shapes:
            target = plan.values[index]
            if target is not None and target.shape == array.shape and target.dtype == array.dtype:
                target[...] = array
                return
        self._set_carefully(index, array)

    def get(self, index: int) -> Array:
        """The tensor's own memory, not a copy."""
        plan = self.plan
        if plan is not None and index in plan.kept and (value := plan.values[index]) is not None:
            return value  # type: ignore[no-any-return]
        tensor = self.tensor(index)
        for data in (tensor.data, self.subgraph.tensors[index].data):
            if data is not None:
                return data
        if plan is None:
            raise ValueError("Tensor data is null. Run allocate_tensors() first")
        if index in plan.kept and tensor.dynamic:
            raise ValueError(f"Tensor {index} has no value until it is set or invoke() has run")
        raise ValueError(
            f"Tensor {index} ({tensor.name}) is an intermediate result, which is not kept; "
            "pass experimental_preserve_all_tensors=True to read it"
        )

    def copy(self, index: int) -> Any:
        """In tflite_runtime's forms: a NumPy scalar where there are no axes, and objects for text."""
        value = self.get(index)
        value = value.astype(object) if value.dtype.kind == "S" else value.copy()
        return value if value.ndim else value[()]

    def reset_variables(self) -> None:
        for tensor in self.plan.tensors if self.plan else ():
            if tensor.is_variable and tensor.data is not None:
                tensor.data[...] = resting_value(tensor)

    def _set_carefully(self, index: int, array: Array) -> None:
        tensor = self.tensor(index)
        place = f"for input {index}, name: {tensor.name}"
        if not array.dtype.isnative:
            array = array.astype(array.dtype.newbyteorder())
        if tensor.dtype.kind == "S" and array.dtype.kind in "SUO":
            array = np.array([s.encode() if isinstance(s, str) else s for s in array.flat], "S").reshape(array.shape)
        elif array.dtype != tensor.dtype:
            got, expected = array.dtype.name.upper(), tensor.dtype.name.upper()
            raise ValueError(f"Cannot set tensor: Got value of type {got} but expected type {expected} {place}")
        if array.shape != tensor.shape:
            got, expected = str(list(array.shape)), str(list(tensor.shape))
            raise ValueError(f"Cannot set tensor: Dimension mismatch. Got {got} but expected {expected} {place}")
        if self.plan is None:
            raise ValueError("Cannot set tensor: Tensor is unallocated. Try calling allocate_tensors() first")
        if tensor.constant or not (tensor.is_variable or index in self.input_shapes or index in self.subgraph.outputs):
            raise ValueError(f"Cannot set tensor {index} ({tensor.name}): it is a constant or an intermediate result")
        self.plan.store(index, array)
