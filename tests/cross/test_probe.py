import pytest

from armlet.cross.board import load_board
from armlet.cross.doctor import examine_probed
from armlet.cross.probe import TOOLS, Probe

pytestmark = pytest.mark.host_only

MODULES = ("numpy", "_cffi_backend", "flatbuffers")
DEBIAN = {
    "machine": "armv7l",
    "kernel": "6.1",
    "user": "1000",
    "cores": "2",
    "part": "0xc07",
    "ram_kb": "500000",
    "features": "half thumb neon vfpv3 vfpv4",
    "free_kb": "",
    "codename": "trixie",
    "python": "3.13",
    "python_abi": "arm-linux-gnueabihf",
    "glibc": "2.41",
    "numpy": "2.2.4",
    **{f"has_{name}": "yes" for name in (*TOOLS, *MODULES, "apt-get", "armhf_loader")},
}


def probe(**changes):
    return Probe("board", {key: value for key, value in (DEBIAN | changes).items() if value is not None})


def test_a_board_is_described_as_found():
    board = probe().board()
    assert (board.core, board.fpu, board.threads, board.ram_mb) == ("Cortex-A7", "neon-vfpv4", 2, 488)
    assert (board.distribution, probe().python_problem) == ("trixie", None)


def test_a_board_file_gives_the_choices_but_not_the_hardware():
    board = probe().board(load_board("raspberrypi2").using("gcc"))
    assert (board.toolchain, board.threads, board.ram_mb, board.delegates) == ("gcc", 2, 488, {"neon": {}})


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"machine": "armv6l", "features": "half vfp"}, "it is armv6l"),
        ({"machine": "x86_64", "features": None}, "it is x86_64"),
        ({"features": "half thumb"}, "with VFPv3"),
        ({"has_sha256sum": None}, "lacks sha256sum"),
    ],
)
def test_an_unfit_board_is_refused_and_the_doctor_agrees(changes, cause):
    with pytest.raises(ValueError, match=cause):
        probe(**changes).board()
    (finding,) = [finding for finding in examine_probed(probe(**changes)) if finding.is_fatal]
    assert cause in finding.detail


@pytest.mark.parametrize(
    ("changes", "problem", "remedy"),
    [
        ({"python": None}, "no python3", "sudo apt-get install python3-numpy"),
        ({"has__cffi_backend": None}, "lacks _cffi_backend", "sudo apt-get install"),
        ({"python": "3.9"}, "its Python is 3.9", "brings its own"),
        ({"python_abi": "aarch64-linux-gnu"}, "for aarch64", "brings its own"),
        ({"glibc": None}, "with glibc", "brings its own"),
        ({"numpy": "1.19.5", "has_apt-get": None}, "its NumPy is 1.19.5", "brings its own"),
    ],
)
def test_an_unfit_python_is_named_with_its_remedy(changes, problem, remedy):
    finding = examine_probed(probe(**changes))[-1]
    assert problem in finding.detail
    assert remedy in finding.remedy
    assert not finding.is_fatal
