"""Runs one model on many sets of inputs, each as if it were the first."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from armlet.runtime.entry import Entry
from armlet.runtime.feeds.inference import Output, feed, outputs_of, report_of, resize
from armlet.runtime.graph import Array
from armlet.runtime.profiler import ProfileRecord, profile
from armlet.runtime.report import DelegationReport
from armlet.runtime.settings import Settings


class Task(NamedTuple):
    model: Path
    settings: Settings
    subgraph: int = 0
    traced: bool = False


class Reply(NamedTuple):
    outputs: Sequence[Output] = ()
    error: str = ""  # why these inputs could not be run
    records: Sequence[ProfileRecord] = ()
    report: DelegationReport | None = None  # only with a runner's first outputs


class Runner:
    """Raises for a model that cannot run at all. What is wrong with one set of inputs goes in its reply."""

    def __init__(self, task: Task) -> None:
        self._task, self._has_reported = task, False
        self._entry: Entry | None = None

    def run(self, inputs: Sequence[Array]) -> Reply:
        task = self._task
        entry = self._entry = self._entry or Entry(task.settings.scope(task.model), task.subgraph)
        resize(entry, inputs)
        if all(shape == entry.subgraph.tensors[index].shape for index, shape in entry.input_shapes.items()):
            entry.allocate()  # a failure at the model's own shapes is not the inputs' fault
        records = []
        try:
            plan = feed(entry, inputs)
            if task.traced:
                records = profile(plan)
            else:
                plan.run()
        except (ValueError, RuntimeError, MemoryError) as error:
            return Reply(error=str(error) or "out of memory")
        finally:
            if _has_state(entry):
                self._entry = None
        report, self._has_reported = None if self._has_reported else report_of(entry), True
        return Reply(outputs_of(entry), "", records, report)


def run_all(task: Task, batch: Sequence[Sequence[Array]]) -> list[Reply]:
    """The work of one trip to a board."""
    return list(map(Runner(task).run, batch))


def _has_state(entry: Entry) -> bool:
    """Only loading again is sure to clear it: resource variables have no reset, and a delegate may hold some."""
    return bool(entry.scope.resources) or any(
        any(tensor.is_variable for tensor in subgraph.tensors)
        or any(node.op.name == "VAR_HANDLE" for node in subgraph.nodes)
        for subgraph in entry.scope.graph.subgraphs
    )
