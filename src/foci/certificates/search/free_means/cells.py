"""Weighted points cut into compact cells, which can be made finer step by step."""

import numpy as np

from foci._support.arrays import Floats, Ints
from foci.certificates.search.proofs import Clock
from foci.kernels.bounds.cells import cut_cells, measure_cells


class Cells:
    """Each cell is a run of `order`, and neighbouring runs lie near each other."""

    def __init__(self, points: Floats, weights: Floats) -> None:
        self._points, self._weights = np.array(points, order="C"), np.array(weights)
        self.order = np.arange(len(points), dtype=np.int64)
        self._starts = np.zeros(1, np.int64)
        self._totals, self.means, self._scatters = self._measure(self._starts, self._starts + len(points))

    def __len__(self) -> int:
        return len(self._starts)

    @property
    def sizes(self) -> Ints:
        return np.diff(self._starts, append=len(self.order))

    @property
    def scatters(self) -> Floats:
        """Each cell's k-means cost."""
        return self._scatters.sum(axis=1)

    def refine(self, count: int, clock: Clock) -> None:
        """Cut the costliest cells until there are `count`, or none costs anything, or time runs out."""
        while len(self) < count and (scatters := self.scatters).any() and clock.spare() > 0:
            # Cells far cheaper than the costliest are cut later, unless the final cells will be cheaper still.
            worth = min(scatters.max() / 3, scatters.sum() * len(self) ** 2 / count**3 * 2)
            costliest = np.argsort(-scatters, kind="stable")[: count - len(self)]
            self._cut(np.sort(costliest[scatters[costliest] > worth]))

    def _cut(self, cells: Ints) -> None:
        starts = self._starts[cells]
        stops = starts + self.sizes[cells]
        middles = np.empty_like(starts)
        axes = self._scatters[cells].argmax(axis=1)
        cut_cells(self._points, self._weights, self.order, starts, stops, axes, self.means[cells, axes], middles)
        self._totals[cells], self.means[cells], self._scatters[cells] = self._measure(starts, middles)
        totals, means, scatters = self._measure(middles, stops)
        self._starts = np.insert(self._starts, cells + 1, middles)
        self._totals = np.insert(self._totals, cells + 1, totals)
        self.means = np.insert(self.means, cells + 1, means, axis=0)
        self._scatters = np.insert(self._scatters, cells + 1, scatters, axis=0)

    def _measure(self, starts: Ints, stops: Ints) -> tuple[Floats, Floats, Floats]:
        shape = (len(starts), self._points.shape[1])
        measures = np.empty(len(starts)), np.empty(shape), np.empty(shape)
        measure_cells(self._points, self._weights, starts, stops, *measures)
        return measures
