"""Points divided into clusters, in the float32 form on which Hartigan's moves and the relocation trials work."""

from __future__ import annotations

import copy
from functools import cached_property
from typing import Any

import numpy as np

from foci._support.arrays import Array, Floats, Ints, Labels, aligned
from foci._support.threads import run_slices
from foci.kernels.search import hartigan
from foci.kernels.search.hartigan import (
    ALONE,
    LENGTH,
    MASS,
    NEAREST,
    OFFSET,
    OTHER,
    OWN,
    TRAVEL,
    DenseEntries,
    SparseEntries,
)
from foci.kernels.search.relocation import DICE, Room, Tariff, relocate
from foci.kernels.simd import LANES
from foci.spaces.tiled.bit_table import BitTable
from foci.spaces.tiled.tables import DenseTable

_IMMOVABLE = 2.0**60  # the mass of a fixed centre: no point can shift it
_PATIENCE = 0.3
_CALL = 5000  # nanoseconds to get from Python into a kernel


def is_dense(space: Any) -> bool:
    return isinstance(space.table, DenseTable)


def entries_per_row(space: Any) -> float:
    table = space.table
    if isinstance(table, DenseTable):
        return table.width
    return float(table.counts.sum() if isinstance(table, BitTable) else table.points(False).starts[-1]) / table.size


