"""Local search for k-means by single-point moves and by relocating centres.

Hartigan's moves (Hartigan and Wong, 1979) leave far fewer local optima than Lloyd's iteration. A relocation takes a
centre from where it is least useful to where the cost is high, as in random swap (Fränti and Kivijärvi, 2000), and only
the clusters nearby are repaired. Where that means nearly all of them, several centres go at once, as in breathing
k-means (Fritzke, 2020). No factor is guaranteed. The search stops by work counted, never by the clock.
"""

import numpy as np

from foci.arrays import Array, Labels
from foci.methods.base import Run
from foci.methods.sampling import draw
from foci.spaces.partition import Partition

_STRETCH = 3e7  # nanoseconds between two looks at the clock
_POINTS_PER_CENTER = 40  # while centres are still being added
_HEAT = 0.04  # of a cluster's mean cost: what a relocation may lose at first, and still be kept
_COOLING_STEPS = 8
_SETTLED = 1e-4  # of the cost: a sweep that saves less ends a rough descent


def search(partition: Partition, work: float, run: Run) -> bool:
    """Fill the partition, whose rows are in random order, and improve it. True if no single move helps any more."""
    _grow(partition, work, run)
    if run.budget.cut_short:
        return False
    one_pass = len(partition.rows) * partition.tariff.look
    work -= min(2 * one_pass, 0.15 * work)
    _descend(partition, partition.work + 0.2 * work, _SETTLED, run)
    if partition.k - partition.n_fixed > 0 and partition.k > 1:
        _improve(partition, work, run)
    # Small inputs always end at a local optimum.
    return _descend(partition, max(work, partition.work) + max(2e5, min(2 * one_pass, 0.15 * work)), 0, run)


def _sweep(partition: Partition, rows: Array, run: Run) -> int:
    size = 1 + int(_STRETCH / (partition.tariff.look + partition.tariff.move))
    moves = partition.sweep(rows[:size])
    for first in range(size, len(rows), size):
        if run.budget.expired():
            break
        moves += partition.sweep(rows[first : first + size])
    return moves


def _grow(partition: Partition, work: float, run: Run) -> None:
    """Double the centres again and again, on points drawn by their cost, while the sample grows with them."""
    everyone, k = partition.everyone, partition.k
    share = int(np.clip(0.05 * work / (k * partition.tariff.look), 4, _POINTS_PER_CENTER))
    partition.open(max(partition.n_open, 1))
    while partition.n_open < k:
        run.budget.report("seeding", partition.n_open, k)
        count = min(k, 2 * partition.n_open + 1)
        _sweep(partition, everyone[: share * (count + 4)], run)
        if run.budget.expired():
            return
        picks = draw(partition.costs[: share * (count + 4)], count - partition.n_open, run.rng)
        partition.open(count)
        partition.sweep(everyone[picks])
    if len(everyone) > 2 * share * k:
        _sweep(partition, everyone[: share * k], run)
    _sweep(partition, everyone, run)


def _descend(partition: Partition, limit: float, tolerance: float, run: Run) -> bool:
    """Sweep the points that are due, and all when none is. True if a sweep of all moved none."""
    least = tolerance * partition.costs.sum() if tolerance else 0
    while partition.work < limit and not run.budget.expired():
        before, rows = partition.saved, partition.due()
        if not _sweep(partition, rows, run) and not _sweep(partition, partition.everyone, run):
            return True
        if partition.saved - before < least:
            break
    return False


def _improve(partition: Partition, limit: float, run: Run) -> None:
    begin, span = partition.work, limit - partition.work
    heat = _HEAT * partition.costs.sum() / partition.k
    if span <= 0 or not heat > 0:
        return
    best = _Best(partition)
    one_pass = len(partition.rows) * partition.tariff.look
    if one_pass > _STRETCH / 3:
        _breathe(partition, limit, run)
    elif 10 * partition.relocate(min(span / 10, _STRETCH), 0.0, run.rng) < partition.k * min(1, 10 * _STRETCH / span):
        best.note()
        _breathe(partition, begin + 0.8 * span, run)
        heat = 0.0
    while partition.work < limit and not run.budget.expired():
        run.budget.report("searching", partition.work - begin, span)
        best.note()
        left = limit - partition.work
        partition.relocate(min(left, span / _COOLING_STEPS, _STRETCH), heat * max(0, left / span - 0.15), run.rng)
    best.restore(run)


def _breathe(partition: Partition, limit: float, run: Run) -> None:
    """Relocate the least useful centres together, and ever fewer of them. One that lands badly is the next to go."""
    begin = partition.work
    while partition.work < limit and not run.budget.expired():
        run.budget.report("searching", partition.work - begin, limit - begin)
        share = 0.12 * (limit - partition.work) / (limit - begin)
        centers = partition.least_useful(1 + int(share * (partition.k - partition.n_fixed)))
        costs, labels = partition.costs, partition.labels
        first, second = draw(costs, 2 * len(centers), run.rng).reshape(2, -1)
        cluster_costs = np.bincount(labels, costs)
        points = np.where(cluster_costs[labels[first]] > cluster_costs[labels[second]], first, second)
        for center, point in zip(centers, points.tolist(), strict=True):
            if run.budget.expired():
                return
            partition.reseat(center, point)
        for _ in range(2):
            _sweep(partition, partition.due(), run)


class _Best:
    """The cheapest state that a search has passed through."""

    def __init__(self, partition: Partition) -> None:
        self._partition, self._saved = partition, partition.saved
        self._labels: Labels = partition.labels.copy()

    def note(self) -> None:
        if self._partition.saved > self._saved:
            self._saved, self._labels = self._partition.saved, self._partition.labels.copy()

    def restore(self, run: Run) -> None:
        if self._partition.saved < self._saved:
            self._partition.adopt(self._labels)
            self._partition.saved = self._saved
            _sweep(self._partition, self._partition.everyone, run)
