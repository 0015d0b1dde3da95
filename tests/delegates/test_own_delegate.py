"""The example of a third party's delegate."""

import re
from pathlib import Path

import pytest

from armlet.runtime import load_delegate
from tests.runtime.toy_delegate import declare_entry_points, only_on
from tests.support import graphs

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "own_delegate"

pytestmark = pytest.mark.host_only


def test_it_is_found_by_its_entry_point_and_gives_the_reference_results(tmp_path, monkeypatch):
    project = (EXAMPLE / "pyproject.toml").read_text()
    declared = re.search(r'\[project.entry-points."armlet.delegates"]\n(.*)', project)[1]
    declare_entry_points(tmp_path, monkeypatch, declared.replace('"', ""))
    monkeypatch.syspath_prepend(EXAMPLE)
    g = graphs.Builder()
    x = g.add("FULLY_CONNECTED", g.input([2, 6]), g.constant(g.random([5, 6])), g.constant(g.random([5])))
    x = g.add("FULLY_CONNECTED", x, g.constant(g.random([4, 5])), None, activation="RELU")
    model, feeds = g.model(g.add("FULLY_CONNECTED", x, g.constant(g.random([2, 4])))), g.feeds()
    interpreter = only_on(model, load_delegate("blas", {"min_weights": "10"}))
    assert [node.runs_on for node in interpreter.delegation_report().nodes] == ["blas", "blas", "numpy"]
    graphs.assert_same(graphs.run(interpreter, feeds), graphs.run(only_on(model), feeds))


def test_it_is_as_short_as_the_manual_says():
    assert len((EXAMPLE / "blas_delegate.py").read_text().splitlines()) < 60
