import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

from armlet.runtime import Interpreter
from armlet.runtime.authoring import Spec, ops, trace
from tests.support import data

EXAMPLE = Path(__file__).parents[3] / "examples/camera_frames.py"

pytestmark = pytest.mark.host_only


def camera_interpreter(classifier, tmp_path, monkeypatch, height, width):
    output = str(tmp_path / "camera.tflite")
    monkeypatch.setattr(sys, "argv", [str(EXAMPLE), str(classifier), output, "--frame", str(height), str(width)])
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    interpreter = Interpreter(output)
    assert {node.runs_on for node in interpreter.delegation_report().nodes} == {"neon"}
    return interpreter


def test_the_example_makes_a_classifier_take_camera_frames(tmp_path, monkeypatch):
    trace(lambda image: ops.mean(image, [1, 2]), Spec("float32", (1, 4, 4, 3))).save(tmp_path / "colour.tflite")
    interpreter = camera_interpreter(tmp_path / "colour.tflite", tmp_path, monkeypatch, 12, 16)
    scores = interpreter.get_signature_runner()(frame=np.tile(np.uint8([255, 0, 51]), (1, 12, 16, 1)))["scores"]
    np.testing.assert_allclose(scores, [[1, -1, -0.6]], atol=1e-6)


@pytest.mark.slow
def test_the_example_keeps_a_published_classifiers_answer(tmp_path, monkeypatch):
    with pytest.importorskip("PIL.Image").open(data.sample("parrot.jpg")) as photo:
        frame = np.asarray(photo.convert("RGB").resize((640, 480)))[None]
    interpreter = camera_interpreter(data.model("mobilenet_v1_0.25_224_f32"), tmp_path, monkeypatch, 480, 640)
    assert interpreter.get_signature_runner()(frame=frame)["scores"].argmax() == 89
