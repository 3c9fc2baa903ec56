"""Local search for k-means by single-point moves and by relocating centres.

Hartigan's moves (Hartigan and Wong, 1979) leave far fewer local optima than Lloyd's iteration. A relocation takes a
centre from where it is least useful to where the cost is high, as in random swap (Fränti and Kivijärvi, 2000), and only
the clusters nearby are repaired. Slightly worse states are kept at first, as in annealing. No factor is guaranteed.
"""

import numpy as np

from foci._support.arrays import Array
from foci.methods.base import Run
from foci.methods.kmeans.hartigan import Partition
from foci.methods.sampling import draw

_STRETCH = 3e7  # nanoseconds between two looks at the clock
_TRIFLE = 2e5  # work that is always allowed, so that small inputs end at a local optimum
_POINTS_PER_CENTER = 40  # while centres are still being added
_HEAT = 0.04  # of a cluster's mean cost: what a relocation may lose at first, and still be kept
_COOLING_STEPS = 8
_IDLE, _PLAINLY_SEPARATED = 0.01, 12  # a stretch that changes so little, of clusters with such contrast, is the last
_SETTLED = 1e-4  # of the cost: a sweep that saves less ends a rough descent


def search(partition: Partition, work: float, run: Run) -> bool:
    """Fill the partition, whose rows are in random order, and improve it. True if no single move helps any more."""
    _rehearse(partition, work, run)
    _grow(partition, work, run)
    if run.budget.cut_short:
        return False
    last_descent = min(2 * len(partition.rows) * partition.tariff.look, 0.15 * work)
    _descend(partition, partition.work + 0.1 * work, _SETTLED, run)
    if partition.k > max(partition.n_fixed, 1):
        _relocate(partition, work - last_descent, run)
    return _descend(partition, partition.work + max(last_descent, _TRIFLE), 0, run)


def _rehearse(partition: Partition, work: float, run: Run) -> None:
    """Where the work allows few passes, begin on a sample: each trial costs less, and tells nearly as much."""
    few = max(30 * partition.k, int(work / partition.tariff.look / 150))
    if partition.labels[0] < 0 and len(partition.rows) > 2 * few:
        rehearsal = Partition(partition.rows.first(few), partition.k, partition.fixed)
        search(rehearsal, 0.4 * work, run)
        partition.adopt(rehearsal.labels)
        partition.work += rehearsal.work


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
    if len(everyone) > 2 * share * k and partition.labels[share * k] < 0:
        _sweep(partition, everyone[: share * k], run)
    _sweep(partition, everyone, run)


def _descend(partition: Partition, limit: float, tolerance: float, run: Run) -> bool:
    """Sweep the points that are due, and all when none is. True if a sweep of all moved none."""
    least = tolerance * partition.costs.sum() if tolerance else 0
    while partition.work < limit and not run.budget.expired():
        before, most = partition.saved, 1 + int((limit - partition.work) / partition.tariff.look)
        if not _sweep(partition, partition.due()[:most], run) and not _sweep(partition, partition.everyone[:most], run):
            return most >= len(partition.rows)
        if partition.saved - before < least:
            break
    return False


def _relocate(partition: Partition, limit: float, run: Run) -> None:
    """Cool down until the `limit` of work, and end at the cheapest state seen between stretches."""
    span, heat = limit - partition.work, _HEAT * partition.costs.sum() / partition.k
    best_saved, best_labels = partition.saved, partition.labels.copy()
    while heat > 0 and (left := limit - partition.work) > 0 and not run.budget.expired():
        run.budget.report("searching", span - left, span)
        most = min(left, 2 * _STRETCH)
        before = partition.saved
        partition.relocate(min(left, span / _COOLING_STEPS, _STRETCH), most, heat * max(0, left / span - 0.15), run.rng)
        if partition.saved > best_saved:
            best_saved, best_labels = partition.saved, partition.labels.copy()
        if abs(partition.saved - before) < _IDLE * heat and partition.contrast > _PLAINLY_SEPARATED:
            break
    if partition.saved < best_saved:
        partition.adopt(best_labels)
        _sweep(partition, partition.everyone, run)
