"""Run a model on a delegate and on the reference kernels, and name the first node that differs.

The exit status is 1 where a node or an output is beyond the tolerance.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from armlet.cli import delegate_flags, options
from armlet.runtime.comparison import Tolerance, compare_file
from armlet.runtime.feeds.inputs import load_inputs
from armlet.runtime.feeds.random_inputs import random_inputs
from armlet.runtime.reporting.verdict import comparison_text


def add_arguments(parser: ArgumentParser) -> None:
    usual = Tolerance()
    parser.add_argument("model", type=Path, metavar="MODEL", help="a .tflite file")
    options.add_inputs(parser, "default: seeded random values")
    for flag, default, metavar, text in (
        ("--tolerance", usual.steps, "STEPS", "for quantised tensors"),
        ("--float-tolerance", usual.relative, "SHARE", "of a float tensor's largest magnitude"),
    ):
        parser.add_argument(
            flag, type=options.amount, default=default, metavar=metavar, help=f"{text}; default: {default}"
        )
    options.add_settings(parser)
    options.add_machine(parser)


def run(args: Namespace) -> int:
    inputs = (
        load_inputs(args.model, args.input, options.normalization(args)) if args.input else random_inputs(args.model)
    )
    tolerance = Tolerance(args.tolerance, args.float_tolerance)
    with options.machine(args) as machine:
        settings = delegate_flags.named(options.settings(args, machine.settings))
        comparison = machine.call(compare_file, args.model, inputs, settings, tolerance)
    print(f"On {machine.name}:\n{comparison.placement}\n\n{comparison_text(comparison)}")
    return int(not comparison.passes)
