"""Keeps other threads out of an interpreter while it plans or runs."""

from __future__ import annotations

import os
from _thread import RLock  # `threading` would add to every start
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakSet

if TYPE_CHECKING:
    from armlet.runtime.scope import Scope

    T = TypeVar("T")

_BUSY = "Another thread is inside this interpreter; give each thread its own"


class Exclusion:
    """A call that finds a long one under way gets an error. Short ones, such as two `get_tensor`, take turns.

    The lock is only ever taken by `with`, which Ctrl-C cannot leave half done.
    """

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self.clear()
        _ALL.add(self)

    def clear(self) -> None:
        self._lock, self._running = RLock(), False

    def briefly(self) -> RLock:
        if self._running:
            raise RuntimeError(_BUSY)
        return self._lock

    def run(self, function: Callable[..., T], *arguments: Any) -> T:
        """For a long call, which `cancel` can stop."""
        if self._running:
            raise RuntimeError(_BUSY)
        with self._lock:
            try:
                self._scope.cancelled, self._running = False, True
                return function(*arguments)
            finally:
                self._running = False

    def cancel(self) -> bool:
        if running := self._running:
            self._scope.cancelled = True
        return running


def _clear_all() -> None:
    """A forked child has none of the threads that were inside."""
    for exclusion in _ALL:
        exclusion.clear()


_ALL: WeakSet[Exclusion] = WeakSet()
os.register_at_fork(after_in_child=_clear_all)
