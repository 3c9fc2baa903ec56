"""From a tile's keys to distances, and back."""

import math
from typing import Any, NamedTuple

import numpy as np

from foci._support.arrays import Floats
from foci.kernels.compile import kernel, step
from foci.kernels.simd import LANES, fma, load, maximum, minimum, splat, sqrt, store, where

LINEAR, ROOT, ARC = range(3)

# Taylor's series of arcsin(x) / x in x², highest power first; exact in float64 for x ≤ 1/2.
_ARCSINE = np.array([math.comb(2 * n, n) / (4**n * (2 * n + 1)) for n in reversed(range(24))])


class Curve(NamedTuple):
    """distance = scale × the key, its root, or the arc of the unit circle whose squared chord it is."""

    form: int = LINEAR
    scale: float = 1.0

    def distances(self, keys: Floats) -> Floats:
        if self.form != ARC:
            distances = np.sqrt(keys) if self.form == ROOT else keys
            return distances if self.scale == 1 else distances * self.scale
        padded = np.zeros(keys.size + LANES)
        padded[: keys.size] = keys.ravel()
        _convert_in_place(self, padded)
        return np.where(keys < np.inf, padded[: keys.size].reshape(keys.shape), np.inf)

    def keys_reaching(self, distances: Floats) -> Floats:
        """Keys no less than that of any pair within these distances."""
        with np.errstate(over="ignore"):
            scaled = distances / self.scale
            if self.form == ARC:
                scaled = 2 * np.sin(np.minimum(scaled, np.pi) / 2)
            return (scaled if self.form == LINEAR else scaled * np.abs(scaled)) * (1 + 1e-12)


@step
def to_distances(curve: Curve, keys: Any) -> Any:
    if curve.form == LINEAR:
        return keys * curve.scale
    root = sqrt(keys)
    if curve.form == ROOT:
        return root * curve.scale
    sine = minimum(root * 0.5, splat(1.0))
    is_small = sine <= 0.5
    square = where(is_small, sine * sine, maximum((splat(1.0) - sine) * 0.5, splat(0.0)))
    series = splat(0.0)
    for coefficient in _ARCSINE:
        series = fma(series, square, splat(coefficient))
    angle = where(is_small, series * sine, splat(np.pi / 2) - series * sqrt(square) * 2.0)
    return angle * (2 * curve.scale)


@kernel
def _convert_in_place(curve: Curve, keys: Floats) -> None:
    for start in range(0, len(keys) - LANES, LANES):
        store(keys, start, to_distances(curve, load(keys, start)))
