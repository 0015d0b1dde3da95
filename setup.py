"""Installs each top-level folder as `armlet.<folder>`, and compiles the delegates' C with `cross/native.py`."""

import sys
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

sys.path.insert(0, str(Path(__file__).parent))
from cross import layout, native


class NativeDistribution(Distribution):
    def has_ext_modules(self):
        return True


class CopyPackage(build_py):
    """Copies the files that `armlet build` would, so that both kinds of wheel hold the same."""

    def run(self):
        if self.editable_mode:
            return
        for name in layout.package_files():
            target = Path(self.build_lib, "armlet", name)
            self.mkpath(str(target.parent))
            self.copy_file(str(layout.ROOT / name), str(target))


class CompileLibraries(build_ext):
    def run(self):
        into = layout.ROOT if self.editable_mode or self.inplace else Path(self.build_lib, "armlet")
        try:
            native.build_for_this_machine(layout.ROOT, into, layout.ROOT / native.OBJECTS)
        except native.BuildError as error:
            sys.exit(str(error))


class AnyPythonWheel(bdist_wheel):
    """The libraries are plain C, so one wheel fits every Python."""

    def get_tag(self):
        return "py3", "none", super().get_tag()[2]


setup(
    packages=sorted({".".join(["armlet", *file.parent.parts]) for file in layout.package_files()} - {"armlet"}),
    package_dir={f"armlet.{name}": name for name in layout.FOLDERS},
    include_package_data=False,
    distclass=NativeDistribution,
    cmdclass={"build_py": CopyPackage, "build_ext": CompileLibraries, "bdist_wheel": AnyPythonWheel},
)
