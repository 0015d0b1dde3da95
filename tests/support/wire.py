"""Messages between a test and an oracle, which may differ in NumPy version, Python version and word size.

NumPy's own pickles name private modules and C types that differ between the two, so they are not used.
"""

import io
import os
import pickle
import struct

import numpy as np

_LENGTH = struct.Struct("<Q")


class _Packer(pickle.Pickler):
    def persistent_id(self, value):
        if isinstance(value, np.ndarray) and value.dtype == object:
            return "objects", value.shape, list(value.flat)
        if isinstance(value, np.ndarray):
            return "array", value.dtype.str, value.shape, value.tobytes()
        if isinstance(value, np.generic):
            return "scalar", np.asarray(value)
        if isinstance(value, np.dtype):
            return "dtype", value.str
        if isinstance(value, type) and issubclass(value, np.generic):
            return "type", np.dtype(value).str
        if isinstance(value, os.PathLike):
            return "path", os.fspath(value)
        return None


class _Unpacker(pickle.Unpickler):
    def persistent_load(self, record):
        match record:
            case "objects", shape, items:
                return np.array(items, object).reshape(shape)
            case "array", dtype, shape, data:
                return np.ndarray(shape, dtype, bytearray(data))
            case "scalar", array:
                return array[()]
            case "dtype", dtype:
                return np.dtype(dtype)
            case "type", dtype:
                return np.dtype(dtype).type
            case "path", text:
                return text
        raise pickle.UnpicklingError(f"unknown record {record[0]}")


def pack(value):
    buffer = io.BytesIO()
    _Packer(buffer, protocol=4).dump(value)
    return buffer.getvalue()


def unpack(message):
    return _Unpacker(io.BytesIO(message)).load()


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
