import re
from pathlib import Path

import numpy as np
import pytest

from armlet.runtime.authoring import Spec, ops, trace
from armlet.runtime.ops import registry

DOCS = Path(__file__).parents[2] / "docs"

pytestmark = pytest.mark.host_only


@pytest.fixture
def run_page(tmp_path, monkeypatch):
    """Runs a page's Python blocks in order, and gives the names that they define."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_registered", {})

    def run(name):
        names = {"__name__": "example"}
        for block in re.findall(r"```python\n(.*?)```", (DOCS / name).read_text(encoding="utf-8"), re.DOTALL):
            exec(block, names)
        return names

    return run


def test_the_api_pages_examples_run(run_page):
    trace(ops.softmax, Spec("float32", (1, 4))).save("model.tflite")
    assert run_page("api.md")["scores"].tolist() == [[0.25] * 4]
    assert ops.SoftShrink(np.float32([-2, 0.25, 1])).tolist() == [-1.5, 0, 0.5]


def test_the_graphs_page_shows_what_its_examples_print(run_page, capsys):
    run_page("graphs.md")
    assert f"```\n{capsys.readouterr().out}```" in (DOCS / "graphs.md").read_text(encoding="utf-8")
