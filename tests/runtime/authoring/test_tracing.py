import sys

import numpy as np
import pytest

from armlet.runtime import Interpreter
from armlet.runtime.authoring import Model, Spec, constant, ops, trace
from armlet.runtime.ops import Op, op, registry
from tests.support import graphs, oracle

RNG = np.random.RandomState(0)
W1, B1, W2 = RNG.randn(5, 4), RNG.randn(5), RNG.randn(3, 5)
X = RNG.randn(2, 4).astype(np.float32)
ROWS = Spec("float32", (None, 4))


def network(x):
    hidden = ops.fully_connected(x, W1, B1, activation="RELU", name="hidden")
    return ops.softmax(ops.fully_connected(hidden, W2, None))


def call_signature(tflite, model, inputs):
    return tflite.Interpreter(model_content=model).get_signature_runner()(**inputs)


def assert_same_everywhere(function, x, spec=None):
    """Eagerly, frozen on Armlet and frozen on tflite-runtime. Returns the result."""
    model = trace(function, x=spec or Spec(x.dtype, x.shape))
    eager = np.asarray(function(constant(x, quantization=spec.quantization) if spec and spec.quantization else x))
    frozen = Interpreter(model_content=model.to_bytes()).get_signature_runner()(x=x)["output_0"]
    theirs = oracle.call(call_signature, model.to_bytes(), {"x": x})["output_0"]
    graphs.assert_same([[eager, frozen, np.asarray(model(x))]], [[theirs] * 3])
    return eager


def test_a_two_layer_network_is_the_same_eager_frozen_and_on_tflite_runtime():
    logits = np.exp(np.maximum(X @ W1.T + B1, 0) @ W2.T)
    np.testing.assert_allclose(assert_same_everywhere(network, X, ROWS), logits / logits.sum(1)[:, None], atol=1e-6)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (1 - x) * 2 / (x * x + np.float32(3)),
        lambda x: X[0] + -x @ W1.T.astype(np.float32)[:, :4],
        lambda x: x[-1, ::-2],
        lambda x: x[None, ..., 1:3],
        lambda x: ops.concatenation(*x),
        lambda x: ops.topk_v2(x, 2)[1],
        lambda x: ops.split(1, x, num_splits=2)[1],
        lambda x: ops.cast(ops.greater(x, 0.0), dtype="int32"),
        lambda x: ops.split(1, ops.cast(ops.where(ops.greater(x, 0.0)), dtype="int32"), num_splits=2)[1],
        lambda x: ops.broadcast_to(x, [3, 2, 4]),
    ],
)
def test_operators_slices_and_ops_trace_as_they_compute(function):
    assert_same_everywhere(function, X)


def test_quantisation_goes_with_the_values():
    def function(x):
        return ops.dequantize(ops.transpose(ops.add(x, x, quantization=(2.0, 3)), [1, 0]))

    x = np.int8([[-9, 1, 21]])
    assert assert_same_everywhere(function, x, Spec("int8", (1, 3), (0.5, 1))).tolist() == [[-10], [0], [20]]


def test_open_sizes_are_followed_through_the_graph():
    seen = []

    def function(x):
        features = ops.conv_2d(x, np.ones((5, 3, 3, 2)), np.zeros(5), padding="VALID")
        rows = ops.reshape(features, ops.pack(ops.shape(x)[0], -1, 5, values_count=3))
        pooled = ops.mean(rows, [1])
        seen.append([value.shape for value in (features, rows, pooled)])
        return pooled

    assert_same_everywhere(function, RNG.rand(3, 4, 6, 2).astype(np.float32), Spec("float32", (None, None, 6, 2)))
    assert seen[0] == [(None, None, 4, 5), (None, None, 5), (None, 5)]


def test_a_frozen_model_has_names_a_signature_and_nothing_unused():
    def function(rows, *, gain):
        ops.tanh(rows)
        return {"scores": network(rows), "scaled": ops.mul(rows, gain, name="product")}

    interpreter = Interpreter(model_content=trace(function, ROWS, gain=Spec("float32", ())).to_bytes())
    signature = {"inputs": ["gain", "rows"], "outputs": ["scaled", "scores"]}
    assert interpreter.get_signature_list() == {"serving_default": signature}
    first, scaled = interpreter.get_input_details()[0], interpreter.get_output_details()[1]
    assert (first["name"], first["shape"].tolist(), first["shape_signature"].tolist()) == ("rows", [1, 4], [-1, 4])
    assert (scaled["name"], scaled["shape_signature"].tolist()) == ("product", [-1, 4])
    assert "TANH" not in [node["op_name"] for node in interpreter._get_ops_details()]


