"""Multipliers for the box bound, by column generation.

The bound is Σ w·λ − k·(the highest gain of any centre). Each round takes that maximum over a finite set of trial
centres, softens it at some temperature, and ascends by L-BFGS within a trust region. A tree of boxes then finds the
centres that the set lacked. If they gain little more than the set's own, the temperature falls. If they gain so much
that the ascent was a loss, it is taken back and the region shrinks.
"""

from itertools import islice
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Floats
from foci.certificates.search.free_means.lbfgs import descend
from foci.certificates.search.free_means.trees import grow
from foci.certificates.search.proofs import Clock
from foci.certificates.search.tuning import TUNING
from foci.kernels.bounds.box_search import BLOCK, list_gainers, spread_to_gainers, trial_gains
from foci.kernels.bounds.box_walk import start_walk
from foci.kernels.lists import Neighbors

_LEAST_EXPONENT = -50  # lower odds would be slow subnormal numbers
_LEAST_SHARE = 1e-7  # of a centre; the kernel skips a share of 0


class CappedPoints(NamedTuple):
    """Weighted points, near ones together, with the highest multiplier that each may have."""

    points: Floats
    weights: Floats
    caps: Floats


class ColumnGeneration:
    def __init__(
        self, capped: CappedPoints, n_free: int, multipliers: Floats, trials: Floats, temperature: float, trust: float
    ) -> None:
        self.points, self.weights, self.caps = capped
        self.n_free, self.trials, self.temperature = n_free, trials, temperature
        self.multipliers = self._trusted_multipliers = np.minimum(multipliers, self.caps)
        self.bound = -np.inf
        """What the last tree showed the trusted multipliers to be worth on these points, rounding aside."""
        self._trust = trust
        self._list_gainers()

    @property
    def top_gain(self) -> float:
        return float(self._gains(self.multipliers).max())

    @property
    def estimate(self) -> float:
        """The bound, if no centre gained more than the best trial centre."""
        return float(self.weights @ self.multipliers) - self.n_free * self.top_gain

    def ascend(self, clock: Clock, seconds: float) -> None:
        end = clock.now + seconds
        weights, start = self.weights, self.multipliers
        # In these units the curvature is about the same along every multiplier.
        sizes = np.maximum(start, self._least_step)
        units = np.sqrt(sizes / (weights @ sizes) / weights * self.n_free) * self.temperature

        def loss_and_slope(moves: Floats) -> tuple[float, Floats]:
            multipliers = start + moves * units
            soft_top, shares = self._soften(self._gains(multipliers))
            loss = self.n_free * soft_top - weights @ multipliers
            slope = weights * (self._spread(multipliers, shares) - 1) * units
            return loss / self.temperature, slope / self.temperature

        low, high = -self._trust * start / units, (self._limits - start) / units
        for moves in islice(descend(loss_and_slope, low, high), TUNING.lbfgs_steps):
            self.multipliers = np.clip(start + moves * units, 0, self._limits)
            if clock.now > end:
                break

    def renew_trials(self, clock: Clock, seconds: float) -> None:
        """Add the centres that gain nearly the most, drop those that gain far less, and judge the last ascent."""
        gains, temperature = self._gains(self.multipliers), self.temperature
        walk = start_walk(self.points, self.weights, self.multipliers)
        wanted = TUNING.new_trials_per_center * (self.n_free + 5)  # few centres need more each
        tree = grow(walk, float(gains.max()) - temperature, temperature, clock, seconds, peaks_wanted=wanted)
        bound = float(self.weights @ self.multipliers) - self.n_free * tree.highest
        if bound < self.bound - TUNING.notable_gain * self.n_free * temperature:
            self.multipliers = self._trusted_multipliers
            self._trust /= TUNING.trust_shrink
            gains = self._gains(self.multipliers)
        else:
            self._trusted_multipliers, self.bound = self.multipliers, bound
            self._trust = min(TUNING.trust_growth * self._trust, TUNING.widest_trust)
            if tree.highest < gains.max() + TUNING.notable_gain * temperature:
                self.temperature *= TUNING.cooling
        # The trial centres must keep serving every region, also those that fall behind for a round.
        ranked = np.argsort(-gains, kind="stable")[: 5 * wanted]
        is_kept = gains[ranked] > gains.max() - TUNING.hopeless_gain * temperature
        is_kept[:wanted] = True
        self.trials = np.concatenate([tree.peaks, self.trials[ranked[is_kept]]])
        self._list_gainers()

    def anchors(self) -> Floats:
        """For each point, the mean of the centres that serve it."""
        shares = self._soften(self._gains(self.multipliers))[1]
        coverage = self._spread(self.multipliers, shares)[:, None]
        sums = np.column_stack([self._spread(self.multipliers, shares * column) for column in self.trials.T])
        return np.divide(sums, coverage, out=self.points.copy(), where=coverage > 0)

    def _list_gainers(self) -> None:
        """For each trial centre, the points that could gain from it within the trust region."""
        points, weights = self.points, self.weights
        self._least_step = max(weights @ self.multipliers, self.temperature) / weights.sum() / self.n_free / 100
        self._limits = np.minimum(self.multipliers + self._trust * (self.multipliers + self._least_step), self.caps)
        blocks = np.arange(0, len(points), BLOCK)
        low, high = np.minimum.reduceat(points, blocks), np.maximum.reduceat(points, blocks)
        block_limits = np.maximum.reduceat(self._limits, blocks)
        size = min(len(points) * len(self.trials), TUNING.trial_pairs)
        self._lists = Neighbors(np.zeros(len(self.trials) + 1, np.int64), np.empty(size, np.int32), np.empty(size))
        n_listed = list_gainers(points, self._limits, low, high, block_limits, self.trials, self._lists)
        self.trials = self.trials[:n_listed]

    def _gains(self, multipliers: Floats) -> Floats:
        gains = np.empty(len(self.trials))
        trial_gains(self._lists, self.weights, multipliers, gains)
        return gains

    def _soften(self, gains: Floats) -> tuple[float, Floats]:
        """The soft maximum of the gains, and each trial centre's share of the free centres."""
        odds = np.exp(np.maximum((gains - gains.max()) / self.temperature, _LEAST_EXPONENT))
        shares = odds * (self.n_free / odds.sum())
        return gains.max() + self.temperature * np.log(odds.sum()), np.where(shares > _LEAST_SHARE, shares, 0)

    def _spread(self, multipliers: Floats, amounts: Floats) -> Floats:
        totals = np.zeros(len(multipliers))
        spread_to_gainers(self._lists, multipliers, amounts, totals)
        return totals
