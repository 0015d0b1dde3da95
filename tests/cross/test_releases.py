"""The release steps under this machine's own shell and GNU tools. `tests/cli/test_deploy.py` runs them on BusyBox."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from armlet.cross import tree
from armlet.cross.releases import Releases
from armlet.cross.ssh import RemoteError, connect
from armlet.cross.tree import File

pytestmark = pytest.mark.host_only

# In place of ssh: greets as a login script might, and gives the command to a shell, as a server does.
FAKE_SSH = """#!/bin/sh
case "$*" in *"-O exit"*) exit ;; esac
for command; do :; done
echo Welcome
cd "$BOARD_HOME" && exec sh -c "$command"
"""
ODD_NAME = '-it\'s $(touch pwned) "a" *;\nfolder'


@dataclass
class Board:
    releases: Releases
    folder: Path

    def deploy(self, **files):
        with self.releases.stage(bundle(**files)) as staged:
            return staged, self.releases.activate(staged)

    def current(self):
        files = tree.read_folder(self.folder / "current")
        return {name: file.content.decode() for name, file in files.items() if name not in ("SHA256SUMS", ".previous")}


def bundle(**texts):
    files = {name: File(text.encode()) for name, text in texts.items()}
    return {**files, tree.CHECKSUMS: tree.checksums(files)}


@pytest.fixture
def board(tmp_path, monkeypatch):
    tree.write_folder({"ssh": File(FAKE_SSH.encode(), is_executable=True)}, tmp_path / "bin")
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("BOARD_HOME", str(tmp_path / "home"))
    with connect("board") as connection:
        yield Board(Releases(connection, ODD_NAME), tmp_path / "home" / ODD_NAME)
    assert {path.name for path in (tmp_path / "home").iterdir()} <= {ODD_NAME}


def test_only_changes_are_sent_and_the_release_before_is_untouched(board):
    board.deploy(same="1", changed="old", dropped="x")
    staged, number = board.deploy(same="1", changed="new", added="y")
    assert (staged.files_sent, number) == (2, 2)
    assert board.current() == {"same": "1", "changed": "new", "added": "y"}
    assert board.releases.roll_back() == 1
    assert board.current() == {"same": "1", "changed": "old", "dropped": "x"}


def test_the_same_bundle_is_known_to_be_current(board):
    board.deploy(a="1", b="2")
    for files, is_current in [({"a": "1", "b": "2"}, True), ({"a": "1"}, False)]:
        with board.releases.stage(bundle(**files)) as staged:
            assert (staged.files_sent, staged.is_current) == (0, is_current)


def test_a_file_that_rotted_on_the_board_is_sent_again(board):
    board.deploy(a="1", b="2")
    (board.folder / "current/a").write_text("9")
    assert board.deploy(a="1", b="2")[0].files_sent == 1
    assert board.current() == {"a": "1", "b": "2"}
    with pytest.raises(RemoteError, match="is damaged"):
        board.releases.roll_back()


def test_a_copy_that_fails_its_checksums_is_discarded(board, tmp_path):
    board.deploy(a="1")
    bad_disk = f'#!/bin/sh\n{shutil.which("tar")} "$@" && echo noise >>a\n'
    tree.write_folder({"tar": File(bad_disk.encode(), is_executable=True)}, tmp_path / "bin")
    with pytest.raises(RemoteError, match="does not match"):
        board.deploy(a="2")
    assert board.current() == {"a": "1"}
    assert not list(board.folder.glob("staging-*"))


def test_a_rejected_release_is_never_returned_to(board):
    board.deploy(a="good")
    board.deploy(a="bad")
    board.releases.roll_back()
    board.deploy(a="next")
    assert sorted(path.name for path in (board.folder / "releases").iterdir()) == ["1", "3"]
    board.releases.roll_back()
    assert board.current() == {"a": "good"}
    with pytest.raises(RemoteError, match="no earlier release"):
        board.releases.roll_back()


def test_a_deployment_that_another_overtakes_fails_whole(board):
    with board.releases.stage(bundle(a="slow")) as slow:
        board.deploy(a="fast")
        with pytest.raises(RemoteError):
            board.releases.activate(slow)
    assert board.current() == {"a": "fast"}


def test_a_folder_with_the_users_own_files_is_left_alone(board):
    (board.folder / "releases/mine").mkdir(parents=True)
    with pytest.raises(RemoteError, match="did not deploy"):
        board.deploy(a="1")
    with pytest.raises(RemoteError, match="nothing is deployed"):
        board.releases.roll_back()
    assert [path.name for path in board.folder.rglob("*")] == ["releases", "mine"]
