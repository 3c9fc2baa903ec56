"""The core question of an exact p-swap: which few sites, opened together, bring the total cost below a target?

It is branch and bound, with two bounds. Savings are submodular, so those of single sites bound that of a set. Where
that leaves many sets, Lagrange multipliers λ do better: with gains ρ_j = Σ_i max(0, λ_i − cost_ij), a set costs at
least Σλ less its gains, as long as no multiplier exceeds what its point pays already.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from foci._support.arrays import Floats, Ints
from foci._support.budget import Budget
from foci._support.tolerances import SWAP_BOUND_ERROR
from foci.kernels.lists import Neighbors
from foci.kernels.search.multiswap import copy_lists, next_pair
from foci.lagrangian.ascent import ascend, best_step
from foci.lagrangian.lists import gains_at
from foci.lagrangian.rounds import first_multipliers
from foci.methods.swap.tuning import SWAP_TUNING, SwapTuning


@dataclass(frozen=True)
class Openings:
    lists: Neighbors
    """For each site, at least the points that would pay less there."""
    usual: Floats
    """What each point pays at the current centres, which is where the multipliers start."""
    target: float
    budget: Budget
    tuning: SwapTuning = SWAP_TUNING

    def find(self, paid: Floats, gains: Floats, count: int) -> list[int] | None:
        """`count` sites that bring the total of `paid` below the target, given that fewer cannot.

        `gains` is what each site would save alone.
        """
        for opened in self._promising(paid, np.arange(len(gains)), gains, count):
            # Savings can dwarf the cost and round badly, so the verdict comes from the cost itself.
            if self._after_opening(paid, opened).sum() < self.target:
                return opened
        return None

    def _promising(self, paid: Floats, sites: Ints, gains: Floats, count: int) -> Iterator[list[int]]:
        """Every set of `count` of these sites that meets the target, and a few that do not."""
        needed = paid.sum() - self.target
        useful = np.flatnonzero(gains > max(0, needed - (count - 1) * gains.max(initial=0)))
        order = useful[np.argsort(-gains[useful], kind="stable")]
        sites, gains = sites[order], gains[order]

        tuning = self.tuning
        multipliers = first_multipliers(np.minimum(self.usual, paid), paid)
        step = tuning.first_ascent_step
        while self._is_worth_an_ascent(sites, int(np.sum(count * gains > needed)), count):
            if self.budget.expired():
                return
            lists = self._lists_of(sites, paid)
            best = best_step(ascend(lists, multipliers, paid, count, step, tuning.ascent_steps, math.inf), math.inf)
            yield list(sites[best.opened])
            multipliers = best.multipliers
            step /= 2
            # No set with a site costs less than that site's bound.
            bounds = best.value + np.maximum(best.gains[best.opened].min() - best.gains, 0)
            is_kept = bounds < self.target + SWAP_BOUND_ERROR * multipliers.sum()
            sites, gains = sites[is_kept], gains[is_kept]
            if is_kept.mean() > tuning.stalled_share:
                break
        yield from self._branches(paid, sites, gains, count, needed)

    def _branches(self, paid: Floats, sites: Ints, gains: Floats, count: int, needed: float) -> Iterator[list[int]]:
        """Open each site in turn, in descending order of gain, and choose the others from those after it."""
        if count == 1:
            yield from ([site] for site in sites)
        elif count == 2:
            cursor = np.zeros(2, np.int64)
            while cursor[0] < len(sites) and not self.budget.expired():
                if next_pair(*self.lists, paid, sites, gains, needed, cursor, paid.copy()):
                    yield list(sites[cursor])
        else:
            for first in range(len(sites) - count + 1):
                if gains[first : first + count].sum() <= needed or self.budget.expired():
                    return
                lowered = self._after_opening(paid, [sites[first]])
                later = sites[first + 1 :]
                later_gains = gains_at(self._lists_of(later, lowered), lowered)
                for others in self._promising(lowered, later, later_gains, count - 1):
                    yield [sites[first], *others]

    def _is_worth_an_ascent(self, sites: Ints, leaders: int, count: int) -> bool:
        """Whether branching looks like more work, when every good set holds one of the first `leaders` sites."""
        if count == 1 or len(sites) <= count or not leaders:
            return False
        pairs = self._count_pairs(sites)
        sets = math.comb(len(sites), count) - math.comb(len(sites) - leaders, count)
        ascent_pairs = self.tuning.ascent_steps * (pairs + self.tuning.ascent_step_pairs)
        # Each set takes about one site's list. The counts stay whole numbers, as they can be too large for a float.
        return sets * pairs > self.tuning.least_ascent_saving * ascent_pairs * len(sites)

    def _count_pairs(self, sites: Ints) -> int:
        return int((self.lists.starts[sites + 1] - self.lists.starts[sites]).sum())

    def _lists_of(self, sites: Ints, paid: Floats) -> Neighbors:
        size = self._count_pairs(sites)
        starts, points, costs = np.empty(len(sites) + 1, np.int64), np.empty(size, np.int32), np.empty(size)
        copy_lists(*self.lists, sites, paid, starts, points, costs)
        return Neighbors(starts, points[: starts[-1]], costs[: starts[-1]])

    def _after_opening(self, paid: Floats, sites: list[int]) -> Floats:
        starts, points, costs = self.lists
        paid = paid.copy()
        for site in sites:
            pairs = slice(starts[site], starts[site + 1])
            paid[points[pairs]] = np.minimum(paid[points[pairs]], costs[pairs])
        return paid
