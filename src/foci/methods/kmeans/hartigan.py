"""Points divided into clusters, in the float32 form on which Hartigan's moves and the relocation trials work."""

from functools import cached_property

import numpy as np

from foci._support.arrays import Array, Floats, Labels, aligned
from foci.kernels.search import hartigan
from foci.kernels.search.hartigan import ALONE, LENGTH, MASS, NEAREST, OFFSET, OTHER, OWN, TRAVEL
from foci.kernels.search.relocation import DRAWS_PER_TRIAL, HartiganWork, TrialScratch, relocate
from foci.kernels.simd import LANES
from foci.methods.kmeans.scaled_rows import ScaledRows
from foci.methods.kmeans.tuning import KMeansTuning

# These follow from the range and the precision of float32.
_IMMOVABLE = 2.0**60  # the mass of a fixed centre: no point can shift it
_FARTHEST_FIXED = 1e6  # in the rows' unit
_DENSE_ROUNDING = 1e-11  # a cost below this share of the means' weighted squared lengths may be rounding
_SPARSE_ROUNDING = 1e-4  # sparse rows are measured by products, which lose more than differences


class HartiganState:
    """Up to k clusters, of which the first stay at the `fixed` centres. At first no point is in any."""

    def __init__(self, rows: ScaledRows, k: int, fixed: Floats, work_for: HartiganWork, tuning: KMeansTuning) -> None:
        self.rows = rows
        self.k = k
        self.fixed = fixed
        self.work_for = work_for
        self.tuning = tuning
        self.n_open = 0
        self.work = 0.0
        """Rough nanoseconds spent."""
        self.saved = 0.0
        """The fall in cost since all points were placed."""
        self.all_rows = np.arange(len(rows), dtype=np.uint32)
        self._due = np.empty(len(rows) + 1, np.uint32)
        self._points = _unplaced_points(rows)
        patience = tuning.dense_patience if rows.is_dense else tuning.sparse_patience
        self._clusters = _unopened_clusters(rows, k, patience)
        if len(fixed):
            self._pin(((fixed - rows.origin) / rows.unit).clip(-_FARTHEST_FIXED, _FARTHEST_FIXED))

    def _pin(self, centers: Floats) -> None:
        self.n_open = len(centers)
        clusters, pinned = self._clusters, slice(len(centers))
        squares = np.einsum("ij,ij->i", centers, centers)
        clusters.masses[pinned] = clusters.lanes[MASS, pinned] = clusters.lanes[LENGTH, pinned] = _IMMOVABLE
        clusters.sizes[pinned] = 1
        clusters.squares[pinned] = squares * _IMMOVABLE**2
        if self.rows.is_dense:
            clusters.table[:, pinned] = centers.T
            clusters.sums[pinned] = centers * _IMMOVABLE
            clusters.lanes[OFFSET, pinned] = 0
        else:
            clusters.table[:, pinned] = centers.T * _IMMOVABLE
            clusters.lanes[OFFSET, pinned] = squares

    @property
    def labels(self) -> Labels:
        return self._points.links[NEAREST, : len(self.rows)]

    @property
    def costs(self) -> Floats:
        """Each point's, when it was last visited."""
        return np.multiply(self._points.unit_costs[OWN, : len(self.rows)], self.rows.weights, dtype=np.float64)

    def open(self, count: int) -> None:
        """Have `count` clusters in all. The new ones are empty, and go to the next points visited."""
        self._clusters.lanes[:TRAVEL, self.n_open : count] = 0
        self.n_open = count

    def adopt(self, labels: Labels) -> None:
        """Move the first points to the clusters of these labels."""
        self.open(max(self.n_open, int(labels.max()) + 1))
        self.work += self.work_for.move * hartigan.adopt(self.rows.entries, self._points, self._clusters, labels)

    def visit(self, rows: Array) -> int:
        """Move each of these points to its best cluster, and count the moves."""
        saved, moves = hartigan.visit(
            self.rows.entries, self._points, self._clusters, self.n_open, rows, len(rows), False
        )
        self.saved += saved
        self.work += self.tuning.kernel_call + len(rows) * self.work_for.visit
        self.work += moves * self.work_for.move
        return int(moves)

    def due(self) -> Array:
        """The points that may want to move, as the centres have since they were last visited."""
        self.work += self.tuning.kernel_call + len(self.rows)
        count = hartigan.list_due(self._points, self._clusters, self.all_rows, len(self.rows), self._due)
        return self._due[:count]

    def relocate(self, work: float, most_work: float, temperature: float, rng: np.random.Generator) -> None:
        """Try relocations for about this much work, and hardly more than `most_work`."""
        n = len(self.rows)
        usual_trial = n + n / self.k * (self.work_for.visit + self.work_for.move)  # scan all, and empty one cluster
        most_trials = 1 + int(work / usual_trial)
        saved, done = relocate(
            self.rows.entries,
            self._points,
            self._clusters,
            self._scratch,
            self.work_for,
            len(self.fixed),
            rng.random((most_trials, DRAWS_PER_TRIAL)),
            temperature,
            work,
            most_work,
        )
        self.saved += saved
        self.work += self.tuning.kernel_call
        self.work += done

    @property
    def is_imprecise(self) -> bool:
        """Whether rounding may have misled the search.

        It may if a point dwarfs the rest of its cluster, or the clusters are very tight beside their distance from
        the origin.
        """
        clusters = self._clusters
        shared_masses = np.where(clusters.sizes > 1, clusters.masses, np.inf)
        if np.any(shared_masses[self.labels] < ALONE * self.rows.weights):
            return True
        squares = np.square(clusters.sums).sum(axis=1) if self.rows.is_dense else clusters.squares
        free = slice(len(self.fixed), None)
        extent = (squares[free] / clusters.masses[free].clip(1e-30)).sum()
        rounding = _DENSE_ROUNDING if self.rows.is_dense else _SPARSE_ROUNDING
        return bool(self.costs.sum() <= extent * rounding)

    @property
    def separation(self) -> float:
        """What the points would cost in their second-best clusters, over what they do in their own."""
        unit_costs = self._points.unit_costs[:, : len(self.rows)]
        own = np.einsum("i,i", unit_costs[OWN], self.rows.weights)
        other = np.einsum("i,i", unit_costs[OTHER], self.rows.weights)
        return float(other) / max(float(own), 1e-300)

    @cached_property
    def _scratch(self) -> TrialScratch:
        return TrialScratch(
            links=np.empty_like(self._points.links),
            unit_costs=np.empty_like(self._points.unit_costs),
            travel=np.empty_like(self._clusters.totals),
            affected=np.empty_like(self._due),
            due=self._due,
            is_touched=np.empty(self.k, np.uint32),
            running_costs=np.empty(len(self.rows)),
            costs=np.empty(self.k),
            removal_losses=np.empty(self.k),
        )


def _in_whole_vectors(count: int) -> int:
    return count + -count % LANES


def _unplaced_points(rows: ScaledRows) -> hartigan.PointArrays:
    stride = _in_whole_vectors(len(rows))
    links = np.full((2, stride), -1, np.int32)
    return hartigan.PointArrays(rows.weights, rows.squares, links, unit_costs=np.zeros((3, stride), np.float32))


def _unopened_clusters(rows: ScaledRows, k: int, patience: float) -> hartigan.ClusterArrays:
    stride = _in_whole_vectors(k)
    lanes = aligned((4, stride), np.float32)
    lanes[:] = [[1], [1], [np.inf], [0]]  # MASS, LENGTH, OFFSET, TRAVEL
    return hartigan.ClusterArrays(
        table=aligned((rows.width, stride), np.float32, zeroed=True),
        sums=np.zeros((k if rows.is_dense else 0, rows.width)),
        masses=np.zeros(k),
        squares=np.zeros(k),
        sizes=np.zeros(k, np.int64),
        lanes=lanes,
        totals=aligned((stride,), np.float32),
        is_spherical=rows.is_spherical,
        patience=patience,
    )
