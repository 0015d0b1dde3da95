"""Reads a .tflite file into a Graph, and checks all that later stages take on trust."""

from __future__ import annotations

import mmap
import os
import struct
from collections.abc import Callable, Iterable
from math import inf
from types import MappingProxyType
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from armlet.runtime.format import constants, options, schema
from armlet.runtime.format.tables import Table
from armlet.runtime.graph import ABSENT, Graph, Node, Quantization, Shape, Signature, Subgraph, Tensor
from armlet.runtime.limits import Budget, LimitError, require_rank, require_size
from armlet.runtime.ops.base import Op, UnknownOp
from armlet.runtime.ops.registry import find_op

if TYPE_CHECKING:
    from armlet.runtime.format.sparsity import Sparsity

T = TypeVar("T")

_START_BYTES = 256  # enough to tell what kind of file it is
_INFINITY_BITS = 0x7F800000
_DTYPES = [np.dtype(name) for name in schema.TENSOR_TYPES.values()]
_STORED_AS = [None if name.lower() == held else name for name, held in schema.TENSOR_TYPES.items()]
_OTHER_FORMATS = {  # by a pattern for how each starts
    b"version https://git-lfs": "a Git LFS pointer; fetch the model with `git lfs pull`",
    rb"\s*<(!doctype )?html": "an HTML page; download the raw file",
    rb"\x08[\x03-\x1f][\x12:]": "an ONNX model, it seems; convert it to .tflite",
    rb"(\x08\x01\x12|\n.{1,3}\n.*\x12)": "a TensorFlow SavedModel or GraphDef, it seems; convert it to .tflite",
    b"\x89hdf": "a Keras HDF5 file; convert it to .tflite",
    b"pk\x03\x04": "a ZIP archive, such as a Keras or PyTorch file; unpack it or convert it to .tflite",
}


def read_model(path: str | os.PathLike[str]) -> Graph:
    """Maps the file, so weights are not copied. Raises ValueError for a file that is missing or damaged."""
    try:
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size:
                content: bytes | mmap.mmap = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            elif (content := file.read(_START_BYTES))[4:8] == schema.FILE_IDENTIFIER:  # a pipe, which may have no end
                content += file.read()
    except OSError as error:
        raise ValueError(f"Could not open '{os.fsdecode(path)}': {error.strerror}") from None
    return parse_model(content, os.fsdecode(path))


def parse_model(content: bytes | bytearray | memoryview | mmap.mmap, name: str = "the model") -> Graph:
    """The graph's constants are views of `content`, which must not change afterwards."""
    data = memoryview(content).toreadonly().cast("B") if len(content) else memoryview(b"")
    if data[4:8] != schema.FILE_IDENTIFIER:
        raise ValueError(f"{name} is not a .tflite model: it is {_describe_other(data)}")
    try:
        return _ModelReader(data).graph()
    except LimitError as error:
        raise ValueError(f"{name} is too large, or damaged: {error}") from None
    except (ValueError, struct.error, OverflowError) as error:
        raise ValueError(f"{name} is damaged or cut short: {_cause(error)}") from None


def release_pages(graph: Graph) -> None:
    """Lets go of a mapped file's resident pages. Any that are needed again are read back."""
    if graph.source is not None and isinstance(graph.source.obj, mmap.mmap):
        graph.source.obj.madvise(mmap.MADV_DONTNEED)


def _describe_other(data: memoryview) -> str:
    import re

    start = bytes(data[:_START_BYTES])
    known = (text for magic, text in _OTHER_FORMATS.items() if re.match(magic, start, re.DOTALL | re.IGNORECASE))
    return next(known, "without the TFL3 mark that every one has" if data else "empty")


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, (ValueError, MemoryError)) else "an offset points outside the file"


def _each(what: str, tables: Iterable[Table], read: Callable[[Table], T]) -> tuple[T, ...]:
    """Reads every table, and names the one at fault."""
    results: list[T] = []
    try:
        for table in tables:
            results.append(read(table))  # noqa: PERF401 (its length says which one failed)
    except LimitError as error:
        raise error.at(f"{what} {len(results)}") from None
    except (ValueError, struct.error, OverflowError, MemoryError) as error:
        raise ValueError(f"{what} {len(results)}: {_cause(error)}") from None
    return tuple(results)


def _indexed(what: str, items: tuple[T, ...], index: int) -> T:
    if not 0 <= index < len(items):
        raise ValueError(f"it names {what} {index}, but there are {len(items)}")
    return items[index]


