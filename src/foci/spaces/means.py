"""The assignment to free centres, built for Lloyd's iteration: it looks again only at points that may have changed.

A point's *leeway* is how much nearer its centre is than any other, at least. Moving the centres uses up at most its own
centre's drift plus the largest other (Hamerly, 2010). Points with none left go to the screen, if there is one, and those
that it cannot settle are measured in float64. Labels are therefore always the exact ones.
"""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from foci.arrays import Array, Floats, Ints, Labels
from foci.kernels.means import spend_leeway, transfer
from foci.kernels.nearest import merge_nearest
from foci.kernels.pool import even_slices, run_slices, run_tasks, thread_count
from foci.objectives import Objective
from foci.spaces.assignment import Assignment
from foci.spaces.screening import Screen, screen_for
from foci.spaces.tables import DenseTable

if TYPE_CHECKING:
    from foci.spaces.tiled import TiledSpace

_NO_GAPS = np.empty((0, 0))
_SLACK = 1e-6  # of a distance: far above the rounding in any tile


class MeanAssignment(Assignment):
    space: TiledSpace

    def __init__(self, space: TiledSpace, centers: Floats, objective: Objective, weights: Floats) -> None:
        self._label_of, self._leeway = np.zeros(len(space), np.int32), np.zeros(len(space))
        self._screen: Screen | None = None
        self._active_share, self._work_done = 1.0, 0.0
        self.centers = centers[:0]
        super().__init__(space, centers, objective, weights, 1)

    @property
    def labels(self) -> Labels:
        return self._label_of

    def keys_at(self, rank: int) -> Floats:
        if self._own_keys is None:
            self._own_keys: Floats | None = self.space.own_keys(self.centers, self.labels)
        return self._own_keys

    def add(self, centers: Floats) -> None:
        keys, first, self.centers = self.keys_at(0), len(self), np.concatenate([self.centers, centers])
        self.space.merge(self.centers, first, self._label_of.reshape(-1, 1), keys.reshape(-1, 1))
        self._leeway.fill(0)
        self._sums, self._active_share = None, 1.0

    def move(self, centers: Floats) -> None:
        if len(centers) == len(self) > 0:
            loss = _leeway_lost(self.centers, centers)
        else:
            self._label_of.fill(0)
            self._leeway.fill(0)
            self._sums, self._active_share, loss = None, 1.0, np.zeros(len(centers))
        self.centers, self._own_keys = centers, None
        if len(centers):
            self._relabel(loss)
        else:
            self._label_of.fill(-1)
            self._own_keys = np.full(len(self.space), np.inf)

    def _relabel(self, loss: Floats) -> None:
        space, centers, labels, leeway = self.space, self.centers, self._label_of, self._leeway
        exact_work = 25 + len(centers) * space.pair_work
        self._work_done += exact_work * self._active_share
        self._screen = self._screen or screen_for(space, self._work_done)
        screen = self._screen and self._screen.against(centers)
        points, panels = space.points_for(centers), space.table.pack(space.site_table, centers)

        def relabel(part: slice) -> int:
            active: Array = np.empty(part.stop - part.start + 1, np.uint32)
            count = spend_leeway(labels, leeway, loss, part.start, part.stop, active)
            active = active[: screen(active[:count], labels, leeway) if screen else count]
            if len(active):
                found, keys = np.zeros((len(active), 2), np.int32), np.full((len(active), 2), np.inf)
                merge_nearest(points, space.rows.take(active), panels, 0, len(centers), _NO_GAPS, found, keys)
                np.sqrt(keys, out=keys)
                labels[active], leeway[active] = (
                    found[:, 0],
                    keys[:, 1] * (1 - _SLACK) - keys[:, 0] - space.table.absolute_error,
                )
            return count

        work = 1 + self._active_share * exact_work / (4 if screen else 1)
        self._active_share = sum(run_slices(relabel, len(space), work, longest=1 << 18)) / len(space)

    @property
    def sizes(self) -> Ints:
        return self._current_sums().sizes

    def _current_sums(self) -> _Sums:
        if self._sums is None or not self._sums.follow(self.labels):
            self._sums: _Sums | None = _Sums(self.space, self.weights, self.centers, self.labels)
        return self._sums

    def means(self) -> Floats:
        """Each cluster's best free centre. A cluster that has none keeps the one it has."""
        sums = self._current_sums()
        if sums.is_settled and not sums.is_fresh:  # at the end, clear the rounding that moves have left behind
            self._sums = None
            sums = self._current_sums()
        sums.is_settled = True
        return sums.means(self.centers)

    @property
    def masses(self) -> Floats:
        return self._current_sums().masses

    def is_small_step(self, before: Floats, tol: float) -> bool:
        return bool(np.square(self.centers - before).sum() <= tol * self.variance)

    @cached_property
    def variance(self) -> float:
        """The data's variance, averaged over its columns."""
        sums = self._current_sums()
        total = sums.sums.sum(axis=0)
        if isinstance(self.space.table, DenseTable):
            total += np.einsum("i,ij->j", sums.masses, sums.references)
        mass = sums.masses.sum()
        keys = self.space.own_keys(total[None] / mass, np.zeros(len(self.space), np.int32))
        return float(np.einsum("i,i", keys, self.weights) / mass / len(total))


