"""Reads an image as an input. Pillow decodes it, and is imported only when needed."""

from __future__ import annotations

from collections.abc import Sequence
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from armlet.runtime.feeds.ports import Port
from armlet.runtime.feeds.prepared import Prepared
from armlet.runtime.graph import Array, Tensor

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

_USUAL_RANGES = ((-1, 1), (0, 1), (0, 255))  # of real values, where all channels are scaled alike
_ORIENTATION = 0x0112  # the EXIF tag


class Normalization(NamedTuple):
    """The model's real input is (pixel - mean) / std. Each has one value, or one for each channel."""

    mean: Sequence[float] = (127.5,)
    std: Sequence[float] = (127.5,)

    def require_valid(self, channels: int) -> None:
        if {len(self.mean), len(self.std)} - {1, channels}:
            raise ValueError(f"mean and std need one value, or one for each of the input's {channels} channel(s)")
        if not all(self.std) or not all(map(isfinite, (*self.mean, *self.std))):
            raise ValueError("mean and std must be finite, and std not 0")


class Layout(NamedTuple):
    height: int
    width: int
    channels: int
    is_channels_first: bool = False


def open_picture(file: Path) -> tuple[Picture, list[str]]:
    """As a viewer shows it: upright, and on white where it is transparent. Also what that took."""
    try:
        from PIL import Image, ImageOps, UnidentifiedImageError
    except ImportError:
        raise ValueError("reading an image needs Pillow; `pip install pillow`, or give a .npy file") from None

    try:
        with Image.open(file) as stored:
            is_turned = stored.getexif().get(_ORIENTATION) in range(2, 9)
            image = ImageOps.exif_transpose(stored)
    except UnidentifiedImageError:
        raise ValueError("it is not an image, WAV, .npy or .npz file, nor named .raw or .bin") from None
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(f"the image cannot be decoded: {error}") from None
    steps = ["an image", "turned upright"] if is_turned else ["an image"]
    if image.mode.startswith("I"):  # 16-bit grey, which convert() would clip
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if "A" in image.getbands() or "transparency" in image.info:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        steps.append("put on white")
    return image, steps


def image_layout(tensor: Tensor) -> Layout | None:
    """None where the tensor has not the shape of an image."""
    match tensor.shape:
        case (1, 3, 1, 1) if (tensor.signature or ())[2:] == (-1, -1):
            return Layout(1, 1, 3, is_channels_first=True)
        case (1, height, width, (1 | 3) as channels):
            return Layout(height, width, channels)
        case (1, (1 | 3) as channels, height, width):
            return Layout(height, width, channels, is_channels_first=True)
        case (1, height, width):
            return Layout(height, width, 1)
    return None


def from_image(file: Path, port: Port, normalization: Normalization | None) -> Prepared:
    tensor = port.tensor
    image, steps = open_picture(file)
    from PIL.Image import Resampling

    if (layout := image_layout(tensor)) is None:
        raise ValueError("it is an image, and that input has not the shape of an image")
    height, width, channels, is_channels_first = layout
    image = image.convert("RGB" if channels == 3 else "L")
    steps.append(("as RGB" if channels == 3 else "as grey") + (" with channels first" if is_channels_first else ""))
    is_resizable = height == width == 1 and -1 in (tensor.signature or ())[1:]
    if not is_resizable and image.size != (width, height):
        image = image.resize((width, height), Resampling.BILINEAR)
        steps.append(f"stretched to {width}x{height} (bilinear)")
    scaled = _scaled(np.asarray(image).reshape(image.height, image.width, channels), port, normalization)
    values = (scaled.values.transpose(2, 0, 1) if is_channels_first else scaled.values)[None]
    values = np.ascontiguousarray(values if tensor.ndim == 4 else values[..., 0])
    return Prepared(values, (*steps, *scaled.steps), scaled.doubts)


def _scaled(pixels: Array, port: Port, given: Normalization | None) -> Prepared:
    tensor = port.tensor
    if given:
        return _normalized(pixels, tensor, given, "as given")
    if tensor.dtype.kind in "iu" and tensor.dtype.itemsize > 1 and not tensor.scale:
        return Prepared(pixels.astype(tensor.dtype), ("pixels as 0 to 255",))
    packed = Normalization(port.metadata.mean, port.metadata.std) if port.metadata.mean and port.metadata.std else None
    unsaid = f"the model does not say how to scale pixels for {port.name}"
    if tensor.dtype.kind in "iu" and tensor.dtype.itemsize == 1:
        least = int(np.iinfo(tensor.dtype).min)
        spread = Prepared(
            (pixels.astype(np.int16) + least).astype(tensor.dtype), (f"pixels as {least} to {least + 255}",)
        )
        if not tensor.scale:
            return spread
        if packed:
            # Such a model is meant to take pixels as they are. Rounding twice would only move some by one step.
            ends = _reals(np.repeat([[0], [255]], pixels.shape[-1], axis=1), packed)
            is_same = np.abs(ends / tensor.scale + tensor.zero_point - [[least], [least + 255]]).max() < 1.5
            return spread if is_same else _normalized(pixels, tensor, packed, "as the metadata says")
        low, high = ((stored - tensor.zero_point) * tensor.scale for stored in (least, least + 255))
        if any(max(abs(low - a), abs(high - b)) < 0.03 * (b - a) for a, b in _USUAL_RANGES):
            return spread
        doubt = f"{unsaid}, so they were spread over its range, {low:.3g} to {high:.3g}; give --mean and --std"
        return spread._replace(doubts=(doubt,))
    if packed:
        return _normalized(pixels, tensor, packed, "as the metadata says")
    doubt = f"{unsaid}, so -1 to 1 is a guess; give --mean and --std, such as --mean 0 --std 255 for 0 to 1"
    return _normalized(pixels, tensor, Normalization(), "as a guess")._replace(doubts=(doubt,))


def _normalized(pixels: Array, tensor: Tensor, normalization: Normalization, source: str) -> Prepared:
    mean, std = (",".join(f"{value:g}" for value in values) for values in normalization)
    return Prepared(_reals(pixels, normalization), (f"(pixel - {mean}) / {std} {source}",)).stored_in(tensor)


def _reals(pixels: Array, normalization: Normalization) -> Array:
    mean, std = normalization
    normalization.require_valid(pixels.shape[-1])
    reals: Array = (pixels - np.array(mean)) / np.array(std)
    return reals