class _ModelReader:
    def __init__(self, data: memoryview) -> None:
        self.data, self.model, self.budget = data, Table.root(data), Budget()
        self.buffers = _each("buffer", self.model.tables(schema.Model.BUFFERS), self.buffer)
        self.op_codes = _each("op code", self.model.tables(schema.Model.OPERATOR_CODES), self.op_code)

    def graph(self) -> Graph:
        slot, model = schema.Model, self.model
        if (version := model.scalar(slot.VERSION, "<I")) != schema.VERSION:
            raise ValueError(f"its schema version is {version}, not {schema.VERSION}")
        subgraphs = _each("subgraph", model.tables(slot.SUBGRAPHS), self.subgraph)
        if not subgraphs:
            raise ValueError("it has no subgraph")
        signatures = _each("signature", model.tables(slot.SIGNATURES), lambda table: _signature(table, subgraphs))
        metadata = dict(_each("metadata entry", model.tables(slot.METADATA), self.metadata))
        return Graph(subgraphs, signatures, MappingProxyType(metadata), model.text(slot.DESCRIPTION), self.data)

    def buffer(self, table: Table) -> memoryview:
        offset = table.scalar(schema.Buffer.OFFSET, "<Q")
        if offset <= 1:
            return table.bytes(schema.Buffer.DATA)
        end = offset + table.scalar(schema.Buffer.SIZE, "<Q")
        if end > len(self.data):
            raise ValueError("it runs past the end of the file")
        return self.data[offset:end]

    def metadata(self, table: Table) -> tuple[str, memoryview]:
        index = table.scalar(schema.Metadata.BUFFER, "<I")
        return table.text(schema.Metadata.NAME), _indexed("buffer", self.buffers, index)

    def op_code(self, table: Table) -> tuple[str, bool, int]:
        """Its name, whether it is custom, and its version."""
        slot = schema.OperatorCode
        code = max(table.scalar(slot.SHORT_CODE, "<b"), table.scalar(slot.CODE, "<i"))
        version = table.scalar(slot.VERSION, "<i", 1)
        if code == schema.CUSTOM_OP_CODE:
            return table.text(slot.CUSTOM_NAME), True, version
        return schema.BUILTIN_OPS[code] if 0 <= code < len(schema.BUILTIN_OPS) else f"BUILTIN_{code}", False, version

    def subgraph(self, table: Table) -> Subgraph:
        slot = schema.Subgraph
        self.budget.count_nodes(table.length(slot.OPERATORS))
        tensors = _each("tensor", table.tables(slot.TENSORS), self.tensor)
        nodes = _each("node", table.tables(slot.OPERATORS), self.node)
        subgraph = Subgraph(tensors, nodes, table.ints(slot.INPUTS), table.ints(slot.OUTPUTS), table.text(slot.NAME))
        _check_wiring(subgraph)
        return subgraph

    def tensor(self, table: Table) -> Tensor:
        slot = schema.Tensor
        shape, type_code = table.ints(slot.SHAPE), table.scalar(slot.TYPE, "<B")
        if type_code >= len(_DTYPES):
            raise ValueError(f"its type {type_code} is unknown")
        require_rank(len(shape))
        if shape and min(shape) < 0:
            raise ValueError(f"its shape {list(shape)} has a negative size")
        if table.scalar(slot.EXTERNAL_BUFFER, "<I"):
            raise ValueError("its values are in another file; convert again with the weights inside the model")
        tensor = Tensor(
            table.text(slot.NAME),
            _DTYPES[type_code],
            shape,
            _quantization(table.table(slot.QUANTIZATION), shape),
            is_variable=table.scalar(slot.IS_VARIABLE, "<?", False),
            signature=table.ints(slot.SIGNATURE) if table.has(slot.SIGNATURE) else None,
            stored_as=_STORED_AS[type_code],
            sparsity=_sparsity(table.table(slot.SPARSITY)),
        )
        index = table.scalar(slot.BUFFER, "<I")
        stored = _indexed("buffer", self.buffers, index) if index else None
        if not stored or tensor.sparsity or 0 in shape:  # any other's size is bounded by the file's
            require_size(tensor)
        return tensor._replace(data=constants.decode(tensor, stored, self.budget)) if stored else tensor

    def node(self, table: Table) -> Node:
        slot = schema.Operator
        name, custom, version = _indexed("op code", self.op_codes, table.scalar(slot.CODE_INDEX, "<I"))
        op = _op(table, name, custom)
        return Node(op, table.ints(slot.INPUTS), table.ints(slot.OUTPUTS), table.ints(slot.INTERMEDIATES), version)


def _op(table: Table, name: str, custom: bool) -> Op:
    slot, op_type = schema.Operator, find_op(name)
    if op_type is None or op_type.custom != custom:
        return UnknownOp(name, custom, bytes(table.bytes(slot.CUSTOM_OPTIONS)))
    if custom:
        return options.read_custom(op_type, table.bytes(slot.CUSTOM_OPTIONS))
    union, code = op_type.options_table
    type_slot = slot.OPTIONS_TYPE if union == 1 else slot.OPTIONS_2_TYPE
    return options.read_builtin(op_type, table.table(type_slot + 1) if table.scalar(type_slot, "<B") == code else None)


