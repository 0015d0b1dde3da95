"""Whole messages over a pipe."""

import struct

_LENGTH = struct.Struct("<Q")


def send(stream, message):
    stream.write(_LENGTH.pack(len(message)) + message)
    stream.flush()


def receive(stream):
    """The next message. Raises EOFError if the other side has gone."""
    (length,) = _LENGTH.unpack(_read(stream, _LENGTH.size))
    return _read(stream, length)


def _read(stream, count):
    data = stream.read(count)
    if len(data) < count:
        raise EOFError
    return data
