"""A delegate that runs the NumPy kernels and records what it is asked, and two ops to build graphs for it with."""

import numpy as np

from armlet.runtime import Delegate, OpResolverType
from armlet.runtime.delegate import Executable
from armlet.runtime.ops import Op, op
from tests.support import graphs


@op("Mix")
class Mix(Op):
    """Depends on the order of its inputs, so that a swapped or stale one shows. `cost` is its work."""

    cost: int = 1

    def shape(self, first, *others):
        return first.shape

    def run(self, *inputs):
        return sum(x * np.int32(2 * position + 3) for position, x in enumerate(inputs)) + np.int32(1)

    def work(self, call):
        return self.cost


@op("Tally")
class Tally(Mix):
    """Folds its input into a variable tensor, so that the order of its runs shows."""

    def run(self, x, total):
        total[...] = total * np.int32(3) + x
        return total


class ToyDelegate(Delegate):
    name = "toy"

    def __init__(self, *, refuses=(), fails_at=(), name="toy", **options):
        super().__init__(**options)
        self.refuses, self.fails_at, self.name = set(refuses), set(fails_at), name
        self.compiled = []

    def refusal(self, call):
        return "it is on the list" if call.index in self.refuses else None

    def compile(self, partition):
        if any(call.index in self.fails_at for call in partition.calls):
            raise OSError("the driver is out of memory")
        self.compiled.append(partition)
        return ToyExecutable(partition)


class ToyExecutable(Executable):
    """It sees only its boundary, and spoils its scratch, so a wrong boundary or an overlap gives wrong results."""

    scratch_bytes = 100

    def __init__(self, partition):
        self.partition = partition
        self.kernels = [call.op.prepare(call) for call in partition.calls]

    def bind(self, inputs, outputs, scratch):
        def run():
            scratch[:] = 0xA5
            values = dict(zip(self.partition.inputs, inputs, strict=True))
            for call, kernel in zip(self.partition.calls, self.kernels, strict=True):
                pairs = zip(call.node.inputs, call.inputs, strict=True)
                operands = [t and (values[index] if t.data is None else t.data) for index, t in pairs]
                values[call.node.outputs[0]] = np.array(kernel(*operands))
            for index, output in zip(self.partition.outputs, outputs, strict=True):
                output[...] = values[index]

        return run


def chain(*costs, shape=(4,), **fields):
    """A model of one Mix after another, and inputs for it."""
    g = graphs.Builder()
    x = g.input(shape, "int32", **fields)
    for cost in costs:
        x = g.add("Mix", x, cost=cost)
    return g.model(x), g.feeds()


def only_on(model, *delegates, **options):
    """An allocated interpreter with no default delegate."""
    resolver = OpResolverType.BUILTIN_REF
    return graphs.interpreter(
        model, experimental_delegates=delegates, experimental_op_resolver_type=resolver, **options
    )


def declare_entry_points(folder, monkeypatch, *lines):
    """As an installed package would, until the test ends."""
    metadata = folder / "toy-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: toy\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("\n".join(["[armlet.delegates]", *lines]))
    monkeypatch.syspath_prepend(folder)
