"""An input's values, with an account of how a file became them."""

from typing import NamedTuple

import numpy as np

from armlet.runtime.graph import Array, Tensor


class Prepared(NamedTuple):
    values: Array
    steps: tuple[str, ...]  # what was done, in order
    doubts: tuple[str, ...] = ()  # what had to be guessed, and how to settle it

    def stored_in(self, tensor: Tensor) -> "Prepared":
        """Its values are real numbers; the result's have the tensor's type, and are quantised if that is."""
        if tensor.dtype.kind in "fc":
            return self._replace(values=self.values.astype(tensor.dtype, order="C"))
        if tensor.dtype.kind not in "iu" or np.isnan(self.values).any():
            raise ValueError("its values have no form in that type")
        limits = np.iinfo(tensor.dtype)
        exact = self.values.astype(np.float64) / (tensor.scale or 1)
        rounded = np.trunc(exact + np.copysign(0.5, exact))  # ties go away from zero, as in QUANTIZE
        values = np.asarray(np.clip(rounded + tensor.zero_point, limits.min, limits.max))
        step = f"quantised with scale {tensor.scale:.6g} and zero point {tensor.zero_point}"
        steps = (*self.steps, step if tensor.scale else "rounded")
        return Prepared(values.astype(tensor.dtype, order="C"), steps, self.doubts)
