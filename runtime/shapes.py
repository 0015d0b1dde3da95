"""Works out every tensor's shape for given inputs, folds constants, and finds the nodes that cannot run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from armlet.runtime.graph import Array, KnownOnlyAtRunTime, Subgraph, Tensor
from armlet.runtime.limits import Budget, LimitError, require_size
from armlet.runtime.ops.base import Call, Op

if TYPE_CHECKING:
    from armlet.runtime.scope import Scope

# What a shape rule or a kernel raises when its operands are not what it assumed.
OPERAND_ERRORS = (ValueError, TypeError, IndexError, ArithmeticError, MemoryError, NotImplementedError)
# About what a kernel's temporary arrays take for each value of its largest operand. Integers are widened to 64 bits.
_WORKING_BYTES = {"f": 16, "b": 8}


class Resolved(NamedTuple):
    tensors: list[Tensor]
    calls: list[Call[Any]]  # what is left to run, in order
    blockers: dict[int, str]  # by node index, why Armlet's own kernel cannot run it


def resolve(subgraph: Subgraph, inputs: Sequence[Tensor], scope: Scope) -> Resolved:
    """`inputs` give the shapes of the subgraph's inputs, and the values of those that are constants."""
    tensors = _starting_tensors(subgraph, inputs, scope.budget)
    calls: list[Call[Any]] = []
    blockers: dict[int, str] = {}
    updates = None
    for index, node in enumerate(subgraph.nodes):
        scope.checkpoint()
        call: Call[Any] = Call(index, node, tensors, scope)
        if node.op.name == "CONCATENATION" and not blockers and (first := call.optional(0)) and first.dynamic:
            from armlet.runtime.list_updates import ListUpdates

            updates = updates or ListUpdates(subgraph, tensors)
            call = Call(index, updates.rewritten(node), tensors, scope)
        try:
            call.op.validate(call)
            call.outputs = inferred_outputs(call)
        except LimitError as error:
            raise error.at(f"node {index} ({node.op.name})") from None
        except OPERAND_ERRORS as error:
            blockers[index] = str(error) or type(error).__name__
            if not scope.may_run_unknown_ops:  # the file's shapes may be wrong, and later nodes are not to blame
                call.outputs = [tensor._replace(dynamic=True) for tensor in call.outputs]
        for position, tensor in zip(node.outputs, call.outputs, strict=True):
            tensors[position] = tensor
        if index in blockers or node.op.stateful or not all(tensor.constant for tensor in call.outputs):
            calls.append(call)
    return Resolved(tensors, updates.still_needed(calls) if updates else calls, blockers)


def require_room(call: Call[Any], inputs: Sequence[Array | None]) -> int:
    """Checks the sizes of the outputs, and that the NumPy kernel has room to work. Returns the outputs' bytes."""
    text_bytes = max([1, *(array.itemsize for array in inputs if array is not None and array.dtype.kind == "S")])
    made = sum([require_size(tensor, text_bytes) for tensor in call.outputs])
    working = [
        tensor.size * _WORKING_BYTES.get(tensor.dtype.kind, 32)
        for tensor in (*call.inputs, *call.outputs)
        if tensor and not tensor.constant and not tensor.dynamic
    ]
    call.scope.budget.require_room(made + max(working, default=0))
    return made


def results_of(call: Call[Any], returned: Any) -> list[Array]:
    """What a kernel returned, as one array of the right type for each output."""
    if not call.outputs:
        return []
    results = returned if isinstance(returned, (tuple, list)) else (returned,)
    if returned is None or len(results) != len(call.outputs):
        raise ValueError(f"its kernel did not return an array for each of its {len(call.outputs)} outputs")
    return [
        np.asarray(result, None if tensor.dtype.kind == "S" else tensor.dtype)
        for tensor, result in zip(call.outputs, results, strict=True)
    ]


def _starting_tensors(subgraph: Subgraph, inputs: Sequence[Tensor], budget: Budget) -> list[Tensor]:
    tensors = list(subgraph.tensors)
    written = {index for node in subgraph.nodes for index in node.outputs}.union(subgraph.inputs)
    for index, tensor in enumerate(tensors):
        if tensor.is_variable or (tensor.data is None and index not in written and 0 in tensor.shape):
            budget.hold(tensor.nbytes)
            tensors[index] = tensor._replace(data=np.full(tensor.shape, resting_value(tensor), tensor.dtype))
    for index, given in zip(subgraph.inputs, inputs, strict=True):
        if not tensors[index].is_variable:
            data = given.data if given.constant else None
            dynamic = given.dynamic or (data is None and given.dtype.kind in "SO")
            tensors[index] = tensors[index]._replace(shape=given.shape, dynamic=dynamic, data=data)
            if data is None:
                require_size(tensors[index])
    return tensors


def resting_value(variable: Tensor) -> int:
    """What a variable tensor holds after a reset. TensorFlow Lite uses the zero point for int8 alone."""
    return min(max(variable.zero_point, -128), 127) if variable.dtype == np.int8 else 0


def inferred_outputs(call: Call[Op]) -> list[Tensor]:
    """With their shapes where those can be known now, and with their values where the inputs are constants."""
    operands = [tensor for tensor in call.inputs if tensor is not None]
    try:
        if any(tensor.dynamic for tensor in operands) and not call.op.takes_any_shapes:
            raise KnownOnlyAtRunTime
        outputs = call.op.infer(call)
    except KnownOnlyAtRunTime:
        return [tensor._replace(dynamic=True) for tensor in call.outputs]
    if len(outputs) != len(call.node.outputs):
        raise ValueError(f"it has {len(call.node.outputs)} outputs, not {len(outputs)}")
    call.outputs = outputs
    if all(tensor.constant for tensor in outputs):
        return outputs
    for tensor in outputs:
        require_size(tensor)
    budget = call.scope.budget
    if call.op.stateful or not all(tensor.constant for tensor in operands) or not budget.folds(call.op.work(call)):
        # Text has no fixed size, so it cannot live in the arena.
        return [t._replace(dynamic=True) if t.dtype.kind in "SO" and not t.constant else t for t in outputs]
    values = [tensor and tensor.data for tensor in call.inputs]
    budget.hold(require_room(call, values))
    with np.errstate(all="ignore"):
        results = results_of(call, call.op.prepare(call)(*values))
    return [
        tensor._replace(data=np.asarray(result, order="C"), shape=result.shape, dynamic=False)
        for tensor, result in zip(outputs, results, strict=True)
    ]
