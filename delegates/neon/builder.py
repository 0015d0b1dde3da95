"""What a lowering works with: operands for tensors, and a list to add commands to.

Inside a program every 8-bit tensor is int8. A uint8 one has 128 taken from its values, and so from its zero point,
where it enters, and added back where it leaves. One set of microkernels then serves both types.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from armlet.delegates.neon import library
from armlet.delegates.neon.commands import Buffer, Command, Operand
from armlet.runtime.delegate import Partition
from armlet.runtime.graph import Array, Tensor
from armlet.runtime.ops.base import Call
from armlet.runtime.ops.fixed_point import activation_range

# Waking a thread takes some tens of microseconds, so it must be given about this many multiply-accumulates.
_WORK_PER_THREAD = 40_000
_MOST_DEPTH = 64  # so that a long chain of concatenations is not walked again for each link
_CLAMPING_OPS = ("RELU", "RELU6", "RELU_N1_TO_1")


def signed_bias(tensor: Tensor) -> int:
    """What a program has taken from the tensor's values."""
    return 128 if tensor.dtype == np.uint8 else 0


def zero_point(tensor: Tensor) -> int:
    """As a program sees it."""
    return tensor.zero_point - signed_bias(tensor)


def rows_of(tensor: Tensor) -> int:
    """The rows that images go by, so that neighbouring commands can run in bands. Anything else is one row."""
    return tensor.shape[0] * tensor.shape[1] if len(tensor.shape) == 4 else 1


