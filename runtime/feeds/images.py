"""Decodes an image with Pillow, which is imported only here and only when needed."""

from pathlib import Path

import numpy as np

from armlet.runtime.graph import Array


def read_pixels(file: Path, size: tuple[int, int] | None, channels: int) -> Array:
    """uint8 [height, width, channels], as a viewer shows it: upright, and on white where it is transparent.

    `size` is the width and height to stretch it to; `channels` is 1 for grey or 3 for RGB.
    """
    try:
        from PIL import Image, ImageOps, UnidentifiedImageError
    except ImportError:
        raise ValueError("reading an image needs Pillow; `pip install pillow`, or give a .npy file") from None

    try:
        with Image.open(file) as stored:
            image = ImageOps.exif_transpose(stored)
    except UnidentifiedImageError:
        raise ValueError("it is neither a .npy file nor an image that Pillow reads") from None
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(f"the image cannot be decoded: {error}") from None
    if image.mode.startswith("I"):  # 16-bit grey, which convert() would clip
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if "A" in image.getbands() or "transparency" in image.info:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("RGB" if channels == 3 else "L")
    image = image.resize(size or image.size, Image.Resampling.BILINEAR)
    return np.asarray(image).reshape(image.height, image.width, channels)
