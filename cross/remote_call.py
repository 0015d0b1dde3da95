"""Both ends of a function call that runs in a board's Python."""

import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from armlet.cross import wire

# Not -m, under which a `random.py` in the current folder would replace Python's own.
PYTHON_ARGUMENTS = ("-c", f"import sys; sys.path = list(filter(None, sys.path)); import {__name__} as m; m.serve()")
_ERRORS = (ValueError, RuntimeError, OSError, MemoryError)


def request(
    function: Callable[..., object], args: Sequence[object], locate: Callable[[Path], str] = os.fspath
) -> bytes:
    return wire.pack((function.__module__, function.__name__, args), locate)


def result(reply: bytes) -> Any:
    """What the function returned. What it raised is raised here, as the nearest built-in type."""
    kind, value = wire.unpack(reply)
    if kind is not None:
        raise _ERRORS[kind](value)
    return value


def _answer(message: bytes) -> bytes:
    module, name, args = wire.unpack(message)
    try:
        return wire.pack((None, getattr(import_module(module), name)(*args)))
    except _ERRORS as error:
        return wire.pack(([isinstance(error, kind) for kind in _ERRORS].index(True), str(error)))


def serve() -> None:
    """The board's end: answers the request on standard input."""
    with os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # so that nothing a delegate prints is taken for the reply
        replies.write(_answer(sys.stdin.buffer.read()))
