"""`--limit`, here, on a board and in a bundle."""

import numpy as np
import pytest

from armlet.cli.main import main
from armlet.runtime import limits
from tests.support.command import MODEL, SEVEN, output, refusal
from tests.support.graphs import Builder

pytestmark = pytest.mark.host_only


@pytest.fixture
def deep_model(tmp_path, monkeypatch):
    """Its tensors have 13 axes, which is one too many. Its input is x.npy."""
    monkeypatch.chdir(tmp_path)
    before, g = limits.set_limits(rank=13), Builder()
    (tmp_path / "deep.tflite").write_bytes(g.model(g.add("ABS", g.input((1,) * 13))))
    limits.set_limits(**before)
    np.save("x.npy", -2.0)
    return "deep.tflite"


@pytest.mark.parametrize(
    "command",
    [
        ["run", "x.npy"],
        ["inspect"],
        ["compare"],
        ["bench", "--num_runs=1", "--warmup_runs=0"],
        ["inspect", "--board=raspberrypi2"],
    ],
    ids=" ".join,
)
def test_it_lets_a_refused_model_through_for_one_command(deep_model, capsys, command):
    words = [command[0], deep_model, *command[1:]]
    assert main([*words, "--limit", "nodes=5", "--limit", "rank=13"]) == 0
    assert limits.changed() == {}
    assert main(words) == 1
    assert "the limit is 12; raise it with set_limits(rank=...) or --limit rank=..." in capsys.readouterr().err


def test_a_bundle_keeps_it_and_the_flag_overrules_the_bundle(deep_model):
    bundle = ["bundle", deep_model, "--board=imx6q", "--out=out"]
    assert "--limit rank=" in refusal(*bundle)
    output(*bundle, "--limit", "rank=13")
    assert output("run", "out", "x.npy").split()[0] == "2.000"
    assert "the limit is 11" in refusal("run", "out", "x.npy", "--limit", "rank=11")


@pytest.mark.parametrize(
    ("flag", "cause"),
    [("depth=3", "the limits are tensor_bytes, "), ("rank", "is not NAME=N"), ("rank=0", "not a whole number above 0")],
)
def test_a_mistake_in_it_is_named(flag, cause):
    assert cause in refusal("run", MODEL, SEVEN, "--limit", flag)
