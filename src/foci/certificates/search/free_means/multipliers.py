"""Prices for the box bound, by column generation.

The bound is Σ w·price − k·(the highest gain of any centre). Each round takes that maximum over a finite pool of
centres, softens it at some temperature, and climbs with L-BFGS within a trust region. A tree of boxes then finds the
centres that the pool lacked. If they gain little more than the pool's own, the temperature falls. If they gain so much
that the climb was a loss, it is taken back and the region shrinks.
"""

from itertools import islice
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Floats
from foci.certificates.search.free_means.clock import Clock
from foci.certificates.search.free_means.lbfgs import descend
from foci.certificates.search.free_means.trees import grow
from foci.kernels.bounds.box_search import BLOCK, Reach, list_reach, pool_gains, spread_to_gainers
from foci.kernels.bounds.box_walk import start_walk

_STEPS = 30
_WIDEST_TRUST = 0.4  # the share of a price by which one round may move it
_COOLING = 0.6
_NEW_PER_CENTER = 20
_MOST_PAIRS = 2**25


class Market(NamedTuple):
    """Weighted points, near ones together, with the highest price that each may have."""

    points: Floats
    weights: Floats
    caps: Floats


class Ascent:
    def __init__(
        self,
        market: Market,
        n_free: int,
        multipliers: Floats,
        pool: Floats,
        temperature: float,
        trust: float = _WIDEST_TRUST,
    ) -> None:
        self.market, self.n_free, self.pool, self.temperature = market, n_free, pool, temperature
        self.multipliers = self._trusted_multipliers = np.minimum(multipliers, market.caps)
        self.bound = -np.inf
        """What the last tree showed these prices to be worth on this market, rounding aside."""
        self._trust = trust
        self._list_reach()

    @property
    def top_gain(self) -> float:
        return float(self._gains(self.multipliers).max())

    @property
    def estimate(self) -> float:
        """The bound, if no centre gained more than the best of the pool."""
        return float(self.market.weights @ self.multipliers) - self.n_free * self.top_gain

    def ascend(self, clock: Clock, seconds: float) -> None:
        end = clock.now + seconds
        weights, start = self.market.weights, self.multipliers
        # In these units the curvature is about the same along every price.
        sizes = np.maximum(start, self._least_step)
        units = np.sqrt(sizes / (weights @ sizes) / weights * self.n_free) * self.temperature

        def descent(moves: Floats) -> tuple[float, Floats]:
            multipliers = start + moves * units
            soft_top, shares = self._soften(self._gains(multipliers))
            loss = self.n_free * soft_top - weights @ multipliers
            slope = weights * (self._spread(multipliers, shares) - 1) * units
            return loss / self.temperature, slope / self.temperature

        for moves in islice(descend(descent, -self._trust * start / units, (self._limits - start) / units), _STEPS):
            self.multipliers = np.clip(start + moves * units, 0, self._limits)
            if clock.now > end:
                break

    def renew_pool(self, clock: Clock, seconds: float) -> None:
        """Add the centres that deserve a share, drop those that have none, and judge the last climb."""
        gains, temperature = self._gains(self.multipliers), self.temperature
        walk = start_walk(self.market.points, self.market.weights, self.multipliers)
        wanted = _NEW_PER_CENTER * (self.n_free + 5)
        tree = grow(walk, float(gains.max()) - temperature, temperature, clock, seconds, peaks_wanted=wanted)
        bound = float(self.market.weights @ self.multipliers) - self.n_free * tree.highest
        if bound < self.bound - 3 * self.n_free * temperature:
            self.multipliers, self._trust = self._trusted_multipliers, self._trust / 3
            gains = self._gains(self.multipliers)
        else:
            self._trusted_multipliers, self.bound = self.multipliers, bound
            self._trust = min(1.3 * self._trust, _WIDEST_TRUST)
            if tree.highest < gains.max() + 3 * temperature:
                self.temperature *= _COOLING
        # The pool must keep serving every region, also those that fall behind for a round.
        ranked = np.argsort(-gains, kind="stable")[: 5 * wanted]
        is_kept = (gains[ranked] > gains.max() - 10 * temperature) | (np.arange(len(ranked)) < wanted)
        self.pool = np.concatenate([tree.peaks, self.pool[ranked[is_kept]]])
        self._list_reach()

    def anchors(self) -> Floats:
        """For each point, the mean of the centres that serve it."""
        shares = self._soften(self._gains(self.multipliers))[1]
        coverage = self._spread(self.multipliers, shares)[:, None]
        sums = np.column_stack([self._spread(self.multipliers, shares * column) for column in self.pool.T])
        return np.divide(sums, coverage, out=self.market.points.copy(), where=coverage > 0)

    def _list_reach(self) -> None:
        points, weights, caps = self.market
        self._least_step = max(weights @ self.multipliers, self.temperature) / weights.sum() / self.n_free / 100
        self._limits = np.minimum(self.multipliers + self._trust * (self.multipliers + self._least_step), caps)
        blocks = np.arange(0, len(points), BLOCK)
        low, high = np.minimum.reduceat(points, blocks), np.maximum.reduceat(points, blocks)
        room = min(len(points) * len(self.pool), _MOST_PAIRS)
        self._reach = Reach(np.zeros(len(self.pool) + 1, np.int64), np.empty(room, np.uint32), np.empty(room))
        block_limits = np.maximum.reduceat(self._limits, blocks)
        self.pool = self.pool[: list_reach(points, self._limits, low, high, block_limits, self.pool, self._reach)]

    def _gains(self, multipliers: Floats) -> Floats:
        gains = np.empty(len(self.pool))
        pool_gains(self._reach, self.market.weights, multipliers, gains)
        return gains

    def _soften(self, gains: Floats) -> tuple[float, Floats]:
        """The soft maximum of the gains, and each centre's share of the free centres."""
        odds = np.exp(np.maximum((gains - gains.max()) / self.temperature, -50))
        shares = odds * (self.n_free / odds.sum())
        return gains.max() + self.temperature * np.log(odds.sum()), np.where(shares > 1e-7, shares, 0)

    def _spread(self, multipliers: Floats, amounts: Floats) -> Floats:
        totals = np.zeros(len(multipliers))
        spread_to_gainers(self._reach, multipliers, amounts, totals)
        return totals
