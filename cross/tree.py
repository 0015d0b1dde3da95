"""A folder's worth of files held in memory, and the forms it takes on disk. The same tree gives the same bytes."""

import gzip
import hashlib
import io
import os
import tarfile
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

CHECKSUMS = "SHA256SUMS"
_YEAR_2000 = 946_684_800


@dataclass(frozen=True)
class File:
    content: bytes
    is_executable: bool = False

    @classmethod
    def read(cls, path: Path) -> "File":
        return cls(path.read_bytes(), bool(path.stat().st_mode & 0o100))

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @property
    def mode(self) -> int:
        return 0o755 if self.is_executable else 0o644

    @property
    def mtime(self) -> int:
        """Follows the content, because Python trusts a .pyc while its source keeps its size and time."""
        return _YEAR_2000 + int(self.sha256[:7], 16)


Tree = Mapping[str, File]  # by relative path


def read_folder(folder: Path) -> dict[str, File]:
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {str(path.relative_to(folder)): File.read(path) for path in paths}


def below(folder: str, tree: Tree) -> dict[str, File]:
    return {f"{folder}/{name}": file for name, file in tree.items()}


def size(tree: Tree) -> int:
    return sum(len(file.content) for file in tree.values())


def checksums(tree: Tree) -> File:
    """A list for `sha256sum -c`."""
    return File("".join(f"{tree[name].sha256}  {name}\n" for name in sorted(tree)).encode(errors="surrogateescape"))


def fingerprint(tree: Tree) -> str:
    return checksums(tree).sha256[:20]


def write_folder(tree: Tree, folder: Path) -> None:
    for name, file in tree.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.content)
        path.chmod(file.mode)
        os.utime(path, (file.mtime, file.mtime))


def to_tar_gz(tree: Tree) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name, file in sorted(tree.items()):
            member = tarfile.TarInfo(name)
            member.size, member.mode, member.mtime = len(file.content), file.mode, file.mtime
            archive.addfile(member, io.BytesIO(file.content))
    return gzip.compress(buffer.getvalue(), compresslevel=6, mtime=0)


def write_whole(path: Path, file: File) -> None:
    """Replaces the file at `path` all at once, so that an interruption loses nothing."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        partial = Path(folder, path.name)
        partial.write_bytes(file.content)
        partial.chmod(file.mode)
        partial.replace(path)
