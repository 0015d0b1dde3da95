from tests.runtime.ops.cases import case
from tests.support.layers import random_shape

SHARES = {"float32": None, "int8": (1 / 256, -128), "uint8": (1 / 256, 0), "int16": (1 / 65536, -32768)}


def logits(g, dtype):
    shape = (*random_shape(g, 0, 3), g.choice(1, 2, 10, g.randint(3, 200)))
    return g.input(shape, dtype, g.quantization(dtype, span=g.choice(1, 10, 30, 200)))


@case(dtype="float32 int8 uint8 int16", seeds=8)
def softmax(g, dtype):
    quantization = (1 / 32768, 0) if dtype == "int16" else SHARES[dtype]
    return g.add("SOFTMAX", logits(g, dtype), beta=g.choice(1.0, 1.0, 0.3, 2.5), dtype=dtype, quantization=quantization)


@case(seeds=1)
def softmax_reaches_across_its_int16_tables(g):
    return g.add("SOFTMAX", g.input((2000, 3), "int16", (1.3e-4,)), quantization=(1 / 32768,))


@case(dtype="int8 uint8")
def softmax_to_int16(g, dtype):
    return g.add("SOFTMAX", logits(g, dtype), dtype="int16", quantization=SHARES["int16"])


@case(dtype="float32 int8 uint8", seeds=8)
def log_softmax(g, dtype):
    quantization = {"int8": (1 / 16, 127), "uint8": (1 / 16, 255)}.get(dtype)
    return g.add("LOG_SOFTMAX", logits(g, dtype), quantization=quantization)
