from tests.runtime.ops.cases import ANY_TYPE, GIVEN, case


@case(dtype="float32 int8 int16 int32 int64 bool", given=GIVEN, seeds=2)
def fill(g, dtype, given):
    return g.add("FILL", g.operand(g.shape(), given, g.choice("int32", "int64")), g.input((), dtype))


@case(dtype="float32 int32 int64", seeds=2)
def zeros_like(g, dtype):
    return g.add("ZEROS_LIKE", g.input(g.shape(0, 4), dtype))


@case(dtype="float32 int32", given=GIVEN, seeds=6, tolerance=0)
@case(dtype="int64", given=GIVEN, oracle="litert")
def range_of(g, dtype, given):
    start, sign = g.random((), dtype), g.choice(1, -1)
    limit, delta = start + sign * g.random((), dtype, 0, 30), sign * g.random((), dtype, 1, 4)
    return g.add("RANGE", *(g.operand(value, given, dtype) for value in (start, limit, delta)))


@case(dtype="float32 int8 uint8 int32 int64 bool", given=["constant"])
@case(dtype="float32", given=["input"])
def one_hot(g, dtype, given):
    shape, depth = g.shape(0, 3), g.randint(1, 5)
    indices = g.input(shape, g.choice("int32", "int64"), None, -1, depth)
    on, off = (g.constant(value, dtype) for value in (5, 0 if dtype == "bool" else 2))
    return g.add("ONE_HOT", indices, g.operand(depth, given), on, off, axis=g.randint(-1, len(shape)))


@case(dtype="float32 uint8 int32 int64 bool", given=["constant"])
@case(dtype="int8", given=GIVEN, oracle="litert")
def tile(g, dtype, given):
    shape = g.shape()
    multiples = g.operand(g.random(len(shape), "int32", 1, 3), given, g.choice("int32", "int64"))
    return g.add("TILE", g.input(shape, dtype), multiples)


@case(dtype=ANY_TYPE, given=["constant"])
@case(dtype="float32", given=["input"])
def broadcast_to(g, dtype, given):
    shape = g.shape(1, 5)
    return g.add("BROADCAST_TO", g.input(g.broadcastable(shape), dtype), g.operand(shape, given))


@case(dtype="int32 int64")
def broadcast_args(g, dtype):
    shape = g.shape()
    return g.add("BROADCAST_ARGS", *(g.operand(g.broadcastable(shape) or [1], "input", dtype) for _ in range(2)))
