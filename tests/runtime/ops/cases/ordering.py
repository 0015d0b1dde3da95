from tests.runtime.ops.cases import NUMBERS, case


@case(dtype=NUMBERS, given=["constant"])
@case(dtype="float32", given=["input"])
def top_k(g, dtype, given):
    shape = (*g.shape(0, 2), g.randint(1, 60))
    x = g.input(shape, dtype, **g.choice({}, {"values": g.random(shape, "int32", 0, 5)}))  # with many ties
    return g.add("TOPK_V2", x, g.operand(g.randint(1, shape[-1]), given))


@case(dtype=NUMBERS, seeds=2)
def unique(g, dtype):
    count = g.randint(1, 20)
    x = g.input((count,), dtype, values=g.random(count, "int32", 0, 9))
    return g.add("UNIQUE", x, idx_out_type=g.choice("int32", "int64"))


@case(dtype="float32 float64 int32 int64", seeds=2)
def bucketize(g, dtype):
    return g.add("BUCKETIZE", g.input(g.shape(), dtype, low=-4, high=4), boundaries=(-2, 0, 0.5, 3))


@case(dtype="float32 int32 int64", exclusive=[False, True], reverse=[False, True], seeds=2, oracle="litert")
def cumsum(g, dtype, exclusive, reverse):
    shape = g.shape()
    return g.add("CUMSUM", g.input(shape, dtype), g.operand(g.axis(len(shape))), exclusive=exclusive, reverse=reverse)
