from tests.runtime.ops.cases import case


def _like(s, g, tensors):
    """Inputs of the subgraph `s` for these tensors of `g`."""
    return [s.input(g.tensors[i].shape, g.tensors[i].dtype, g.tensors[i].quantization) for i in tensors]


def loop(g, turns, state, body):
    """Runs `body(builder, counter, *state) -> state` as often as the tensor `turns` says."""
    operands = [g.constant(0), turns, *state]

    def condition(s):
        counter, limit, *_ = _like(s, g, operands)
        return s.add("LESS", counter, limit)

    def turn(s):
        counter, limit, *rest = _like(s, g, operands)
        return [s.add("ADD", counter, s.constant(1)), limit, *body(s, counter, *rest)]

    indices = {"cond_subgraph_index": g.subgraph(condition), "body_subgraph_index": g.subgraph(turn)}
    outputs = [g.tensor((), g.tensors[i].dtype, g.tensors[i].quantization) for i in operands]
    return g.add("WHILE", *operands, outputs=outputs, **indices)[2:]


def branch(g, condition, operands, then, otherwise):
    """Runs one of two functions `(builder, *operands) -> one output`."""
    first, second = (g.subgraph(lambda s, f=f: f(s, *_like(s, g, operands))) for f in (then, otherwise))
    like = g.tensors[operands[0]]
    output = g.tensor((), like.dtype, like.quantization)
    return g.add("IF", condition, *operands, outputs=[output], then_subgraph_index=first, else_subgraph_index=second)


def _turns(g, most=4):
    return g.input((), "int32", None, 0, most)


@case(dtype="float32 int8")
def if_takes_either_branch(g, dtype):
    shape = g.shape()
    operands = [g.input(shape, dtype), g.input(shape, dtype)]
    return branch(g, g.input((1,), "bool"), operands, lambda s, *x: s.add("ADD", *x), lambda s, *x: s.add("MUL", *x))


@case(oracle="litert")
def if_with_branches_of_different_shapes(g):
    def doubled(s, x):
        return s.add("CONCATENATION", x, x)

    chosen = branch(g, g.input((), "bool"), [g.input(g.shape())], doubled, lambda s, x: x)
    return g.add("ADD", chosen, chosen)


@case(dtype="float32 int8", seeds=6)
def while_with_steady_shapes(g, dtype):
    shape, quantization = g.shape(), g.quantization(dtype)
    weights = g.constant(g.random(shape, dtype), quantization=quantization)

    def body(s, counter, total, step, weights):
        return s.add("ADD", total, s.add("MUL", step, weights)), step, weights

    return loop(g, _turns(g), [g.input(shape, dtype), g.input(shape, dtype), weights], body)


@case(seeds=6, oracle="litert")
def while_that_rotates_its_variables(g):
    def body(s, counter, a, b, c):
        return b, c, s.add("SUB", a, b)

    return loop(g, _turns(g, 5), [g.input((3,)) for _ in range(3)], body)


@case(seeds=6)
def while_with_growing_shapes(g):
    """The second variable's shape starts to change only on the second turn."""

    def body(s, counter, rows, follower, row):
        return s.add("CONCATENATION", rows, row), s.add("ADD", rows, row), row

    rows, follower, _ = loop(g, _turns(g, 9), [g.input((1, 3)) for _ in range(3)], body)
    return rows, g.add("MUL", follower, follower)


@case()
def while_over_a_shape_known_only_at_run_time(g):
    x = g.add("SLICE", g.input((9,)), g.operand([0]), g.input((1,), "int32", None, 1, 9))
    return loop(g, _turns(g), [x], lambda s, counter, x: [s.add("ADD", x, x)])


@case()
def nested_loops_and_branches(g):
    def inner(s, counter, x):
        odd = s.add("EQUAL", counter, s.constant(1))
        return [branch(s, odd, [x], lambda t, x: t.add("ADD", x, x), lambda t, x: t.add("SUB", x, t.constant(0.5)))]

    return loop(g, _turns(g), [g.input((2, 3))], lambda s, counter, x: loop(s, counter, [x], inner))


@case()
def while_that_updates_a_variable(g):
    def initialise(s):
        return s.add("ASSIGN_VARIABLE", s.add("VAR_HANDLE", shared_name="sum"), s.constant([1.0, 2.0]), outputs=[])

    def read(s, handle):
        return s.add("READ_VARIABLE", handle, outputs=[s.tensor((2,), "float32")])

    def body(s, counter, handle, x):
        s.add("ASSIGN_VARIABLE", handle, s.add("ADD", read(s, handle), x), outputs=[])
        return handle, x

    g.add("CALL_ONCE", init_subgraph_index=g.subgraph(initialise), outputs=[])
    handle, _ = loop(g, _turns(g), [g.add("VAR_HANDLE", shared_name="sum"), g.input((2,))], body)
    return read(g, handle)


@case(dtype="float32 int8", oracle="litert", seeds=2)
def composite_runs_as_its_decomposition(g, dtype):
    operands = [g.input((2, 5), dtype), g.constant(g.random(5, dtype), quantization=g.quantization(dtype))]

    def decomposition(s):
        x, y = _like(s, g, operands)
        return s.add("MUL", s.add("ADD", x, y), x)

    output = g.tensor((2, 5), dtype, g.tensors[operands[0]].quantization)
    attributes = {"composite_name": "example.gate", "decomposition_subgraph_index": g.subgraph(decomposition)}
    return g.add("STABLEHLO_COMPOSITE", *operands, outputs=[output], **attributes)
