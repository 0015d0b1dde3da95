"""`armlet inspect`, `armlet compare`, and the delegate flags."""

import json

import numpy as np
import pytest

from armlet.cli.main import main
from armlet.runtime.graph import Signature
from tests.delegates.nnapi.simulated import NAME, devices_file, network
from tests.support import graphs


@pytest.fixture
def model(tmp_path):
    path = tmp_path / "model.tflite"
    path.write_bytes(network("int8")[0])
    return path


@pytest.fixture
def command(capsys):
    def run(*words):
        status = main([str(word) for word in words])
        return status, "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--exclude-ops ADD,MAX_POOL_2D", [("neon", [0, 1, 2]), ("neon", [5])]),
        ("--exclude-ops ADD,MAX_POOL_2D --max-delegated-partitions 1", [("neon", [0, 1, 2])]),
        ("--delegate neon --first-delegate-node-index 1 --last-delegate-node-index 2", [("neon", [1, 2])]),
        ("--delegate nnapi,simulator=29 --last-delegate-node-index 4", [(NAME, [0, 1, 2, 3, 4]), ("neon", [5])]),
        ("--delegate nnapi,simulator=29 --delegate none --min-nodes-per-partition 7", []),
        (
            "--delegate neon,last_delegate_node_index=1 --delegate nnapi,simulator=30 --require-full-delegation",
            [("neon", [0, 1]), (NAME, [2, 3, 4, 5])],
        ),
    ],
)
def test_the_flags_limit_the_named_delegates_or_else_the_default(command, model, flags, expected):
    status, text = command("inspect", model, "--json", *flags.split())
    assert status == 0
    assert [(partition["delegate"], partition["nodes"]) for partition in json.loads(text)["partitions"]] == expected


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--delegate gpu", "Give one of neon, nnapi, tflite"),
        ("--max-delegated-partitions few", "max_delegated_partitions is 'few', not a whole number"),
        ("--exclude-ops AD", "exclude_ops has AD, which is not one of ABS, ADD"),
        ("--delegate none --rank-by nodes", "`--delegate none` leaves none"),
        ("--delegate nnapi,simulator=27 --require-full-delegation", "int8 needs feature level 29"),
    ],
)
@pytest.mark.parametrize("name", ["inspect", "compare"])
def test_a_bad_flag_is_one_message_and_a_failure(command, model, name, flags, message):
    status, text = command(name, model, *flags.split())
    assert status == 1
    assert text.startswith("armlet: ") and message in text


def test_run_takes_the_flags_too(command, model, tmp_path):
    np.save(tmp_path / "x.npy", network("int8")[1][0][0])
    status, text = command("run", model, "--input", tmp_path / "x.npy", "--exclude-ops", "ADD")
    assert status == 0
    assert "ADD (node 3): neon: exclude_ops has ADD" in text


def test_inspect_writes_a_page_but_not_over_the_model(command, model, tmp_path):
    assert command("inspect", model, "--html", tmp_path / "page.html", "--delegate", "nnapi,simulator=30")[0] == 0
    assert f"Partition 1 on {NAME}" in (tmp_path / "page.html").read_text(encoding="utf-8")
    status, text = command("inspect", model, "--html", model)
    assert (status, "would overwrite the model" in text) == (1, True)


def test_inspect_covers_every_signature(command, model):
    g = graphs.Builder()
    other = g.subgraph(lambda s: s.add("ABS", s.input([2])))
    model.write_bytes(g.model(g.add("NEG", g.input([2])), signatures=(Signature("other", other, {"x": 0}, {"y": 1}),)))
    (subgraph,) = json.loads(command("inspect", model, "--json")[1])["subgraphs"]
    assert (subgraph["index"], subgraph["nodes"][0]["op"]) == (other, "ABS")


@pytest.mark.parametrize("delegate", ["neon", "nnapi,simulator=29"])
def test_compare_passes_a_right_delegate(command, model, delegate):
    status, text = command("compare", model, "--delegate", delegate, "--tolerance", 0)
    assert (status, text.splitlines()[-1]) == (0, "PASS")


def test_compare_finds_an_error_injected_into_one_node_of_the_simulator(command, model, tmp_path):
    devices = devices_file(tmp_path, {"error.op": "CONV_2D", "error.occurrence": 2, "error.amount": 7})
    status, text = command("compare", model, "--delegate", f"nnapi,simulator={devices}")
    assert status == 1
    assert f"First node that differs: node 2 (CONV_2D) on {NAME}" in text
    assert "by up to 7 steps (beyond the tolerance)\nDifferences in 1 node;" in text
    assert command("compare", model, "--delegate", f"nnapi,simulator={devices}", "--tolerance", 255)[0] == 0
