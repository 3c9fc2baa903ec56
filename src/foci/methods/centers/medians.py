"""The free centre of a cluster under k-median: the geometric median, each column's median, or the majority bits."""

from typing import Any

import numpy as np

from foci._support.arrays import Array, Floats
from foci._support.threads import checkpoint, run_slices
from foci.methods.centers.clusters import ChosenClusters
from foci.spaces.tiled.bit_table import BitTable
from foci.spaces.tiled.means import means_of
from foci.spaces.tiled.tables import DenseTable, csr_entries

_MOST_STEPS = 300
_MOST_STRETCH_GROWTH = 4  # times, from one step to the next
_VALUES_AT_ONCE = 1 << 22
_LEAST_COLUMNS_AT_ONCE = 16
_MAJORITY = 0.5 + 1e-13  # of the weight, with a margin for rounding
_NEARLY_HALF = 0.499


def geometric_medians(clusters: ChosenClusters, centers: Floats, precision: float) -> Floats:
    """Weiszfeld's iteration, until the net pull on each centre is at most `precision` times its cluster's weight.

    The nearest point is not averaged with the others: it holds the centre back by its weight, as a point on the centre
    does in Vardi and Zhang (2000). So a median on a point is reached exactly, and a point that is none is left at once.
    Steps are stretched by the last two slopes (Barzilai and Borwein, 1988) where that lowers the cost.
    """
    search = _Weiszfeld(clusters, centers)
    masses = clusters.totals(clusters.weights)
    stretch = np.ones(clusters.k)
    failures = np.zeros(clusters.k)
    last_centers, last_slopes = centers, np.zeros(centers.shape)
    for _ in range(_MOST_STEPS):
        targets, pulls, is_held = search.weiszfeld_step()
        moves = targets - search.centers
        moved = search.centers - last_centers
        slopes = moves * pulls[:, None]
        curvature = np.einsum("ij,ij->i", moved, last_slopes - slopes)
        with np.errstate(all="ignore"):
            wanted = np.where(curvature > 0, pulls * np.einsum("ij,ij->i", moved, moved) / curvature, np.inf)
        stretch = np.where(moved.any(axis=1) & ~is_held, np.clip(wanted, 1, _MOST_STRETCH_GROWTH * stretch), 1)
        last_centers, last_slopes = search.centers, slopes
        is_better = search.offer(targets + (stretch[:, None] - 1) * moves)
        # The step after a failure is a plain one, which fails only by rounding.
        failures = np.where(is_better, 0, failures + 1)
        if np.all((np.linalg.norm(slopes, axis=1) <= precision * masses) | (failures >= 2)):
            break
    return search.centers


class _Weiszfeld:
    def __init__(self, clusters: ChosenClusters, centers: Floats) -> None:
        self.clusters, self.centers = clusters, centers
        self.distances = np.sqrt(clusters.space.own_keys(centers, clusters.labels))
        self.nearest, self.is_at_nearest = np.empty(0), np.empty(0, bool)

    def weiszfeld_step(self) -> tuple[Floats, Floats, Array]:
        """The next centres; the totals of weight over distance, which turn moves into pulls; which are on a point."""
        clusters = self.clusters
        self._find_nearest()
        shares = clusters.weights / np.where(self.is_at_nearest | (self.distances == 0), np.inf, self.distances)
        pulls = clusters.totals(shares)
        held = clusters.totals(clusters.weights * self.is_at_nearest)
        away = means_of(clusters.space, shares, clusters.labels, self.nearest) - self.nearest
        away[pulls == 0] = 0
        forces = pulls * np.linalg.norm(away, axis=1)
        targets = self.nearest + away * (1 - held / np.maximum(forces, held))[:, None]
        return targets, pulls, forces <= held

    def offer(self, centers: Floats) -> Array:
        """Take those of these centres that cost less, and say which."""
        clusters = self.clusters
        distances = np.sqrt(clusters.space.own_keys(centers, clusters.labels))
        is_better = clusters.totals(clusters.weights * (distances - self.distances)) < 0
        self.centers = np.where(is_better[:, None], centers, self.centers)
        self.distances = np.where(is_better[clusters.labels], distances, self.distances)
        return is_better

    def _find_nearest(self) -> None:
        space, labels = self.clusters.space, self.clusters.labels
        least = np.full(self.clusters.k, np.inf)
        np.minimum.at(least, labels, self.distances)
        found = np.flatnonzero(self.distances == least[labels])
        rows = np.empty(self.clusters.k, np.int64)
        rows[labels[found]] = space.rows[found]
        self.nearest = space.table.coordinates(rows)
        self.is_at_nearest = np.zeros(len(labels), bool)
        self.is_at_nearest[found] = space.take(found).own_keys(self.nearest, labels[found]) == 0


def coordinate_medians(clusters: ChosenClusters, centers: Floats, precision: float) -> Floats:
    """Where two values share the middle, halfway between them; but bits stay bits, and a tie gives 0."""
    table = clusters.space.table
    if isinstance(table, BitTable):
        return (means_of(clusters.space, clusters.weights, clusters.labels, centers) > _MAJORITY).astype(np.float64)
    fill = _fill_from_dense if isinstance(table, DenseTable) else _fill_from_sparse
    members = clusters.members
    medians = np.zeros(centers.shape)

    def fill_some(part: slice) -> None:
        for median, rows in zip(medians[part], members[part], strict=True):
            checkpoint()
            fill(median, table, clusters.space.rows[rows].astype(np.int64), clusters.weights[rows])

    run_slices(fill_some, clusters.k, 10 * table.row_work * len(clusters.labels) / clusters.k)
    return medians


def _fill_from_dense(median: Floats, table: Any, rows: Array, weights: Floats) -> None:
    width = max(_LEAST_COLUMNS_AT_ONCE, _VALUES_AT_ONCE // len(rows))
    for start in range(0, len(median), width):
        block = table.values[rows, start : start + width] if width < len(median) else table.values.take(rows, axis=0)
        median[start : start + width] = _row_medians(block.T.copy(), weights)


def _fill_from_sparse(median: Floats, table: Any, rows: Array, weights: Floats) -> None:
    """Only a column that is set in half of the weight can have a median other than 0."""
    stored = table.points(is_native=False)
    owners, entries = csr_entries(stored.starts, rows)
    columns, values = stored.columns[entries], stored.values[entries]
    common = np.flatnonzero(np.bincount(columns, weights[owners]) >= _NEARLY_HALF * weights.sum())
    width = max(1, _VALUES_AT_ONCE // len(rows))
    for some in (common[start : start + width] for start in range(0, len(common), width)):
        is_taken = np.isin(columns, some)
        block = np.zeros((len(some), len(rows)))
        block[np.searchsorted(some, columns[is_taken]), owners[is_taken]] = values[is_taken]
        median[some] = _row_medians(block, weights)


def _row_medians(block: Array, weights: Floats) -> Floats:
    """The weighted median of each row. It may reorder the rows' values."""
    count = len(weights)
    if np.all(weights == weights[0]):
        block.partition(count // 2, axis=1)
        upper = block[:, count // 2]
        lower = upper if count % 2 else block[:, : count // 2].max(axis=1)
    else:
        order = np.argsort(block, axis=1)
        each = np.arange(len(block))
        below = np.cumsum(weights[order], axis=1)
        lower = block[each, order[each, (2 * below >= below[:, -1:]).argmax(axis=1)]]
        upper = block[each, order[each, (2 * below > below[:, -1:]).argmax(axis=1)]]
    return (lower.astype(np.float64) + upper) / 2
