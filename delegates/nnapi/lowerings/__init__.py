"""By the name of an op, the function that adds a node of it to an NNAPI model, or raises ValueError to refuse it."""

from armlet.delegates.nnapi.lowerings import elementwise, images, movement, products, reductions
from armlet.delegates.nnapi.lowerings.registry import LOWERINGS

__all__ = ["LOWERINGS", "elementwise", "images", "movement", "products", "reductions"]
