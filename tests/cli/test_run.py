import re

import numpy as np
import pytest

from armlet.cli.main import main
from armlet.runtime.ops.base import UnknownOp
from tests.support.command import LABELS, MODEL, SEVEN, output
from tests.support.graphs import Builder

pytestmark = pytest.mark.host_only

RUN = ["run", MODEL, "--input", SEVEN]


def scores(path):
    with np.load(path) as archive:
        return archive["arr_0"].tolist()


def test_it_prints_the_top_results_and_what_ran_where():
    lines = output(*RUN, "--labels", LABELS, "--top", 2).splitlines()
    assert lines[0].split()[1:] == ["7", "seven"]
    assert lines[2:4] == ["", "On this machine:"]
    assert re.fullmatch(r"neon: \d of 9 nodes, in \d partitions?", lines[4])


def test_delegates_and_their_options_come_from_the_command_line():
    assert "numpy: 9 of 9 nodes" in output(*RUN, "--delegate", "none")
    assert "\n  CONV_2D (node 0, 3, 5)" in output(*RUN, "--delegate", "neon,exclude_ops=CONV_2D,MEAN")


@pytest.mark.parametrize("board", ["raspberrypi2", "beaglebone-black", "sama5d3", "raspberrypi4"])
def test_an_emulated_board_gives_the_hosts_integers(tmp_path, board):
    (tmp_path / "_cffi_backend.py").write_text("raise SystemExit('a file of the user shadowed a module')")
    output(*RUN, "--output", tmp_path / "host.npz")
    printed = output(*RUN, "--output", "board.npz", "--board", board, cwd=tmp_path)
    assert f"On {board} (emulated):\nneon: " in printed
    assert scores(tmp_path / "board.npz") == scores(tmp_path / "host.npz")


@pytest.fixture
def bad_files(tmp_path, monkeypatch):
    builder = Builder()
    x, y = builder.input((1, 28, 28, 1)), builder.tensor((1,), "float32")
    (tmp_path / "custom.tflite").write_bytes(
        builder.model(builder.add(UnknownOp("Mystery", custom=True), x, outputs=[y]))
    )
    (tmp_path / "cut.tflite").write_bytes(MODEL.read_bytes()[:5000])
    (tmp_path / "short.txt").write_text("a\nb\n")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "absent.tflite", "--input", SEVEN], "absent.tflite"),
        (["run", "cut.tflite", "--input", SEVEN], "cut.tflite is damaged"),
        (["run", ".", "--input", SEVEN], "neither a model nor a bundle"),
        (["run", "custom.tflite", "--input", SEVEN], "Mystery"),
        (["run", "custom.tflite", "--input", SEVEN, "--board", "sama5d3"], "Mystery"),
        (["run", MODEL], "takes 1 input file(s), not 0"),
        (["run", MODEL, "--input", "absent.png"], "absent.png: No such file"),
        (["run", MODEL, "--input", "short.txt"], "neither a .npy file nor an image"),
        ([*RUN, "--labels", "short.txt"], "the model scores 0 to 9"),
        ([*RUN, "--board", "pi"], "unknown board 'pi'"),
        ([*RUN, "--board", "absent.toml"], "absent.toml: No such file"),
        ([*RUN, "--board", "sama5d3", "--toolchain", "icc"], "unknown toolchain 'icc'"),
        ([*RUN, "--toolchain", "gcc"], "need --board"),
        ([*RUN, "--delegate", "gpu"], "gpu"),
        (["bundle", "custom.tflite", "--board", "sama5d3", "--out", "new"], "Mystery"),
        (["bundle", MODEL, "--board", "sama5d3", "--out", "."], "is a folder in use"),
        (["bundle", MODEL, "--board", "sama5d3", "--out", "short.txt"], "is a file"),
        (["deploy", "--rollback", "--ssh", "unused"], "give a MODEL, or the --dir"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_gets_one_message_and_writes_nothing(bad_files, tmp_path, capfd, arguments, message):
    before = sorted(tmp_path.iterdir())
    assert main(list(map(str, arguments))) == 1
    printed = capfd.readouterr()
    assert printed.out == ""
    assert printed.err.count("armlet: ") == 1
    assert message in printed.err
    assert sorted(tmp_path.iterdir()) == before
