"""The search for Lagrange multipliers λ that make the bound on a sum of costs high.

With gains ρ_j = Σ_i max(0, λ_i − cost_ij), any k sites cost at least Σλ − the k largest ρ. At the best multipliers this
is the value of the linear relaxation. Where the lists of all sites do not fit, a round ascends on the most promising
sites, and then finds the gains of all in one streaming pass.

Memory is linear. A round takes a few hundred passes over the lists, which hold about n·sites/k pairs if all fit.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Centers, Floats, Ints
from foci._support.budget import Budget, OutOfTime
from foci._support.tolerances import SAME_DISTANCE
from foci.kernels.lists import Neighbors
from foci.lagrangian.ascent import best_step, largest, most_used
from foci.lagrangian.lists import Pairs, by_promise, gains_at
from foci.lagrangian.rounds import WHOLE_SLACK, TrustRegion, are_whole, first_multipliers, second_costs
from foci.problem.problem import Problem, cost_at_fixed

_FIRST_CAP = 1.1  # in costs at the second centre
_FIRST_STEP, _WIDEST_RISE = 0.1, 0.3  # shares of a multiplier
_STEPS_PER_RISE = 8  # later rounds' first step is this much smaller than the rise of the caps
_NEAR_CAP = 0.99  # share of a cap
_LOWERING = 0.7  # the factor for multipliers that are far too high
_NEGLIGIBLE_GAIN = 2e-5  # share of the bound
_MET = 1 - 1e-10  # share of the cost
_MOST_STALLS = 3  # rounds that gain nothing
_PATIENCE = 3  # a stall multiplies the steps by this: once, or twice if there are few pairs
_FEW_PAIRS = 200_000
_PASS_RESERVE = 1.25  # in timed passes over all sites
_NEARLY_WHOLE, _LARGEST_WHOLE_COST = 1e-13, 1e9  # only a hint: the checker looks for itself


class DualBound(NamedTuple):
    multipliers: Floats
    """λ, one for each point. None exceeds the point's cost at its nearest fixed centre."""
    bound: float
    """Σλ − the largest k − len(fixed) gains, with no margin for rounding."""
    is_whole: bool
    """Whether every cost seen was a whole number."""
    check_seconds: float
    """About how long the checker will take."""


def search_multipliers(
    problem: Problem,
    sites: Ints,
    centers: Centers,
    budget: Budget,
    discount: float = 1.0,
    steps: int = 300,
    reach: float = math.inf,
) -> Iterator[DualBound]:
    """Ever better multipliers, until their bound meets the cost of `centers` or stops rising.

    `centers`, the fixed ones included, give the start. Costs at `sites` are multiplied by `discount`. A round takes
    `steps` steps or more, and no point gains from a site beyond the distance `reach`.
    """
    with suppress(OutOfTime):
        search = _MultiplierSearch(problem, Pairs(problem.space, sites, budget), discount, reach)
        yield from search.rounds(centers, steps)


def starting_multipliers(
    problem: Problem, centers: Centers, ceilings: Floats, discount: float = 1.0
) -> tuple[Floats, Floats, float]:
    """Multipliers, their caps, and the cost to reach."""
    nearest, second = problem.objective.costs(problem.space.nearest(centers, 2)[1], problem.weights[:, None]).T
    cost = float(nearest.sum())
    if problem.k == len(problem.fixed):
        return ceilings, ceilings, cost
    second = second_costs(nearest, second, np.isfinite(second), problem.weights)
    # A huge second cost, such as a stand-in for inf, would drown the bound in rounding.
    second = np.minimum(second, nearest + cost)
    multipliers = np.minimum(discount * first_multipliers(nearest, second), ceilings)
    return multipliers, np.minimum(_FIRST_CAP * discount * second, ceilings), cost


class _MultiplierSearch:
    def __init__(self, problem: Problem, pairs: Pairs, discount: float, reach: float) -> None:
        self.problem, self.pairs, self.discount = problem, pairs, discount
        self.weights = discount * problem.weights
        self.k = problem.k - len(problem.fixed)
        self.ceilings = np.minimum(cost_at_fixed(problem), self.weights * reach**problem.objective.power)

    def rounds(self, centers: Centers, steps: int) -> Iterator[DualBound]:
        sites, rng = self.pairs.sites, np.random.default_rng(0)
        multipliers, caps, cost = starting_multipliers(self.problem, centers, self.ceilings, self.discount)
        region = TrustRegion(multipliers, caps, _FIRST_STEP)
        in_use = np.flatnonzero(np.isin(sites, centers)) if centers.ndim == 1 else np.empty(0, np.int64)
        order = by_promise(in_use, rng.random(len(sites)), rng)
        best: DualBound | None = None
        rise = _WIDEST_RISE
        stalls = 0
        while stalls < _MOST_STALLS and self.pairs.spare_seconds > 0:
            lists = self.pairs.gather(order, self._radii(region.caps), self._costing)
            is_complete = lists.n_sites == len(sites)
            # A poor solution makes the multipliers far too high. Lowering them cannot shorten lists of duplicates.
            if not is_complete and lists.n_sites < 2 * self.k and np.median(lists.values) > 0:
                region = TrustRegion(_LOWERING * region.multipliers, _LOWERING * region.caps, region.first_step)
                continue
            is_whole = are_whole(np.append(cost, lists.values), _NEARLY_WHOLE)
            goal = _MET * cost
            if is_whole and cost < _LARGEST_WHOLE_COST and self.discount == 1:
                goal -= WHOLE_SLACK
            seconds = self.pairs.spare_seconds if is_complete else self._seconds_before_a_pass()
            patience = _PATIENCE ** min(stalls, 2 if len(lists.points) < _FEW_PAIRS else 1)
            step = best_step(region.ascend(lists, self.k, steps * patience, seconds), goal)

            gains = step.gains[np.argsort(order)] if is_complete else self._all_gains(step.multipliers)
            bound = float(step.multipliers.sum() - gains[largest(gains, self.k)].sum())
            gained = bound - best.bound if best else math.inf
            if best is None or gained > 0:
                best = DualBound(step.multipliers, bound, is_whole, self.pairs.pass_seconds)
                yield best
            if bound >= goal or (step.is_optimal and bound >= _MET * step.value):
                return

            negligible = _NEGLIGIBLE_GAIN * abs(bound)
            if step.value - bound > max(gained, negligible):  # sites left out spoiled the round: move less far
                rise /= 2
                if rise < _NEGLIGIBLE_GAIN:
                    stalls += 1
            elif not gained > negligible:
                stalls += 1
            first_step = rise / _STEPS_PER_RISE / 2**stalls
            region = region.moved_to(best.multipliers, self.ceilings, rise, first_step, _NEAR_CAP)
            order = by_promise(order[most_used(step.usage, lists.n_sites // 2)], gains, rng)

    def _seconds_before_a_pass(self) -> float:
        seconds = self.pairs.spare_seconds - _PASS_RESERVE * self.pairs.pass_seconds
        if seconds <= 0:
            raise OutOfTime
        return seconds

    def _all_gains(self, multipliers: Floats) -> Floats:
        batches = self.pairs.batches(np.arange(len(self.pairs.sites)), self._radii(multipliers))
        return np.concatenate([gains_at(self._costing(batch), multipliers) for batch in batches])

    def _radii(self, multipliers: Floats) -> Floats:
        return (multipliers / self.weights) ** (1 / self.problem.objective.power) * (1 + SAME_DISTANCE)

    def _costing(self, near: Neighbors) -> Neighbors:
        return near._replace(values=self.problem.objective.costs(near.values, self.weights[near.points]))
