from tests.runtime.ops.cases import GIVEN, case


@case(given=GIVEN, oracle="litert", seeds=6)
def rfft2d(g, given):
    x = g.input((*g.shape(0, 2), g.randint(1, 9), g.randint(1, 40)))
    return g.add("RFFT2D", x, g.operand([g.choice(1, 4, 8), g.choice(2, 16, 32)], given))


@case(op="REAL IMAG COMPLEX_ABS", dtype="complex64 complex128", seeds=2)
def part_of_complex(g, op, dtype):
    return g.add(op, g.input(g.shape(0, 3), dtype))
