"""The bound for low dimension: prices, and a tree of boxes that bounds what any centre gains at those prices.

Prices are sought on a summary of the points, a mean for each cell, which grows finer as they improve. They are then
carried to every row, and the tree is grown over all the rows. Data of higher dimension is first projected on a few
axes, which can only lower its optimum.
"""

from collections.abc import Iterator

import numpy as np

from foci.arrays import Floats, Ints
from foci.certificates.free_means import checker
from foci.certificates.free_means.cells import Cells
from foci.certificates.free_means.clock import Clock, Proof
from foci.certificates.free_means.prices import Ascent, Market
from foci.certificates.free_means.rows import tiles
from foci.certificates.free_means.task import Task
from foci.certificates.free_means.trees import grow
from foci.kernels.box_walk import start_walk

_CELLS_PER_CENTER = 40
_FEWEST_CELLS, _MOST_CELLS = 500, 2**17
_FIRST_TEMPERATURE, _LAST_TEMPERATURE = 0.05, 1e-5  # in mean costs of a cluster
_MOST_ROUNDS = 60  # on one summary
_CLOSE_ENOUGH = 1e-7


def box_proofs(task: Task, n_axes: int, clock: Clock) -> Iterator[Proof]:
    # A first guess. A tree visits each row some dozens of times, and more with each axis.
    tree_seconds_per_row = 2e-7 * 2.0 ** (n_axes - 1)
    rows = task.some_rows(clock.spare() / tree_seconds_per_row / 4)
    origin, axes = task.frame[0], np.ascontiguousarray(task.frame[1][:, :n_axes])
    projected, errors, caps = np.empty((len(rows), n_axes)), np.empty(len(rows)), np.empty(len(rows))
    start, read = clock.now, 0
    for tile in tiles(len(rows), max(task.points.dimension, task.n_fixed)):
        if read and clock.now - start > clock.spare() / 4:
            break
        projected[tile], errors[tile] = checker.project(task.points, rows[tile], origin, axes)
        caps[tile], read = checker.price_caps(task.points, rows[tile], task.fixed), tile.stop
    market = Market(projected[:read], task.weights[rows[:read]], caps[:read])
    frame = {"rows": rows[:read], "origin": origin, "axes": axes}
    search = _BoxSearch(market, errors[:read], task.n_free, frame, clock)
    search.reading_seconds, search.tree_seconds = 2 * (clock.now - start), tree_seconds_per_row * len(market.points)
    yield from search.proofs((task.centers[task.n_fixed :] - origin) @ axes)


