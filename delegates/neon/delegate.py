"""Says which nodes the C can take, and compiles a partition of them."""

from __future__ import annotations

from typing import Any

import numpy as np

from armlet.delegates.neon import library
from armlet.delegates.neon.bands import group_into_bands
from armlet.delegates.neon.builder import ProgramBuilder
from armlet.delegates.neon.commands import Group
from armlet.delegates.neon.lowerings import find_lowering
from armlet.delegates.neon.memory import lay_out
from armlet.delegates.neon.program import Program
from armlet.runtime.delegate import Delegate, Executable, Partition, choice_option
from armlet.runtime.ops.base import Call

_MOST_TENSOR_BYTES = 2**28  # so that no size or offset in the C comes near the end of an int32_t


class NeonDelegate(Delegate):
    """`microkernels` is "auto" (NEON where the CPU has it), "neon" or "portable". All give the same integers."""

    name = "neon"

    def __init__(self, *, microkernels: str = "auto", **options: Any) -> None:
        super().__init__(**options)
        microkernels = choice_option("microkernels", microkernels, ("auto", "neon", "portable"))
        neon = library.function("armlet_neon_microkernels", "p")()
        if microkernels == "neon" and not neon:
            raise ValueError("microkernels is 'neon', but this is not a 32-bit ARM CPU with NEON")
        self.microkernels = "neon" if neon and microkernels != "portable" else "portable"
        self.description = "NEON microkernels" if self.microkernels == "neon" else "portable C microkernels"
        self._table = library.function(f"armlet_{self.microkernels}_microkernels", "p")()

    def refusal(self, call: Call[Any]) -> str | None:
        lowering = find_lowering(call.op)
        if lowering is None:
            return "it has no C kernel for this op"
        for tensor in (*call.inputs, *call.outputs):
            if tensor is None:
                continue
            size = tensor.nbytes
            if size > _MOST_TENSOR_BYTES:
                return f"{tensor.name!r} is larger than {_MOST_TENSOR_BYTES >> 20} MiB"
            if not size and not (tensor.constant and tensor.dtype == np.int32):  # a scalar's shape, or no axes
                return f"{tensor.name!r} is empty"
            if tensor.is_variable and tensor.dtype == np.uint8:
                return f"{tensor.name!r} is a uint8 variable"
        return lowering.refusal(call)

    def compile(self, partition: Partition) -> Executable:
        with np.errstate(all="ignore"):  # overflow and NaN are results in a table, as they are in a run
            groups = lower(partition)
        bound = len(partition.inputs) + len(partition.outputs)
        return Program(groups, bound, lay_out(groups), self._table, partition.calls[0].scope.checkpoint)


def lower(partition: Partition) -> list[Group]:
    builder = ProgramBuilder(partition)
    for call in partition.calls:
        call.scope.checkpoint()
        builder.nodes = (call.index,)
        if call.index in builder.absorbed:
            builder.alias(call, builder.input(call))
        elif lowering := find_lowering(call.op):
            lowering.lower(builder, call)
    return group_into_bands(builder.finish())
