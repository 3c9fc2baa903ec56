"""The assignment to free centres, built for Lloyd's iteration: it looks again only at points that may have changed.

A point's *leeway* is how much nearer its centre is than any other, at least. Moving the centres uses up at most its
own centre's drift plus the largest other (Hamerly, 2010). Points with none left go to the screen, if there is one, and
those that it cannot settle are measured in float64. Labels are therefore always the exact ones.
"""

from __future__ import annotations

from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from foci._support.arrays import Array, Floats, Ints, Labels
from foci._support.threads import run_slices
from foci.kernels.distance.nearest import merge_nearest
from foci.kernels.lloyd.means import SLACK, measure_drift, set_bounds
from foci.kernels.lloyd.screen import Bounds
from foci.kernels.simd import LANES
from foci.spaces.assignment import Assignment
from foci.spaces.objectives import Objective
from foci.spaces.tiled.cluster_sums import ClusterSums
from foci.spaces.tiled.grid import GridScreen
from foci.spaces.tiled.screening import Screen, on_points_without_leeway, screen_for

if TYPE_CHECKING:
    from foci.spaces.tiled.space import TiledSpace

_NO_GAPS = np.empty((0, 0))


class MeanAssignment(Assignment):
    space: TiledSpace

    def __init__(self, space: TiledSpace, centers: Floats, objective: Objective, weights: Floats) -> None:
        self._padded_labels = np.zeros(len(space) + LANES, np.int32)
        self._bounds: Bounds | None = None
        self._grid: GridScreen | None = None
        self._may_use_grid = True
        self._screen: Screen | None = None
        self._sums: ClusterSums | None = None
        self._own_keys: Floats | None = None
        self._active_share, self._work_done, self._shift, self._are_sums_current = 1.0, 0.0, 0.0, False
        super().__init__(space, centers, objective, weights, 1)

    @property
    def labels(self) -> Labels:
        return self._padded_labels[:-LANES]

    def keys_at(self, rank: int) -> Floats:
        if self._own_keys is None:
            self._own_keys = self.space.own_keys(self.centers, self.labels)
        return self._own_keys

    def add(self, centers: Floats) -> None:
        keys, first, self.centers = self.keys_at(0), len(self), np.concatenate([self.centers, centers])
        self.space.merge(self.centers, first, self.labels.reshape(-1, 1), keys.reshape(-1, 1))
        self._forget()

    def _forget(self) -> None:
        self._bounds, self._sums, self._active_share = None, None, 1.0
        for screen in (self._screen, self._grid):
            if screen:
                screen.forget()

    def move(self, centers: Floats) -> bool:
        before, centers, drift = self.centers, np.ascontiguousarray(centers), np.zeros(len(centers))
        if len(centers) == len(before) > 0:
            run_slices(
                lambda part: measure_drift(before[part], centers[part], drift[part]), len(drift), centers.shape[1] / 2
            )
            if not drift.any() and np.array_equal(before, centers):
                return False
        else:
            self.labels.fill(0 if len(centers) else -1)
            self._forget()
        if self._sums:  # they follow one move at a time
            self._current_sums()
        self.centers, self._shift, self._are_sums_current = centers, float(np.square(drift).sum()), False
        self._own_keys = None if len(centers) else np.full(len(self.space), np.inf)
        if len(centers):
            self._relabel(drift * (1 + SLACK))
        return True

    def _relabel(self, drift: Floats) -> None:
        space, centers, labels, sums, k = self.space, self.centers, self.labels, self._sums, len(self)
        point_work = 25 + k * space.pair_work
        self._work_done += point_work * self._active_share
        points, panels = space.points_for(centers), cache(lambda: space.table.pack(space.site_table, centers))

        def nearest(active: Array, depth: int) -> tuple[Labels, Floats]:
            found, keys = np.zeros((len(active), depth), np.int32), np.full((len(active), depth), np.inf)
            merge_nearest(points, space.rows.take(active), panels(), 0, k, _NO_GAPS, found, keys)
            return found, keys

        def label(active: Array) -> None:
            if len(active):
                labels[active] = nearest(active, 1)[0][:, 0]

        if self._may_use_grid and k > 1:
            self._may_use_grid, self._grid = False, GridScreen.of(space, k)
        if self._grid:
            share = self._grid.relabel(centers, self._padded_labels, drift, self._active_share, label, sums)
            if share is not None:
                self._active_share = share
                return
            self._grid, self._active_share = None, 1.0
        bounds = self._bounds = self._bounds or Bounds(labels, np.full(len(space), np.inf), np.zeros(len(space)))

        def measure(active: Array) -> None:
            if len(active):
                set_bounds(bounds, active, *nearest(active, 2), space.table.absolute_error)

        self._screen = self._screen or screen_for(space, k, self._work_done)
        share = (
            self._screen.relabel(centers, bounds, drift, self._active_share, measure, sums) if self._screen else None
        )
        if share is None:
            panels()  # here, where packing can use every thread
            share = on_points_without_leeway(measure, bounds, drift, self._active_share * point_work, sums)
        self._active_share = share

    def _current_sums(self) -> ClusterSums:
        if self._sums is None or not (self._are_sums_current or self._sums.follow(self.labels)):
            self._sums = ClusterSums(self.space, self.weights, self.centers, self.labels)
        self._are_sums_current = True
        return self._sums

    @property
    def sizes(self) -> Ints:
        are_sums_dear = self._sums is None and self.space.table.row_work > 20  # and they may never be needed
        return super().sizes if are_sums_dear else self._current_sums().sizes

    @property
    def masses(self) -> Floats:
        return self._current_sums().masses

    def means(self) -> Floats:
        """Each cluster's best free centre. A cluster that has none keeps the one it has."""
        sums = self._current_sums()
        if not sums.n_moved and not sums.is_fresh:  # at the end, clear the rounding that moves have left behind
            self._sums = None
        return self._current_sums().means(self.centers, self.space.metric == "cosine")

    def moved_little(self, tol: float) -> bool:
        return self._shift <= tol * self.variance

    @cached_property
    def variance(self) -> float:
        """The data's variance, averaged over its columns."""
        sums = self._current_sums()
        mass = sums.masses.sum()
        mean = np.einsum("i,ij->j", sums.masses / mass, sums.means(self.centers, False))
        keys = self.space.own_keys(mean[None], np.zeros(len(self.space), np.int32))
        return float(np.einsum("i,i", keys, self.weights) / mass / len(mean))


def means_of(space: Any, weights: Floats, labels: Labels, near: Floats) -> Floats:
    """The best free centres of given clusters. `near` has a point of each."""
    return ClusterSums(space, weights, near, labels).means(near, space.metric == "cosine")
