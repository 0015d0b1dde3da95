"""Keeps other threads out of an interpreter while it plans or runs."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakSet

if TYPE_CHECKING:
    from armlet.runtime.scope import Scope

    T = TypeVar("T")

_BUSY = "Another thread is inside this interpreter; give each thread its own"
_ALONE = 128  # outweighs the calls that only copy, and is an integer that Python need not allocate


class _Count:
    __slots__ = ("inside",)

    def __init__(self) -> None:
        self.inside = 0


class Exclusion:
    """Each call adds its weight to a count, and then looks who else is there.

    The GIL makes the addition atomic. A wake-word model would feel a lock, or even `*arguments`; and Ctrl-C could land
    between trying a lock and the `try` that gives it back.
    """

    def __init__(self, scope: Scope) -> None:
        self._scope, self._count = scope, _Count()
        _ALL.add(self)

    @property
    def running(self) -> bool:
        return self._count.inside >= _ALONE

    def alone(self, function: Callable[[], T]) -> T:
        """For a call that runs or changes the plan. `cancel` can stop it."""
        count = self._count
        count.inside += _ALONE
        try:
            if count.inside != _ALONE:
                raise RuntimeError(_BUSY)
            self._scope.cancelled = False
            return function()
        finally:
            count.inside -= _ALONE

    def shared(self, function: Callable[[Any, Any], T], first: Any, second: Any) -> T:
        """For a call that only copies a tensor, which several threads may do at once."""
        count = self._count
        count.inside += 1
        try:
            if count.inside >= _ALONE:
                raise RuntimeError(_BUSY)
            return function(first, second)
        finally:
            count.inside -= 1

    def cancel(self) -> bool:
        if running := self.running:
            self._scope.cancelled = True
        return running

    def forget_others(self) -> None:
        """A call that is under way in this thread still leaves by the old count."""
        self._count = _Count()


def _after_fork() -> None:
    for exclusion in _ALL:
        exclusion.forget_others()


_ALL: WeakSet[Exclusion] = WeakSet()
os.register_at_fork(after_in_child=_after_fork)
