import numpy as np
import pytest

from tests.support import oracle

VALUES = [
    np.array(3, np.int64),
    np.zeros((0, 4), np.float32),
    np.arange(6, dtype=np.int32).reshape(2, 3).T,
    np.array([True, False]),
    np.array([b"ab", b""]),
    np.array([[b"ab", b"c"]], object),
    np.int64(2**40),
    np.float64(0.5),
]


def echo(tflite, value):
    return value


@pytest.mark.parametrize("on", ["tflite-runtime", "litert"])
def test_values_keep_their_type_and_shape(on):
    for sent, received in zip(VALUES, oracle.call(echo, VALUES, on=on), strict=True):
        assert (type(received), received.dtype, received.shape) == (type(sent), sent.dtype, sent.shape)
        assert np.array_equal(received, sent)
    plain = {"types": (np.int64, np.uint8, np.bytes_, np.dtype("float16")), 1: [None, b"\0", 2**70, "text"]}
    assert oracle.call(echo, plain, on=on) == plain


def test_each_oracle_is_the_package_that_it_names():
    def name(tflite):
        print("chatter must not corrupt the reply")
        return tflite.__name__

    assert oracle.call(name) == "tflite_runtime.interpreter"
    assert oracle.call(name, on="litert") == "ai_edge_litert.interpreter"


def test_a_refusal_raises_with_its_kind():
    with pytest.raises(oracle.OracleError) as caught:
        oracle.run(b"not a model", [])
    assert caught.value.kind == "ValueError"


def test_the_call_after_an_abort_works():
    def abort(tflite):
        import os

        os.abort()

    with pytest.raises(oracle.OracleError, match="abort"):
        oracle.call(abort)
    assert oracle.call(echo, 1) == 1


def test_an_oracle_that_cannot_start_is_not_a_refusal():
    with pytest.raises(RuntimeError, match="cannot start the oracle nonesuch"):
        oracle.call(echo, 1, on="nonesuch")
