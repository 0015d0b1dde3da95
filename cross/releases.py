"""The releases of one model in one folder of a board. `release.sh` is the half that runs there."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from armlet.cross import tree
from armlet.cross.ssh import Connection, RemoteError
from armlet.cross.tree import Tree


@dataclass(frozen=True)
class Staged:
    """A whole, checked copy of a bundle that is not in use yet."""

    name: str
    files_sent: int
    bytes_sent: int
    is_current: bool  # the release in use has just these files


@dataclass(frozen=True)
class Releases:
    connection: Connection
    folder: str  # absolute, or from the folder of a login

    @contextlib.contextmanager
    def stage(self, files: Tree) -> Iterator[Staged]:
        """Copies the files that the current release lacks. Unless it is activated, the copy is then removed."""
        name = f"staging-{secrets.token_hex(4)}"
        try:
            yield self._copy(files, name)
        finally:
            with contextlib.suppress(RemoteError):  # with the board out of reach, the next deployment does it
                self._step("discard", name)

    def python(self, staged: Staged, *arguments: str, stdin: bytes) -> bytes:
        return self._step("python", staged.name, *arguments, stdin=stdin)

    def activate(self, staged: Staged) -> int:
        """Switches to it, keeps the release before, and drops any other. Returns its number."""
        return int(self._step("activate", staged.name))

    def current(self) -> int:
        return int(self._step("current"))

    def roll_back(self) -> int:
        """Switches to the release before, if its files are intact. Returns its number."""
        return int(self._step("rollback"))

    def _copy(self, files: Tree, name: str) -> Staged:
        checks, *paths = os.fsdecode(self._step("stage", name, stdin=files[tree.CHECKSUMS].content)).split("\0")
        right = {line.removesuffix(": OK") for line in checks.splitlines() if line.endswith(": OK")} | {tree.CHECKSUMS}
        others = [path for path in paths if path and path.removeprefix("./") not in right]
        # The .pyc files that the board wrote stay: Python checks each against its source.
        stale = [path for path in others if "/__pycache__/" not in path or path.removeprefix("./") in files]
        changed = {path: file for path, file in files.items() if path not in right}
        archive = tree.to_tar_gz({**changed, ".sent": tree.checksums(changed)}) if changed else b""
        if stale:
            self._step("remove", name, stdin=os.fsencode("\0".join(stale)))
        if changed:
            self._step("unpack", name, stdin=archive)
        return Staged(name, len(changed), len(archive), is_current=not stale and not changed)

    def _step(self, step: str, *arguments: str, stdin: bytes = b"") -> bytes:
        script = Path(__file__).with_name("release.sh").read_text()
        return self.connection.run(script, self.folder, step, *arguments, stdin=stdin)
