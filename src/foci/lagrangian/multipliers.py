"""The search for prices λ that make the Lagrangian bound on a sum of costs high.

With gains ρ_j = Σ_i max(0, λ_i − cost_ij), any k sites cost at least Σλ − the k largest ρ. At the best prices this is
the value of the linear relaxation. Only pairs that cost less than λ_i count, so each round caps the prices, lists the
pairs below the caps, and climbs. Where the lists of all sites do not fit, it climbs on the most promising sites and
then prices them all in one streaming pass.

Memory is linear. A round takes a few hundred sweeps of the lists, which hold about n·sites/k pairs if all fit.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Centers, Floats, Ints
from foci._support.budget import Budget
from foci.kernels.lists import Neighbors
from foci.lagrangian.ascent import ascend, best_step, largest, most_used
from foci.lagrangian.lists import OutOfTime, Pairs, by_promise, gains_at
from foci.problem.problem import Problem, cost_at_fixed

_WIDEST_MOVE = 0.3
_NEGLIGIBLE_GAIN = 2e-5
_FEW_PAIRS = 200_000
_MET = 1 - 1e-10


class Prices(NamedTuple):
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
) -> Iterator[Prices]:
    """Ever better prices, until they meet the cost of `centers` or stop improving.

    `centers`, the fixed ones included, give the start. Costs at `sites` are multiplied by `discount`. A round takes
    `steps` steps or more, and no point pays for a site beyond the distance `reach`.
    """
    with suppress(OutOfTime):
        yield from _Market(problem, Pairs(problem.space, sites, budget), discount, reach).rounds(centers, steps)


def starting_multipliers(
    problem: Problem, centers: Centers, ceilings: Floats, discount: float = 1.0
) -> tuple[Floats, Floats, float]:
    """Prices, their caps, and the cost to reach.

    If the centres are optimal and the relaxation is tight, each price lies between the point's two lowest costs.
    """
    nearest, second = problem.objective.costs(problem.space.nearest(centers, 2)[1], problem.weights[:, None]).T
    cost = float(nearest.sum())
    if problem.k == len(problem.fixed):
        return ceilings, ceilings, cost
    typical = cost * (problem.weights / problem.weights.sum())
    second = np.where(np.isfinite(second) & (second > 0), second, nearest + 3 * typical)
    # A huge second cost, such as a stand-in for inf, would drown the bound in rounding.
    second = np.minimum(second, nearest + cost)
    multipliers = np.minimum(discount * (2 * nearest + second) / 3, ceilings)
    return multipliers, np.minimum(1.1 * discount * second, ceilings), cost


class _Market:
    def __init__(self, problem: Problem, pairs: Pairs, discount: float, reach: float) -> None:
        self.problem, self.pairs, self.discount = problem, pairs, discount
        self.weights = discount * problem.weights
        self.k = problem.k - len(problem.fixed)
        self.ceilings = np.minimum(cost_at_fixed(problem), self.weights * reach**problem.objective.power)

    def rounds(self, centers: Centers, steps: int) -> Iterator[Prices]:
        sites, rng = self.pairs.sites, np.random.default_rng(0)
        multipliers, caps, cost = starting_multipliers(self.problem, centers, self.ceilings, self.discount)
        in_use = np.flatnonzero(np.isin(sites, centers)) if centers.ndim == 1 else np.empty(0, np.int64)
        order = by_promise(in_use, rng.random(len(sites)), rng)
        best: Prices | None = None
        move, first_step, stalls = _WIDEST_MOVE, 0.1, 0
        while stalls < 3 and self.pairs.spare_seconds > 0:
            lists = self.pairs.gather(order, self._radii(caps), self._costing)
            is_complete = lists.n_sites == len(sites)
            # A poor solution makes the prices far too high. Lowering them cannot shorten lists of duplicates.
            if not is_complete and lists.n_sites < 2 * self.k and np.median(lists.values) > 0:
                multipliers, caps = 0.7 * multipliers, 0.7 * caps
                continue
            is_whole = _are_whole(np.append(lists.values, cost))
            goal = _MET * cost - (0.99 if is_whole and cost < 1e9 and self.discount == 1 else 0)
            seconds = self.pairs.spare_seconds if is_complete else self._seconds_before_a_pass()
            patience = 3 ** min(stalls, 2 if len(lists.points) < _FEW_PAIRS else 1)
            top = best_step(ascend(lists, multipliers, caps, self.k, first_step, steps * patience, seconds), goal)
            multipliers, hoped = top.multipliers, top.value

            gains = top.gains[np.argsort(order)] if is_complete else self._all_gains(multipliers)
            bound = float(multipliers.sum() - gains[largest(gains, self.k)].sum())
            gained = bound - best.bound if best else math.inf
            if best is None or gained > 0:
                best = Prices(multipliers, bound, is_whole, self.pairs.pass_seconds)
                yield best
            if bound >= goal or (top.is_optimal and bound >= _MET * hoped):
                return

            negligible = _NEGLIGIBLE_GAIN * abs(bound)
            if hoped - bound > max(gained, negligible):  # sites left out spoiled the round: move less far
                move /= 2
                stalls += move < _NEGLIGIBLE_GAIN
            elif not gained > negligible:
                stalls += 1
            is_pressed = best.multipliers >= 0.99 * caps
            multipliers, first_step = best.multipliers, move / 8 / 2**stalls
            caps = np.minimum(multipliers * (1 + move * np.where(is_pressed, 3, 1)), self.ceilings)
            order = by_promise(order[most_used(top.usage, lists.n_sites // 2)], gains, rng)

    def _seconds_before_a_pass(self) -> float:
        seconds = self.pairs.spare_seconds - 1.25 * self.pairs.pass_seconds
        if seconds <= 0:
            raise OutOfTime
        return seconds

    def _all_gains(self, multipliers: Floats) -> Floats:
        batches = self.pairs.batches(np.arange(len(self.pairs.sites)), self._radii(multipliers))
        return np.concatenate([gains_at(self._costing(batch), multipliers) for batch in batches])

    def _radii(self, multipliers: Floats) -> Floats:
        return (multipliers / self.weights) ** (1 / self.problem.objective.power) * (1 + 1e-12)

    def _costing(self, near: Neighbors) -> Neighbors:
        return Neighbors(near.starts, near.points, self.problem.objective.costs(near.values, self.weights[near.points]))


def _are_whole(costs: Floats) -> bool:
    return all(np.allclose(some, np.rint(some), rtol=1e-13, atol=0) for some in (costs[-64:], costs))
