"""Runs a compiled partition, as one NNAPI execution for each run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from armlet.delegates.nnapi.library import Library, NnapiError, ffi
from armlet.delegates.nnapi.model import Model
from armlet.delegates.nnapi.upload import UploadedModel
from armlet.runtime.delegate import Executable, Partition
from armlet.runtime.graph import Array
from armlet.runtime.planner import ALIGNMENT

_SIGN_BIT = np.uint8(128)


class Compilation(Executable):
    """The library reads and writes the bound arrays. Scratch holds shifted inputs, and outputs that nobody wants."""

    def __init__(
        self, library: Library, handle: Any, label: str, partition: Partition, model: Model, uploaded: UploadedModel
    ) -> None:
        self._library, self._handle = library, handle
        self._place = f"Nodes {partition.calls[0].index} to {partition.calls[-1].index} failed on {label}"
        self._boundary = (*partition.inputs, *partition.outputs)
        self._inputs, self._outputs = uploaded.inputs, uploaded.outputs
        self._shifted = {i for i in (*self._inputs, *self._outputs) if model.shifts(partition.tensors[i])}
        self._staged: dict[int, slice] = {}
        for index in (*self._shifted.intersection(self._inputs), *set(self._outputs).difference(partition.outputs)):
            size = partition.tensors[index].nbytes
            self._staged[index] = slice(self.scratch_bytes, self.scratch_bytes + size)
            self.scratch_bytes += size + -size % ALIGNMENT

    def bind(self, inputs: Sequence[Array], outputs: Sequence[Array], scratch: Array) -> Callable[[], object]:
        given = {i: x.reshape(-1).view(np.uint8) for i, x in zip(self._boundary, (*inputs, *outputs), strict=True)}
        passed = given | {index: scratch[place] for index, place in self._staged.items()}
        buffers = [
            (setter, position, ffi.NULL, ffi.from_buffer(passed[index]), passed[index].size)
            for setter, indices in (("Execution_setInput", self._inputs), ("Execution_setOutput", self._outputs))
            for position, index in enumerate(indices)
        ]
        shifted_inputs = [(given[index], passed[index]) for index in self._inputs if index in self._shifted]
        shifted_outputs = [passed[index] for index in self._outputs if index in self._shifted]

        def run() -> None:
            for signed, unsigned in shifted_inputs:
                np.bitwise_xor(signed, _SIGN_BIT, out=unsigned)
            try:
                self._execute(buffers)
            except NnapiError as error:
                raise RuntimeError(f"{self._place}: {error}") from None
            for output in shifted_outputs:
                np.bitwise_xor(output, _SIGN_BIT, out=output)

        return run

    def _execute(self, buffers: list[Any]) -> None:
        library = self._library
        execution = library.fetch("void *", "Execution_create", self._handle)
        try:
            for setter, *arguments in buffers:
                library.call(setter, execution, *arguments)
            if library.level >= 29:
                library.call("Execution_compute", execution)
                return
            event = library.fetch("void *", "Execution_startCompute", execution)
            try:
                library.call("Event_wait", event)
            finally:
                library.call("Event_free", event)
        finally:
            library.call("Execution_free", execution)
