"""Resource variables: state that lives from one invoke to the next, shared by name between subgraphs."""

from __future__ import annotations

from typing import Any

import numpy as np

from armlet.runtime.graph import Array, DType, Shape, Tensor
from armlet.runtime.limits import Budget
from armlet.runtime.ops import Call, Op, op, require
from armlet.runtime.ops.base import Kernel


class Variable:
    """Its first use fixes its shape and type. The storage never moves, so a delegate can keep its address."""

    def __init__(self, name: str, budget: Budget) -> None:
        self.name, self._budget = name, budget
        self._storage: Array | None = None

    def storage(self, like: Tensor) -> Array:
        if self._storage is None:
            self._budget.hold(like.nbytes)
            self._storage = np.zeros(like.shape, like.dtype)
        return self._storage

    def fitting(self, tensor: Tensor) -> Array:
        storage = self.storage(tensor)
        require(
            (storage.shape, storage.dtype) == (tensor.shape, tensor.dtype),
            f"the variable {self.name!r} is {storage.dtype}{list(storage.shape)}, and cannot become "
            f"{tensor.dtype}{list(tensor.shape)}; convert again with its final shape",
        )
        return storage


def variable_of(handle: Tensor) -> Variable:
    variable = handle.value.item()
    require(isinstance(variable, Variable), "its first input is not a variable's handle")
    return variable  # type: ignore[no-any-return]


@op("VAR_HANDLE", options=111)
class VarHandle(Op):
    """Names a variable. The handle is a constant, so the node folds away."""

    container: str = ""
    shared_name: str = ""

    def shape(self) -> Shape:
        return ()

    def dtype(self) -> DType:
        return np.dtype(object)

    def infer(self, call: Call[Any]) -> list[Tensor]:
        key = self.container, self.shared_name
        variable = call.scope.resources.setdefault(key, Variable(self.shared_name, call.scope.budget))
        return [call.output._replace(shape=(), data=np.array(variable, object))]


@op("READ_VARIABLE", options=112, types="object")
class ReadVariable(Op):
    stateful = True

    def shape(self, handle: Tensor) -> Shape:
        raise NotImplementedError  # only the variable knows; see `infer`

    def dtype(self, handle: Tensor) -> None:
        return None

    def infer(self, call: Call[Any]) -> list[Tensor]:
        variable = variable_of(call.inputs[0])
        output = call.output._replace(shape=variable.storage(call.output).shape, dynamic=False)
        variable.fitting(output)
        return [output]

    def prepare(self, call: Call[Any]) -> Kernel:
        storage = variable_of(call.inputs[0]).storage(call.output)
        return lambda handle: storage.copy()


@op("ASSIGN_VARIABLE", options=113, types="object")
class AssignVariable(Op):
    stateful = True

    def shape(self, handle: Tensor, value: Tensor) -> list[Shape]:
        variable_of(handle).fitting(value)
        return []

    def prepare(self, call: Call[Any]) -> Kernel:
        storage = variable_of(call.inputs[0]).storage(call.inputs[1])
        return lambda handle, value: np.copyto(storage, value)
