"""The Fourier transform, and the parts of complex numbers."""

from __future__ import annotations

import numpy as np

from armlet.runtime.graph import Array, DType, Shape, Tensor
from armlet.runtime.ops import Op, op, require
from armlet.runtime.ops.operands import integers


@op("RFFT2D", options=105, types="float32")
class Rfft2d(Op):
    """Over the last two axes, each cut or padded with zeros to its length."""

    def shape(self, x: Tensor, lengths: Tensor) -> Shape:
        height, width = integers(lengths, "fft_length", 2)
        require(x.ndim >= 2 and height > 0 and width > 0, "it takes two axes or more, and lengths from 1 up")
        return (*x.shape[:-2], height, width // 2 + 1)

    def dtype(self, x: Tensor, lengths: Tensor) -> DType:
        return np.dtype("complex64")

    def run(self, x: Array, lengths: Array) -> Array:
        # In float64, as the reference works, whichever NumPy this is.
        return np.fft.rfft2(x.astype(np.float64), lengths.ravel().tolist())


class Part(Op):
    def shape(self, z: Tensor) -> Shape:
        return z.shape

    def dtype(self, z: Tensor) -> DType:
        return np.dtype(f"f{z.dtype.itemsize // 2}")


@op("REAL", types="complex64 complex128")
class Real(Part):
    def run(self, z: Array) -> Array:
        return z.real


@op("IMAG", types="complex64 complex128")
class Imag(Part):
    def run(self, z: Array) -> Array:
        return z.imag


@op("COMPLEX_ABS", types="complex64 complex128")
class ComplexAbs(Part):
    def run(self, z: Array) -> Array:
        return np.asarray(np.hypot(z.real, z.imag))
