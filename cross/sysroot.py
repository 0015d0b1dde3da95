"""Debian's armhf packages, unpacked into the cache. No install script runs, and the host's apt is not touched."""

import hashlib
import io
import os
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import unquote

from armlet.cross import cache, elf, requirements

_LIBRARIES = Path("usr/lib/arm-linux-gnueabihf")
PYTHON_PACKAGES = Path("usr/lib/python3/dist-packages")
FILE_LISTS = Path("packages")  # for each package, a file `name_version_architecture` that lists its files

_PYTHON = (
    *("python3", "python3-numpy", "python3-cffi", "python3-flatbuffers", "python3-pil"),
    *("python3-pytest", "python3-pytest-xdist", "python3-hypothesis"),
    *("libstdc++6", "base-files"),  # for users' wheels; for the licence texts
)
_SYSTEM = ("linux-image-armmp", "busybox", "dropbear-bin")
_KEEP_DEBS = 'cp -al "$1/var/cache/apt/archives" "$1/debs"'


def python_sysroot(distribution: str) -> Path:
    """Python with NumPy, cffi, Pillow and pytest."""
    return _sysroot(distribution, "python", _PYTHON)


def system_sysroot() -> Path:
    """A kernel, BusyBox and Dropbear."""
    return _sysroot("bookworm", "system", _SYSTEM)


def needed_libraries(root: Path, binaries: Iterable[Path]) -> dict[str, Path]:
    """Those that every board has, and all that `binaries` need, directly or not; by the names that they ask for."""
    folders = [root / _LIBRARIES, root / _LIBRARIES.relative_to("usr")]
    wanted = [*elf.ON_EVERY_BOARD, *(name for binary in binaries for name in elf.read_binary(binary).libraries)]
    found: dict[str, Path] = {}
    while wanted:
        if (name := wanted.pop()) not in found:
            paths = [folder / name for folder in folders if (folder / name).exists()]
            if not paths:
                raise RuntimeError(f"{name} is missing from {root}; delete that folder to have it made again")
            found[name] = paths[0]
            wanted += elf.read_binary(paths[0]).libraries
    return found


def _sysroot(distribution: str, purpose: str, packages: tuple[str, ...]) -> Path:
    def make(root: Path) -> None:
        requirements.require("mmdebstrap")
        print(f"Fetching Debian {distribution}'s armhf {purpose} packages into {cache.folder()}", file=sys.stderr)
        _extract(distribution, packages, root)
        _list_files(root)
        _finish(root)

    selection = hashlib.sha256(" ".join(packages).encode()).hexdigest()[:8]
    return cache.entry(f"sysroots/{distribution}-{purpose}-{selection}", make)


def _extract(distribution: str, packages: tuple[str, ...], root: Path) -> None:
    command = [
        *("mmdebstrap", "--variant=extract", "--architectures=armhf", f"--include={','.join(packages)}"),
        f"--mode={'chrootless' if os.geteuid() else 'root'}",
        *(f"--keyring={requirements.DEBIAN_KEYRING}", "--skip=essential/unlink", f"--extract-hook={_KEEP_DEBS}"),
        *("--format=directory", distribution, str(root)),
    ]
    # It draws progress bars on a terminal, and otherwise logs each stage.
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=2) as process:
        try:
            process.wait()
        finally:  # after Ctrl-C, let it stop writing before its folder is removed
            process.terminate()
            process.wait()
    if process.returncode:
        raise RuntimeError(f"mmdebstrap could not fetch Debian {distribution} for armhf; its reason is above")


def _list_files(root: Path) -> None:
    (root / FILE_LISTS).mkdir()
    for deb in root.glob("debs/*.deb"):
        content = subprocess.run(["dpkg-deb", "--fsys-tarfile", deb], stdout=subprocess.PIPE, check=True).stdout
        with tarfile.open(fileobj=io.BytesIO(content)) as archive:
            (root / FILE_LISTS / unquote(deb.stem)).write_text("\n".join(archive.getnames()), encoding="utf-8")


def _finish(root: Path) -> None:
    """Does the little that install scripts would, and makes the tree fit for `qemu-arm -L`."""
    for path in root.iterdir():  # under -L, a /tmp or /home here would hide the host's
        if path.name not in ("bin", "boot", "lib", "sbin", "usr", FILE_LISTS.name):
            shutil.rmtree(path)
    if not (root / "lib").exists():
        (root / "lib").symlink_to("usr/lib")
    for link in [path for path in root.rglob("*") if path.is_symlink() and path.readlink().is_absolute()]:
        target = root / link.readlink().relative_to("/")
        link.unlink()
        link.symlink_to(os.path.relpath(target, link.parent))
    for name in ("blas", "lapack"):
        if (root / _LIBRARIES / name).exists():
            (root / _LIBRARIES / f"lib{name}.so.3").symlink_to(f"{name}/lib{name}.so.3")
