"""Run pytest in this folder, on this machine or on a board, and exit with its status.

Every other argument goes to pytest, such as `-k conv` or `--junit-xml report.xml`.
"""

from argparse import ArgumentParser, Namespace

from armlet.cli import options

PASSES_ARGUMENTS = True


def add_arguments(parser: ArgumentParser) -> None:
    options.add_machine(parser)


def run(args: Namespace) -> int:
    with options.machine(args) as machine:
        return machine.pytest(args.arguments)
