"""What a binary asks of the machine that runs it."""

import re
from dataclasses import dataclass
from pathlib import Path

from armlet.cross import requirements
from armlet.cross.board import Board, version_of

_HARD_FLOAT = 0x400  # EF_ARM_ABI_FLOAT_HARD
LOADER = "ld-linux-armhf.so.3"
ON_EVERY_BOARD = (LOADER, "libc.so.6", "libdl.so.2", "libgcc_s.so.1", "libm.so.6", "libpthread.so.0")


@dataclass(frozen=True)
class Binary:
    architecture: str
    is_hard_float: bool
    libraries: tuple[str, ...]
    glibc: tuple[int, ...]


def read_binary(path: Path) -> Binary:
    requirements.require("pyelftools")
    from elftools.elf.dynamic import DynamicSection
    from elftools.elf.elffile import ELFFile
    from elftools.elf.gnuversions import GNUVerNeedSection

    libraries: list[str] = []
    versions: list[str] = []
    with path.open("rb") as stream:
        elf = ELFFile(stream)
        for section in elf.iter_sections():
            if isinstance(section, DynamicSection):
                libraries += [vars(tag)["needed"] for tag in section.iter_tags("DT_NEEDED")]
            elif isinstance(section, GNUVerNeedSection):
                versions += [version.name for _, needed in section.iter_versions() for version in needed]
    glibc = [version_of(match[1]) for name in versions if (match := re.fullmatch(r"GLIBC_([\d.]+)", name))]
    architecture = elf.get_machine_arch() + ("" if elf.little_endian else " (big-endian)")
    return Binary(architecture, bool(elf["e_flags"] & _HARD_FLOAT), tuple(libraries), max(glibc, default=(2, 0)))


def misfits(binary: Binary, board: Board) -> list[str]:
    """Every reason why `board` could not load `binary`."""
    if binary.architecture != "ARM":
        return [f"it is built for {binary.architecture}, not for 32-bit ARM"]
    reasons = [] if binary.is_hard_float else ["it uses the soft-float ABI, and the board is armhf"]
    if binary.glibc > board.glibc:
        reasons.append(f"it needs glibc {dotted(binary.glibc)}, and the board has {dotted(board.glibc)}")
    extra = [name for name in binary.libraries if name not in ON_EVERY_BOARD]
    return reasons + [f"it needs {name}, which a board need not have" for name in extra]


def dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
