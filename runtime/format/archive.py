"""The ZIP archive that may follow a model in its file, holding labels and vocabularies."""

from __future__ import annotations

import io
import zipfile
import zlib
from collections.abc import Mapping

_MOST_BYTES = 256 << 20  # unpacked; far above any vocabulary
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, OverflowError)


def packed_files(model: bytes | memoryview | None) -> dict[str, bytes]:
    """By name. Raises ValueError for a damaged archive."""
    stream = io.BytesIO(model or b"")
    try:
        if not zipfile.is_zipfile(stream):
            return {}
        with zipfile.ZipFile(stream) as archive:
            entries = archive.infolist()
            if sum(entry.file_size for entry in entries) > _MOST_BYTES:
                raise ValueError(f"they would take over {_MOST_BYTES >> 20} MiB")
            return {entry.filename: archive.read(entry) for entry in entries}
    except _DAMAGE as error:
        raise ValueError(f"The files packed with the model cannot be read: {error}") from None


def with_files(model: bytes, files: Mapping[str, bytes]) -> bytes:
    """Stored uncompressed, as TensorFlow Lite's own readers require, and undated, so that a build repeats."""
    stream = io.BytesIO(model)
    stream.seek(0, io.SEEK_END)
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return stream.getvalue()
