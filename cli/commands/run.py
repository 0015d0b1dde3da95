"""Run a model on files, and print its top results and what ran where."""

import sys
import warnings
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from armlet.cli import delegate_flags, options
from armlet.cross.bundled import Bundled, read_bundle
from armlet.runtime.feeds import series
from armlet.runtime.feeds.document import document, run_entry
from armlet.runtime.feeds.drawing import draw_boxes, drawing_paths
from armlet.runtime.feeds.labels import load_labels
from armlet.runtime.feeds.ports import Ports, read_ports
from armlet.runtime.feeds.results import Labels, Reading, read_outputs, save_outputs, save_series
from armlet.runtime.feeds.runner import Reply, Task
from armlet.runtime.feeds.sources import Sources, find_sources, printable
from armlet.runtime.profiler import write_chrome_trace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a .tflite file, or the folder of a bundle")
    # Not nargs="*", with which Python before 3.12 refuses files that follow an option.
    files = parser.add_argument("files", type=Path, nargs="+", default=[], metavar="FILE", help="more of --input")
    files.required = False
    options.add_inputs(parser, "or WAV, .npz, .raw, .bin or a folder; NAME=FILE picks the input; repeat it for several")
    parser.add_argument("--sample-rate", type=options.positive, metavar="HZ", help="for audio; default: the model's")
    parser.add_argument("--signature", metavar="KEY", help="run this signature; default: the main graph")
    parser.add_argument("--labels", type=Path, metavar="FILE", help="class names, one a line; default: the model's")
    parser.add_argument("--top", type=options.positive, default=5, metavar="N", help="results to print; default: 5")
    parser.add_argument("--json", action="store_true", help="print the results and the output tensors as JSON")
    parser.add_argument("--output", type=Path, metavar="FILE", help="also save the outputs, as they are, as a .npz")
    parser.add_argument("--draw", type=Path, metavar="PATH", help="save the picture with its boxes; a folder for many")
    parser.add_argument("--trace", type=Path, metavar="FILE", help="save each node's time as Chrome trace JSON")
    options.add_settings(parser)
    delegate_flags.add_arguments(parser)
    options.add_machine(parser)


def run(args: Namespace) -> int:
    given = read_bundle(args.model) if args.model.is_dir() else Bundled(args.model)
    ports = read_ports(given.model, args.signature)
    if args.signature is None and ports.other_signatures:
        others = ", ".join(ports.other_signatures)
        warnings.warn(f"this is the main graph; --signature chooses another: {others}", stacklevel=1)
    sources = find_sources(ports, [*args.input, *args.files])
    for file in filter(None, (args.output, args.trace)):  # now, and not after a long series
        if file.is_dir() or not file.parent.is_dir():
            raise ValueError(f"{file} cannot be written; name a file in a folder that exists")
        read = {given.model, *(source for files in sources.runs for source in files)}
        if file.exists() and any(source.exists() and source.samefile(file) for source in read):
            raise ValueError(f"saving to {file} would overwrite the model or an input; choose another name")
    results = _Results(args, ports, sources, load_labels(file) if (file := args.labels or given.labels) else None)
    runs = series.read_runs(sources, ports, options.normalization(args) or given.normalization, args.sample_rate)
    with options.machine(args) as machine:
        settings = delegate_flags.limited(args, options.settings(args, given.settings or machine.settings))
        task = Task(given.model, settings, ports.subgraph, traced=bool(args.trace))
        runs = (
            series.run_there(runs, task, ports, machine.call) if machine.board else series.run_here(runs, task, ports)
        )
        for done in _counted(runs, len(sources.runs)):
            results.add(done)
    if args.trace and machine.is_emulated:
        warnings.warn("the trace has an emulator's times, which say nothing of a board's speed", stacklevel=1)
    return results.finish(machine.name)


def _counted(runs: Iterator[series.Run], total: int) -> Iterable[series.Run]:
    """On a terminal, shows a count while it waits. It takes no library, since a board has none for this."""
    is_shown = total > 1 and sys.stderr.isatty()
    for done in range(total):
        line = f"{done} of {total} done" if is_shown else ""
        print(line, end="\r" if line else "", file=sys.stderr, flush=True)
        try:
            finished = next(runs)
        finally:
            print(" " * len(line), end="\r" if line else "", file=sys.stderr, flush=True)
        yield finished


class _Results:
    """Prints each run as it ends, and keeps only what the flags need at the end."""

    def __init__(self, args: Namespace, ports: Ports, sources: Sources, labels: Labels | None) -> None:
        self.args, self.ports, self.sources, self.labels = args, ports, sources, labels
        self.drawings = drawing_paths(sources, args.draw) if args.draw else {}
        self.replies: list[tuple[str, Reply]] = []
        self.entries: list[dict[str, Any]] = []
        self.steps: Counter[str] = Counter()
        self.doubts: set[str] = set()
        self.failures = 0

    def add(self, run: series.Run) -> None:
        reading = None
        if run.reply.error:
            self._fail(run.reply.error)
        else:
            packed = [port.metadata.labels for port in self.ports.outputs]
            reading = read_outputs(run.reply.outputs, self.labels, self.args.top, packed)
            self._show(run, reading)
            self.replies.append((run.title, run.reply if self.args.output else run.reply._replace(outputs=())))
        if self.args.json:
            self.entries.append(run_entry(run, self.ports, reading))

    def finish(self, machine: str) -> int:
        args, is_series = self.args, self.sources.is_series
        if args.json:
            import json

            print(json.dumps(document(self.ports, machine, self.entries)))
        elif self.replies and (report := self.replies[0][1].report):
            print(f"On {machine}:\n{report.summary()}")
            lines = [line + (f" [{count} file(s)]" if is_series else "") for line, count in self.steps.items()]
            print("".join(f"\n{line}" for line in lines), end="\n" if lines else "")
        if self.replies and args.output and is_series:
            save_series([(title, reply.outputs) for title, reply in self.replies], args.output)
        elif self.replies and args.output:
            save_outputs(self.replies[0][1].outputs, args.output)
        if self.replies and args.trace:
            write_chrome_trace((record for _, reply in self.replies for record in reply.records), args.trace)
        if self.failures and is_series:
            sys.stdout.flush()
            print(f"armlet: {self.failures} of {len(self.sources.runs)} failed", file=sys.stderr)
        return 1 if self.failures else 0

    def _show(self, run: series.Run, reading: Reading) -> None:
        if self.drawings and reading.detections is None:
            raise ValueError("--draw needs a detector with the four outputs of TensorFlow's detection post-processing")
        for port, prepared in zip(self.ports.inputs, run.inputs, strict=True):
            self.steps[f"Input {port}: {', '.join(prepared.steps)}"] += 1
            for doubt in set(prepared.doubts) - self.doubts:
                self.doubts.add(doubt)
                warnings.warn(doubt, stacklevel=1)
        if not self.args.json:
            print(f"{run.title}:\n{reading}\n" if self.sources.is_series else f"{reading}\n", flush=True)
        if self.drawings:
            try:
                draw_boxes(run.files[0], reading.detections or (), self.drawings[run.files[0]])
            except ValueError as error:
                self._fail(str(error))

    def _fail(self, message: str) -> None:
        self.failures += 1
        print(f"armlet: {printable(message)}", file=sys.stderr)
