from tests.runtime.ops.cases import ANY_TYPE, GIVEN, case


@case(dtype=ANY_TYPE, given=["constant"])
@case(dtype="float32", given=["input"])
def reshape(g, dtype, given):
    shape = g.shape(0, 5)
    sizes = [int(size) for size in g.rng.permutation([*shape, 1])]
    sizes[g.axis(len(sizes))] = -1
    return g.add("RESHAPE", g.input(shape, dtype), g.operand(sizes, given))


@case(seeds=1)
def reshape_by_its_option(g):
    return [g.add("RESHAPE", g.input((2, 3)), new_shape=(3, -1)), g.add("RESHAPE", g.input((1, 1)), new_shape=(0,))]


@case(seeds=1)
def reshape_empty_and_scalar(g):
    empty = g.input((2, 0, 6))
    return [
        g.add("RESHAPE", empty, g.operand([-1, 3])),
        g.add("RESHAPE", empty, g.operand([0, -1, 3])),
        g.add("RESHAPE", g.input((1, 1)), g.operand([])),
    ]


@case(dtype=ANY_TYPE)
def squeeze(g, dtype):
    shape = [g.choice(1, 1, 3) for _ in range(g.randint(1, 5))]
    axes = [axis - g.choice(0, len(shape)) for axis, size in enumerate(shape) if size == 1 and g.randint(0, 1)]
    return g.add("SQUEEZE", g.input(shape, dtype), squeeze_dims=axes)


@case(dtype=ANY_TYPE, given=["constant"])
@case(dtype="float32", given=["input"])
def expand_dims(g, dtype, given):
    shape = g.shape(0, 4)
    return g.add("EXPAND_DIMS", g.input(shape, dtype), g.operand(g.axis(len(shape) + 1), given))


@case(dtype=ANY_TYPE, given=["constant"], seeds=8)
@case(dtype="float32", given=["input"])
def transpose(g, dtype, given):
    shape = g.shape(1, 6)
    axes = [axis - g.choice(0, 0, len(shape)) for axis in g.rng.permutation(len(shape))]
    return g.add("TRANSPOSE", g.input(shape, dtype), g.operand(axes, given))


@case(dtype="float32 int8", seeds=2)
def transpose_image_to_planes_and_back(g, dtype):
    planes = g.add("TRANSPOSE", g.input((1, g.randint(7, 19), 17, g.choice(3, 24)), dtype), g.operand([0, 3, 1, 2]))
    return planes, g.add("TRANSPOSE", planes, g.operand([0, 2, 3, 1]))


@case(out_type="int32 int64", given=GIVEN)
def shape_and_rank(g, out_type, given):
    x = g.add("EXPAND_DIMS", g.input(g.shape(0, 4, smallest=0)), g.operand(0, given))
    return g.add("SHAPE", x, out_type=out_type), g.add("RANK", x)
