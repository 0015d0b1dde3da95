"""Runs on the host: `oracle_launcher.py NAME` installs that oracle if need be, and becomes its worker."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from armlet.cross import cache

ORACLES = {
    "tflite-runtime": ("tflite_runtime.interpreter", "tflite-runtime==2.14.0", "numpy==1.26.4"),
    "litert": ("ai_edge_litert.interpreter", "ai-edge-litert==2.4.1"),
}


def install(platform, requirements, *options):
    def fill(folder):
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--only-binary=:all:", f"--target={folder}"]
        subprocess.run([*pip, *options, *requirements], check=True, stdin=subprocess.DEVNULL, stdout=sys.stderr)

    return cache.entry(f"oracles/{'-'.join(requirements).replace('==', '-')}-{platform}", fill)


def main(name):
    module, *requirements = ORACLES[name]
    python = [sys.executable, "-S"]
    site = install(sysconfig.get_config_var("SOABI"), requirements)
    worker = Path(__file__).with_name("oracle_worker.py")
    os.execve(python[0], [*python, str(worker), module], {**os.environ, "PYTHONPATH": str(site)})


if __name__ == "__main__":
    main(sys.argv[1])
