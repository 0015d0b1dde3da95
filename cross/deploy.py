"""Puts a model on a board, and switches to it only once it has given the right answer there."""

from collections.abc import Callable, Sequence
from pathlib import Path

from armlet.cross import bundled, remote_call
from armlet.cross.bundle import Contents, make_bundle
from armlet.cross.fitness import require_agreement
from armlet.cross.releases import Releases
from armlet.cross.ssh_board import SshBoard
from armlet.runtime import UnsupportedModelError
from armlet.runtime.feeds.inference import Inference
from armlet.runtime.feeds.random_inputs import random_inputs
from armlet.runtime.graph import Array


def default_folder(model: Path) -> str:
    return f"armlet/{model.stem}"


def deploy(
    contents: Contents,
    target: SshBoard,
    folder: str,
    *,
    is_self_contained: bool = False,
    inputs: Sequence[Array] | None = None,
    say: Callable[[str], object] = print,
) -> int:
    """Returns the number of the release now in use. After any failure before the switch, the old one still is.

    Python comes along if `is_self_contained`, or if the board's own cannot run Armlet. `inputs` are for the test
    inference, and random by default.
    """
    board, problem = target.board, target.probe.python_problem
    say(f"{target.name}: {board.cores} x {board.core}, {board.fpu}, {board.ram_mb} MB")
    if problem and not is_self_contained:
        say(f"Python comes along, since {problem}")
    carries_python = is_self_contained or problem is not None
    files = make_bundle(contents, target.board_for(carries_python), carries_python)
    model, settings = contents.model.model, contents.model.settings or target.settings
    inputs = inputs or random_inputs(model)
    releases = Releases(target.connection, folder)
    with releases.stage(files) as staged:
        say(f"Copied {staged.files_sent} of {len(files) - 1} files ({staged.bytes_sent / 1e6:.2f} MB); checksums match")
        request = remote_call.request(bundled.infer_in_bundle, [inputs])
        result: Inference = remote_call.result(releases.python(staged, *remote_call.PYTHON_ARGUMENTS, stdin=request))
        try:
            is_identical = require_agreement(model, inputs, settings, result)
            say(f"Test inference: {'identical to' if is_identical else 'within tolerance of'} this machine's")
        except UnsupportedModelError:
            say("Test inference: ran, but is not compared, since only the board's delegates can run this model")
        say(result.report.summary())
        if staged.is_current:
            say("Nothing has changed")
            return releases.current()
        return releases.activate(staged)
