"""The problem whose optimum is to be bounded, and a sketch of its shape."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foci._support.arrays import Floats, Ints
from foci.certificates.check.mean_boxes import axes_margin
from foci.certificates.check.rows import RowReader, rows_per_tile
from foci.certificates.search.tuning import TUNING


@dataclass
class Task:
    points: RowReader
    weights: Floats
    centers: Floats
    k: int
    n_fixed: int

    @property
    def fixed(self) -> Floats:
        return self.centers[: self.n_fixed]

    @property
    def n_free(self) -> int:
        return self.k - self.n_fixed

    @property
    def has_plain_optimum(self) -> bool:
        """Whether it takes no search: there is one centre, or all are fixed."""
        return self.k == 1 or not self.n_free

    def some_rows(self, count: float) -> Ints:
        """About this many rows, at least one, from all over the data."""
        if count >= len(self.points):
            return np.arange(len(self.points), dtype=np.int64)
        count = int(max(count, 1))
        edges = np.arange(count + 1) * len(self.points) // count
        return np.random.default_rng(0).integers(edges[:-1], edges[1:])

    @cached_property
    def sample(self) -> tuple[Floats, Floats]:
        """Some points and their weights. They only steer the search: no bound is estimated from them."""
        rows = self.some_rows(min(TUNING.sketch_rows, rows_per_tile(self.points.dimension)))
        return self.points.dense(rows), self.weights[rows]

    @property
    def has_frame(self) -> bool:
        """Whether the sample, which is smaller for wider data, is large enough to show principal axes."""
        return rows_per_tile(self.points.dimension) >= 4 * TUNING.sketch_axes

    @cached_property
    def frame(self) -> tuple[Floats, Floats]:
        """An origin amid the points, and as columns their leading principal axes, just short of unit length."""
        sample, weights = self.sample
        dimension = self.points.dimension
        spread = (sample - np.average(sample, axis=0, weights=weights)) * np.sqrt(weights / weights.max())[:, None]
        spread /= np.abs(spread).max() or 1.0
        axes = np.random.default_rng(0).standard_normal((dimension, min(dimension, TUNING.sketch_axes)))
        for _ in range(3):  # steps of subspace iteration
            axes = np.linalg.qr(spread.T @ (spread @ axes))[0]
        along = spread @ axes
        axes = axes @ np.linalg.eigh(along.T @ along)[1][:, ::-1]
        return np.median(sample[::8], axis=0), axes * (1 - 4 * axes_margin(dimension))
