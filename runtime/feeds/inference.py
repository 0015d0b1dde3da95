"""One inference, from plain values to plain values, so that it can run on another machine."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from armlet.runtime import Interpreter, OpResolverType, load_delegate
from armlet.runtime.graph import Array
from armlet.runtime.report import DelegationReport


class Settings(NamedTuple):
    """How to run a model. NEON takes what `delegates` leave, unless `default_delegate` is off."""

    threads: int = 1
    delegates: Mapping[str, Mapping[str, Any]] = {}  # options by name, in the order that they apply
    default_delegate: bool = True

    def interpreter(self, model: Path) -> Interpreter:
        """Its tensors are not allocated yet."""
        return Interpreter(
            model,
            experimental_delegates=[load_delegate(name, options) for name, options in self.delegates.items()],
            num_threads=self.threads,
            experimental_op_resolver_type=OpResolverType.AUTO if self.default_delegate else OpResolverType.BUILTIN_REF,
        )


class Output(NamedTuple):
    name: str
    values: Array
    scale: float = 0.0  # 0 where it is not quantised
    zero_point: int = 0

    @property
    def reals(self) -> Array:
        return (self.values.astype(float) - self.zero_point) * self.scale if self.scale else self.values


class Inference(NamedTuple):
    outputs: list[Output]
    report: DelegationReport


def feed(interpreter: Interpreter, inputs: Sequence[Array]) -> None:
    """Resizes the interpreter to `inputs`, allocates its tensors and sets them."""
    indices = [detail["index"] for detail in interpreter.get_input_details()]
    for index, value in zip(indices, inputs, strict=True):
        interpreter.resize_tensor_input(index, value.shape)
    interpreter.allocate_tensors()
    for index, value in zip(indices, inputs, strict=True):
        interpreter.set_tensor(index, value)


def infer(model: Path, inputs: Sequence[Array], settings: Settings) -> Inference:
    interpreter = settings.interpreter(model)
    feed(interpreter, inputs)
    interpreter.invoke()
    outputs = [
        Output(detail["name"], interpreter.get_tensor(detail["index"]), *detail["quantization"])
        for detail in interpreter.get_output_details()
    ]
    return Inference(outputs, interpreter.delegation_report())
