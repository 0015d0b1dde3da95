"""Runs neighbouring commands a band of rows at a time, where their tensors would otherwise fall out of the cache.

A tensor that lives only inside such a group becomes a ring of the few rows that are in flight.
"""

from __future__ import annotations

import numpy as np

from armlet.delegates.neon.commands import Buffer, Command, Group, Operand
from armlet.runtime.graph import Array

# ARMv7 boards have 128 KiB to 1 MiB of L2 cache. These keep a group's rings and weights within about 256 KiB.
WORTH_BANDING_BYTES = 112 * 1024  # smaller results stay in the cache anyway
BAND_BYTES = 112 * 1024
WEIGHT_BYTES = 160 * 1024  # every band reads all of its group's weights again
_MOST_COMMANDS = 64  # a group's schedule grows with the square of its length


def group_into_bands(commands: list[Command]) -> list[Group]:
    first_use: dict[Buffer, int] = {}
    last_use: dict[Buffer, int] = {}
    wholes = set()  # buffers that others are parts of
    for position, command in enumerate(commands):
        for operand in (*command.reads, *command.writes):
            root = operand.buffer.root
            first_use.setdefault(root, position)
            last_use[root] = position
            if root is not operand.buffer:
                wholes.add(root)
    groups, start = [], 0
    while start < len(commands):
        end = _end_of_group(commands, start, last_use)
        members = commands[start:end]
        if len(members) == 1:
            groups.append(Group(members, [[0, members[0].rows]]))
        else:
            written = {operand.buffer: None for command in members for operand in command.writes}
            inner = [b for b in written if b.home is None and b in first_use and b not in wholes]
            groups.append(_schedule(members, [b for b in inner if start <= first_use[b] and last_use[b] < end]))
        start = end
    return groups


def _end_of_group(commands: list[Command], start: int, last_use: dict[Buffer, int]) -> int:
    """A group grows until what it has made, and is still to be read, is small."""
    written: dict[Buffer, Operand] = {}
    weight_bytes = 0
    end = min(start + _MOST_COMMANDS, len(commands))
    for position in range(start, end):
        command = commands[position]
        weight_bytes += sum(operand.buffer.size for operand in command.reads if not operand.row_bytes)
        if not _can_join(command, written) or (weight_bytes > WEIGHT_BYTES and position > start):
            return max(position, start + 1)
        written.update({operand.buffer.root: operand for operand in command.writes})
        if (
            sum(operand.buffer.size for root, operand in written.items() if last_use[root] > position)
            < WORTH_BANDING_BYTES
        ):
            return position + 1
    return end


def _can_join(command: Command, written: dict[Buffer, Operand]) -> bool:
    """Whether it cuts every tensor that it shares with the group into the same rows."""
    if command.rows == 1 or 0 < command.image_rows < command.rows:
        return False
    for operand in command.writes:
        if operand.reach or operand.row_bytes * command.rows != operand.buffer.size:
            return False
    for operand in (*command.reads, *command.writes):
        earlier = written.get(operand.buffer.root)
        if earlier and (earlier.buffer is not operand.buffer or earlier.row_bytes != operand.row_bytes):
            return False
        if earlier and operand.offset >= operand.row_bytes:
            return False
    return all(operand.offset < operand.row_bytes for operand in command.writes)


def _rows_read(operand: Operand, rows: Array) -> tuple[Operand, Array, Array]:
    starts, ends = operand.reach(rows) if operand.reach else (rows, rows + 1)
    return operand, starts, ends


def _schedule(commands: list[Command], inner: list[Buffer]) -> Group:
    """In each round, the first commands make one more band, and the others all that their inputs then allow."""
    budget = BAND_BYTES * max(command.threads for command in commands)
    bands = min(max(-(-sum(buffer.size for buffer in inner) // budget), 1), max(command.rows for command in commands))
    rounds = np.arange(2 * bands + len(commands) + 1, dtype=np.int64)
    made: dict[Buffer, tuple[Array, Array]] = {}  # rows done by a buffer's first writer, and by all of its writers
    oldest: dict[Buffer, Array] = {}  # the first row that some command has yet to read or write
    row_bytes: dict[Buffer, int] = {}
    marks = []
    for command in commands:
        rows, done = np.arange(command.rows), None
        sources = [_rows_read(o, rows) for o in (*command.reads, *command.writes) if o.buffer in made]
        for operand, _, ends in sources:
            available = made[operand.buffer][1]
            possible = np.searchsorted(np.minimum(ends, operand.buffer.size // operand.row_bytes), available, "right")
            done = possible if done is None else np.minimum(done, possible)
        if done is None:
            done = np.minimum(rounds * command.rows // bands, command.rows)
        # At the image's end all that is left becomes possible at once; keeping the same pace keeps the rings small.
        pace = rounds * (command.rows // bands + 1)
        done[0] = 0
        done = np.minimum.accumulate(done - pace) + pace
        done[-1] = command.rows
        for operand, starts, _ in sources:
            height = operand.buffer.size // operand.row_bytes
            next_read = np.append(np.clip(starts, 0, height), height)[done]
            oldest[operand.buffer] = np.minimum(oldest[operand.buffer], next_read)
        for operand in command.writes:
            made[operand.buffer] = made.get(operand.buffer, (done,))[0], done
            oldest[operand.buffer] = np.minimum(oldest.get(operand.buffer, done), done)
            row_bytes[operand.buffer] = operand.row_bytes
        marks.append(done)
    for buffer in inner:
        buffer.ring_rows = int((made[buffer][0][1:] - oldest[buffer][:-1]).max())
        buffer.size = buffer.ring_rows * row_bytes[buffer]
    table = np.array(marks)
    busy = np.append(True, (table[:, 1:] != table[:, :-1]).any(axis=0))
    return Group(commands, table[:, busy].tolist())
