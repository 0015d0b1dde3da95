"""The types that an op's attributes may have, beside int, float, bool, str, bytes and DType.

The annotation's name tells the reader and the writer how the attribute is stored.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from armlet.runtime.graph import DType

Padding = str
Activation = str
Dilation = int  # 1 where the file leaves it out
TrueIfAbsent = bool
Byte = int  # an enumeration, by its number
IndexType = DType  # int32 where the file leaves it out
Long = int
Ints = tuple[int, ...]
Floats = tuple[float, ...]

PADDINGS = ("SAME", "VALID")
ACTIVATIONS = ("NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT")


_SPELLED_OUT = {"tuple[int, ...]": "Ints", "tuple[float, ...]": "Floats", "dtype": "DType", "np.dtype": "DType"}


def kind_of(annotation: Any) -> str:
    """The name of an attribute's type, whether or not its module turns annotations into text."""
    name = (
        annotation.__name__
        if isinstance(annotation, type) and not hasattr(annotation, "__origin__")
        else str(annotation)
    )
    return _SPELLED_OUT.get(name, name)


def _one_of(choices: tuple[str, ...]) -> Callable[[Any], str]:
    def convert(value: Any) -> str:
        if value not in choices:
            raise ValueError(f"{value!r} is not one of {', '.join(choices)}")
        return str(value)

    return convert


def _integer(value: Any) -> int:
    if (whole := int(value)) != value:
        raise ValueError(f"{value!r} is not a whole number")
    return whole


def _integers(values: Any) -> Ints:
    return tuple(map(_integer, values))


def _text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "int": _integer,
    "float": float,
    "bool": bool,
    "str": _text,
    "bytes": bytes,
    "DType": np.dtype,
    "IndexType": np.dtype,
    "Padding": _one_of(PADDINGS),
    "Activation": _one_of(ACTIVATIONS),
    "Dilation": _integer,
    "TrueIfAbsent": bool,
    "Byte": _integer,
    "Long": _integer,
    "Ints": _integers,
    "Floats": lambda values: tuple(map(float, values)),
}