def by_rows(operand: Operand, tensor: Tensor) -> Operand:
    return operand.by_rows(tensor.nbytes // rows_of(tensor))


class ProgramBuilder:
    def __init__(self, partition: Partition) -> None:
        self.partition, self.tensors = partition, partition.tensors
        self.commands: list[Command] = []
        self.nodes: tuple[int, ...] = ()  # those that the next commands belong to
        self.absorbed: set[int] = set()  # activations that their producers apply
        self.notes: dict[Any, Any] = {}  # what one lowering leaves for a later one
        self._budget = partition.calls[0].scope.budget
        self._positions = {index: place for place, index in enumerate((*partition.inputs, *partition.outputs))}
        self._operands: dict[int, Operand] = {}
        self._writers = {index: call for call in partition.calls for index in call.node.outputs}
        self._names = {call.index: call.op.name for call in partition.calls}
        self._readers: dict[int, list[Call[Any]]] = {}
        for call in partition.calls:
            for index in call.node.inputs:
                self._readers.setdefault(index, []).append(call)

    def input(self, call: Call[Any], position: int = 0) -> Operand:
        return self.tensor(call.node.inputs[position])

    def output(self, call: Call[Any], position: int = 0) -> Operand:
        """A new buffer for one of the node's outputs."""
        operand = self._operands[call.node.outputs[position]] = self.scratch(call.outputs[position].nbytes)
        return operand

    def alias(self, call: Call[Any], operand: Operand, position: int = 0) -> None:
        """Makes bytes that are already there the node's output."""
        self._operands[call.node.outputs[position]] = operand.by_rows(0)

    def tensor(self, index: int) -> Operand:
        if index not in self._operands:
            self._operands[index] = self._bring_in(index)
        return self._operands[index]

    def scratch(self, size: int) -> Operand:
        return Operand(Buffer(size))

    def constant(self, array: Any) -> Operand:
        array = np.asarray(array, order="C")
        if array.flags.writeable:  # made for this program, and no view of the file
            self._budget.hold(array.nbytes)
        return self.stored(array)

    def stored(self, array: Array) -> Operand:
        """A tensor's own value or a variable's storage, used where it lies."""
        return Operand(Buffer(array.nbytes, array))

    def writer(self, call: Call[Any], position: int = 0) -> Call[Any] | None:
        """The node of this partition that makes an input. If nothing reads its result, its commands are dropped."""
        return self._writers.get(call.node.inputs[position])

    def sole_reader(self, call: Call[Any]) -> Call[Any] | None:
        """The one node that sees this one's output, if nothing else does."""
        index = call.node.outputs[0]
        readers = self._readers.get(index, ())
        return readers[0] if len(readers) == 1 and index not in self._positions else None

    def clamp(self, call: Call[Any], activation: str) -> tuple[Any, Any]:
        """The bounds for the node's output, in a program's units. A RELU that follows is folded into them."""
        output, reader = call.output, self.sole_reader(call)
        low, high = activation_range(activation, output)
        if reader and reader.op.name in _CLAMPING_OPS and (output.dtype.kind == "f" or output.scale):
            after = reader.output
            if (after.dtype, after.scale, after.zero_point) == (output.dtype, output.scale, output.zero_point):
                least, most = activation_range(reader.op.name, output)
                low, high = (min(max(bound, least), most) for bound in (low, high))
                if reader.index not in self.absorbed:
                    self.absorbed.add(reader.index)
                    self.nodes += (reader.index,)
        return low - signed_bias(output), high - signed_bias(output)

    def place(self, operand: Operand, size: int, inside: Operand) -> bool:
        """Has the commands that make `operand` write straight to `inside`, if they can."""
        buffer = operand.buffer
        if buffer.home is not None or buffer.parent or buffer.size != size or inside.buffer.root is buffer:
            return False
        if buffer.depth >= _MOST_DEPTH:
            return False
        buffer.parent, buffer.offset = inside.buffer, inside.offset
        inside.buffer.depth = max(inside.buffer.depth, buffer.depth + 1)
        return True

    def emit(
        self,
        operator: str,
        /,
        *,
        rows: int = 1,
        image_rows: int = 0,
        work: int = 0,
        workspace_bytes: int = 0,
        in_place: bool = False,
        fault: str = "",
        **parameters: Any,
    ) -> None:
        """Adds a command. `parameters` are the fields that its OPERATOR declares; arrays and structs are sequences.

        It makes `rows` rows, and no call of it crosses a multiple of `image_rows`. `work`, in multiply-accumulates or
        their like, decides how many threads share it: leave it out for an operator that does not share.
        `in_place` lets its output overwrite a source of the same size. `fault` says what a fault of its means,
        with a {} for each figure that it names.
        """
        entry = library.operator(operator)
        if fault:
            fault = f"Node {self.nodes[0]} ({self._names[self.nodes[0]]}) failed: {fault}"
        reads, writes = (
            [parameters[name] for name, kind in entry.fields.items() if kind == wanted and parameters[name]]
            for wanted in ("source", "destination")
        )
        threads = max(min(self.partition.threads, work // _WORK_PER_THREAD), 1)
        self.commands.append(
            Command(
                entry,
                parameters,
                reads,
                writes,
                self.nodes,
                rows,
                image_rows,
                work or sum([operand.buffer.size for operand in writes]),
                threads,
                workspace_bytes,
                in_place,
                fault,
            )
        )

    def finish(self) -> list[Command]:
        """Sends the outputs home, and returns the commands whose results are used."""
        for position, index in enumerate(self.partition.outputs, len(self.partition.inputs)):
            tensor, made = self.tensors[index], self.tensor(index)
            home = Operand(Buffer(tensor.nbytes, position))
            self.nodes = (self._writers[index].index,)
            if signed_bias(tensor):
                self._flip(made, home, tensor)
            elif not self.place(made, tensor.nbytes, home):
                self.copy_bytes(made, home, tensor.nbytes)
        needed, used = set(), []
        for command in reversed(self.commands):
            roots = [operand.buffer.root for operand in command.writes]
            if command.fault or any(root.home is not None or root in needed for root in roots):
                needed.update([operand.buffer.root for operand in command.reads])
                used.append(command)
        return used[::-1]

    def copy_bytes(self, source: Operand, destination: Operand, size: int) -> None:
        self.emit("copy", input=source, output=destination, depth=1, axes=(1, size, *[0] * 18))

    def _bring_in(self, index: int) -> Operand:
        tensor = self.tensors[index]
        if tensor.data is not None:
            return self.constant(tensor.data ^ np.uint8(128)) if signed_bias(tensor) else self.stored(tensor.data)
        bound = Operand(Buffer(tensor.nbytes, self._positions[index]))
        return self._flip(bound, self.scratch(tensor.nbytes), tensor) if signed_bias(tensor) else bound

    def _flip(self, source: Operand, destination: Operand, tensor: Tensor) -> Operand:
        self.emit(
            "flip_sign_bits",
            rows=rows_of(tensor),
            work=tensor.size // 2,
            input=by_rows(source, tensor),
            output=by_rows(destination, tensor),
        )
        return destination
