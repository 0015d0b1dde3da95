from tests.runtime.ops.cases import case
from tests.support.layers import random_shape, sweep


@case(name="RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 HARD_SWISH", dtype="float32 int8 uint8")
@case(name="RELU RELU6", dtype="int16")
@case(name="ELU", dtype="float32 int8", oracle="litert")
def activation(g, name, dtype):
    return g.add(name, sweep(g, dtype), quantization=g.quantization(dtype))


@case(name="RELU HARD_SWISH LOGISTIC TANH GELU", shape=[(), (2, 0)], seeds=1)
def activation_of_a_scalar_or_of_nothing(g, name, shape):
    return g.add(name, g.input(shape))


@case(dtype="float32 int8 uint8 int16")
def logistic(g, dtype):
    quantization = {"int8": (1 / 256, -128), "uint8": (1 / 256, 0), "int16": (1 / 32768, 0)}.get(dtype)
    return g.add("LOGISTIC", sweep(g, dtype), quantization=quantization)


@case(dtype="float32 int8 uint8 int16")
def tanh(g, dtype):
    quantization = {"int8": (1 / 128, 0), "uint8": (1 / 128, 128), "int16": (1 / 32768, 0)}.get(dtype)
    return g.add("TANH", sweep(g, dtype), quantization=quantization)


@case(name="LOGISTIC TANH", power=[-13, -12, -11], seeds=1)
def int16_sigmoid_with_a_power_of_two_scale(g, name, power):
    return g.add(name, g.input((999,), "int16", (2.0**power,)), quantization=(1 / 32768,))


@case(dtype="float32 int8 uint8 int16")
def leaky_relu(g, dtype):
    alpha = g.choice(0.01, 0.2, 0.5, 1.7, -0.3)
    return g.add("LEAKY_RELU", sweep(g, dtype), alpha=alpha, quantization=g.quantization(dtype))


@case(dtype="float32 int8 uint8", approximate=[False, True])
@case(dtype="int16", approximate=[False, True], oracle="litert")
def gelu(g, dtype, approximate):
    return g.add("GELU", sweep(g, dtype), approximate=approximate, quantization=g.quantization(dtype))


@case(dtype="float32 int8 uint8")
def prelu(g, dtype):
    shape = random_shape(g, 4, 4, longest=9)
    slopes = g.random(g.choice(shape[3:], (1, 1, shape[3]), shape[1:], (1,)), dtype)
    alpha = g.constant(slopes, quantization=g.quantization(dtype, span=1))
    return g.add("PRELU", g.input(shape, dtype), alpha, quantization=g.quantization(dtype))
