"""Finds the subcommand, parses its arguments, and turns an error into one message."""

import argparse
import io
import os
import pkgutil
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from armlet.cli import commands, options
from armlet.cli.messages import complain


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from armlet.cross.wheel import project

        print(f"armlet {project()['version']}")
        parser.exit()


def main(argv: Sequence[str] | None = None) -> int:
    args = parse(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a board's locale may lack a label's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings(), options.limits(args):
            warnings.showwarning = lambda message, *_, **__: complain(f"warning: {message}")
            status: int = args.module.run(args) or 0
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:  # as in `armlet boards | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except MemoryError as error:
        message = f"out of memory. {error}"
    except (ValueError, RuntimeError, OverflowError) as error:
        message = str(error)
    complain(message)
    return 1


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="armlet", description="Runs .tflite models on ARMv7 Linux boards.")
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in argv[:1] if argv and argv[0] in names else names:  # a board imports only the one that it runs
        module = import_module(f"{commands.__name__}.{name}")
        text = module.__doc__ or ""
        subparser = subparsers.add_parser(name, help=text.partition("\n")[0], description=text, allow_abbrev=False)
        subparser.set_defaults(module=module)
        module.add_arguments(subparser)
    args, rest = parser.parse_known_args(argv)
    if getattr(args.module, "PASSES_ARGUMENTS", False):
        args.arguments = rest[1:] if rest[:1] == ["--"] else rest
    elif rest:
        subparser.error(f"unrecognized arguments: {' '.join(rest)}")
    return args
