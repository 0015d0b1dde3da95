"""Errors and warnings, as every command words them."""

import sys


def complain(message: object) -> None:
    from armlet.runtime.printing import printable

    print("armlet:", "\n".join(map(printable, str(message).split("\n"))), file=sys.stderr)
