"""Ops that run other subgraphs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from armlet.runtime.graph import Array, Shape, Tensor
from armlet.runtime.ops import Call, Op, op, require
from armlet.runtime.ops.attributes import Byte
from armlet.runtime.ops.base import Kernel


class Caller(Op):
    stateful = True
    takes_any_shapes = True
    computes = False

    def dtype(self, *inputs: Tensor) -> None:
        return None

    def check(self, call: Call[Any]) -> None:
        require(all(call.inputs), "one of its inputs is absent")


def _outputs_like(call: Call[Any], *branches: Sequence[Tensor]) -> list[Tensor]:
    """An output's shape is known where every branch gives the same one."""
    for results in branches:
        _require_same_types(call.outputs, results)
    return [
        tensor._replace(shape=results[0].shape, dynamic=any(r.dynamic or r.shape != results[0].shape for r in results))
        for tensor, *results in zip(call.outputs, *branches, strict=True)
    ]


def _require_same_types(expected: Sequence[Tensor], found: Sequence[Tensor]) -> None:
    ours, theirs = ([tensor.dtype.name for tensor in tensors] for tensors in (expected, found))
    require(ours == theirs, f"its subgraph gives ({', '.join(theirs)}) in place of ({', '.join(ours)})")


@op("CALL_ONCE", options=103)
class CallOnce(Caller):
    """Runs a subgraph that sets up variables, on the first invoke only."""

    init_subgraph_index: int

    def infer(self, call: Call[Any]) -> list[Tensor]:
        require(not call.inputs and not call.outputs, "it takes no inputs and gives no outputs")
        call.scope.infer([self.init_subgraph_index], [])
        return []

    def prepare(self, call: Call[Any]) -> Kernel:
        index, done = self.init_subgraph_index, call.scope.initialised
        initialise = call.scope.function(index, [], delegated=False)

        def run() -> None:
            if index not in done:
                initialise([])
                done.add(index)

        return run


@op("STABLEHLO_COMPOSITE", options_2=21)
class Composite(Caller):
    """A named group of ops, which runs as the subgraph that it decomposes to."""

    composite_name: str
    decomposition_subgraph_index: int
    composite_attributes: bytes = b""
    composite_attributes_format: Byte = 0
    composite_version: int = 0

    def infer(self, call: Call[Any]) -> list[Tensor]:
        return _outputs_like(call, *call.scope.infer([self.decomposition_subgraph_index], call.inputs))

    def prepare(self, call: Call[Any]) -> Kernel:
        decomposition = call.scope.function(self.decomposition_subgraph_index, call.inputs)
        return lambda *inputs: decomposition(inputs)


@op("IF", options=92, types="bool")
class If(Caller):
    then_subgraph_index: int
    else_subgraph_index: int

    def shape(self, condition: Tensor, *inputs: Tensor) -> list[Shape]:
        raise NotImplementedError  # only the branches know; see `infer`

    def infer(self, call: Call[Any]) -> list[Tensor]:
        condition, *inputs = call.inputs
        require(condition.dynamic or condition.size == 1, f"its condition has {condition.size} values, not one")
        return _outputs_like(call, *call.scope.infer(self._branches(), inputs))

    def prepare(self, call: Call[Any]) -> Kernel:
        then, otherwise = (call.scope.function(branch, call.inputs[1:]) for branch in self._branches())
        return lambda condition, *inputs: (then if condition.item() else otherwise)(inputs)

    def _branches(self) -> tuple[int, int]:
        return self.then_subgraph_index, self.else_subgraph_index


@op("WHILE", options=93)
class While(Caller):
    cond_subgraph_index: int
    body_subgraph_index: int

    def infer(self, call: Call[Any]) -> list[Tensor]:
        state = self._state(call)
        while True:  # one changing shape can change others on a later turn
            verdict, after = call.scope.infer([self.cond_subgraph_index, self.body_subgraph_index], state)
            one_bool = [(t.dtype.kind, t.dynamic or t.size == 1) for t in verdict] == [("b", True)]
            require(one_bool, "its condition does not give one bool")
            _require_same_types(state, after)
            outputs = _outputs_like(call, state, after)
            if all(s.dynamic == o.dynamic for s, o in zip(state, outputs, strict=True)):
                break
            state = [s._replace(dynamic=o.dynamic) for s, o in zip(state, outputs, strict=True)]
        # A handle that the loop only passes on stays a constant.
        return [s if s.dtype.kind == "O" and s.constant else o for s, o in zip(state, outputs, strict=True)]

    def prepare(self, call: Call[Any]) -> Kernel:
        state = self._state(call)
        proceed = call.scope.function(self.cond_subgraph_index, state)
        turn = call.scope.function(self.body_subgraph_index, state)

        shapes_stay = not any(tensor.dynamic for tensor in (*state, *call.outputs))
        repeaters: list[Callable[[], None] | None] = []  # made once the body's results have their places

        def run(*inputs: Array) -> Sequence[Array]:
            values: Sequence[Array] = inputs
            while (verdict := proceed(values)[0]).item():
                values = turn(values)
                if shapes_stay and not repeaters:
                    is_computed = proceed.made([verdict])[0] is not None
                    repeaters.extend(f.repeater(turn.made(values)) if is_computed else None for f in (proceed, turn))
                if repeaters and (check := repeaters[0]) and (advance := repeaters[1]):
                    check()
                    while verdict.item():
                        advance()
                        check()
                    break
            return values

        return run

    def _state(self, call: Call[Any]) -> list[Tensor]:
        """The loop's variables. One stays a constant only if the body hands it on untouched."""
        body = call.scope.subgraph(self.body_subgraph_index)
        require(len(body.inputs) == len(body.outputs) == len(call.inputs), "its body has another number of operands")
        return [
            tensor if taken == given else tensor._replace(data=None, is_variable=False)
            for tensor, taken, given in zip(call.inputs, body.inputs, body.outputs, strict=True)
        ]
