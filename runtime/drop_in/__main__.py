"""Runs a Python program with Armlet in the place of tflite_runtime and ai_edge_litert.

usage: python -m armlet.runtime.drop_in SCRIPT [ARGUMENT ...]
       python -m armlet.runtime.drop_in -m MODULE [ARGUMENT ...]
"""

import os
import runpy
import sys
from importlib.util import find_spec

from armlet.runtime.drop_in import install


def main(arguments: list[str]) -> None:
    match arguments:
        case ["-h" | "--help"]:
            print(__doc__, end="")
        case ["-m", module, *_]:
            install()
            if find_spec(module.partition(".")[0]) is None:
                sys.exit(f"There is no module named {module}")
            sys.argv = arguments[1:]
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case [script, *_] if not script.startswith("-"):
            if not os.path.exists(script):
                sys.exit(f"Could not open {script}: there is no such file")
            sys.argv = arguments
            sys.path.insert(0, os.path.dirname(os.path.realpath(script)))  # as Python does for a script
            install()
            runpy.run_path(script, run_name="__main__")
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main(sys.argv[1:])
