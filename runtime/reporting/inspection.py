"""A model file's report, from plain values, so that it can be made on another machine."""

from pathlib import Path

from armlet.runtime.feeds.inference import Settings
from armlet.runtime.report import DelegationReport


def inspect_file(model: Path, settings: Settings) -> DelegationReport:
    """It covers every signature, where an interpreter's own report covers those that have been used."""
    interpreter = settings.interpreter(model)
    for key in interpreter.get_signature_list():
        interpreter.get_signature_runner(key)._entry.allocate()
    return interpreter.delegation_report()
