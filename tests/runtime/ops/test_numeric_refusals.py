"""Delegates trust what the numeric ops check, so each check is shown to refuse a node that was sound before."""

import numpy as np
import pytest

from armlet.runtime import OpResolverType, UnsupportedModelError
from armlet.runtime.graph import ABSENT, Quantization
from tests.runtime.ops.cases import all_cases
from tests.support import graphs

CASES = {case.name: case for case in all_cases()}
OUTPUT, OPTIONS = "output", "options"


def quantized(*arguments):
    return {"quantization": Quantization.of(*arguments)}


# A case of the table, which operand of its node to spoil, how (None leaves it out), and the cause.
SPOILED = [
    ("conv_2d-int8-False", 2, {"shape": (1,), "quantization": None}, "bias has 1 values"),
    ("conv_2d-int8-False", 2, {"dtype": "int64"}, "cannot have a int64 bias"),
    ("conv_2d-int8-False", 1, {"dtype": "float32"}, "cannot have float32 weights"),
    ("conv_2d-int8-False", 1, quantized(0.1, 3), "zero point 3, where this op needs 0"),
    ("conv_2d-int8-False", 0, quantized(0.1, 128), "zero point 128, which is no int8"),
    ("conv_2d-int8-False", OUTPUT, quantized(0.0), "scale above 0"),
    ("conv_2d-int16-False", 0, quantized(0.1, 1), "needs 0"),
    ("conv_2d-hybrid-False", 1, {"quantization": None}, "scale above 0"),
    ("conv_2d-float32-False", 0, {"shape": (1, 9, 9, 0)}, "into groups"),
    ("conv_2d-float32-False", OPTIONS, {"stride_w": 0}, "stride 0"),
    ("conv_2d-float32-False", OPTIONS, {"dilation_h": 2**30}, "out of range"),
    ("conv_2d-float32-False", OPTIONS, {"activation": "TANH"}, "not a clamp"),
    ("depthwise_conv_2d-float32-1", 0, {"shape": (1, 9, 9, 23)}, "do not fit"),
    ("fully_connected-float32-True", 0, {"shape": (1, 71)}, "does not have rows of"),
    ("fully_connected-uint8-True", OPTIONS, {"weights_format": 1}, "shuffled"),
    ("transpose_conv-float32-True", 2, {"shape": (3, 2, 2, 12)}, "differ in channels"),
    ("transpose_conv-float32-True", OPTIONS, {"stride_h": -1}, "stride -1"),
    ("batch_matmul-float32-False-False", 1, {"shape": (20, 3)}, "cannot be multiplied"),
    ("pool-MAX_POOL_2D-int8-SAME", OPTIONS, {"filter_width": 0}, "size 0"),
    ("arithmetic_with_ties-ADD-int8", 1, {"shape": (2,)}, "do not broadcast"),
    ("arithmetic_with_ties-ADD-int8", 1, {"dtype": "uint8"}, "mix int8 with uint8"),
    ("arithmetic_with_ties-MUL-int8", 1, {"quantization": None}, "scale above 0"),
    ("softmax-int8", OPTIONS, {"beta": np.nan}, "beta"),
    ("softmax-int8", OUTPUT, {"dtype": "uint8"}, "of its input's type"),
    ("logistic-int16", OUTPUT, quantized(0.001), "1/32768"),
    ("global_average-int8-True", 0, {"shape": (2, 3)}, "not all among the 2"),
    ("resize-RESIZE_BILINEAR-int8-plain", 0, {"shape": (1, 0, 2, 3)}, "with pixels"),
    ("svdf-int8-2", OPTIONS, {"rank": 0}, "rank 0"),
    ("svdf-int8-2", 4, {"is_variable": False, "shape": (0,)}, "not a variable"),
    ("rnn-float32", 2, {"shape": (20, 20)}, "recurrent weights"),
    ("sequence_lstm-float32-plain", 19, {"shape": (1, 1)}, "convert again with that batch"),
    ("sequence_lstm-float32-plain", 14, None, "lacks its weights or its bias"),
    ("sequence_lstm-float32-peephole", 10, None, "only some of its gates have peephole"),
    ("sequence_lstm-int8-plain", 19, quantized(0.001), "cell scale"),
    ("lstm-float32-plain", OPTIONS, {"kernel_type": 1}, "BASIC"),
]


@pytest.mark.parametrize(("name", "place", "change", "cause"), SPOILED, ids=[f"{r[0]}:{r[3]}" for r in SPOILED])
def test_a_spoiled_node_is_refused_with_its_cause(name, place, change, cause):
    g, case = graphs.Builder(), CASES[name]
    outputs = case.function(g, **case.arguments)
    node = g.nodes[-1]
    if place == OPTIONS:
        g.nodes[-1] = node._replace(op=type(node.op)(**vars(node.op) | change))
    elif change is None:
        g.nodes[-1] = node._replace(inputs=(*node.inputs[:place], ABSENT, *node.inputs[place + 1 :]))
    else:
        index = node.outputs[0] if place == OUTPUT else node.inputs[place]
        tensor = g.tensors[index]._replace(**change)
        data = None if tensor.data is None else np.resize(tensor.data, tensor.shape).astype(tensor.dtype)
        g.tensors[index] = tensor._replace(dtype=np.dtype(tensor.dtype), data=data)
    with pytest.raises(UnsupportedModelError, match=cause):
        graphs.interpreter(g.model(outputs))


@pytest.mark.parametrize(
    ("name", "y", "cause"),
    [
        ("DIV", 0, "divides by 0"),
        ("FLOOR_DIV", 0, "divides by 0"),
        ("FLOOR_MOD", 0, "divides by 0"),
        ("POW", -1, "negative"),
    ],
)
def test_integer_arithmetic_with_no_answer_fails_the_run(name, y, cause):
    g = graphs.Builder()
    model = g.model(g.add(name, g.input((2,), "int32"), g.input((2,), "int32", values=[1, y])))
    with pytest.raises(RuntimeError, match=cause):
        graphs.run(graphs.interpreter(model, experimental_op_resolver_type=OpResolverType.BUILTIN_REF), g.feeds())
