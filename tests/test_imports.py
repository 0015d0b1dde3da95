"""Imports run one way, and running a model imports little."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

from armlet.cross import layout
from tests.support import graphs

pytestmark = pytest.mark.host_only

MAY_IMPORT = {
    "runtime": {"runtime"},
    "delegates": {"runtime", "delegates"},
    "cross": {"runtime", "cross", "boards", "toolchains"},
    "cli": set(layout.FOLDERS),
    "boards": set(),
    "toolchains": set(),
}


def imports():
    """Each source file's parts, with the parts of each name that it imports, anywhere in it."""
    for file in (file for file in layout.package_files() if file.suffix == ".py"):
        for node in ast.walk(ast.parse(Path(layout.ROOT, file).read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                package = ["armlet", *file.parts[: -node.level]] if getattr(node, "level", 0) else []
                prefix = package + (getattr(node, "module", None) or "").replace(".", " ").split()
                yield from ((file.parts, prefix + alias.name.split(".")) for alias in node.names)


IMPORTS = list(imports())
OWN = [(file, name[1:]) for file, name in IMPORTS if name[0] == "armlet" and len(name) > 1]


def test_each_folder_imports_only_those_below_it():
    assert {"cli", "cross", "delegates", "runtime"} <= {file[0] for file, _ in OWN}
    assert [(file, name) for file, name in OWN if name[0] not in MAY_IMPORT[file[0]]] == []


def test_delegates_do_not_import_each_other():
    assert [(file, name) for file, name in OWN if file[0] == name[0] == "delegates" and file[1] != name[1]] == []


@pytest.mark.parametrize(
    ("packages", "home"),
    [({"flatbuffers"}, ("runtime", "format")), ({"tflite_runtime", "ai_edge_litert"}, ("delegates", "tflite"))],
)
def test_a_package_is_known_in_one_place_only(packages, home):
    assert {file[:2] for file, name in IMPORTS if name[0] in packages} <= {home}


def test_running_a_model_imports_nothing_that_it_does_not_need():
    g = graphs.Builder()
    model = g.model(g.add("SQUEEZE", g.input((1, 2))))
    program = (
        "import sys, numpy; before = set(sys.modules); import armlet.runtime as tflite; "
        "interpreter = tflite.Interpreter(model_content=sys.stdin.buffer.read()); "
        "interpreter.allocate_tensors(); interpreter.invoke(); print(*set(sys.modules) - before)"
    )
    done = subprocess.run([sys.executable, "-c", program], input=model, capture_output=True, check=True)
    loaded = set(done.stdout.decode().split())
    assert "armlet.runtime.ops.families.reshaping" in loaded
    unneeded = {"dataclasses", "flatbuffers", "json", "logging", "pathlib", "pycparser", "subprocess", "zipfile"}
    unneeded |= {"armlet.cross", "armlet.runtime.format.writer", "armlet.runtime.ops.families.detection"}
    assert loaded & unneeded == set()
