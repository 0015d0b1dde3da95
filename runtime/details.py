"""Describes a tensor in the dictionary that tflite_runtime's users expect."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from armlet.runtime.graph import Quantization, Tensor

if TYPE_CHECKING:
    from armlet.runtime.format.sparsity import Sparsity

_UNQUANTISED = Quantization(np.zeros(0, np.float32), np.zeros(0, np.int64))


def tensor_details(index: int, tensor: Tensor) -> dict[str, Any]:
    quantization = tensor.quantization or _UNQUANTISED
    return {
        "name": tensor.name,
        "index": index,
        "shape": np.array(tensor.shape, np.int32),
        "shape_signature": np.array(tensor.signature or tensor.shape, np.int32),
        "dtype": tensor.dtype.type,
        "quantization": (0.0, 0) if tensor.per_channel else (tensor.scale, tensor.zero_point),
        "quantization_parameters": {
            "scales": quantization.scales.copy(),
            "zero_points": quantization.zero_points.astype(np.int32),
            "quantized_dimension": quantization.axis,
        },
        "sparsity_parameters": _sparsity_details(tensor.sparsity) if tensor.sparsity else {},
    }


def _sparsity_details(sparsity: Sparsity) -> dict[str, Any]:
    return {
        "traversal_order": np.array(sparsity.traversal_order, np.int32),
        "block_map": np.array(sparsity.block_map, np.int32),
        "dim_metadata": [
            {"format": 0, "dense_size": level}
            if isinstance(level, int)
            else {
                "format": 1,
                "array_segments": level.segments.astype(np.int32),
                "array_indices": level.indices.astype(np.int32),
            }
            for level in sparsity.dimensions
        ],
    }
