"""Runs a model on each set of microkernels, with every buffer next to an unmapped page, and compares with NumPy."""

import ctypes
import mmap

import numpy as np

from armlet.delegates.neon import NeonDelegate
from armlet.delegates.neon.delegate import lower
from armlet.runtime import OpResolverType
from armlet.runtime.delegate import Executable
from tests.support import graphs

MICROKERNELS = sorted({"portable", NeonDelegate().microkernels})

_libc = ctypes.CDLL(None)
_libc.mprotect.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int
_PROT_NONE = 0


def guarded(like, at_end):
    """Memory full of junk, for an array like this, that ends or begins at a page that cannot be touched."""
    pages = -(-like.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, pages + 2 * mmap.PAGESIZE), np.uint8)
    memory[:] = 0xFF  # a NaN, to a float kernel
    for offset in (0, mmap.PAGESIZE + pages):
        assert _libc.mprotect(memory.ctypes.data + offset, mmap.PAGESIZE, _PROT_NONE) == 0
    start = mmap.PAGESIZE + (pages - like.nbytes if at_end else 0)
    return memory[start : start + like.nbytes].view(like.dtype).reshape(like.shape)


class _Guarded(Executable):
    def __init__(self, program):
        self.program, self.runs = program, 0

    def bind(self, inputs, outputs, scratch):
        def run():
            at_end, self.runs = self.runs % 2 == 0, self.runs + 1
            taken, given = ([guarded(array, at_end) for array in side] for side in (inputs, outputs))
            for copy, array in zip(taken, inputs, strict=True):
                copy[...] = array
            self.program.bind(taken, given, guarded(np.empty(self.program.scratch_bytes, np.uint8), at_end))()
            for copy, array in zip(taken, inputs, strict=True):
                assert copy.tobytes() == array.tobytes(), "an input was overwritten"
            for copy, array in zip(given, outputs, strict=True):
                array[...] = copy

        return run


class GuardedDelegate(NeonDelegate):
    """On one run its buffers end at an unmapped page, and on the next they begin at one."""

    def compile(self, partition):
        return _Guarded(super().compile(partition))


def assert_twins_agree(builder, outputs, tolerance=2e-5, threads=(1,)):
    """The delegate takes every node of the Builder's graph, and both sets of microkernels give NumPy's results."""
    model, feeds = builder.model(outputs), builder.feeds()
    expected = graphs.run(graphs.interpreter(model, experimental_op_resolver_type=OpResolverType.BUILTIN_REF), feeds)
    for microkernels in MICROKERNELS:
        for count in threads:
            delegate = GuardedDelegate(microkernels=microkernels)
            made = graphs.interpreter(model, experimental_delegates=[delegate], num_threads=count)
            assert [node for node in made.delegation_report().nodes if node.runs_on == "numpy"] == []
            graphs.assert_same(graphs.run(made, feeds), expected, tolerance)


def lowered(builder, outputs, threads=1):
    """The groups of commands that the Builder's graph becomes."""
    groups = []

    class Recording(NeonDelegate):
        def compile(self, partition):
            groups.extend(lower(partition))
            return super().compile(partition)

    graphs.interpreter(builder.model(outputs), experimental_delegates=[Recording()], num_threads=threads)
    return groups


def operators(builder, outputs):
    return [command.operator.name for group in lowered(builder, outputs) for command in group.commands]
