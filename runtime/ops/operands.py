"""Reads and checks the operands that say where and how much: axes, sizes and indices."""

from __future__ import annotations

from collections.abc import Iterable

from armlet.runtime.graph import Array, Tensor


def axis_in(axis: int, rank: int) -> int:
    """`axis` counted from the front."""
    if not -rank <= axis < rank:
        raise ValueError(f"its axis {axis} is not one of {rank} axes")
    return axis % rank


def integers(tensor: Tensor, what: str, count: int | None = None) -> list[int]:
    """The values of an integer operand, flattened. There must be `count` of them, if that is given."""
    require_integers(tensor, what)
    if count is not None and tensor.size != count:
        raise ValueError(f"its {what} has {tensor.size} values, not {count}")
    return tensor.value.ravel().tolist()


def integer(tensor: Tensor, what: str) -> int:
    return integers(tensor, what, 1)[0]


def require_integers(tensor: Tensor, what: str) -> None:
    if tensor.dtype.kind not in "iu":
        raise ValueError(f"its {what} is {tensor.dtype}, not an integer type")


def require_same_type(first: Tensor, others: Iterable[Tensor | None]) -> None:
    for other in others:
        if other is None or other.dtype != first.dtype:
            raise ValueError(f"its inputs mix {first.dtype} with {other.dtype if other else 'an absent one'}")


def require_same_quantization(output: Tensor, inputs: Iterable[Tensor]) -> None:
    """For ops that copy stored values from several tensors into one."""
    for tensor in inputs:
        if (tensor.scale, tensor.zero_point) != (output.scale, output.zero_point):
            raise ValueError(f"{tensor.name} is not quantised as its output is; put a QUANTIZE before it")


def require_within(indices: Array, size: int, what: str = "index") -> None:
    """For kernels. NumPy would count a negative index from the end, where TensorFlow Lite refuses it."""
    if indices.size:
        low, high = int(indices.min()), int(indices.max())
        if low < 0 or high >= size:
            raise ValueError(f"its {what} {low if low < 0 else high} is outside an axis of size {size}")
