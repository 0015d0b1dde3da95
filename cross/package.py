"""Cross-builds the `armlet` package for a board, and checks that the board can run it."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from armlet.cross import cache, elf, layout, native, tree
from armlet.cross.board import Board
from armlet.cross.toolchain import load_toolchain
from armlet.cross.tree import File, Tree

_OLDEST_MANYLINUX = (2, 17)
_FEATURE_MACROS = {
    "NEON": "__ARM_NEON 1",
    "VFPv4": "__ARM_FEATURE_FMA 1",
    "hardware divide": "__ARM_FEATURE_IDIV 1",
    "ARMv8": "__ARM_ARCH [89]",
}


@dataclass(frozen=True)
class Package:
    files: Tree  # each below `armlet/`
    platform_tags: tuple[str, ...]


def build_package(board: Board) -> Package:
    """Raises BuildError if the toolchain fails, or makes something that does not fit the board."""
    compiler = load_toolchain(board.toolchain)
    macros = compiler.macros_with(compiler.portable_flags)
    assumed = [feature for feature, macro in _FEATURE_MACROS.items() if re.search(f"#define {macro}", macros)]
    problems = [f"it assumes {feature}, which the board lacks" for feature in assumed if feature not in board.features]
    with tempfile.TemporaryDirectory() as folder:
        libraries = native.build_libraries(compiler, layout.ROOT, Path(folder), cache.folder() / "objects")
        binaries = [elf.read_binary(library) for library in libraries]
        files = tree.read_folder(Path(folder))
    problems += [reason for binary in binaries for reason in elf.misfits(binary, board)]
    if problems:
        reasons = "".join(f"\n  {problem}" for problem in dict.fromkeys(problems))
        raise native.BuildError(f"what the toolchain {board.toolchain} builds cannot run on {board.name}:{reasons}")
    files |= {str(name): File((layout.ROOT / name).read_bytes()) for name in layout.package_files()}
    glibc = max([_OLDEST_MANYLINUX, *(binary.glibc[:2] for binary in binaries)])
    return Package(tree.below("armlet", files), ("linux_armv7l",) if assumed else _manylinux_tags(glibc))


def _manylinux_tags(glibc: tuple[int, ...]) -> tuple[str, ...]:
    tag = f"manylinux_{glibc[0]}_{glibc[1]}_armv7l"
    return ("manylinux2014_armv7l", tag) if glibc == _OLDEST_MANYLINUX else (tag,)
