from tests.runtime.ops.cases import case
from tests.support.layers import random_activation


@case(transposed=[False, True], padding="SAME VALID")
def conv_3d(g, transposed, padding):
    taps, strides, dilations, small = ([g.randint(1, most) for _ in range(3)] for most in (3, 2, 2, 4))
    large = [
        (n - 1) * s + 1 + (padding == "VALID") * (t - 1) * d + g.randint(0, s - 1)
        for n, s, t, d in zip(small, strides, taps, dilations, strict=True)
    ]
    options = {"padding": padding, "activation": random_activation(g)}
    for axis, stride, dilation in zip("dhw", strides, dilations, strict=True):
        options |= {f"stride_{axis}": stride, f"dilation_{axis}": dilation}
    weights = g.constant(g.random((*taps, 3, 5)))
    if transposed:
        operands = g.constant([2, *large, 3]), weights, g.input((2, *small, 5)), g.constant(g.random(3))
        return g.add("CONV_3D_TRANSPOSE", *operands[: g.randint(3, 4)], **options)
    return g.add("CONV_3D", *(g.input((2, *large, 3)), weights, g.constant(g.random(5)))[: g.randint(2, 3)], **options)