def _quantization(table: Table | None, shape: Shape) -> Quantization | None:
    if table is None:
        return None
    slot = schema.Quantization
    if table.scalar(slot.DETAILS_TYPE, "<B") > 1:
        raise ValueError("it is quantised by blocks or along several axes; convert again per channel")
    scales = table.array(slot.SCALES, "<f4")
    if not len(scales):
        return None
    zero_points, axis = table.array(slot.ZERO_POINTS, "<i8"), table.scalar(slot.AXIS, "<i")
    if len(zero_points) != len(scales):
        if len(zero_points) > 1:
            raise ValueError(f"it has {len(scales)} scales and {len(zero_points)} zero points")
        zero_points = np.full(len(scales), zero_points.sum())
    if len(scales) > 1:
        if len(shape) == 1:
            axis = 0  # TFLite Micro's models give a bias the axis of its weights
        if not 0 <= axis < len(shape) or shape[axis] != len(scales):
            raise ValueError(f"its {len(scales)} scales do not fit axis {axis} of its shape {list(shape)}")
    # Of a float's bits, a negative number's and a NaN's lie above infinity's.
    if not (0 <= scales.item() < inf if len(scales) == 1 else scales.view("<u4").max() < _INFINITY_BITS):
        raise ValueError("it has a scale that is negative or not finite")
    return Quantization(scales, zero_points, axis)


def _sparsity(table: Table | None) -> Sparsity | None:
    if table is None:
        return None
    from armlet.runtime.format.sparsity import CompressedDimension, Sparsity

    def dimension(entry: Table) -> int | CompressedDimension:
        slot = schema.SparseDimension
        if not entry.scalar(slot.FORMAT, "<b"):
            return int(entry.scalar(slot.DENSE_SIZE, "<i"))
        vectors = []
        for type_slot in (slot.SEGMENTS_TYPE, slot.INDICES_TYPE):
            index_type, vector = entry.scalar(type_slot, "<B"), entry.table(type_slot + 1)
            if vector is None or not 0 < index_type < len(schema.Sparsity.INDEX_TYPES):
                raise ValueError("it lacks its indices")
            vectors.append(vector.array(0, schema.Sparsity.INDEX_TYPES[index_type]))
        return CompressedDimension(*vectors)

    dimensions = _each("sparse dimension", table.tables(schema.Sparsity.DIMENSIONS), dimension)
    return Sparsity(table.ints(schema.Sparsity.TRAVERSAL_ORDER), table.ints(schema.Sparsity.BLOCK_MAP), dimensions)


def _signature(table: Table, subgraphs: tuple[Subgraph, ...]) -> Signature:
    slot = schema.Signature
    index = table.scalar(slot.SUBGRAPH, "<I")
    tensors = _indexed("subgraph", subgraphs, index).tensors

    def named_tensor(entry: Table) -> tuple[str, int]:
        tensor = entry.scalar(schema.TensorMap.TENSOR, "<I")
        _indexed("tensor", tensors, tensor)
        return entry.text(schema.TensorMap.NAME), tensor

    inputs = MappingProxyType(dict(_each("input", table.tables(slot.INPUTS), named_tensor)))
    outputs = MappingProxyType(dict(_each("output", table.tables(slot.OUTPUTS), named_tensor)))
    return Signature(table.text(slot.KEY), index, inputs, outputs)


def _check_wiring(subgraph: Subgraph) -> None:
    """Every index is in range, and every tensor is written once, before it is read. That rules out cycles."""
    tensors = subgraph.tensors
    for index in (*subgraph.inputs, *subgraph.outputs):
        _indexed("tensor", tensors, index)
    # Converters store no buffer for an empty constant, so an empty tensor needs no writer.
    empty = {i for i, tensor in enumerate(tensors) if 0 in tensor.shape}
    written = {i for i, tensor in enumerate(tensors) if tensor.data is not None or tensor.is_variable}
    written.update(subgraph.inputs)
    for position, node in enumerate(subgraph.nodes):
        for index in node.inputs:
            if index not in written and index != ABSENT and index not in empty:
                raise ValueError(f"node {position} reads tensor {index}, which nothing before it writes")
        for index in (*node.outputs, *node.intermediates):
            if not 0 <= index < len(tensors):
                raise ValueError(f"node {position} names tensor {index}, but there are {len(tensors)}")
        for index in node.outputs:
            if index in written:
                raise ValueError(f"node {position} writes tensor {index}, which already has a value")
            written.add(index)
    for index in subgraph.outputs:
        if index not in written and index not in empty:
            raise ValueError(f"nothing writes its output, tensor {index}")
