from tests.runtime.ops.cases import case
from tests.support.layers import layer_input, layer_operands, random_activation


def transpose(g, kind, bias, activation):
    taps, stride, size = ([g.randint(1, most) for _ in range(2)] for most in (4, 3, 6))
    padding, batch, depth, channels = g.choice("SAME", "VALID"), g.randint(1, 2), g.randint(1, 11), g.randint(2, 11)
    grown = [
        (n - 1) * s + (t if padding == "VALID" else 1) + g.randint(0, s - 1)
        for n, s, t in zip(size, stride, taps, strict=True)
    ]
    x = layer_input(g, kind, (batch, *size, depth))
    weights, biases, quantization = layer_operands(g, kind, x, (channels, *taps, depth), bias=bias)
    operands = [g.constant([batch, *grown, channels]), weights, x, biases][: 3 + bias]
    options = {"padding": padding, "stride_h": stride[0], "stride_w": stride[1], "activation": activation}
    return g.add("TRANSPOSE_CONV", *operands, quantization=quantization, **options)


@case(kind="float32 uint8 int8 int8_per_tensor int16", bias=[True, False])
@case(kind="hybrid", bias=[True, False], oracle="litert")
def transpose_conv(g, kind, bias):
    return transpose(g, kind, bias, "NONE")


@case(kind="float32 int8 int16 int16_bias32", oracle="litert")
def transpose_conv_with_an_activation(g, kind):
    return transpose(g, kind, True, random_activation(g))
