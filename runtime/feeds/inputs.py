"""Reads images and .npy files as a model's inputs."""

from collections.abc import Sequence
from math import isfinite
from pathlib import Path
from tokenize import TokenError
from typing import NamedTuple

import numpy as np

from armlet.runtime.feeds.images import read_pixels
from armlet.runtime.format.reader import read_model
from armlet.runtime.graph import Array, Shape, Tensor

_NPY_MAGIC = b"\x93NUMPY"


class Normalization(NamedTuple):
    """The model's real input is (pixel - mean) / std. Each has one value, or one for each channel."""

    mean: tuple[float, ...] = (127.5,)
    std: tuple[float, ...] = (127.5,)


def input_tensors(model: Path) -> list[Tensor]:
    main = read_model(model).subgraphs[0]
    return [main.tensors[index] for index in main.inputs]


def load_inputs(model: Path, files: Sequence[Path], normalization: Normalization | None = None) -> list[Array]:
    """One array for each input of the model, from one file each. Raises ValueError for a file that does not fit."""
    tensors = input_tensors(model)
    if len(files) != len(tensors):
        wanted = "".join(f"\n  {describe(tensor)}" for tensor in tensors)
        raise ValueError(f"{model} takes {len(tensors)} input file(s), not {len(files)}, in this order:{wanted}")
    return [load_input(file, tensor, normalization) for file, tensor in zip(files, tensors, strict=True)]


def load_input(file: Path, tensor: Tensor, normalization: Normalization | None = None) -> Array:
    """An image, resized to the tensor, or a .npy array.

    Without `normalization`, an 8-bit tensor takes the pixels over its whole range, and any other from -1 to 1.
    An array of the tensor's own type is taken as it is; one of floats is quantised.
    """
    with file.open("rb") as stream:
        is_array = stream.read(len(_NPY_MAGIC)) == _NPY_MAGIC
    try:
        return _from_array(file, tensor) if is_array else _from_image(file, tensor, normalization)
    except ValueError as error:
        raise ValueError(f"{file} cannot be the input {describe(tensor)}: {error}") from None


def random_inputs(model: Path) -> list[Array]:
    """Inputs that are the same on every call. Wide integers are 0 or 1, since they tend to be indices."""
    generator = np.random.default_rng(0)

    def draw(tensor: Tensor) -> Array:
        if tensor.dtype.kind in "iu" and tensor.dtype.itemsize <= 2:
            limits = np.iinfo(tensor.dtype)
            return generator.integers(limits.min, limits.max, tensor.shape, endpoint=True)
        return generator.random(tensor.shape) if tensor.dtype.kind in "fc" else generator.integers(0, 2, tensor.shape)

    return [np.asarray(draw(tensor)).astype(tensor.dtype) for tensor in input_tensors(model)]


def describe(tensor: Tensor) -> str:
    return f"{tensor.name} ({tensor.dtype.name} {list(tensor.signature or tensor.shape)})"


def _from_image(file: Path, tensor: Tensor, normalization: Normalization | None) -> Array:
    match tensor.shape:
        case (1, height, width, (1 | 3) as channels):
            axes = (0, 1, 2)
        case (1, (1 | 3) as channels, height, width):
            axes = (2, 0, 1)
        case (1, height, width):
            channels, axes = 1, (0, 1, 2)
        case _:
            raise ValueError("it is no .npy file, and that input has not the shape of an image")
    is_resizable = height == width == 1 and -1 in (tensor.signature or ())[1:]
    pixels = read_pixels(file, None if is_resizable else (width, height), channels)
    values = _scale_pixels(pixels, tensor, normalization).transpose(axes)[None]
    return np.ascontiguousarray(values if tensor.ndim == 4 else values[..., 0])


def _scale_pixels(pixels: Array, tensor: Tensor, normalization: Normalization | None) -> Array:
    if normalization is None and tensor.dtype.kind in "iu":
        if tensor.dtype.itemsize == 1:
            return (pixels.astype(np.int16) + np.iinfo(tensor.dtype).min).astype(tensor.dtype)
        if not tensor.scale:
            return pixels.astype(tensor.dtype)
    mean, std = normalization or Normalization()
    if {len(mean), len(std)} - {1, pixels.shape[-1]}:
        raise ValueError(f"mean and std need one value, or one for each of its {pixels.shape[-1]} channel(s)")
    if not all(std) or not all(map(isfinite, mean + std)):
        raise ValueError("mean and std must be finite, and std not 0")
    return _from_reals((pixels - np.array(mean)) / np.array(std), tensor)


def _from_array(file: Path, tensor: Tensor) -> Array:
    try:
        array: Array = np.load(file, allow_pickle=False)
    except (SyntaxError, TokenError):
        raise ValueError("its header is damaged") from None
    array = array.reshape(_fitted_shape(array.shape, tensor))
    if array.dtype.kind in "SU" and tensor.dtype.kind == "S":
        return np.char.encode(array) if array.dtype.kind == "U" else array
    if array.dtype.kind not in "biufc" or tensor.dtype.kind == "S" or array.dtype.kind == "c" != tensor.dtype.kind:
        raise ValueError(f"it holds {array.dtype.name}")
    if tensor.dtype.kind in "fc" or (array.dtype.kind == "f" and tensor.scale):
        return _from_reals(array, tensor)
    with np.errstate(invalid="ignore"):
        converted: Array = array.astype(tensor.dtype, order="C")
    if not np.array_equal(converted, array):
        raise ValueError(f"its {array.dtype.name} values, from {array.min()} to {array.max()}, do not fit that type")
    return converted


def _fitted_shape(shape: Shape, tensor: Tensor) -> Shape:
    """Axes of size 1 may come and go, and a flat side takes any shape. Anything else may be transposed."""
    ours, theirs = ([size for size in sizes if size != 1] for sizes in (shape, tensor.shape))
    if ours == theirs or (np.prod(shape) == tensor.size and min(len(ours), len(theirs)) <= 1):
        return tensor.shape
    allowed = tensor.signature or tensor.shape
    for candidate in (shape, (1, *shape)):
        if len(candidate) == len(allowed) and all(a in (-1, size) for a, size in zip(allowed, candidate, strict=True)):
            return candidate
    raise ValueError(f"its shape is {list(shape)}")


def _from_reals(reals: Array, tensor: Tensor) -> Array:
    if tensor.dtype.kind in "fc":
        return reals.astype(tensor.dtype, order="C")
    if tensor.dtype.kind not in "iu" or np.isnan(reals).any():
        raise ValueError("its values have no form in that type")
    limits = np.iinfo(tensor.dtype)
    steps = reals.astype(np.float64) / (tensor.scale or 1)
    rounded = np.trunc(steps + np.copysign(0.5, steps))  # ties go away from zero, as in QUANTIZE
    return np.asarray(np.clip(rounded + tensor.zero_point, limits.min, limits.max)).astype(tensor.dtype, order="C")
