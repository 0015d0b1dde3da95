import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from armlet.delegates.tflite import delegate
from armlet.runtime import load_delegate
from armlet.runtime.ops.base import UnknownOp
from tests.delegates.nnapi.simulated import network
from tests.runtime.toy_delegate import only_on
from tests.support import graphs, oracle

pytestmark = [pytest.mark.host_only, pytest.mark.slow]

PROGRAM = """
import json, sys
import numpy as np
import armlet.runtime as tflite

library, options, inputs = json.loads(sys.argv[1])
try:
    delegates = [tflite.load_delegate(library, options)]
    interpreter = tflite.Interpreter(model_content=sys.stdin.buffer.read(), experimental_delegates=delegates)
    for detail, value in zip(interpreter.get_input_details(), inputs):
        interpreter.resize_tensor_input(detail["index"], np.shape(value))
    interpreter.allocate_tensors()
except (ValueError, RuntimeError) as error:
    sys.exit(print(json.dumps({"error": str(error), "is_os_error": isinstance(error, OSError)})))
for detail, value in zip(interpreter.get_input_details(), inputs):
    interpreter.set_tensor(detail["index"], np.array(value, detail["dtype"]))
interpreter.invoke()
outputs = [interpreter.get_tensor(detail["index"]).tolist() for detail in interpreter.get_output_details()]
print(json.dumps(interpreter.delegation_report().to_dict() | {"outputs": outputs}))
"""


def site_of(tflite):
    from pathlib import Path

    return str(Path(tflite.__file__).parents[1])


@pytest.fixture(scope="module", params=["tflite-runtime", "litert"])
def run(request):
    """Runs a model on Armlet, in a Python that has this TensorFlow Lite installed."""
    if request.param == "tflite-runtime" and sys.version_info >= (3, 12):
        pytest.skip("tflite-runtime has no wheel for this Python")
    path = [oracle.call(site_of, on=request.param), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, path))}

    def run_model(model, library, options=None, inputs=()):
        command = [sys.executable, "-c", PROGRAM, json.dumps([str(library), options, inputs])]
        return json.loads(
            subprocess.run(command, input=model, env=environment, stdout=subprocess.PIPE, check=True).stdout
        )

    return run_model


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    library = tmp_path_factory.mktemp("plugin") / "libvendor.so.1"
    source = Path(__file__).with_name("plugin.c")
    compiler = [sys.executable, "-m", "ziglang", "cc", "-std=c11", "-O1", "-Wall", "-Wextra", "-Werror"]
    subprocess.run([*compiler, "-shared", "-fPIC", source, "-o", library], check=True)
    return library


def vendor_model():
    g = graphs.Builder()
    x = g.add("NEG", g.input([3]))
    x = g.add(UnknownOp("vendor-scale", custom=True), x, outputs=[g.tensor([3], "float32")])
    return g.model(g.add("NEG", g.add("RESHAPE", x, g.constant([1, 3]))))


def test_a_plugin_gets_its_options_and_its_nodes_and_neon_gets_the_rest(run, plugin):
    result = run(vendor_model(), plugin, {"factor": 2.5}, [[1, -2, 4]])
    assert result["outputs"] == [[[2.5, -5, 10]]]
    assert [(p["delegate"], p["nodes"]) for p in result["partitions"]] == [
        ("libvendor.so.1", [0, 1]),
        ("neon", [2]),
        ("libvendor.so.1", [3]),
    ]
    assert result["nodes"][2]["reason"] == "libvendor.so.1: the plugin does not take it"


def test_armlets_own_options_limit_a_plugin_and_do_not_reach_it(run, plugin):
    result = run(vendor_model(), plugin, {"factor": "2", "exclude_ops": "NEG"}, [[1, -2, 4]])
    assert result["outputs"] == [[[2, -4, 8]]]
    assert [node["index"] for node in result["nodes"] if node["runs_on"] == "libvendor.so.1"] == [1]


def test_a_plugin_that_does_not_load_raises_what_tflite_runtime_raises(run, plugin):
    refused, missing = run(b"", plugin, {"speed": 1}), run(b"", "libedgetpu.so.1")
    assert refused == {
        "error": f"Failed to load delegate from {plugin}\nthe plugin's one option is factor",
        "is_os_error": False,
    }
    assert missing["is_os_error"] and missing["error"].startswith("Failed to load delegate from libedgetpu.so.1\n")


def test_with_no_plugin_it_runs_every_node_at_the_present_shapes(run):
    model, feeds = network("float32")
    batch = np.concatenate([feeds[0][0], feeds[1][0]])
    result = run(model, "tflite", {"first_delegate_node_index": 1}, [batch.tolist()])
    assert [p["nodes"] for p in result["partitions"] if p["delegate"] == "tflite"] == [[1, 2, 3, 4, 5]]
    expected = np.concatenate([outputs[0] for outputs in graphs.run(only_on(model), feeds)])
    graphs.assert_same([[np.array(result["outputs"][0], np.float32)]], [[expected]])


def test_an_op_that_neither_runtime_has_is_listed_with_both_causes(run):
    error = run(vendor_model(), "tflite")["error"]
    assert "node 1  vendor-scale  a custom op that Armlet does not have" in error
    assert "tflite: Encountered unresolved custom op: vendor-scale" in error


def test_without_tensorflow_lite_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setattr(delegate, "_PACKAGES", ["no_such_runtime"])
    with pytest.raises(ValueError, match=r"from libedgetpu.so.1\nIt needs TensorFlow Lite: pip install"):
        load_delegate("libedgetpu.so.1")
