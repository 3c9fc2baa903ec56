"""The bound for low dimension: multipliers, and a tree of boxes that bounds what any centre gains at them.

Many rows are first shared out among the corners of a grid, at a known loss, and the grid is halved while time allows.
Data of higher dimension is projected on a few axes, which can only lower its optimum.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Floats, Ints
from foci._support.tolerances import OPTIMAL_GAP
from foci.certificates.check import mean_boxes
from foci.certificates.check.mean_boxes import StandIn
from foci.certificates.check.reading import Arrays
from foci.certificates.check.rows import ArrayReader, nearest
from foci.certificates.search.free_means.cells import Cells
from foci.certificates.search.free_means.multipliers import CappedPoints, ColumnGeneration
from foci.certificates.search.free_means.task import Task
from foci.certificates.search.free_means.trees import grow
from foci.certificates.search.proofs import Clock, Proof, witness_of
from foci.certificates.search.tuning import TUNING
from foci.kernels.bounds.box_walk import start_walk


def box_proofs(task: Task, n_axes: int, clock: Clock) -> Iterator[Proof]:
    rows = task.some_rows(_affordable_rows(task, n_axes, clock.spare()))
    origin, axes = task.frame[0], task.frame[1][:, :n_axes].copy()
    start = clock.now
    projected = mean_boxes.projected(task.points, task.weights, task.fixed, rows, origin, axes)
    reading_seconds = clock.now - start
    centers = (task.centers[task.n_fixed :] - origin) @ axes
    step = _first_step(projected, task.k, clock)
    level: _GridLevel | None = None
    while clock.spare() > 0:
        start = clock.now
        stand_in = mean_boxes.on_grid(projected, step)
        if 2 * len(stand_in.points) > len(rows) and len(rows) <= TUNING.most_corners:  # the grid saves little
            stand_in, step = projected, 0.0
        if level and not level.can_grow_to(len(stand_in.points)):
            return
        caps = stand_in.multiplier_caps()
        frame = {"rows": rows, "origin": origin, "axes": axes, "step": np.array([step])}
        setup_seconds = reading_seconds + clock.now - start
        arranged = _arranged(stand_in, caps, centers, task.n_free, clock)
        if clock.spare(setup_seconds) <= 0 or clock.best.bound >= arranged.goal:
            return
        search = level.carried_to(arranged.capped) if level else _first_search(arranged, task.n_free)
        level = _GridLevel(stand_in, arranged, search, frame, setup_seconds, clock)
        yield from level.proofs()
        # A finer grid must be set up to search and to check, and searched for at least as long.
        if stand_in.variance <= TUNING.last_temperature * arranged.cost or clock.spare() < 3 * setup_seconds:
            return
        step /= 2


def _affordable_rows(task: Task, n_axes: int, seconds: float) -> float:
    """The cost model: rows are read and put on a grid, to search and again to check; each corner meets each centre."""
    seconds_per_row = 1e-7 * 2**n_axes + 1e-8 * task.points.dimension
    seconds_per_corner = 6e-9 * n_axes * task.k
    rows, corners = seconds / seconds_per_row, seconds / seconds_per_corner
    return rows if corners > TUNING.gridless_points_per_center * task.k else min(rows, corners)


def _first_step(stand_in: StandIn, k: int, clock: Clock) -> float:
    """A grid adds a variance of about step²/6 along each axis."""
    n, dimension = stand_in.points.shape
    few = max(TUNING.gridless_points, TUNING.gridless_points_per_center * k)
    if n <= few:
        return 0.0
    for stride in (n // few, 1):
        cells = Cells(stand_in.points[::stride], stand_in.weights[::stride])
        cells.refine(k, clock)
        if mean_cost := cells.scatters.sum() / stand_in.weights[::stride].sum():
            return 2.0 ** math.floor(math.log2(6 * TUNING.first_grid_loss * mean_cost / dimension) / 2)
    return 0.0


class _Arranged(NamedTuple):
    """The points with near ones together, and a clustering of them whose cost no bound can pass."""

    order: Ints
    capped: CappedPoints
    trials: Floats
    labels: Ints
    squares: Floats

    @property
    def cost(self) -> float:
        return float(self.capped.weights @ self.squares)

    @property
    def goal(self) -> float:
        return self.cost * (1 - TUNING.box_close_enough)

    @property
    def cluster_cost(self) -> float:
        return self.cost / int(np.count_nonzero(np.bincount(self.labels)))


def _arranged(stand_in: StandIn, caps: Floats, centers: Floats, n_free: int, clock: Clock) -> _Arranged:
    """The given centres may be poor, so the means of as many cells compete with them."""
    cells = Cells(stand_in.points, stand_in.weights)
    cells.refine(n_free, clock)
    rivals = [cells.means.copy()]
    if len(centers):
        rivals.append(centers)
    cells.refine(TUNING.first_trials_per_center * n_free, clock)
    trials = np.concatenate([*rivals, cells.means])
    cells.refine(len(caps) // TUNING.points_per_cell, clock)
    capped = CappedPoints(stand_in.points[cells.order], stand_in.weights[cells.order], caps[cells.order])
    choices = []
    for rival in rivals:
        labels, squares = nearest(ArrayReader(stand_in.points), cells.order, rival)
        labels[squares >= capped.caps] = len(rival)
        choices.append(_Arranged(cells.order, capped, trials, labels, np.minimum(squares, capped.caps)))
    return min(choices, key=lambda choice: choice.cost)


def _first_search(arranged: _Arranged, n_free: int) -> ColumnGeneration:
    """From multipliers at which every cluster gains alike: about what one more centre would save."""
    capped, labels = arranged.capped, arranged.labels
    gain = arranged.cluster_cost * min(1, 2 / capped.points.shape[1])
    multipliers = arranged.squares + gain / np.bincount(labels, capped.weights)[labels]
    temperature = TUNING.first_temperature * arranged.cluster_cost
    return ColumnGeneration(capped, n_free, multipliers, arranged.trials, temperature, TUNING.widest_trust)


@dataclass
class _GridLevel:
    """The search on one grid, or on the rows themselves."""

    stand_in: StandIn
    arranged: _Arranged
    search: ColumnGeneration
    frame: Arrays
    setup_seconds: float
    """What a check takes before it comes to the tree."""
    clock: Clock
    tree_seconds: float = 0.0
    round_seconds: float = 0.0

    def proofs(self) -> Iterator[Proof]:
        """One a round, cooling until the softening loses a tenth of what the grid does."""
        search, clock = self.search, self.clock
        coolest = max(TUNING.last_temperature * self.arranged.cluster_cost, self.stand_in.variance / search.n_free / 10)
        yield self._prove()
        for _ in range(TUNING.grid_rounds):
            if self._spare() < 2 * self.tree_seconds or clock.best.bound >= self.arranged.goal:
                return
            start = clock.now
            search.renew_trials(clock, self._spare() / 2)
            search.ascend(clock, self._spare())
            yield self._prove()
            self.round_seconds = clock.now - start
            if search.temperature < coolest:
                return

    def can_grow_to(self, count: int) -> bool:
        seconds = self.round_seconds * count / len(self.stand_in.points)
        return count <= TUNING.most_corners and seconds + TUNING.scipy_import_seconds < self._spare()

    def carried_to(self, finer: CappedPoints) -> ColumnGeneration:
        """From multipliers at which each new point gains, at the nearest old one's anchor, what that one does."""
        from scipy.spatial import KDTree

        old = self.search
        parents = KDTree(old.points).query(finer.points)[1]
        offsets = finer.points - old.points[parents]
        from_anchors = (old.points - old.anchors())[parents]
        multipliers = old.multipliers[parents] + np.einsum("ij,ij->i", offsets, offsets + 2 * from_anchors)
        multipliers = np.maximum(multipliers, old.multipliers[parents] / 2)
        # They are off by about what the finer grid loses, a quarter of the old loss, so warm up to match.
        temperature = max(old.temperature, self.stand_in.variance / old.n_free / 4)
        return ColumnGeneration(finer, old.n_free, multipliers, old.trials, temperature, TUNING.finer_grid_trust)

    def _spare(self) -> float:
        """Seconds left once one more tree has been grown and checked."""
        return self.clock.spare(self.setup_seconds + self.tree_seconds) - TUNING.rough_reserve * self.tree_seconds

    def _prove(self) -> Proof:
        search, clock, stand_in, cost = self.search, self.clock, self.stand_in, self.arranged.cost
        start = clock.now
        multipliers = np.empty(len(stand_in.points))
        multipliers[self.arranged.order] = search.multipliers
        # The tree may lose a tenth of the gap that is left. It is walked twice: to grow it, and to check it.
        gap = max(cost - search.estimate, OPTIMAL_GAP * cost)
        slack = min(gap / 10 / search.n_free, search.temperature / 2)
        seconds = (clock.budget.remaining - self.setup_seconds) / (2 * TUNING.check_reserve)
        tree = grow(start_walk(stand_in.points, stand_in.weights, multipliers), search.top_gain, slack, clock, seconds)
        self.tree_seconds = clock.now - start
        bound = mean_boxes.tree_bound(stand_in, multipliers, search.n_free, tree.highest)
        witness = witness_of("free_means", **self.frame, prices=multipliers, splits=tree.splits)
        return Proof(bound, witness, self.setup_seconds + self.tree_seconds)
