"""A model file's report, from plain values, so that it can be made on another machine."""

from pathlib import Path

from armlet.runtime.entry import Entry
from armlet.runtime.feeds.inference import report_of
from armlet.runtime.report import DelegationReport
from armlet.runtime.settings import Settings


def inspect_file(model: Path, settings: Settings) -> DelegationReport:
    """It covers every signature, where an interpreter's own report covers those that have been used."""
    scope = settings.scope(model)
    for index in sorted({signature.subgraph for signature in scope.graph.signatures} - {0}):
        Entry(scope, index).allocate()
    return report_of(Entry(scope, 0))
