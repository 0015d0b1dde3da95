from tests.runtime.ops.cases import case
from tests.support.layers import random_activation


@case(name="AVERAGE_POOL_2D MAX_POOL_2D", dtype="float32 int8 uint8 int16", padding="SAME VALID")
@case(name="L2_POOL_2D", dtype="float32", padding="SAME VALID")
def pool(g, name, dtype, padding):
    height, width = g.randint(1, 9), g.randint(1, 9)
    x = g.input((g.randint(1, 2), height, width, g.randint(1, 19)), dtype)
    spare = 3 if padding == "SAME" else 0
    size = g.choice((height, width), (g.randint(1, height + spare), g.randint(1, width + spare)))
    options = {"stride_h": g.randint(1, 3), "stride_w": g.randint(1, 3), "activation": random_activation(g)}
    return g.add(name, x, padding=padding, filter_height=size[0], filter_width=size[1], **options)