def means_of(space: Any, weights: Floats, labels: Labels, near: Floats) -> Floats:
    """The best free centres of given clusters. `near` has a point of each."""
    return _Sums(space, weights, near, labels).means(near)


def _leeway_lost(before: Floats, after: Floats) -> Floats:
    steps = after - before
    drift = np.sqrt(np.einsum("ij,ij->i", steps, steps)) * (1 + _SLACK)
    if len(drift) < 2:
        return drift
    fastest = drift.argmax()
    loss, largest = drift + drift[fastest], drift[fastest]
    drift[fastest] = 0
    loss[fastest] = largest + drift.max()
    return loss


class _Sums:
    """The weighted sum of each cluster, kept up to date from the points that move."""

    def __init__(self, space: TiledSpace, weights: Floats, references: Floats, labels: Labels) -> None:
        self._space, self._weights, self.references = space, weights, np.ascontiguousarray(references)
        self.sums, self.masses = np.zeros(references.shape), np.zeros(len(references))
        self.sizes, self._peak = np.zeros(len(references), np.int64), np.zeros(len(references))
        self._counted = np.full(len(space), -1, np.int32)
        self.follow(labels)
        self.is_fresh = True

    def follow(self, labels: Labels) -> bool:
        """Take the new labels in. False if a cluster has shrunk so far that what is left of its sum is rounding."""
        moved = np.flatnonzero(labels != self._counted)
        if not len(moved):
            return True
        space, points = self._space, self._space.points_for(self.references)

        def add_up(clusters: slice) -> None:
            transfer(
                points, space.rows, self._weights, moved, self._counted, labels, clusters.start, clusters.stop,
                self.references, self.sums, self.masses, self.sizes,
            )  # fmt: skip

        is_large = len(moved) * space.table.row_work > 200_000 and space.table.row_work > 4
        run_tasks(add_up, even_slices(len(self.sizes), thread_count() if is_large else 1))
        np.copyto(self._counted, labels)
        self.is_fresh = self.is_settled = False
        np.maximum(self._peak, self.masses, out=self._peak)
        return bool(np.all(self.masses * 1024 >= self._peak))

    def means(self, fallback: Floats) -> Floats:
        has_points = self.sizes > 0
        means = self.sums / np.where(has_points, self.masses, 1)[:, None]
        if isinstance(self._space.table, DenseTable):
            means += self.references
        if self._space.metric == "cosine":
            lengths = np.sqrt(np.einsum("ij,ij->i", means, means))
            has_points &= lengths > 1e-12
            means /= np.where(has_points & (np.abs(lengths - 1) > 4e-16), lengths, 1)[:, None]
        means[~has_points] = fallback[~has_points]
        return means
