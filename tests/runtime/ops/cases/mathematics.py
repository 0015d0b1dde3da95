import numpy as np

from tests.runtime.ops.cases import case
from tests.support.layers import broadcast_shapes, random_shape, sweep


@case(name="ABS NEG SIGN SQUARE FLOOR EXP SIN COS", dtype="float32", seeds=2)
@case(name="CEIL ROUND", dtype="float32", seeds=2, oracle="litert")
@case(name="ABS NEG SIGN", dtype="int32", seeds=2)
@case(name="NEG", dtype="int64", seeds=2)
def function(g, name, dtype):
    return g.add(name, g.input(random_shape(g), dtype, low=-9, high=9))


@case(name="FLOOR CEIL ROUND SIGN", seeds=1, tolerance=0, oracle="litert")
def function_of_halves(g, name):
    return g.add(name, g.input((19,), values=np.arange(-9, 10) / 2))


@case(name="SQRT RSQRT", seeds=2, tolerance=0)
@case(name="LOG", seeds=2)
def function_of_positive_numbers(g, name):
    return g.add(name, g.input((3, 67), low=0.01, high=50))


@case(name="ABS EXP", dtype="int8 int16")
@case(name="LOG", dtype="int8 int16", oracle="litert")
def quantized_function(g, name, dtype):
    return g.add(name, sweep(g, dtype, span=g.choice(1, 6, 12)), quantization=g.quantization(dtype))


@case(name="RSQRT", dtype="int8")
@case(name="RSQRT", dtype="int16", oracle="litert")
@case(name="SQRT", dtype="int8 int16", oracle="litert")
def quantized_root(g, name, dtype):
    zero = g.choice(-128, g.randint(-128, 0)) if dtype == "int8" else 0
    x = g.input((999,), dtype, (g.quantization(dtype).scales, zero), low=zero)
    return g.add(name, x, quantization=g.quantization(dtype))


@case(dtype="float32 int32")
def power(g, dtype):
    base, exponent = broadcast_shapes(g)
    low = -5 if dtype == "int32" else 0.1
    return g.add("POW", g.input(base, dtype, low=low, high=5), g.input(exponent, dtype, low=0, high=4))


@case(name="FLOOR_DIV FLOOR_MOD", dtype="float32 int8 int16 int32", sign=[1, -1], seeds=2)
@case(name="FLOOR_MOD", dtype="int64", sign=[1, -1], seeds=2)
def floored_division(g, name, dtype, sign):
    first, second = broadcast_shapes(g)
    return g.add(name, g.input(first, dtype, None, -99, 99), g.input(second, dtype, None, *sorted((sign, 9 * sign))))


@case(seeds=2)
def atan2(g):
    shape = random_shape(g)
    return g.add("ATAN2", g.input(shape), g.input(shape))


@case(dtype="float32 int32", seeds=2)
def add_n(g, dtype):
    shape = random_shape(g)
    return g.add("ADD_N", *(g.input(shape, dtype) for _ in range(g.randint(2, 5))))
