"""Gathers everything that runs one model on one board."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from armlet.cross import bundled, tree
from armlet.cross.board import Board
from armlet.cross.bundled import Bundled
from armlet.cross.fitness import require_fit
from armlet.cross.package import build_package
from armlet.cross.python_runtime import bytecode, python_runtime
from armlet.cross.tree import File, Tree
from armlet.runtime.feeds.images import image_layout
from armlet.runtime.feeds.labels import load_labels
from armlet.runtime.feeds.ports import read_ports
from armlet.runtime.feeds.results import require_fitting_labels
from armlet.runtime.settings import Settings

APPLICATION, LAUNCHER, PYTHON = "app.py", "run", "run-python"

# Both resolve their folder first, so that a running program keeps its release when `current` moves on.
_PYTHON_SCRIPT = """#!/bin/sh
# Python, with this bundle's Armlet on its path.
ARMLET_BUNDLE=$(dirname "$(readlink -f "$0")")
case $ARMLET_BUNDLE in *:*) echo "Python cannot import from $ARMLET_BUNDLE: its name has a colon" >&2; exit 1 ;; esac
PYTHONPATH=$ARMLET_BUNDLE/lib${{PYTHONPATH:+:$PYTHONPATH}}
export ARMLET_BUNDLE PYTHONPATH
exec {python} "$@"
"""
_LAUNCHER_SCRIPT = f"""#!/bin/sh
bundle=$(dirname "$(readlink -f "$0")")
exec "$bundle/{PYTHON}" {{arguments}} "$@"
"""


@dataclass(frozen=True)
class Contents:
    """What the user puts in a bundle."""

    model: Bundled
    application: Path | None = None


def make_bundle(contents: Contents, board: Board, is_self_contained: bool) -> dict[str, File]:
    """Raises, before it builds anything, if the model cannot run on the board."""
    given, settings = contents.model, contents.model.settings or Settings()
    files = {bundled.MANIFEST: File(given.manifest().encode())}
    _require_usable(contents)
    if given.labels:
        files[bundled.LABELS] = File(given.labels.read_bytes())
    if contents.application:
        files[APPLICATION] = File(contents.application.read_bytes())
    require_fit(given.model, settings, board)
    if settings.devices_file:
        files[bundled.DEVICES] = File(settings.devices_file.read_bytes())
    files[bundled.MODEL] = File(given.model.read_bytes())
    package = build_package(board).files
    files |= tree.below("lib", package)
    if is_self_contained:
        files |= tree.below("lib", bytecode(package, board.distribution))
        files |= tree.below("python", python_runtime(board.distribution))
    python = '"$ARMLET_BUNDLE/python/bin/python3"' if is_self_contained else "python3"
    arguments = (
        f'"$bundle/{APPLICATION}"' if contents.application else '"$bundle/lib/armlet/cli/__main__.py" run "$bundle"'
    )
    files[PYTHON] = File(_PYTHON_SCRIPT.format(python=python).encode(), is_executable=True)
    files[LAUNCHER] = File(_LAUNCHER_SCRIPT.format(arguments=arguments).encode(), is_executable=True)
    return {**files, tree.CHECKSUMS: tree.checksums(files)}


def _require_usable(contents: Contents) -> None:
    """Raises for labels or a normalisation with which every run on the board would fail."""
    given = contents.model
    ports, labels = read_ports(given.model), load_labels(given.labels) if given.labels else None
    channels = [layout.channels for port in ports.inputs if (layout := image_layout(port.tensor))]
    if given.normalization:
        given.normalization.require_valid(max(channels, default=1))
    if labels and not contents.application:  # which may number its classes as it likes
        require_fitting_labels(labels, [port.tensor for port in ports.outputs])


def require_writable(path: Path) -> None:
    """A bundle replaces no folder, since an application may have left its data there."""
    if path.is_dir() and (_is_archive(path) or any(path.iterdir())):
        raise ValueError(f"{path} is a folder in use; remove it, or give a new folder or a .tar.gz")
    if path.is_file() and not _is_archive(path):
        raise ValueError(f"{path} is a file; give a new folder or a .tar.gz")


def write_bundle(files: Tree, path: Path) -> None:
    """As a folder; or, for NAME.tar.gz, as an archive of the folder NAME. It appears whole or not at all."""
    require_writable(path)
    if _is_archive(path):
        name = path.name.removesuffix(".tar.gz").removesuffix(".tgz") or "bundle"
        tree.write_whole(path, File(tree.to_tar_gz(tree.below(name, files))))
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        tree.write_folder(files, Path(folder, "bundle"))
        Path(folder, "bundle").replace(path)


def _is_archive(path: Path) -> bool:
    return path.name.endswith((".tar.gz", ".tgz"))
