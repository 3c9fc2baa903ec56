"""The assignment to free centres, built for Lloyd's iteration: it looks again only at points that may have changed.

A point's *bound gap* is the gap between Hamerly's bounds (2010): how much nearer its centre is than any other, at
least. Moving the centres narrows it by at most its own centre's drift plus the largest other. The points whose gap has
closed are *active*. They go to a screen, if there is one, and those that it cannot settle are measured in float64.
Labels are therefore always the exact ones.
"""

from __future__ import annotations

from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from foci._support.arrays import Floats, Ints, Labels
from foci._support.threads import run_slices
from foci.kernels.lloyd.means import SLACK, measure_drift
from foci.kernels.lloyd.screen import Bounds
from foci.kernels.simd import LANES
from foci.spaces.assignment import Assignment
from foci.spaces.objectives import Objective
from foci.spaces.tiled.cluster_sums import ClusterSums
from foci.spaces.tiled.grid import GridScreen
from foci.spaces.tiled.row_screen import RowScreen
from foci.spaces.tiled.screens import CenterMove, Screen

if TYPE_CHECKING:
    from foci.spaces.tiled.space import TiledSpace

_POINT_WORK = 25  # nanoseconds to relabel a point, beside its distances
_DEAR_ROW_WORK = 20  # nanoseconds; above it, the sums are not made for the sizes alone


class MeanAssignment(Assignment):
    space: TiledSpace

    def __init__(self, space: TiledSpace, centers: Floats, objective: Objective, weights: Floats) -> None:
        self._padded_labels = np.zeros(len(space) + LANES, np.int32)
        self._bounds: Bounds | None = None
        self._grid_screen: Screen | None = None
        self._may_use_grid = True
        self._row_screen: Screen | None = None
        self._sums: ClusterSums | None = None
        self._own_keys: Floats | None = None
        self._are_sums_current = False
        self._active_share = 1.0
        self._work_done = 0.0  # nanoseconds a point that exact distances have cost, or would have
        self._shift = 0.0  # the sum of the squares of the last drifts
        super().__init__(space, centers, objective, weights, 1)

    @property
    def labels(self) -> Labels:
        return self._padded_labels[:-LANES]

    def keys_at(self, rank: int) -> Floats:
        if self._own_keys is None:
            self._own_keys = self.space.own_keys(self.centers, self.labels)
        return self._own_keys

    def add(self, centers: Floats) -> None:
        keys, first = self.keys_at(0), len(self)
        self.centers = np.concatenate([self.centers, centers])
        self.space.merge(self.centers, first, self.labels.reshape(-1, 1), keys.reshape(-1, 1))
        self._forget()

    def _forget(self) -> None:
        self._bounds = self._sums = None
        self._active_share = 1.0
        for screen in (self._row_screen, self._grid_screen):
            if screen:
                screen.forget()

    def move(self, centers: Floats) -> bool:
        before, centers = self.centers, np.ascontiguousarray(centers)
        drift = np.zeros(len(centers))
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
        self.centers = centers
        self._shift = float(np.square(drift).sum())
        self._are_sums_current = False
        self._own_keys = None if len(centers) else np.full(len(self.space), np.inf)
        if len(centers):
            self._relabel(drift * (1 + SLACK))
        return True

    def _relabel(self, drift: Floats) -> None:
        """By the grid if it will do, or else by the rows' own screen, or else in float64."""
        space, centers, k = self.space, self.centers, len(self)
        point_work = _POINT_WORK + k * space.pair_work
        self._work_done += point_work * self._active_share
        panels = cache(lambda: space.table.pack(space.site_table, centers))
        move = CenterMove(
            space, centers, drift, panels, self._kept_bounds, self._padded_labels, self._active_share, self._sums
        )
        share = None

        if self._may_use_grid and k > 1:
            self._may_use_grid = False
            self._grid_screen = GridScreen.of(space, k)
        if self._grid_screen and (share := self._grid_screen.relabel(move)) is None:
            self._grid_screen = None
            move = move._replace(active_share=1.0)

        if share is None:
            self._row_screen = self._row_screen or RowScreen.of(space, k, self._work_done)
            share = self._row_screen.relabel(move) if self._row_screen else None
        if share is None:
            panels()  # here, where packing can use every thread
            share = move.relabel_active(move.measure, point_work)
        self._active_share = share

    def _kept_bounds(self) -> Bounds:
        if self._bounds is None:
            self._bounds = Bounds(self.labels, np.full(len(self.space), np.inf), np.zeros(len(self.space)))
        return self._bounds

    def _current_sums(self) -> ClusterSums:
        if self._sums is None or not (self._are_sums_current or self._sums.follow(self.labels)):
            self._sums = ClusterSums(self.space, self.weights, self.centers, self.labels)
        self._are_sums_current = True
        return self._sums

    @property
    def sizes(self) -> Ints:
        are_sums_dear = self._sums is None and self.space.table.row_work > _DEAR_ROW_WORK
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
