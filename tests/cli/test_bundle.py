import os
import subprocess
import tarfile

import pytest

from armlet.cross import qemu_user
from armlet.cross.bundled import read_bundle
from tests.delegates.nnapi.simulated import NAME, devices_file
from tests.support.command import LABELS, MODEL, SEVEN, output

pytestmark = pytest.mark.host_only

BUNDLE = ["bundle", MODEL, "--board", "imx6q", "--labels", LABELS]
APP = """
import sys
from armlet.cross.bundled import read_bundle

bundle = read_bundle()
print(bundle.settings.threads, bundle.interpreter().delegation_report().nodes[0].runs_on, sys.argv[1:])
"""


@pytest.fixture
def launch(tmp_path):
    """Runs a bundle's launcher, through a link, with the emulated Python as the board's own."""
    python = qemu_user.emulated_python("bookworm", "cortex-a9")
    (tmp_path / "python3").write_text(f'#!/bin/sh\nexec "{python}" "$@"\n')
    (tmp_path / "python3").chmod(0o755)

    def run(bundle, *arguments):
        (tmp_path / "link").symlink_to(bundle / "run")
        environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        return subprocess.check_output([tmp_path / "link", *arguments], env=environment, text=True)

    return run


def test_the_launcher_classifies_with_the_bundles_labels(tmp_path, launch):
    output(*BUNDLE, "--out", tmp_path / "my bundle")
    subprocess.run(["sha256sum", "--quiet", "-c", "SHA256SUMS"], cwd=tmp_path / "my bundle", check=True)
    assert launch(tmp_path / "my bundle", "--input", SEVEN).split()[1:3] == ["7", "seven"]


def test_an_application_gets_the_options_and_its_arguments(tmp_path, launch):
    (tmp_path / "mine.py").write_text(APP)
    output(*BUNDLE, "--app", tmp_path / "mine.py", "--threads", 3, "--mean", "1,2,3", "--out", tmp_path / "out")
    assert launch(tmp_path / "out", "a b") == "3 neon ['a b']\n"
    assert read_bundle(tmp_path / "out").normalization == ((1, 2, 3), (127.5,))


def test_a_bundle_carries_the_delegate_flags_and_the_simulators_devices(tmp_path):
    devices = devices_file(tmp_path, {"ops": ["CONV_2D"]})
    flags = ["--delegate", f"nnapi,simulator={devices}", "--max-delegated-partitions", 1]
    output(*BUNDLE, *flags, "--out", tmp_path / "out")
    devices.unlink()
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    assert f"{NAME}: 1 of 9 nodes, in 1 partition" in output("run", moved, SEVEN)


@pytest.mark.parametrize("distribution", ["bookworm", "trixie"])
def test_a_self_contained_bundle_is_small_licensed_and_repeatable(tmp_path, distribution):
    archives = [tmp_path / folder / "digits.tar.gz" for folder in ("first", "second")]
    for archive in archives:
        output(*BUNDLE, "--self-contained", "--distribution", distribution, "--out", archive)
    assert archives[0].read_bytes() == archives[1].read_bytes()
    assert archives[0].stat().st_size < 40e6
    with tarfile.open(archives[0]) as archive:
        names = set(archive.getnames())
    for package in ("libc6", "python3-numpy", "python3-cffi-backend", "libblas3"):
        assert f"digits/python/licenses/{package}.copyright" in names
    assert {"digits/python/licenses/common-licenses/LGPL-2.1", "digits/lib/armlet/LICENSE"} <= names
    assert any("/numpy/__pycache__/__init__." in name for name in names)


@pytest.mark.parametrize(("manifest", "cause"), [('{"format": 2}', "it has format 2"), ("[", "cannot be read")])
def test_a_bundle_of_another_format_is_refused(tmp_path, manifest, cause):
    (tmp_path / "bundle.json").write_text(manifest)
    with pytest.raises(ValueError, match=cause):
        read_bundle(tmp_path)
