"""How the commands run a model, as plain values that can travel to a board or into a bundle."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from armlet.runtime.delegate import Delegate, load_delegate
from armlet.runtime.format.reader import read_model
from armlet.runtime.interpreter import Interpreter, OpResolverType, delegates_in_order
from armlet.runtime.scope import Scope


class Settings(NamedTuple):
    """NEON takes what `delegates` leave, unless `default_delegate` is off."""

    threads: int = 1
    delegates: Mapping[str, Mapping[str, Any]] = {}  # options by name, in the order that they apply
    default_delegate: bool = True

    @property
    def devices_file(self) -> Path | None:
        """The NNAPI simulator's. It is the one file of this machine that an option can name."""
        simulator = str(self.delegates.get("nnapi", {}).get("simulator", ""))
        return Path(simulator) if simulator and not simulator.isdecimal() else None

    def located(self, folder: Path) -> "Settings":
        """With `devices_file` as a Path from `folder`, so that it travels as the model does."""
        if self.devices_file is None:
            return self
        nnapi = {**self.delegates["nnapi"], "simulator": folder / self.devices_file}
        return self._replace(delegates={**self.delegates, "nnapi": nnapi})

    def load_delegates(self) -> list[Delegate]:
        """Those that are named, and so not the default one."""
        return [load_delegate(name, options) for name, options in self.delegates.items()]

    def interpreter(self, model: Path) -> Interpreter:
        """Its tensors are not allocated yet."""
        return Interpreter(
            model,
            experimental_delegates=self.load_delegates(),
            num_threads=self.threads,
            experimental_op_resolver_type=OpResolverType.AUTO if self.default_delegate else OpResolverType.BUILTIN_REF,
        )

    def scope(self, model: Path) -> Scope:
        """What lies below an interpreter, whose API can neither profile a signature nor report on one."""
        graph, delegates = read_model(model), delegates_in_order(self.load_delegates(), self.default_delegate)
        return Scope(graph, os.fspath(model), delegates, self.threads)
