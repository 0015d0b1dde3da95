from tests.runtime.ops.cases import case
from tests.support.layers import random_shape


@case(dtype="float32 int8 uint8", seeds=6)
def l2_normalization(g, dtype):
    x = g.input((*random_shape(g, 0, 3), g.choice(1, 2, g.randint(3, 300))), dtype)
    return g.add("L2_NORMALIZATION", x, quantization={"int8": (1 / 128, 0), "uint8": (1 / 128, 128)}.get(dtype))


@case(dtype="float32 int8", seeds=1)
def l2_normalization_of_zeros(g, dtype):
    quantization = (1 / 128, 0) if dtype == "int8" else None
    return g.add("L2_NORMALIZATION", g.input((3, 2), dtype, quantization, values=[0, 0, 0, 1, -1, 1]))


@case(seeds=2)
def local_response_normalization_over_every_channel(g):
    """For a smaller radius, see test_departures.py."""
    options = {"bias": g.rng.uniform(0.5, 2), "alpha": g.rng.uniform(0, 1), "beta": g.choice(0.5, 0.75, 1.0)}
    return g.add("LOCAL_RESPONSE_NORMALIZATION", g.input(random_shape(g, 4, 4, 9)), radius=9, **options)
