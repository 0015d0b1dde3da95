"""A whole delegate: it runs float dense layers on the BLAS library behind NumPy."""

import numpy as np

from armlet.runtime.delegate import Delegate, Executable


class BlasDelegate(Delegate):
    name = "blas"

    def __init__(self, *, min_weights=1, **options):
        super().__init__(**options)  # the partition limits, and the error for an unknown option
        self.min_weights = int(min_weights)  # from the command line it is a string

    def refusal(self, call):
        if call.op.name != "FULLY_CONNECTED" or call.op.activation not in ("NONE", "RELU"):
            return "it takes only FULLY_CONNECTED, with RELU or no activation"
        if not all(t.constant and t.dtype == np.float32 for t in call.inputs[1:] if t):
            return "its weights and bias are not float32 constants"
        if call.inputs[0].constant or call.inputs[1].size < self.min_weights:
            return f"it has a constant input, or fewer than {self.min_weights} weights"
        return None

    def compile(self, partition):
        return Layers(partition)


class Layers(Executable):
    def __init__(self, partition):
        self.partition = partition

    def bind(self, inputs, outputs, scratch):
        partition = self.partition
        arrays = dict(zip((*partition.inputs, *partition.outputs), (*inputs, *outputs), strict=True))
        layers = []
        for call in partition.calls:
            weights, bias = call.inputs[1].value, call.optional(2)
            x = arrays[call.node.inputs[0]].reshape(-1, weights.shape[1])
            y = arrays.setdefault(call.node.outputs[0], np.empty(call.output.shape, np.float32))
            floor = 0 if call.op.activation == "RELU" else -np.inf
            layers.append((x, weights.T, bias.value if bias else 0, floor, y.reshape(-1, len(weights))))

        def run():
            for x, weights, bias, floor, y in layers:
                np.matmul(x, weights, out=y)
                np.add(y, bias, out=y)
                np.maximum(y, floor, out=y)

        return run
