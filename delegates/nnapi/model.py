"""An NNAPI model as Python values, and what the lowerings build one with. Nothing here calls the library.

Whatever a feature level cannot express raises ValueError, whose text is the reason that the report gives.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from armlet.delegates.nnapi.codes import OperandType, Operation
from armlet.runtime.graph import Array, Quantization, Shape, Tensor
from armlet.runtime.ops.base import Call, require

MOST_AXES = 4

_SCALARS = {bool: (OperandType.BOOL, "?"), int: (OperandType.INT32, "i4"), float: (OperandType.FLOAT32, "f4")}


class Operand:
    """It equals only itself."""

    def __init__(self, kind: OperandType, shape: Shape, scale: float = 0.0, zero_point: int = 0) -> None:
        require(len(shape) <= MOST_AXES, f"it has a tensor of {len(shape)} axes, and NNAPI takes {MOST_AXES}")
        require(0 not in shape, "it has an empty tensor")
        self.type, self.shape, self.scale, self.zero_point = kind, shape, float(np.float32(scale)), zero_point
        self.value: Array | None = None
        self.channels: Quantization | None = None

    @property
    def is_quantized(self) -> bool:
        return self.type in (OperandType.TENSOR_QUANT8_ASYMM, OperandType.TENSOR_QUANT8_ASYMM_SIGNED)

    @property
    def least(self) -> int:
        """The lowest value that it can store, if it is quantised."""
        return -128 if self.type == OperandType.TENSOR_QUANT8_ASYMM_SIGNED else 0

    @property
    def quantization(self) -> tuple[OperandType, float, int]:
        return self.type, self.scale, self.zero_point

    def shaped(self, shape: Sequence[int]) -> Operand:
        """A new temporary of the same type and quantisation."""
        return Operand(self.type, tuple(shape), self.scale, self.zero_point)

    def holding(self, value: Any, dtype: Any = None) -> Operand:
        self.value = np.require(value, dtype, ["C", "A"])
        return self


# A bool, an int or a float is passed as a scalar, and a list or tuple as a constant int32 tensor.
Argument = Operand | bool | int | float | Sequence[Any]


class Step(NamedTuple):
    operation: Operation
    inputs: list[Operand]
    outputs: list[Operand]


class Model:
    def __init__(self, level: int) -> None:
        self.level = level
        self.steps: list[Step] = []
        self.tensors: dict[int, Operand] = {}  # by the subgraph's index

    def needs(self, level: int, what: str) -> None:
        require(self.level >= level, f"{what} needs feature level {level}, and the target has {self.level}")

    def shifts(self, tensor: Tensor) -> bool:
        """Whether its values travel as uint8, with 128 added, because the level has no signed type."""
        return tensor.dtype == np.int8 and self.level < 30

    def input(self, call: Call[Any], position: int = 0, indices: bool = False) -> Operand:
        return self._operand(call.node.inputs[position], call.inputs[position], indices)

    def output(self, call: Call[Any], position: int = 0, indices: bool = False) -> Operand:
        return self._operand(call.node.outputs[position], call.outputs[position], indices)

    def add(self, operation: Operation, *inputs: Argument, into: Operand | list[Operand]) -> Operand:
        """Returns the first output."""
        self.needs(operation.level, operation.name)
        outputs = into if isinstance(into, list) else [into]
        self.steps.append(Step(operation, [_as_operand(argument) for argument in inputs], outputs))
        return outputs[0]

    def move(self, operation: Operation, *inputs: Argument, into: Operand | list[Operand]) -> Operand:
        """Like `add`, for an operation whose data must all have one quantisation."""
        operands = (*inputs, *(into if isinstance(into, list) else [into]))
        found = {x.quantization for x in operands if isinstance(x, Operand) and x.is_quantized}
        require(len(found) <= 1, f"NNAPI's {operation.name} cannot change the scale or the zero point")
        return self.add(operation, *inputs, into=into)

    def reshape(self, x: Operand, into: Operand) -> Operand:
        return self.move(Operation.RESHAPE, x, into.shape, into=into)

    def describe(self, tensor: Tensor, indices: bool = False) -> Operand:
        """A new operand for a tensor of data, or else of int32 `indices`."""
        require(not tensor.is_variable, "it has a variable tensor")
        require(tensor.shape or tensor.constant, "it has a scalar that is not a constant")
        shape = tensor.shape or (1,)  # to NNAPI, a tensor with no axes has an unknown rank
        if indices:
            require(tensor.dtype == np.int32, f"its indices are {tensor.dtype}, not int32")
            operand = Operand(OperandType.TENSOR_INT32, shape)
        elif tensor.dtype == np.float32:
            operand = Operand(OperandType.TENSOR_FLOAT32, shape)
        else:
            operand = self._quantized(tensor, shape)
        if tensor.data is None:
            return operand
        return operand.holding(tensor.data.view(np.uint8) ^ np.uint8(128) if self.shifts(tensor) else tensor.data)

    def _quantized(self, tensor: Tensor, shape: Shape) -> Operand:
        require(tensor.dtype in (np.uint8, np.int8), f"it has {tensor.dtype} data, not float32, uint8 or int8")
        require(tensor.scale > 0 and not tensor.per_channel, f"its {tensor.dtype} data does not have one scale")
        if tensor.dtype == np.int8:
            self.needs(29, "int8")
        is_signed = tensor.dtype == np.int8 and not self.shifts(tensor)
        kind = OperandType.TENSOR_QUANT8_ASYMM_SIGNED if is_signed else OperandType.TENSOR_QUANT8_ASYMM
        operand = Operand(kind, shape, tensor.scale, tensor.zero_point + 128 * self.shifts(tensor))
        require(0 <= operand.zero_point - operand.least <= 255, f"its zero point {tensor.zero_point} is out of range")
        return operand

    def _operand(self, index: int, tensor: Tensor, indices: bool) -> Operand:
        if index not in self.tensors:
            self.tensors[index] = self.describe(tensor, indices)
        return self.tensors[index]


def constant_like(x: Operand, real: float) -> Operand:
    """A number that broadcasts against `x`. Where that is quantised, the number must not be negative."""
    if not x.is_quantized:
        return x.shaped([1]).holding([real], np.float32)
    return Operand(x.type, (1,), real / 127 or 1.0).holding([127 if real else 0], np.uint8)


def _as_operand(argument: Argument) -> Operand:
    if isinstance(argument, Operand):
        return argument
    if isinstance(argument, (int, float)):
        kind, dtype = _SCALARS[type(argument)]
        return Operand(kind, ()).holding([argument], dtype)
    return Operand(OperandType.TENSOR_INT32, np.shape(argument)).holding(argument, np.int32)
