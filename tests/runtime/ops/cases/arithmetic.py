from tests.runtime.ops.cases import case
from tests.support.layers import broadcast_shapes, random_activation, tying_quantization


@case(name="ADD SUB MUL", dtype="float32 int8 uint8 int16 int32 int64", seeds=6)
def arithmetic(g, name, dtype):
    x, y = (g.input(shape, dtype) for shape in broadcast_shapes(g))
    return g.add(name, x, y, activation=random_activation(g), quantization=g.quantization(dtype, span=20))


@case(name="ADD SUB MUL", dtype="int8 uint8 int16")
def arithmetic_with_ties(g, name, dtype):
    x, y = (g.input((3, 67), dtype, tying_quantization(g, dtype)) for _ in range(2))
    return g.add(name, x, y, quantization=tying_quantization(g, dtype))


@case(name="ADD SUB")
def int16_with_power_of_two_scales(g, name):
    powers = g.choice((0, g.randint(0, 5)), (g.randint(1, 5), 0))
    x, y = (g.input((99,), "int16", (2.0 ** (-12 - power),)) for power in powers)
    return g.add(name, x, y, pot_scale_int16=True, quantization=(2.0**-12,))


@case(name="ADD SUB MUL", dtype="float32 int8", seeds=2)
def arithmetic_with_a_constant(g, name, dtype):
    shape = (1, 3, 5, g.randint(1, 20))
    constant = g.constant(g.random(g.choice((), shape[3:]), dtype), quantization=g.quantization(dtype))
    operands = [g.input(shape, dtype), constant][:: g.choice(1, -1)]
    return g.add(name, *operands, quantization=g.quantization(dtype, span=20))


@case(name="MUL", dtype="complex64 uint32", seeds=1)
def arithmetic_on_rare_types(g, name, dtype):
    values = [1 + 2j, -3j, 0.5] if dtype == "complex64" else [0, 7, 2**31 + 5]
    return g.add(name, g.input((3,), dtype, values=values), g.input((3,), dtype, values=values[::-1]))


@case(name="ADD MUL MAXIMUM", dtype="float32 int8", seeds=1)
def arithmetic_on_nothing(g, name, dtype):
    return g.add(name, g.input((2, 0, 3), dtype), g.input((2, 0, 3), dtype))


@case(name="ADD SUB MUL", dtype="float32 int8", oracle="litert", seeds=2)
def arithmetic_in_five_dimensions(g, name, dtype):
    return g.add(name, g.input((2, 1, 3, 1, 5), dtype), g.input((4, 3, 2, 1), dtype))


@case(dtype="float32 int8 int32")
def squared_difference(g, dtype):
    x, y = (g.input(shape, dtype) for shape in broadcast_shapes(g))
    return g.add("SQUARED_DIFFERENCE", x, y, quantization=g.quantization(dtype, span=100))


@case(dtype="float32 int32 uint8", sign=[1, -1])
@case(dtype="int8 int16", sign=[1, -1], oracle="litert")
def div(g, dtype, sign):
    shapes, zero = broadcast_shapes(g), 128 if dtype == "uint8" else 0
    low, high = sorted((zero + sign, zero + sign * (9 if dtype == "int32" else 100)))
    y = g.input(shapes[1], dtype, g.quantization(dtype) and (g.rng.uniform(0.02, 0.05), zero), low, high)
    # The reference shifts by more than 31 bits for a numerator within a few steps of 0.
    low = zero + g.choice(9, -120)
    x = g.input(shapes[0], dtype, g.quantization(dtype) and (g.rng.uniform(0.02, 0.05), zero), low, low + 111)
    return g.add("DIV", x, y, activation=random_activation(g), quantization=g.quantization(dtype, span=9))


@case(name="MAXIMUM MINIMUM", dtype="float32 int8 uint8 int16 int32 int64", seeds=3)
def extreme_of_two(g, name, dtype):
    quantization = g.quantization(dtype)
    return g.add(name, *(g.input(shape, dtype, quantization) for shape in broadcast_shapes(g, 5)))


@case(seeds=1)
def a_row_that_is_all_masked_stays_finite(g):
    mask = g.input((2, 4), values=[[0, 0, -float("inf"), 0], [-float("inf")] * 4])
    return g.add("SOFTMAX", g.add("ADD", g.input((2, 4)), mask), beta=1.0)