def test_a_registered_op_is_one_of_the_ops(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})

    @op("Raise")
    class Raise(Op):
        by: float

        def shape(self, x):
            return x.shape

        def run(self, x):
            return x + self.by

    frozen = Model.load(trace(lambda x: ops.Raise(x, by=2), ROWS).to_bytes())
    graphs.assert_same([[ops.Raise(X, by=2), frozen(X)]], [[X + 2] * 2])


def test_a_random_op_is_recorded_and_not_drawn_once():
    model = trace(lambda: ops.random_uniform([5]))
    assert model().tolist() != model().tolist()
    with pytest.raises(ValueError, match="only inside a trace"):
        ops.random_uniform([5])


MISTAKES = [
    (lambda x: ops.add(x, np.ones(3)), ValueError, r"ADD\(float32\[\?,4\], float32\[3\]\): .*broadcast"),
    (lambda x: ops.reshape(x, [1, 4]), ValueError, "does not fit.*for each open size"),
    (lambda x: ops.transpose(x[0]), ValueError, "it has 1 inputs, not 2"),
    (lambda x: ops.cast(x[0]), ValueError, "pass dtype="),
    (lambda x: ops.softmax(x, bet=1), TypeError, "SOFTMAX has no attribute bet; it has beta"),
    (lambda x: ops.add(x, x, activation="relu"), ValueError, "'relu' is not one of NONE, RELU"),
    (lambda x: ops.pack(x, x, values_count=2.5), ValueError, "2.5 is not a whole number"),
    (lambda x: x if x[0, 0] else -x, TypeError, "has no values yet"),
    (lambda x: np.sum(np.asarray(x)), TypeError, "has no values yet"),
    (lambda x: [*x], TypeError, "no fixed number of rows"),
    (lambda x: x[[0, 1]], TypeError, r"use ops\.gather"),
    (lambda x: ops.shape(x) * 0.5, ValueError, "cast or dequantize"),
    (lambda x: trace(lambda y: x + y, ROWS), ValueError, "belongs to another trace"),
]


@pytest.mark.parametrize(("function", "kind", "cause"), MISTAKES, ids=[cause for *_, cause in MISTAKES])
def test_a_mistake_is_reported_at_its_line(function, kind, cause):
    with pytest.raises(kind, match=rf"test_tracing\.py:{function.__code__.co_firstlineno}: .*{cause}"):
        trace(function, ROWS)
    assert isinstance(ops.add(X, X), np.ndarray)  # the failed trace is over


def test_an_eager_mistake_is_reported_at_its_line():
    with pytest.raises(ValueError, match=f":{sys._getframe().f_lineno + 1}: GATHER.*index 9 is outside"):
        ops.gather(X, 9)
    with pytest.raises(AttributeError, match="no op named conv2d; did you mean conv_2d"):
        ops.conv2d(X)


def test_a_graph_its_nodes_and_its_tensors_print_compactly():
    model = trace(lambda x: ops.quantize(network(x)[:, 0] * 2, dtype="int8", quantization=(0.5, -1)), ROWS)
    assert str(model).splitlines() == [
        "subgraph 0, signature 'serving_default'",
        "  input %0: 'x' float32[?,4]",
        f"      0 %3 = FULLY_CONNECTED(%0, float32[5,4], [{','.join(f'{b:.4g}' for b in B1)}], activation=RELU): "
        "'hidden' float32[?,5]",
        "      1 %5 = FULLY_CONNECTED(%3, float32[3,5], None): 'fully_connected_1' float32[?,3]",
        "      2 %6 = SOFTMAX(%5): 'softmax_2' float32[?,3]",
        "      3 %10 = STRIDED_SLICE(%6, [0,0], [0,1], [1,1], begin_mask=1, end_mask=1, shrink_axis_mask=2): "
        "'strided_slice_3' float32[?]",
        "      4 %12 = MUL(%10, 2.0): 'mul_4' float32[?]",
        "      5 %13 = QUANTIZE(%12): 'quantize_5' int8[?] scale=0.5 zero_point=-1",
        "  return %13",
    ]
    main = model.graph.subgraphs[0]
    assert repr(model.graph) == str(model)
    assert repr(main.nodes[0]) == "%3 = FULLY_CONNECTED(%0, %1, %2, activation=RELU)"
    assert (repr(main.tensors[1]), repr(main.tensors[7])) == ("float32[5,4] constant", "int32[2] = [0, 0]")