class _BoxSearch:
    def __init__(self, market: Market, errors: Floats, n_free: int, frame: checker.Witness, clock: Clock) -> None:
        self._market, self._errors, self._n_free, self._frame, self._clock = market, errors, n_free, frame, clock
        self.reading_seconds = self.tree_seconds = 0.0
        """The two stages of a check."""
        self._cells = Cells(market.points, market.weights)
        self._cost = np.inf
        """That of some clustering of the projected points, which no bound can pass."""
        self._cluster_cost = np.inf

    def proofs(self, centers: Floats) -> Iterator[Proof]:
        ascent = self._first_ascent(centers)
        if ascent is None:
            return
        yield from self._climb(ascent, prove_first=len(self._errors) <= 8 * len(self._cells))
        while self._cells.scatters.any() and len(self._cells) < _MOST_CELLS and self._goes_on():
            ascent = self._refined(ascent)
            yield from self._climb(ascent, prove_first=False)

    def _climb(self, ascent: Ascent, prove_first: bool) -> Iterator[Proof]:
        """Cool until the softening loses less than the summary does. Proofs that are cheap come every round."""
        clock, scatter = self._clock, float(self._cells.scatters.sum())
        coolest = max(_LAST_TEMPERATURE * self._cluster_cost, scatter / self._n_free / 20)
        proves_often = len(self._errors) <= 4 * len(self._cells) or not self._goes_on()
        if prove_first or proves_often:
            yield self._prove(ascent, scatter)
        ascent.renew_pool(clock, self._spare() / 2)
        for rounds in range(1, _MOST_ROUNDS + 1):
            if not self._goes_on():
                break
            ascent.climb(clock, self._spare() / 2)
            ascent.renew_pool(clock, self._spare())
            if proves_often:
                yield self._prove(ascent, scatter)
            if ascent.temperature < coolest and rounds >= 3:
                break
        if not proves_often and self._cost * (1 - _CLOSE_ENOUGH) > clock.best.bound:
            yield self._prove(ascent, scatter)

    def _goes_on(self) -> bool:
        return self._cost * (1 - _CLOSE_ENOUGH) > self._clock.best.bound and self._spare() > self.tree_seconds / 8

    def _spare(self) -> float:
        """Seconds left once one more tree has been grown and checked."""
        return self._clock.spare(self.reading_seconds + 1.2 * self.tree_seconds) - 1.5 * self.tree_seconds

    def _summary(self, count: int) -> Market:
        cells = self._cells
        count = len(self._errors) if len(self._errors) <= 2 * count else count
        cells.refine(min(count, _MOST_CELLS), self._clock)
        caps = cells.average(self._market.caps) - cells.scatters / cells.totals
        return Market(cells.means.copy(), cells.totals.copy(), caps.clip(0))

    def _first_ascent(self, centers: Floats) -> Ascent | None:
        """Start from the better of the given centres and the first cells, with every cluster gaining alike."""
        cells, clock, n_free = self._cells, self._clock, self._n_free
        cells.refine(n_free, clock)
        starts = [cells.means.copy(), *([centers] if len(centers) else [])]
        cells.refine(10 * n_free, clock)
        pool = np.concatenate([*starts, cells.means])
        summary = self._summary(max(_FEWEST_CELLS, _CELLS_PER_CENTER * n_free))
        if clock.spare() <= 0:
            return None
        labels, nearest = min((_assign(summary, start) for start in starts), key=lambda both: summary.weights @ both[1])
        self._cost = float(summary.weights @ nearest + cells.scatters.sum())
        if not self._cost * (1 - _CLOSE_ENOUGH) > clock.best.bound:
            return None
        self._cluster_cost = self._cost / np.count_nonzero(np.bincount(labels))
        gain = self._cluster_cost * min(1, 2 / summary.points.shape[1])
        prices = nearest + gain / np.bincount(labels, summary.weights)[labels]
        return Ascent(summary, n_free, prices, pool, _FIRST_TEMPERATURE * self._cluster_cost)

    def _refined(self, ascent: Ascent) -> Ascent:
        cells = self._cells
        coarse_starts, coarse_scatter = cells.starts, cells.scatters.sum()
        summary = self._summary(4 * len(cells))
        parents = np.searchsorted(coarse_starts, cells.starts, side="right") - 1
        prices = _carry_prices(ascent, parents, summary.points)
        # Carried prices are off by about what the coarse summary lost, so warm up to match.
        temperature = max(ascent.temperature, coarse_scatter / self._n_free / 4)
        return Ascent(summary, self._n_free, prices, ascent.pool, temperature)

    def _prove(self, ascent: Ascent, scatter: float) -> Proof:
        """Rows are listed in the cells' order, which makes the walk's branches predictable."""
        cells, clock, n_free, order = self._cells, self._clock, self._n_free, self._cells.order
        weights, errors = self._market.weights[order], self._errors[order]
        prices = _carry_prices(ascent, np.repeat(np.arange(len(cells)), cells.sizes), cells.points)
        np.minimum(prices, self._market.caps[order], out=prices)
        start = clock.now
        walk = start_walk(cells.points, weights, checker.padded(prices, errors))
        gap = max(self._cost - scatter - ascent.estimate, 1e-10 * self._cost)
        slack = (min(gap / 10, n_free * ascent.temperature / 2) + scatter / 10) / n_free
        tree = grow(walk, ascent.top_gain, slack, clock, (clock.budget.remaining - self.reading_seconds) / 2.3)
        self.tree_seconds = clock.now - start
        bound = checker.box_bound(weights, prices, errors, n_free, tree.highest)
        witness = {**self._frame, "rows": self._frame["rows"][order], "prices": prices, "splits": tree.splits}
        return Proof(bound, witness, self.reading_seconds + self.tree_seconds)


def _assign(market: Market, centers: Floats) -> tuple[Ints, Floats]:
    """Each point's centre, or len(centers) for a fixed one, and its squared distance."""
    from scipy.spatial import KDTree

    distances, labels = KDTree(centers).query(market.points)
    return np.where(distances**2 < market.caps, labels, len(centers)), np.minimum(distances**2, market.caps)


def _carry_prices(ascent: Ascent, parents: Ints, points: Floats) -> Floats:
    """Prices at which each point gains from its cell's anchor what the cell's mean does. Capped ones stay capped."""
    cell_prices = np.where(ascent.prices >= ascent.market.caps * (1 - 1e-9), np.inf, ascent.prices)
    offsets = points - ascent.market.points.take(parents, axis=0)
    from_anchors = (ascent.market.points - ascent.anchors()).take(parents, axis=0)
    return (cell_prices[parents] + np.einsum("ij,ij->i", offsets, offsets + 2 * from_anchors)).clip(0)
