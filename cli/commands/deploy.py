"""Copy a model and the runtime to a board, test them there, and then switch to them."""

import shlex
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from armlet.cli import options
from armlet.cross.bundle import LAUNCHER
from armlet.cross.deploy import default_folder, deploy
from armlet.cross.releases import Releases
from armlet.cross.ssh import connect
from armlet.runtime.feeds.inputs import load_inputs


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, nargs="?", metavar="MODEL", help="a .tflite file")
    parser.add_argument("--dir", metavar="FOLDER", help="on the board; default: ~/armlet/ and the model's name")
    parser.add_argument("--rollback", action="store_true", help="return to the release before; give MODEL or --dir")
    options.add_contents(parser)
    options.add_inputs(parser, "for the test inference, in place of random values")
    options.add_ssh(parser, required=True)
    options.add_board(parser, "take the toolchain, threads and delegates from this board")


def run(args: Namespace) -> None:
    if not args.model and not (args.rollback and args.dir):
        raise ValueError("give a MODEL" + (", or the --dir that it is deployed in" if args.rollback else " to deploy"))
    folder = args.dir.removeprefix("~/") if args.dir else default_folder(args.model)
    if args.rollback:
        with connect(args.ssh, args.ssh_config) as connection:
            release = Releases(connection, folder).roll_back()
    else:
        inputs = load_inputs(args.model, args.input, options.normalization(args)) if args.input else None
        with options.ssh_board(args) as target:
            contents, say = options.contents(args, target.settings), partial(print, flush=True)
            release = deploy(contents, target, folder, is_self_contained=args.self_contained, inputs=inputs, say=say)
    print(f"Release {release} is current. On the board: {shlex.quote(f'{folder}/current/{LAUNCHER}')}")
