"""The bound for low dimension: prices, and a tree of boxes that bounds what any centre gains at those prices.

Many rows are first shared out among the corners of a grid, at a known loss, and the grid is halved while time allows.
Data of higher dimension is projected on a few axes, which can only lower its optimum.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Floats, Ints
from foci.certificates.check import free_means
from foci.certificates.check.rows import ArrayRows
from foci.certificates.search.free_means.cells import Cells
from foci.certificates.search.free_means.clock import Clock, Proof
from foci.certificates.search.free_means.multipliers import Ascent, Market
from foci.certificates.search.free_means.task import Task
from foci.certificates.search.free_means.trees import grow
from foci.kernels.bounds.box_walk import start_walk

_FEW_SITES, _FEW_SITES_PER_CENTER = 4000, 30  # so few need no grid
_MOST_SITES = 2**17
_FIRST_LOSS = 0.2  # the most that the first grid may lose, as a share of the cost
_FIRST_TEMPERATURE, _LAST_TEMPERATURE = 0.05, 1e-5  # in mean costs of a cluster
_MOST_ROUNDS = 60  # on one grid
_CLOSE_ENOUGH = 1e-7


def box_proofs(task: Task, n_axes: int, clock: Clock) -> Iterator[Proof]:
    rows = task.some_rows(_affordable_rows(task, n_axes, clock.spare()))
    origin, axes = task.frame[0], task.frame[1][:, :n_axes].copy()
    start = clock.now
    exact = free_means.projected(task.points, task.weights, task.fixed, rows, origin, axes)
    reading_seconds = clock.now - start
    centers = (task.centers[task.n_fixed :] - origin) @ axes
    step = _first_step(exact, task.k, clock)
    level: _Level | None = None
    while clock.spare() > 0:
        start = clock.now
        sites = free_means.on_grid(exact, step)
        if 2 * len(sites.points) > len(rows) and len(rows) <= _MOST_SITES:
            sites, step = exact, 0.0
        if level and not level.can_grow_to(len(sites.points)):
            return
        caps = free_means.site_caps(sites)
        frame = {"rows": rows, "origin": origin, "axes": axes, "step": np.array([step])}
        setup_seconds = reading_seconds + clock.now - start
        layout = _lay_out(sites, caps, centers, task.n_free, clock)
        if clock.spare(setup_seconds) <= 0 or layout.cost * (1 - _CLOSE_ENOUGH) <= clock.best.bound:
            return
        ascent = level.carried_to(layout) if level else _first_ascent(layout, task.n_free)
        level = _Level(sites, layout, ascent, frame, setup_seconds, clock)
        yield from level.proofs()
        if sites.variance <= _LAST_TEMPERATURE * layout.cost or clock.spare() < 3 * setup_seconds:
            return
        step /= 2


def _affordable_rows(task: Task, n_axes: int, seconds: float) -> float:
    """Rows are read and put on a grid, to search and again to check; and each site meets each centre."""
    count = seconds / (1e-7 * 2**n_axes + 1e-8 * task.points.dimension)
    sites = seconds / (6e-9 * n_axes * task.k)
    return count if sites > _FEW_SITES_PER_CENTER * task.k else min(count, sites)


def _first_step(sites: free_means.Sites, k: int, clock: Clock) -> float:
    """A grid adds a variance of about step²/6 along each axis."""
    n, dimension = sites.points.shape
    if n <= max(_FEW_SITES, _FEW_SITES_PER_CENTER * k):
        return 0.0
    for stride in (n // max(_FEW_SITES, _FEW_SITES_PER_CENTER * k), 1):
        cells = Cells(sites.points[::stride], sites.weights[::stride])
        cells.refine(k, clock)
        if mean_cost := cells.scatters.sum() / sites.weights[::stride].sum():
            return 2.0 ** math.floor(math.log2(6 * _FIRST_LOSS * mean_cost / dimension) / 2)
    return 0.0


class _Layout(NamedTuple):
    """The sites with near ones together, and a clustering of them whose cost no bound can pass."""

    order: Ints
    market: Market
    pool: Floats
    labels: Ints
    nearest: Floats

    @property
    def cost(self) -> float:
        return float(self.market.weights @ self.nearest)

    @property
    def cluster_cost(self) -> float:
        return self.cost / int(np.count_nonzero(np.bincount(self.labels)))


def _lay_out(sites: free_means.Sites, caps: Floats, centers: Floats, n_free: int, clock: Clock) -> _Layout:
    """The given centres may be poor, so the means of as many cells compete with them."""

    cells = Cells(sites.points, sites.weights)
    cells.refine(n_free, clock)
    rivals = [cells.means.copy(), *([centers] if len(centers) else [])]
    cells.refine(10 * n_free, clock)
    pool = np.concatenate([*rivals, cells.means])
    cells.refine(len(caps) // 16, clock)
    market = Market(sites.points[cells.order], sites.weights[cells.order], caps[cells.order])
    layouts = []
    for rival in rivals:
        labels, squares = free_means.nearest(ArrayRows(sites.points), cells.order, rival)
        labels[squares >= market.caps] = len(rival)
        layouts.append(_Layout(cells.order, market, pool, labels, np.minimum(squares, market.caps)))
    return min(layouts, key=lambda layout: layout.cost)


def _first_ascent(layout: _Layout, n_free: int) -> Ascent:
    """From prices at which every cluster gains alike: about what one more centre would save."""
    market, labels = layout.market, layout.labels
    gain = layout.cluster_cost * min(1, 2 / market.points.shape[1])
    multipliers = layout.nearest + gain / np.bincount(labels, market.weights)[labels]
    return Ascent(market, n_free, multipliers, layout.pool, _FIRST_TEMPERATURE * layout.cluster_cost)


@dataclass
class _Level:
    """The search on one grid, or on the rows themselves."""

    sites: free_means.Sites
    layout: _Layout
    ascent: Ascent
    frame: free_means.Witness
    setup_seconds: float
    """What a check takes before it comes to the tree."""
    clock: Clock
    tree_seconds: float = 0.0
    round_seconds: float = 0.0

    def proofs(self) -> Iterator[Proof]:
        """One a round, cooling until the softening loses much less than the grid does."""
        ascent, clock = self.ascent, self.clock
        coolest = max(_LAST_TEMPERATURE * self.layout.cluster_cost, self.sites.variance / ascent.n_free / 10)
        yield self._prove()
        for _ in range(_MOST_ROUNDS):
            if self._spare() < 2 * self.tree_seconds or clock.best.bound >= self.layout.cost * (1 - _CLOSE_ENOUGH):
                return
            start = clock.now
            ascent.renew_pool(clock, self._spare() / 2)
            ascent.ascend(clock, self._spare())
            yield self._prove()
            self.round_seconds = clock.now - start
            if ascent.temperature < coolest:
                return

    def can_grow_to(self, count: int) -> bool:
        seconds = self.round_seconds * count / len(self.sites.points)
        return count <= _MOST_SITES and seconds + 0.15 < self._spare()  # SciPy may have to be imported

    def carried_to(self, finer: _Layout) -> Ascent:
        """From prices at which each new site gains, at the nearest old one's anchor, what that one does."""
        from scipy.spatial import KDTree

        old, points = self.ascent, finer.market.points
        parents = KDTree(old.market.points).query(points)[1]
        offsets, from_anchors = points - old.market.points[parents], (old.market.points - old.anchors())[parents]
        multipliers = old.multipliers[parents] + np.einsum("ij,ij->i", offsets, offsets + 2 * from_anchors)
        # They are off by about what the old grid lost, so warm up to match.
        temperature = max(old.temperature, self.sites.variance / old.n_free / 4)
        return Ascent(
            finer.market,
            old.n_free,
            np.maximum(multipliers, old.multipliers[parents] / 2),
            old.pool,
            temperature,
            trust=0.1,
        )

    def _spare(self) -> float:
        """Seconds left once one more tree has been grown and checked."""
        return self.clock.spare(self.setup_seconds + self.tree_seconds) - 1.5 * self.tree_seconds

    def _prove(self) -> Proof:
        ascent, clock, sites, cost = self.ascent, self.clock, self.sites, self.layout.cost
        start, multipliers = clock.now, np.empty(len(sites.points))
        multipliers[self.layout.order] = ascent.multipliers
        slack = min(max(cost - ascent.estimate, 1e-9 * cost) / 10 / ascent.n_free, ascent.temperature / 2)
        seconds = (clock.budget.remaining - self.setup_seconds) / 2.3
        tree = grow(start_walk(sites.points, sites.weights, multipliers), ascent.top_gain, slack, clock, seconds)
        self.tree_seconds = clock.now - start
        bound = free_means.box_bound(sites, multipliers, ascent.n_free, tree.highest)
        witness = {**self.frame, "prices": multipliers, "splits": tree.splits}
        return Proof(bound, witness, self.setup_seconds + self.tree_seconds)
