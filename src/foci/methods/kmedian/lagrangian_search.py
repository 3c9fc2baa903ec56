"""The search for centres on sites under a sum of costs, guided by the prices of its linear relaxation.

Swaps alone stall with too many centres in one region and too few in another. The relaxation does not: at good prices
the k sites that gain most are spread as the optimum is (Avella et al., 2012). So a round climbs to such prices, keeps
the sites that were opened most on the way as its *core*, opens k of them that share few points, and anneals there.
Each round looks at a bounded number of sites for each centre. No factor is earned, but the cost never rises.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Floats, Ints
from foci._support.threads import checkpoint
from foci.kernels.lists import Neighbors
from foci.kernels.search.annealing import open_apart
from foci.lagrangian.ascent import Step, ascend, best_step
from foci.methods.base import Run
from foci.methods.kmedian.annealing import annealed, costs_within
from foci.methods.swap.search import DEPTH, swap_among
from foci.methods.weightless import SiteDraw
from foci.problem.problem import Problem, cost_at_fixed
from foci.spaces.assignment import Assignment
from foci.spaces.base import TooManyNeighbors

_SITES_A_CENTER = 28
_CORE_A_CENTER, _LEAST_CORE = 3, 24
_STEPS = 110
_SWEEPS = 15
_SWEPT_FOR_NOTHING = 2000  # points, beside the fixed cost of a round
_AMPLE_POINTS = 100_000  # with more, the lists outgrow the cache, and a step is dearer for each point
_FEW_PAIRS = 16_000  # of sites and points that they could serve: so many are listed in any case
_MOST_LISTED = 1 << 24
# In units of the spread between a point's nearest centre and its cap:
_FIRST_STEP, _LATER_STEP, _HEADROOM = 0.3, 0.12, 0.35


def lagrangian_search(problem: Problem, start: Assignment, run: Run, effort: float) -> Assignment:
    """An assignment that costs no more than `start`, which has depth `DEPTH` and serves every point."""
    if len(start) < problem.k or not 0 < problem.k - len(problem.fixed) < len(problem.sites) or not start.cost:
        return start
    effort *= min(1, max(_AMPLE_POINTS / len(problem.space), 0.2))
    rounds = max(1, round(effort**0.6))
    search = _Search(problem, start, run, effort / rounds)
    with run.budget.interruptible(), suppress(TooManyNeighbors):
        search.swap_with_a_sample()
        for done in range(rounds):
            run.budget.report("pricing", done, rounds)
            if not search.best.cost or not search.one_round():
                break
    return search.best


class _Market(NamedTuple):
    multipliers: Floats
    caps: Floats
    """The pairs that cost more than a point's cap are not listed, so its price may not pass it."""
    step: float


class _Search:
    def __init__(self, problem: Problem, start: Assignment, run: Run, length: float) -> None:
        self.problem, self.best, self.rng, self.length = problem, start, run.rng, length
        self.k = problem.k - len(problem.fixed)
        self.sites: Ints = np.setdiff1d(problem.sites, problem.fixed, assume_unique=True)
        self.draw = SiteDraw.among(problem, self.sites)
        self.ceilings = cost_at_fixed(problem)
        self.core = self.sites[:0]
        self.market: _Market | None = None

    def swap_with_a_sample(self) -> None:
        """Prices start from a solution, and settle much sooner from a fair one."""
        sites = self.draw.some(_CORE_A_CENTER * self.k, self.rng)
        if (centers := swap_among(self.problem, self.best, sites)) is not None:
            self._keep(centers)

    def one_round(self) -> bool:
        """False if the prices show that no centres do better."""
        problem, best, n_fixed = self.problem, self.best, len(self.problem.fixed)
        n_sites = min(max(_SITES_A_CENTER * self.length**0.5, 6), _MOST_LISTED / 8 / len(problem.space)) * self.k
        n_sites = max(n_sites, _FEW_PAIRS * min(self.length, 4) * self.k / len(problem.space))
        sites = np.unique(np.concatenate([self.draw.some(int(n_sites), self.rng), self.core, best.centers[n_fixed:]]))
        market = self.market or self._opening_market()
        # Strictly below the caps: where many distances tie, pairs at a cap would swamp the lists and pay nothing.
        radii = (market.caps / problem.weights) ** (1 / problem.objective.power) * (1 - 1e-12)
        near = costs_within(best, sites, radii, _MOST_LISTED)
        lists, is_complete = Neighbors(*near), len(sites) == len(self.sites)
        goal = _least_bound_to_prove(best) if is_complete else np.inf
        steps = ascend(lists, market.multipliers, market.caps, self.k, market.step, self._scaled(_STEPS, 0.5), np.inf)
        top = best_step(map(_in_time, steps), goal)
        if top.value >= goal:
            return False

        places = np.lexsort((-top.gains, -top.usage))[: max(_CORE_A_CENTER * self.k, _LEAST_CORE)]
        self.core = sites[places]
        centers = np.concatenate([problem.fixed, self.core[self._rounded(near.subset(places), top.multipliers)]])
        start = problem.assign(centers, DEPTH)
        if not 0 < start.cost < 2 * best.cost:
            self._keep(centers)
            start = best
        sweeps = self._scaled(_SWEEPS + _SWEPT_FOR_NOTHING // len(problem.space), 1)
        self._keep(annealed(problem, start, self.core, sweeps, _MOST_LISTED, self.rng))

        room = 1 + _HEADROOM * self.spread * np.where(top.multipliers > 0.97 * market.caps, 3, 1)
        self.market = _Market(
            top.multipliers, np.minimum(top.multipliers * room, self.ceilings), _LATER_STEP * self.spread
        )
        return top.value < (_least_bound_to_prove(self.best) if is_complete else np.inf)

    def _opening_market(self) -> _Market:
        """At the optimum, a point's price lies between its two lowest costs."""
        best, weights = self.best, self.problem.weights
        nearest, second, third = (best.objective.costs(best.distances_at(rank), weights) for rank in range(DEPTH))
        # A huge cost, such as a stand-in for inf, would drown the others.
        most, typical = nearest + nearest.sum(), nearest.sum() * (weights / weights.sum())
        second = np.where((second > 0) & (second < most), second, nearest + 3 * typical)
        caps = np.where((third > second) & (third < most), (second + third) / 2, second)
        # Prices move by factors, and in high dimension a small factor takes them past all sites.
        self.spread = float(np.mean(1 - nearest / caps))
        multipliers = np.minimum((2 * nearest + second) / 3, self.ceilings)
        return _Market(multipliers, np.minimum(caps, self.ceilings), _FIRST_STEP * self.spread)

    def _rounded(self, core: Neighbors, multipliers: Floats) -> np.ndarray:
        is_open, payments = (
            np.zeros(len(core.starts) - 1, bool),
            np.maximum(multipliers[core.points] - core.values, 0),
        )
        open_apart(core.starts, core.points, payments, np.zeros(len(multipliers), bool), is_open, self.k)
        return is_open

    def _scaled(self, count: int, power: float) -> int:
        return max(count // 8, round(count * self.length**power))

    def _keep(self, centers: Ints) -> None:
        found = self.problem.assign(centers, DEPTH)
        if found.cost < self.best.cost:
            self.best = found


def _in_time(step: Step) -> Step:
    checkpoint()
    return step


def _least_bound_to_prove(assignment: Assignment) -> float:
    """A bound that leaves nothing worth a search. If the costs here are whole, all others are taken to be."""
    costs = assignment.costs
    return costs.sum() * (1 - 1e-5) - (0.99 if np.all(costs == np.rint(costs)) and costs.sum() > len(costs) else 0)
