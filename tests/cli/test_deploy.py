"""Deploys over real SSH to a real kernel, which `armlet emulate` boots on a loopback port."""

import contextlib
import io
import re
import shlex
import signal
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from armlet.cross import ssh
from armlet.cross.qemu_system import HOST
from armlet.runtime.feeds.inference import infer
from armlet.runtime.feeds.inputs import load_inputs
from armlet.runtime.settings import Settings
from tests.delegates.nnapi.simulated import NAME, devices_file
from tests.support.command import ARMLET, LABELS, MODEL, SEVEN, armlet, output, refusal
from tests.support.graphs import Builder

pytestmark = [pytest.mark.host_only, pytest.mark.slow]

FOLDER = "it's my $model; really"


@dataclass
class Board:
    port: int
    config: Path
    connection: ssh.Connection

    def options(self, config=None):
        return ["--ssh", HOST, "--ssh-config", config or self.config]

    def shell(self, script, *arguments, stdin=b""):
        return self.connection.run(script, *arguments, stdin=stdin)

    def scores(self, folder):
        """What the release in use answers for the sample, through its launcher."""
        script = 'cat >/tmp/in.png; "$1/current/run" --input /tmp/in.png --output /tmp/out.npz >&2; cat /tmp/out.npz'
        return np.load(io.BytesIO(self.shell(script, folder, stdin=SEVEN.read_bytes())))["arr_0"].tolist()


@contextlib.contextmanager
def emulated(*options):
    """Also checks that Ctrl-C stops the board and clears up."""
    with subprocess.Popen([*ARMLET, "emulate", *options], stdout=subprocess.PIPE, text=True) as process:
        try:
            printed = "".join(process.stdout.readline() for _ in range(4))
            port = int(re.search(r"127\.0\.0\.1:(\d+)", printed)[1])
            config = Path(shlex.split(printed.splitlines()[-1])[-1])
            with ssh.connect(HOST, config) as connection:
                yield Board(port, config, connection)
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
    assert not config.parent.exists()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


def host_scores(model):
    return infer(model, load_inputs(model, [SEVEN]), Settings()).outputs[0].values.tolist()


@pytest.fixture
def large_model(tmp_path):
    """Takes the same input as the example. Its 3 MB of random weights do not compress."""
    builder = Builder()
    image = builder.input((1, 28, 28, 1), "int8", (1 / 255, -128))
    weights = builder.constant(builder.random((4000, 784), "int8", -127), quantization=(1e-3, 0))
    scores = builder.add("FULLY_CONNECTED", image, weights, None, quantization=(0.05, 0))
    (tmp_path / "large.tflite").write_bytes(builder.model(scores))
    return tmp_path / "large.tflite"


def test_a_bare_256_mb_board_survives_a_cut_deployment_and_rolls_back(tmp_path, large_model):
    with emulated("--board", "sama5d3", "--no-python") as board:
        assert b"python" not in board.shell("ls /bin")
        assert 200_000 < int(board.shell("grep MemTotal /proc/meminfo").split()[1]) <= 256 * 1024
        assert "it has no python3" in output("doctor", *board.options())

        printed = output("deploy", MODEL, "--labels", LABELS, "--self-contained", "--dir", FOLDER, *board.options())
        assert "identical to this machine's" in printed
        assert board.scores(FOLDER) == host_scores(MODEL)

        relay = shlex.join([sys.executable, str(Path(__file__).with_name("cutting_relay.py")), "%p", "1500000"])
        (tmp_path / "flaky").write_text(f"{board.config.read_text()}ProxyCommand {relay}\n")
        second = ["deploy", large_model, "--dir", FOLDER]
        assert f"the connection to {HOST} failed" in refusal(*second, *board.options(tmp_path / "flaky"))
        assert board.scores(FOLDER) == host_scores(MODEL)

        assert re.search(r"(?s)Copied 1 of \d+ files.*Release 2 is current", output(*second, *board.options()))
        assert board.scores(FOLDER) == host_scores(large_model)

        assert "Release 1 is current" in output("deploy", "--rollback", "--dir", FOLDER, *board.options())
        assert board.scores(FOLDER) == host_scores(MODEL)
        assert board.shell('ls "$1"', FOLDER).split() == [b"current", b"releases"]


@pytest.fixture(scope="module")
def board():
    with emulated("--board", "beaglebone-black") as running:
        yield running


@pytest.mark.xdist_group("board with Python")
class TestOnABoardWithPython:
    def test_a_full_disk_leaves_the_old_release_working(self, board, large_model):
        board.shell("mkdir /small; mount -t tmpfs -o size=16m small /small")
        deploy = ["--dir", "/small/model", *board.options()]
        assert "Python comes along" not in output("deploy", MODEL, "--input", SEVEN, *deploy)
        assert "Nothing has changed" in output("deploy", MODEL, *deploy)
        board.shell("head -c 1000000 /dev/zero >/small/spare; cat /dev/zero >/small/fill || rm /small/spare")
        assert "No space left on device" in refusal("deploy", large_model, *deploy)
        assert board.scores("/small/model") == host_scores(MODEL)
        assert board.shell("ls /small/model").split() == [b"current", b"releases"]

    def test_run_takes_ssh_as_it_takes_board(self, board, tmp_path):
        (model := tmp_path / "it's $odd\n.tflite").write_bytes(MODEL.read_bytes())
        flags = [
            "--output",
            tmp_path / "out.npz",
            "--delegate",
            f"nnapi,simulator={devices_file(tmp_path, {'ops': []})}",
        ]
        assert f"On {HOST}:\n{NAME}: 0 of 9 nodes\nneon: " in output("run", model, SEVEN, *flags, *board.options())
        assert np.load(tmp_path / "out.npz")["arr_0"].tolist() == host_scores(MODEL)

    def test_the_users_tests_run_there_and_report_here(self, board, tmp_path):
        test = "import os, armlet.runtime\ndef test_a(): assert os.uname().nodename == 'emulated-board'\n"
        (tmp_path / "test_mine.py").write_text(f"{test}def test_b(): assert False\n")
        done = armlet("test", *board.options(), "--junit-xml", "out/report.xml", cwd=tmp_path)
        assert done.returncode == 1, done.stdout + done.stderr
        suite = ElementTree.parse(tmp_path / "out/report.xml").find("testsuite")
        assert (suite.get("tests"), suite.get("failures")) == ("2", "1")

    def test_the_users_host_key_checking_holds(self, board, tmp_path):
        (tmp_path / "config").write_text(f"UserKnownHostsFile /dev/null\n{board.config.read_text()}")
        assert "Host key verification failed" in refusal("deploy", MODEL, *board.options(tmp_path / "config"))
