import ctypes
import shutil

import pytest

from armlet.cross import native
from armlet.cross.toolchain import load_toolchain

pytestmark = pytest.mark.host_only


def build(root, into):
    return native.build_for_this_machine(root, into, root / "objects")


def test_the_host_library_exports_only_what_is_marked(small_package, tmp_path):
    (path,) = build(small_package, tmp_path / "out")
    library = ctypes.CDLL(path)
    assert path == tmp_path / "out/delegates/probe/libarmlet_probe.so"
    assert library.scaled(8, 2) == 12
    assert not hasattr(library, "hidden")


def test_only_a_change_compiles_again(small_package, tmp_path):
    build(small_package, tmp_path / "first")
    objects = {path: path.stat().st_mtime_ns for path in (small_package / "objects").iterdir()}
    build(small_package, tmp_path / "same")
    assert objects == {path: path.stat().st_mtime_ns for path in (small_package / "objects").iterdir()}
    (small_package / "delegates/probe/csrc/probe.h").write_text("#define SCALE 5\n")
    assert ctypes.CDLL(*build(small_package, tmp_path / "changed")).scaled(8, 2) == 20


def test_cflags_reach_the_compiler_and_a_failure_keeps_the_old_library(small_package, tmp_path, monkeypatch, capsys):
    (small_package / "delegates/probe/csrc/sloppy.c").write_text("int sloppy(int unused) { return 0; }\n")
    (library,) = build(small_package, tmp_path)
    assert "unused parameter" in capsys.readouterr().err
    monkeypatch.setenv("CFLAGS", "-Werror")
    with pytest.raises(native.BuildError, match="unused parameter"):
        build(small_package, tmp_path)
    assert ctypes.CDLL(library).scaled(2, 2) == 3


def test_a_machine_with_no_compiler_gets_a_warning(small_package, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CFLAGS", "-O3")
    assert build(small_package, tmp_path) == []
    assert "NumPy kernels" in capsys.readouterr().err


def test_a_named_compiler_that_is_missing_is_an_error(small_package, tmp_path, monkeypatch):
    monkeypatch.setenv("CC", "absent-gcc")
    with pytest.raises(native.BuildError, match="cannot run the C compiler absent-gcc"):
        build(small_package, tmp_path)


@pytest.mark.parametrize("toolchain", ["zig", "gcc"])
def test_the_same_source_gives_the_same_bytes_in_any_folder(small_package, tmp_path, toolchain):
    roots = [small_package, shutil.copytree(small_package, tmp_path / "else where")]
    first, second = (native.build_libraries(load_toolchain(toolchain), root, root, root / "o")[0] for root in roots)
    assert first.read_bytes() == second.read_bytes()