def tariff_for(space: Any, k: int) -> Tariff:
    entries, vectors = entries_per_row(space), -(-k // 16)
    if is_dense(space):
        return Tariff(12 + vectors * (1 + 0.22 * entries), 25 + 2.0 * entries)
    entries *= 1 + min(2.0, space.table.width * vectors / 16_000)  # a wide table misses the cache
    return Tariff(15 + vectors * (1 + 0.2 * entries), 25 + 2.0 * entries)


def _lists(table: Any) -> tuple[Ints, Array, Floats]:
    if isinstance(table, BitTable):
        return *table.lists, np.empty(0)
    points = table.points(is_native=False)
    return points.starts, points.columns, points.values


class Rows:
    """A copy of a space's points in `order`, shifted and scaled so that float32 loses least. Weights average 1."""

    def __init__(self, space: Any, weights: Floats, order: Ints) -> None:
        self.space, self.is_spherical, self.width = space, space.metric == "cosine", space.table.width
        self.is_dense = is_dense(space)
        self.origin = np.zeros(self.width)
        self.unit, self.order, rows = 1.0, order, space.rows[order]
        self.weights = (weights[order] / weights.mean()).clip(1e-20).astype(np.float32)
        self.squares = np.zeros(len(space), np.float32)
        self.entries = self._dense(space.table, rows) if self.is_dense else self._sparse(space.table, rows)

    def __len__(self) -> int:
        return len(self.weights)

    def first(self, count: int) -> Rows:
        """The first few of these rows, without a copy."""
        few = copy.copy(self)
        few.weights = self.weights[:count]
        return few

    def _dense(self, table: DenseTable, rows: Array) -> DenseEntries:
        if not self.is_spherical:
            sample = table.coordinates(rows[:: max(1, len(rows) // 31)])
            self.origin, self.unit = np.sort(sample, axis=0)[len(sample) // 2], table.largest or 1.0
        values = np.empty((len(rows), self.width), np.float32)

        def fill(part: slice) -> None:
            hartigan.gather_dense(table.values, rows[part], self.origin, 1 / self.unit, values[part])

        run_slices(fill, len(rows), self.width / 2)
        return DenseEntries(values)

    def _sparse(self, table: Any, rows: Array) -> SparseEntries:
        starts, columns, values = _lists(table)
        if len(values) and not self.is_spherical:
            self.unit = float(max(values.max(), -values.min()))
        ends = np.concatenate([[0], np.cumsum(starts[rows + 1] - starts[rows])])
        entries = SparseEntries(ends, np.empty(ends[-1], np.uint32), np.empty(ends[-1], np.float32))
        hartigan.gather_sparse(starts, columns, values, rows, self.unit, entries, self.squares)
        return entries


class Partition:
    """Up to k clusters, of which the first stay at the `fixed` centres. At first no point is in any."""

    def __init__(self, rows: Rows, k: int, fixed: Floats) -> None:
        self.rows, self.k, self.fixed, self.n_fixed, self.n_open = rows, k, fixed, len(fixed), 0
        self.tariff = tariff_for(rows.space, k)
        self.work = self.saved = 0.0
        """Rough nanoseconds spent, and the fall in cost since all points were placed."""
        n, stride = len(rows), k + -k % LANES
        links, unit_costs = np.full((2, n + -n % LANES), -1, np.int32), np.zeros((3, n + -n % LANES), np.float32)
        self._points = hartigan.Points(rows.weights, rows.squares, links, unit_costs)
        lanes = aligned((4, stride), np.float32)
        lanes[:] = [[1], [1], [np.inf], [0]]
        self._clusters = hartigan.Clusters(
            aligned((rows.width, stride), np.float32, zeroed=True),
            np.zeros((k if rows.is_dense else 0, rows.width)),
            np.zeros(k),
            np.zeros(k),
            np.zeros(k, np.int64),
            lanes,
            aligned((stride,), np.float32),
            rows.is_spherical,
            _PATIENCE,
        )
        self.everyone, self._due = np.arange(n, dtype=np.uint32), np.empty(n + 1, np.uint32)
        if len(fixed):
            self._pin(((fixed - rows.origin) / rows.unit).clip(-1e6, 1e6))

    def _pin(self, centers: Floats) -> None:
        clusters, pinned = self._clusters, slice(len(centers))
        self.n_open, squares = len(centers), np.einsum("ij,ij->i", centers, centers)
        clusters.masses[pinned] = clusters.lanes[MASS, pinned] = clusters.lanes[LENGTH, pinned] = _IMMOVABLE
        clusters.sizes[pinned], clusters.squares[pinned] = 1, squares * _IMMOVABLE**2
        if self.rows.is_dense:
            clusters.table[:, pinned], clusters.sums[pinned] = centers.T, centers * _IMMOVABLE
        else:
            clusters.table[:, pinned] = centers.T * _IMMOVABLE
        clusters.lanes[OFFSET, pinned] = 0 if self.rows.is_dense else squares

    @property
    def labels(self) -> Labels:
        return self._points.links[NEAREST, : len(self.rows)]

    @property
    def costs(self) -> Floats:
        """Each point's, when it was last looked at."""
        return np.multiply(self._points.unit_costs[OWN, : len(self.rows)], self.rows.weights, dtype=np.float64)

    def open(self, count: int) -> None:
        """Have `count` clusters in all. The new ones are empty, and go to the next points looked at."""
        self._clusters.lanes[:TRAVEL, self.n_open : count], self.n_open = 0, count

    def adopt(self, labels: Labels) -> None:
        self.open(max(self.n_open, int(labels.max()) + 1))
        self.work += self.tariff.move * hartigan.adopt(self.rows.entries, self._points, self._clusters, labels)

    def sweep(self, rows: Array) -> int:
        """Move each of these points to its best cluster, and count the moves."""
        saved, moves = hartigan.sweep(
            self.rows.entries, self._points, self._clusters, self.n_open, rows, len(rows), False
        )
        self.saved += saved
        self.work += _CALL + len(rows) * self.tariff.look * (0.3 + 0.7 * self.n_open / self.k)
        self.work += moves * self.tariff.move
        return int(moves)

    def due(self) -> Array:
        """The points that may want to move, as the centres have since they were last looked at."""
        self.work += _CALL + len(self.rows)
        return self._due[: hartigan.list_due(self._points, self._clusters, self.everyone, len(self.rows), self._due)]

    def relocate(self, work: float, most: float, heat: float, rng: np.random.Generator) -> None:
        """Try relocations for about this much work, and hardly more than the `most`."""
        dice = rng.random((1 + int(work / (len(self.rows) + 2000)), DICE))
        saved, done = relocate(
            self.rows.entries,
            self._points,
            self._clusters,
            self._room,
            self.tariff,
            self.n_fixed,
            dice,
            heat,
            work,
            most,
        )
        self.saved, self.work = self.saved + saved, self.work + _CALL + done

    @property
    def is_blurred(self) -> bool:
        """Whether rounding may have misled: a point dwarfs the rest of its cluster, or the clusters are very tight
        beside their distance from the origin."""
        clusters, free = self._clusters, slice(self.n_fixed, None)
        if np.any(np.where(clusters.sizes > 1, clusters.masses, np.inf)[self.labels] < ALONE * self.rows.weights):
            return True
        squares = np.square(clusters.sums).sum(axis=1) if self.rows.is_dense else clusters.squares
        extent = (squares[free] / clusters.masses[free].clip(1e-30)).sum()
        return bool(self.costs.sum() <= extent * (1e-11 if self.rows.is_dense else 1e-4))

    @property
    def contrast(self) -> float:
        """What the points would cost in their next cluster, over what they do in their own."""
        own, other = (
            np.einsum("i,i", self._points.unit_costs[row, : len(self.rows)], self.rows.weights) for row in (OWN, OTHER)
        )
        return float(other) / max(float(own), 1e-300)

    @cached_property
    def _room(self) -> Room:
        n, k, points = len(self.rows), self.k, self._points
        links, unit_costs, travel = (
            np.empty_like(array) for array in (points.links, points.unit_costs, self._clusters.totals)
        )
        region, is_touched = np.empty_like(self._due), np.empty(k, np.uint32)
        return Room(links, unit_costs, travel, region, self._due, is_touched, np.empty(n), np.empty(k), np.empty(k))
