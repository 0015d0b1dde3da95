"""Write a model, the runtime and a launcher as one folder or archive to copy to a board."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from armlet.cli import options
from armlet.cross import tree
from armlet.cross.bundle import make_bundle, require_writable, write_bundle


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a .tflite file")
    parser.add_argument("--out", type=Path, required=True, metavar="PATH", help="a new folder, or a .tar.gz")
    options.add_contents(parser)
    options.add_normalization(parser)
    options.add_board(parser, "bundle for this board", required=True)


def run(args: Namespace) -> None:
    board = options.board(args)
    require_writable(args.out)
    files = make_bundle(options.contents(args, board.settings), board, args.self_contained)
    write_bundle(files, args.out)
    compressed = f", {args.out.stat().st_size / 1e6:.1f} MB compressed" if args.out.is_file() else ""
    print(f"{args.out}: {len(files)} files, {tree.size(files) / 1e6:.1f} MB{compressed}")
