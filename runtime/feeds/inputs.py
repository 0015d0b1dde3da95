"""Reads files as a model's inputs."""

import os
from collections.abc import Sequence
from pathlib import Path

from armlet.runtime.feeds import arrays
from armlet.runtime.feeds.audio import from_wav
from armlet.runtime.feeds.images import Normalization, from_image
from armlet.runtime.feeds.ports import Port, Ports, read_ports
from armlet.runtime.feeds.prepared import Prepared
from armlet.runtime.graph import Array

RAW_SUFFIXES = (".raw", ".bin")


def load_inputs(
    model: str | os.PathLike[str], files: Sequence[str | os.PathLike[str]], normalization: Normalization | None = None
) -> list[Array]:
    """One array for each input of the model, from one file each. Raises ValueError for a file that does not fit."""
    if isinstance(files, str | os.PathLike):
        raise TypeError(f"files is a list with one for each input, such as [{os.fspath(files)!r}]")
    ports = read_ports(Path(model))
    if len(files) != len(ports.inputs):
        raise wrong_count(ports, len(files))
    return [prepared.values for prepared in prepare(list(map(Path, files)), ports.inputs, normalization)]


def wrong_count(ports: Ports, count: int) -> ValueError:
    wanted = "".join(f"\n  {port}" for port in ports.inputs)
    order = wanted and f", in this order:{wanted}"
    return ValueError(f"{ports.model} takes {len(ports.inputs)} input file(s), not {count}{order}")


def prepare(
    files: Sequence[Path],
    ports: Sequence[Port],
    normalization: Normalization | None = None,
    sample_rate: int | None = None,
) -> list[Prepared]:
    """Each file as the input beside it. `normalization`, for images, and `sample_rate` overrule the metadata."""

    def read(file: Path, port: Port, position: int) -> Prepared:
        if file.suffix.lower() in RAW_SUFFIXES:  # its first bytes could be anything
            return arrays.from_raw(file, port.tensor)
        with file.open("rb") as stream:
            start = stream.read(12)
        if start.startswith(b"\x93NUMPY"):
            return arrays.from_npy(file, port.tensor)
        if start.startswith(b"PK\x03\x04"):
            return arrays.from_npz(file, port.tensor, (*port.names, f"arr_{position}"), files.count(file) > 1)
        if start.startswith(b"RIFF") and start.endswith(b"WAVE"):
            return from_wav(file, port, sample_rate)
        return from_image(file, port, normalization)

    prepared = []
    for position, (file, port) in enumerate(zip(files, ports, strict=True)):
        try:
            prepared.append(read(file, port, position))
        except (ValueError, MemoryError, OverflowError) as error:  # a header can claim any size
            raise ValueError(f"{file} cannot be the input {port}: {str(error) or 'out of memory'}") from None
    return prepared
