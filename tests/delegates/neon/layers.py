"""Adds layers with weights to a Builder, with values that reach each variant of a microkernel."""

import numpy as np

from armlet.runtime.graph import Quantization

# How large the weights are decides how many products are summed in 16 bits, and what needs correcting.
SPREADS = {"small": 20, "trained": 45, "large": 200}
# The output's zero point as int8, the activation, and the multiplier where it is fixed.
FINISHES = {
    "relu": (-128, "RELU", None),
    "linear": (3, "NONE", None),
    "clamped": (-20, "RELU6", None),
    "ties": (0, "NONE", 2.0**-7),
    "amplifying": (-5, "NONE", 1.5),
}
FLOAT_FINISHES = ("NONE", "RELU", "RELU6", "RELU_N1_TO_1")


def layer(g, op, x, shape, spread="trained", finish="linear", **attributes):
    """`shape` is that of the weights. For a float layer, `finish` is an activation."""
    source = g.tensors[x]
    axis = 3 if op == "DEPTHWISE_CONV_2D" else 0
    channels = shape[axis]
    depth = np.prod(shape) // channels
    if source.dtype.kind == "f":
        weights, bias = g.constant(g.random(shape) / np.float32(depth**0.5)), g.constant(g.random([channels]))
        return g.add(op, x, weights, bias, activation=finish if finish in FLOAT_FINISHES else "NONE", **attributes)

    unsigned = source.dtype.kind == "u"
    zero, activation, multiplier = FINISHES[finish]
    weight_zero = g.choice(128, g.randint(90, 170), g.choice(0, 255)) if unsigned else 0
    limits = np.iinfo(source.dtype)
    values = np.clip(np.rint(g.rng.normal(weight_zero, SPREADS[spread], shape)), limits.min, limits.max)
    if finish == "amplifying":
        values = np.where(g.rng.uniform(size=shape) < 1 / depth, abs(weight_zero - 1), weight_zero)
    output_scale = 2.0**-4
    scales = np.full(1 if unsigned else channels, (multiplier or 1 / (min(SPREADS[spread], 100) * depth**0.5)))
    if not multiplier:
        scales *= g.rng.uniform(0.3, 1.5, scales.shape)
    scales *= output_scale / source.scale
    weights = g.constant(values, source.dtype, Quantization.of(scales, weight_zero, axis))
    bias = g.constant(g.random([channels], "int32"), quantization=Quantization.of(scales * source.scale))
    quantization = (output_scale, zero + 128 * unsigned)
    return g.add(op, x, weights, bias, activation=activation, quantization=quantization, **attributes)


def image(g, shape, dtype, extreme=False):
    """With `extreme`, every value is about the lowest, which is where 16-bit sums would overflow."""
    if dtype == "float32":
        return g.input(shape)
    limits = np.iinfo(dtype)
    quantization = (2.0**-5, g.randint(limits.min, limits.max))
    return g.input(shape, dtype, quantization, high=limits.min + 1 if extreme else None)


def random_step(g, x):
    """Adds one of the kinds of layer that can run in bands."""
    tensor = g.tensors[x]
    _, height, _, depth = tensor.shape
    taps, stride = g.choice(1, 3, 3, 5), g.choice(1, 1, 2) if height > 8 else 1
    window = {"stride_h": stride, "stride_w": stride}
    kind = g.choice("convolution", "depthwise", "dilated", "residual", "pool", "joined", "padded", "cropped")
    if kind == "convolution":
        return layer(g, "CONV_2D", x, (g.choice(4, 8, 12), taps, taps, depth), **window)
    if kind == "depthwise":
        return layer(g, "DEPTHWISE_CONV_2D", x, (1, taps, taps, depth), **window)
    if kind == "dilated":
        return layer(g, "DEPTHWISE_CONV_2D", x, (1, 3, 3, depth), dilation_h=3, dilation_w=2)
    if kind == "residual":
        return g.add("ADD", x, layer(g, "DEPTHWISE_CONV_2D", x, (1, 3, 3, depth)))
    if kind == "pool":
        return g.add("MAX_POOL_2D", x, filter_width=taps, filter_height=taps, padding="SAME", **window)
    if kind == "joined":
        pooled = g.add("MAX_POOL_2D", x, filter_width=3, filter_height=3, padding="SAME", stride_h=1, stride_w=1)
        return g.add("CONCATENATION", x, pooled, axis=3)
    if kind == "padded":
        return g.add("PAD", x, g.constant([[0, 0], [g.randint(0, 1), 0], [1, 0], [0, g.randint(0, 4)]]))
    top = g.randint(0, 1)
    return g.add("SLICE", x, g.constant([0, top, 1, 0]), g.constant([1, height - 1, -1, -1]))
