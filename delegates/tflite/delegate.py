"""Asks TensorFlow Lite, or a plugin in it, which nodes it takes, and hands it each partition as a model."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any

from armlet.delegates.tflite.extract import extract_model
from armlet.runtime.delegate import Delegate, Executable, Partition
from armlet.runtime.drop_in import genuine_interpreter
from armlet.runtime.graph import Array, Tensor
from armlet.runtime.ops.base import Call

_PACKAGES = ("tflite_runtime", "ai_edge_litert")


class PluginNotFoundError(OSError, ValueError):
    """An OSError as in tflite_runtime, and a ValueError as for every other delegate that fails to load."""


class TfliteDelegate(Delegate):
    """With `library`, it takes the nodes that this plugin takes, and options that are not Armlet's go to the plugin.

    Without, it takes every node that TensorFlow Lite can run.
    """

    name = "tflite"
    takes_unknown_ops = True

    def __init__(self, *, library: str | os.PathLike[str] | None = None, **options: Any) -> None:
        for_plugin = {key: options.pop(key) for key in list(options) if library and key not in self.option_names()}
        super().__init__(**options)
        self.description, self._tflite = _installed_runtime()
        self._plugins = []
        if library:
            self.name = os.path.basename(library)
            self.description = f"a plugin of {self.description}"
            try:
                self._plugins.append(self._tflite.load_delegate(os.fspath(library), for_plugin))
            except (OSError, AttributeError) as error:  # the second is for a library that is no plugin
                raise PluginNotFoundError(f"Failed to load delegate from {os.fspath(library)}\n{error}") from None
            except ValueError as error:
                raise ValueError(str(error).partition("\n")[2] or "The plugin gave no cause") from None

    def refusal(self, call: Call[Any]) -> str | None:
        """A plugin has no way to be asked, so it is offered a model of this node alone."""
        if call.op.stateful or any(tensor and tensor.is_variable for tensor in call.inputs):
            return "it has state or subgraphs, which stay in Armlet"
        inputs = [i for i, tensor in zip(call.node.inputs, call.inputs, strict=True) if tensor and not tensor.constant]
        try:
            model = extract_model([call], list(dict.fromkeys(inputs)), call.node.outputs)
            interpreter = self._interpreter(model, call.outputs, threads=1)
        except (ValueError, RuntimeError) as error:
            return " ".join(str(error).split())
        if self._plugins and all(node["op_name"] != "DELEGATE" for node in interpreter._get_ops_details()):
            return "the plugin does not take it"
        return None

    def compile(self, partition: Partition) -> Executable:
        model = extract_model(partition.calls, partition.inputs, partition.outputs)
        outputs = [partition.tensors[index] for index in partition.outputs]
        return _Hosted(self._interpreter(model, outputs, partition.threads))

    def _interpreter(self, model: bytes, outputs: Sequence[Tensor], threads: int) -> Any:
        resolvers = self._tflite.OpResolverType  # beside a plugin, XNNPACK's nodes could be taken for the plugin's
        interpreter = self._tflite.Interpreter(
            model_content=model,
            experimental_delegates=self._plugins,
            num_threads=threads,
            experimental_op_resolver_type=resolvers.BUILTIN_WITHOUT_DEFAULT_DELEGATES
            if self._plugins
            else resolvers.AUTO,
        )
        interpreter.allocate_tensors()
        for detail, tensor in zip(interpreter.get_output_details(), outputs, strict=True):
            if tuple(detail["shape"]) != tensor.shape:
                raise ValueError(f"it gives the shape {detail['shape'].tolist()} in place of {list(tensor.shape)}")
        return interpreter


class _Hosted(Executable):
    def __init__(self, interpreter: Any) -> None:
        self._interpreter = interpreter
        self._inputs = [detail["index"] for detail in interpreter.get_input_details()]
        self._outputs = [detail["index"] for detail in interpreter.get_output_details()]

    def bind(self, inputs: Sequence[Array], outputs: Sequence[Array], scratch: Array) -> Callable[[], object]:
        def run() -> None:
            for index, value in zip(self._inputs, inputs, strict=True):
                self._interpreter.set_tensor(index, value)
            self._interpreter.invoke()
            for index, output in zip(self._outputs, outputs, strict=True):
                result = self._interpreter.get_tensor(index)
                if result.shape != output.shape:  # an op that Armlet does not know may choose its shape as it runs
                    raise RuntimeError(f"TensorFlow Lite gave the shape {list(result.shape)}, not {list(output.shape)}")
                output[...] = result

        return run


def _installed_runtime() -> tuple[str, Any]:
    causes = []
    for package in _PACKAGES:
        try:
            return package, genuine_interpreter(package)
        except ImportError as error:
            causes.append(str(error))
    raise ValueError(f"It needs TensorFlow Lite: pip install 'armlet[tflite]' ({'; '.join(causes)})")
