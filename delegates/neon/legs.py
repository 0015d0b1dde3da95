"""Cuts a long program into legs. Between two of them Python has control, so Ctrl-C and `cancel()` are answered."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from armlet.delegates.neon.commands import Group

LEG_WORK = 1 << 28  # in multiply-accumulates: about 150 million modelled cycles of a Cortex-A7


def split_into_legs(groups: list[Group]) -> list[list[Group]]:
    legs: list[list[Group]] = [[]]
    taken = 0
    for group in groups:
        work = sum([command.work for command in group.commands])
        for part, share in _parts(group, work) if work > LEG_WORK else ((group, work),):
            if taken + share > LEG_WORK and legs[-1]:
                legs.append([])
                taken = 0
            legs[-1].append(part)
            taken += share
    return legs


def _parts(group: Group, work: int) -> Iterator[tuple[Group, int]]:
    """A group of bands is cut between its rounds, and a single command between its rows."""
    commands, marks = group
    steps = commands[0].rows if len(commands) == 1 else len(marks[0]) - 1
    count = min(-(-work // LEG_WORK), steps)
    for first, last in pairwise(steps * part // count for part in range(count + 1)):
        cut = [[first, last]] if len(commands) == 1 else [row[first : last + 1] for row in marks]
        yield Group(commands, cut), work // count
