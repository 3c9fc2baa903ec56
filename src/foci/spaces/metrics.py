"""The table of distances: for each name, how it is measured and which axioms it has.

To add a distance on vectors, write its `fold` in `foci.kernels.distance.tiles`, and give it a row here. What a row
does not declare, no method assumes.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from foci._support.arrays import Array, Floats
from foci.kernels.distance.curves import ARC, LINEAR, ROOT, Curve
from foci.kernels.distance.tiles import ChebyshevRows, ManhattanRows, SquaredRows
from foci.spaces.unit_rows import directions, on_globe

EARTH_RADIUS_KM = 6371.0088


@dataclass(frozen=True)
class Metric:
    layout: Any = None
    """The named tuple of `tiles` whose `fold` gives the key between dense rows. None if `Vectors` do not take it."""
    curve: Curve = Curve()  # noqa: RUF009
    """From the key to the distance."""
    is_metric: bool = False
    """Whether it obeys the triangle inequality. Any distance on rows must be symmetric, and 0 from a row to itself."""
    norm: float | None = None
    """p, if the distance is the p-norm of the difference of two rows."""
    to_unit_rows: Callable[[Array], Floats] | None = None
    """The embedding, if it is measured between unit vectors that stand for the rows."""
    unit: str | None = None
    takes_sparse: bool = False
    """Whether the tile of sparse rows measures it. That tile knows only squared and absolute differences."""
    takes_bits: bool = False
    """Whether `Bits` take it."""

    @property
    def is_euclidean_inside(self) -> bool:
        """Whether the key is a squared Euclidean distance: between the rows, or between their unit vectors."""
        return self.layout is SquaredRows

    @property
    def keys_are_squares(self) -> bool:
        """If so, it is their roots that the triangle inequality speaks of."""
        return self.is_euclidean_inside or self.curve.form == ROOT

    @property
    def allows_pruning(self) -> bool:
        """Whether the keys, or their roots, obey the triangle inequality."""
        return self.is_metric or self.is_euclidean_inside


METRICS = {
    "euclidean": Metric(SquaredRows, Curve(ROOT), is_metric=True, norm=2, takes_sparse=True, takes_bits=True),
    "manhattan": Metric(ManhattanRows, is_metric=True, norm=1, takes_sparse=True),
    "chebyshev": Metric(ChebyshevRows, is_metric=True, norm=math.inf),
    "cosine": Metric(SquaredRows, Curve(LINEAR, 0.5), to_unit_rows=directions, takes_sparse=True),
    "haversine": Metric(SquaredRows, Curve(ARC, EARTH_RADIUS_KM), is_metric=True, to_unit_rows=on_globe, unit="km"),
    "hamming": Metric(is_metric=True, norm=1, unit="bits", takes_bits=True),
    "tanimoto": Metric(is_metric=True, takes_bits=True),
    # Those of Matrix, Graph and Items. Each such space says for itself whether it is a metric.
    "precomputed": Metric(),
    "path": Metric(),
    "function": Metric(),
}

VECTOR_METRICS = tuple(name for name, metric in METRICS.items() if metric.layout)
BIT_METRICS = tuple(name for name, metric in METRICS.items() if metric.takes_bits)
ONLY_FOR_BITS = tuple(name for name in BIT_METRICS if name not in VECTOR_METRICS)


def metric_for_real_rows(name: str) -> str:
    """The name under which `Vectors` measure this distance, as for free centres among bits."""
    return "manhattan" if name == "hamming" else name
