"""A program as plain 32-bit words, with no pointer in it, and how it is bound to memory. csrc/program.c runs it."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from armlet.delegates.neon import library
from armlet.delegates.neon.commands import Command, Group, Operand
from armlet.delegates.neon.legs import split_into_legs
from armlet.runtime.delegate import Executable, Span
from armlet.runtime.graph import Array
from armlet.runtime.planner import ALIGNMENT

_float_bytes, _word = struct.Struct("<f").pack, struct.Struct("<i").unpack
_FAULT_FIGURES = struct.Struct("<2q")
_ABSENT = (-1, 0, 0, 0)
_MOST_SCRATCH_BYTES = 2**31 - 1


class Leg(NamedTuple):
    """What one call into C runs."""

    code: Array
    rounds: list[tuple[list[tuple[int, ...]], int]]  # for each group: the nodes of its commands, and how many rounds
    faults: dict[int, str]  # by the number of the command, from 1


class Program(Executable):
    """Its table has the bound inputs and outputs, the scratch memory, the workspaces, then constants and operators."""

    def __init__(
        self, groups: list[Group], bound: int, tensor_bytes: int, microkernels: Any, checkpoint: Callable[[], None]
    ) -> None:
        commands = [command for group in groups for command in group.commands]
        needs = (c.workspace_bytes or (_FAULT_FIGURES.size if c.fault else 0) for c in commands)
        workspace_bytes = -(-max(needs, default=0) // ALIGNMENT) * ALIGNMENT
        self.scratch_bytes = tensor_bytes + workspace_bytes * max((c.threads for c in commands), default=0)
        if self.scratch_bytes > _MOST_SCRATCH_BYTES:
            raise RuntimeError(f"The NEON delegate would need {self.scratch_bytes:,} bytes, and addresses only 2 GiB")
        self._microkernels, self._tensor_bytes, self._scratch_region = microkernels, tensor_bytes, bound
        self._arrays: list[Array] = []
        self._regions: dict[int, int] = {}  # by address
        self._checkpoint = checkpoint
        self._legs = [self._encode_leg(leg, workspace_bytes) for leg in split_into_legs(groups)]

    def bind(self, inputs: Sequence[Array], outputs: Sequence[Array], scratch: Array) -> Callable[[], object]:
        runs, checkpoint = self._bind((*inputs, *outputs), scratch, [None] * len(self._legs)), self._checkpoint

        def run_legs() -> None:
            for run in runs:
                checkpoint()
                run()

        return runs[0] if len(runs) == 1 else run_legs

    def bind_timed(self, inputs: Sequence[Array], outputs: Sequence[Array], scratch: Array) -> Callable[[], list[Span]]:
        bands = [[nodes for commands, rounds in leg.rounds for nodes in commands * rounds] for leg in self._legs]
        clocks = [np.zeros(len(nodes) + 1, np.int64) for nodes in bands]
        runs = self._bind((*inputs, *outputs), scratch, clocks)

        def run_timed() -> list[Span]:
            for run in runs:
                self._checkpoint()
                run()
            return [
                span
                for nodes, clock in zip(bands, clocks, strict=True)
                for span in zip(nodes, clock.tolist(), np.diff(clock).tolist(), strict=False)
            ]

        return run_timed

    def _bind(
        self, bound: Sequence[Array], scratch: Array, clocks: Sequence[Array | None]
    ) -> list[Callable[[], object]]:
        base = library.address(scratch)
        table = np.array([*map(library.address, bound), base, base + self._tensor_bytes, *self._regions], np.uintp)
        runs: list[Callable[[], object]] = []
        for leg, clock in zip(self._legs, clocks, strict=True):
            arguments = library.pointer(leg.code), library.pointer(table), self._microkernels, library.pointer(clock)
            run = partial(library.function("armlet_run", "ipppp"), *arguments)
            run.memory = self._arrays, bound, scratch  # type: ignore[attr-defined]  # what the table points into
            runs.append(partial(_run_checked, run, leg.faults, scratch[self._tensor_bytes :]) if leg.faults else run)
        return runs

    def _encode_leg(self, groups: list[Group], workspace_bytes: int) -> Leg:
        words = [len(groups), self._scratch_region + 1, workspace_bytes]
        for group in groups:
            words += len(group.commands), len(group.marks[0]) - 1
            for command, marks in zip(group.commands, group.marks, strict=True):
                words += self._encode(command, marks)
        commands = [command for group in groups for command in group.commands]
        return Leg(
            np.array(words, np.int32),
            [([command.nodes for command in group.commands], len(group.marks[0]) - 1) for group in groups],
            {number: command.fault for number, command in enumerate(commands, 1) if command.fault},
        )

    def _encode(self, command: Command, marks: list[int]) -> list[int]:
        parameters: list[int] = []
        for name, kind in command.operator.fields.items():
            value = command.parameters[name]
            if kind in ("source", "destination"):
                parameters += self._locate(value) if value else _ABSENT
            elif isinstance(value, (tuple, list)):
                parameters += [
                    _word(_float_bytes(x))[0] if kind == "float" or isinstance(x, float) else x for x in value
                ]
            else:
                parameters.append(_word(_float_bytes(value))[0] if kind == "float" else int(value))
        if 4 * len(parameters) != command.operator.parameter_bytes or len(command.parameters) != len(
            command.operator.fields
        ):
            raise TypeError(f"{command.parameters} do not fit the operator {command.operator.name}")
        periods = {o.buffer.ring_rows for o in (*command.reads, *command.writes) if not o.reach} | {command.image_rows}
        body = [period for period in periods if 0 < period < command.rows]
        header = [self._region(command.operator.address), command.threads, len(body)]
        return [1 + len(header) + len(body) + len(marks) + len(parameters), *header, *body, *marks, *parameters]

    def _locate(self, operand: Operand) -> tuple[int, int, int, int]:
        buffer, offset = operand.buffer, operand.offset + operand.buffer.offset
        while buffer.parent:
            buffer = buffer.parent
            offset += buffer.offset
        if isinstance(buffer.home, np.ndarray):
            self._arrays.append(buffer.home)
            region = self._region(library.address(buffer.home))
        else:
            region = self._scratch_region if buffer.home is None else buffer.home
        return region, offset, operand.row_bytes, operand.buffer.ring_rows

    def _region(self, address: int) -> int:
        return self._regions.setdefault(address, self._scratch_region + 2 + len(self._regions))


def _run_checked(run: Callable[[], int], faults: dict[int, str], workspace: Array) -> None:
    if number := run():
        raise RuntimeError(faults[number].format(*_FAULT_FIGURES.unpack_from(workspace.data)))
