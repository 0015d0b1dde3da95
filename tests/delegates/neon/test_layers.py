import pytest

from tests.delegates.neon.layers import FINISHES, FLOAT_FINISHES, SPREADS, image, layer
from tests.delegates.neon.twins import assert_twins_agree
from tests.support.graphs import Builder

TYPES = ["int8", "uint8", "float32"]
VARIANTS = [(dtype, spread, finish) for dtype in TYPES[:2] for spread in SPREADS for finish in FINISHES]
VARIANTS += [("float32", "trained", finish) for finish in FLOAT_FINISHES]


def any_finish(g, dtype):
    return {"spread": g.choice(*SPREADS), "finish": g.choice(*(FLOAT_FINISHES if dtype == "float32" else FINISHES))}


@pytest.mark.parametrize(("dtype", "spread", "finish"), VARIANTS)
def test_each_gemm_variant_at_each_count_of_pixels(dtype, spread, finish):
    g = Builder()
    inputs = [image(g, (pixels, 40), dtype, extreme=pixels == 4) for pixels in (1, 2, 3, 4, 9)]
    assert_twins_agree(g, [layer(g, "FULLY_CONNECTED", x, (19, 40), spread, finish) for x in inputs])


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("depth", [1, 3, 4, 7, 8, 9, 16, 21])
def test_gemm_below_at_and_above_its_tile(dtype, depth):
    g = Builder(depth)
    x = image(g, (g.randint(1, 9), depth), dtype)
    assert_twins_agree(
        g, [layer(g, "FULLY_CONNECTED", x, (units, depth), **any_finish(g, dtype)) for units in (1, 7, 8, 9, 16, 17)]
    )


@pytest.mark.parametrize("dtype", TYPES)
def test_weights_larger_than_a_cache_block_and_threads(dtype):
    g = Builder()
    outputs = [layer(g, "FULLY_CONNECTED", image(g, (pixels, 8300), dtype), (27, 8300)) for pixels in (1, 5)]
    assert_twins_agree(g, outputs, threads=(1, 3))


@pytest.mark.parametrize(("dtype", "spread", "finish"), VARIANTS)
@pytest.mark.parametrize("stride", [1, 2])
def test_each_3x3_depthwise_variant_at_each_border(dtype, spread, finish, stride):
    g = Builder(stride)
    outputs = []
    for width, padding in [(1, "SAME"), (2, "SAME"), (3, "SAME"), (4, "SAME"), (7, "SAME"), (3, "VALID"), (6, "VALID")]:
        x, options = image(g, (1, 3, width, 9), dtype, extreme=width == 4), {"stride_w": stride, "stride_h": stride}
        outputs.append(layer(g, "DEPTHWISE_CONV_2D", x, (1, 3, 3, 9), spread, finish, padding=padding, **options))
    assert_twins_agree(g, outputs)


def random_window(g):
    height, width = g.choice((1, 1), (3, 3), (3, 3), (5, 5), (g.randint(1, 4), g.randint(1, 4)))
    stride, dilation = g.choice(1, 1, 2, 3), g.choice(1, 1, 1, 2)
    options = {"stride_w": stride, "stride_h": g.choice(stride, stride, 1), "padding": g.choice("SAME", "VALID")}
    size = [(taps - 1) * dilation + g.randint(1, 10) for taps in (height, width)]
    return height, width, size, options | {"dilation_w": dilation, "dilation_h": g.choice(1, dilation)}


def maybe_padded(g, x):
    widths = [[0, 0], [g.randint(0, 2), g.randint(0, 2)], [g.randint(0, 2), g.randint(0, 2)], [0, 0]]
    return g.add("PAD", x, g.constant(widths)) if g.randint(0, 2) == 0 else x


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("seed", range(10))
def test_convolutions_of_any_geometry(dtype, seed):
    g = Builder(seed)
    outputs = []
    for _ in range(3):
        height, width, size, options = random_window(g)
        depth, groups = g.choice(1, 2, 3, 8, 12, 16), g.choice(1, 1, 1, 2, 3)
        x = maybe_padded(g, image(g, (g.choice(1, 1, 2), *size, depth * groups), dtype))
        shape = (groups * g.choice(1, 4, 8, 13, 24), height, width, depth)
        outputs.append(layer(g, "CONV_2D", x, shape, **any_finish(g, dtype), **options))
    assert_twins_agree(g, outputs)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("seed", range(10))
def test_depthwise_convolutions_of_any_geometry(dtype, seed):
    g = Builder(seed)
    outputs = []
    for _ in range(3):
        height, width, size, options = random_window(g)
        depth, options["depth_multiplier"] = g.choice(1, 3, 4, 7, 8, 9, 16, 21), g.choice(1, 1, 1, 2, 8)
        x = maybe_padded(g, image(g, (g.choice(1, 1, 2), *size, depth), dtype))
        shape = (1, height, width, depth * options["depth_multiplier"])
        outputs.append(layer(g, "DEPTHWISE_CONV_2D", x, shape, **any_finish(g, dtype), **options))
    assert_twins_agree(g, outputs)


@pytest.mark.parametrize("dtype", TYPES)
def test_rows_longer_than_what_is_staged_at_a_time(dtype):
    g = Builder()
    x = image(g, (1, 2, 150, 3), dtype)
    outputs = [layer(g, "CONV_2D", x, (channels, 3, 3, 3)) for channels in (2, 16)]
    assert_twins_agree(g, [*outputs, layer(g, "DEPTHWISE_CONV_2D", x, (1, 3, 3, 3))], threads=(1, 4))
