"""Run a model once, and print its top results and what ran where."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from armlet.cli import delegate_flags, options
from armlet.cross.bundled import Bundled, read_bundle
from armlet.runtime.feeds.inference import infer
from armlet.runtime.feeds.inputs import load_inputs
from armlet.runtime.feeds.labels import load_labels
from armlet.runtime.feeds.results import format_results, save_outputs


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a .tflite file, or the folder of a bundle")
    options.add_inputs(parser)
    parser.add_argument("--labels", type=Path, metavar="FILE", help="class names, one on each line")
    parser.add_argument("--top", type=options.positive, default=5, metavar="N", help="results to print; default: 5")
    parser.add_argument("--output", type=Path, metavar="FILE", help="also save the outputs, as they are, as a .npz")
    options.add_settings(parser)
    delegate_flags.add_arguments(parser)
    options.add_machine(parser)


def run(args: Namespace) -> None:
    given = read_bundle(args.model) if args.model.is_dir() else Bundled(args.model)
    inputs = load_inputs(given.model, args.input, options.normalization(args) or given.normalization)
    labels = load_labels(file) if (file := args.labels or given.labels) else None
    with options.machine(args) as machine:
        settings = delegate_flags.limited(args, options.settings(args, given.settings or machine.settings))
        result = machine.call(infer, given.model, inputs, settings)
    if args.output:
        save_outputs(result.outputs, args.output)
    print(format_results(result.outputs, labels, args.top))
    print(f"\nOn {machine.name}:\n{result.report.summary()}")
