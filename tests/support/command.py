"""Runs the `armlet` command as a user would, and names the example's files."""

import os
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
MODEL, SEVEN, LABELS = (CHECKOUT / "examples/digits" / name for name in ("digits.tflite", "seven.png", "labels.txt"))
ARMLET = [sys.executable, "-m", "armlet.cli"]


def armlet(*arguments, cwd=None, **variables):
    command, environment = [*ARMLET, *map(str, arguments)], {**os.environ, **variables}
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, check=False)


def output(*arguments, **options):
    """What a command that succeeds prints."""
    done = armlet(*arguments, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def refusal(*arguments, **options):
    """The message of a command that fails as it should."""
    done = armlet(*arguments, **options)
    assert done.returncode in (1, 2), done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done.stderr
