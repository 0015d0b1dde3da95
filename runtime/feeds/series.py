"""Takes each run's files through the model, here or on a board, and goes on past those that fail."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from armlet.runtime.feeds.images import Normalization
from armlet.runtime.feeds.inputs import prepare
from armlet.runtime.feeds.ports import Ports
from armlet.runtime.feeds.prepared import Prepared
from armlet.runtime.feeds.runner import Reply, Runner, Task, run_all
from armlet.runtime.feeds.sources import Sources

TRIP_BYTES = 16 << 20  # of inputs and outputs; a board holds a few copies of them, and may have only 256 MB


class Run(NamedTuple):
    title: str
    files: Sequence[Path]
    inputs: Sequence[Prepared] = ()
    reply: Reply = Reply()


def read_runs(
    sources: Sources, ports: Ports, normalization: Normalization | None, sample_rate: int | None
) -> Iterator[Run]:
    """Runs that have their inputs, or else an error. A file is read only when its turn comes."""
    for files in sources.runs:
        run = Run(sources.title(files), files)
        try:
            run = run._replace(inputs=prepare(files, ports.inputs, normalization, sample_rate))
        except OSError as error:
            run = run._replace(reply=Reply(error=f"{error.filename or run.title}: {error.strerror or error}"))
        except ValueError as error:
            run = run._replace(reply=Reply(error=str(error)))
        yield run


def run_here(runs: Iterable[Run], task: Task, ports: Ports) -> Iterator[Run]:
    runner = Runner(task)
    for run in runs:
        yield run if run.reply.error else _answered(run, runner.run([each.values for each in run.inputs]), ports)


def run_there(runs: Iterable[Run], task: Task, ports: Ports, call: Callable[..., list[Reply]]) -> Iterator[Run]:
    """`call(function, *arguments)` makes a trip to a board. One trip takes as many runs as fit in TRIP_BYTES."""
    for trip in _trips(runs, sum(port.tensor.nbytes for port in ports.outputs)):
        batch = [[each.values for each in run.inputs] for run in trip if not run.reply.error]
        replies = iter(call(run_all, task, batch) if batch else ())
        for run in trip:
            yield run if run.reply.error else _answered(run, next(replies), ports)


def _trips(runs: Iterable[Run], output_bytes: int) -> Iterator[list[Run]]:
    trip, size = [], 0
    for run in runs:
        trip.append(run)
        size += sum(each.values.nbytes for each in run.inputs) + output_bytes
        if size >= TRIP_BYTES:
            yield trip
            trip, size = [], 0
    yield trip


def _answered(run: Run, reply: Reply, ports: Ports) -> Run:
    if reply.error:
        return run._replace(reply=Reply(error=f"{run.title}: {reply.error}" if run.title else reply.error))
    outputs = [output._replace(name=port.name) for output, port in zip(reply.outputs, ports.outputs, strict=True)]
    return run._replace(reply=reply._replace(outputs=outputs))
