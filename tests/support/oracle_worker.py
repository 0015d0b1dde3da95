"""Runs in an oracle's own environment: `oracle_worker.py MODULE` answers calls until its input closes."""

import contextlib
import importlib
import os
import resource
import sys

import framing
import numpy as np

from cross import wire  # the checkout's, since Armlet is not installed here


def answer(module, request):
    try:
        name, source, args = wire.unpack(request, path_type=str)
        scope = {"np": np}
        exec("from __future__ import annotations\n" + source, scope)
        return wire.pack((None, scope[name](module, *args)))
    except Exception as error:
        return wire.pack((type(error).__name__, str(error)))


def main(module_name):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # oracles do abort
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing an oracle prints is taken for a reply
    module = importlib.import_module(module_name)
    framing.send(replies, b"ready")
    with contextlib.suppress(EOFError):
        while True:
            framing.send(replies, answer(module, framing.receive(sys.stdin.buffer)))


if __name__ == "__main__":
    main(sys.argv[1])
