"""Which files make up the package. A checkout and an installed `armlet/` folder are laid out alike.

`setup.py` imports this before anything is installed, so it uses only the standard library.
"""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FOLDERS = ("boards", "cli", "cross", "delegates", "runtime", "toolchains")
_ROOT_FILES = ("LICENSE", "py.typed", "pyproject.toml")


def package_files() -> list[Path]:
    """Every source file that installs below `armlet/`, relative to `ROOT`, in a fixed order."""
    found = (path.relative_to(ROOT) for folder in FOLDERS for path in (ROOT / folder).rglob("*") if path.is_file())
    return sorted([*map(Path, _ROOT_FILES), *filter(_is_source, found)])


def _is_source(path: Path) -> bool:
    is_hidden = any(part.startswith(".") or part == "__pycache__" for part in path.parts)
    return not is_hidden and path.suffix not in (".so", ".o", ".pyc")
