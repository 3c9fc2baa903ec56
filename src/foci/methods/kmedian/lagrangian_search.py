"""The search for centres on sites under a sum of costs, guided by its Lagrangian relaxation.

Swaps alone stall with too many centres in one region and too few in another. The relaxation does not: at good
multipliers the k sites that gain most are spread as the optimum is (Avella et al., 2012). So a round ascends to such
multipliers, keeps the sites that were opened most on the way as its *core*, opens k of them that share few points, and
anneals there. Each round looks at a bounded number of sites for each centre. No factor is earned, but the cost never
rises.
"""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from foci._support.arrays import Floats, Ints
from foci._support.threads import checkpoint
from foci._support.tolerances import SAME_DISTANCE
from foci.kernels.lists import Neighbors
from foci.kernels.search.annealing import open_apart
from foci.lagrangian.ascent import AscentStep, best_step
from foci.lagrangian.rounds import WHOLE_SLACK, TrustRegion, are_whole, first_multipliers, second_costs
from foci.methods.base import Run
from foci.methods.kmedian.annealing import annealed, costs_within
from foci.methods.swap.single import DEPTH, swap_among
from foci.methods.weightless import SiteDraw
from foci.problem.problem import Problem, cost_at_fixed
from foci.spaces.assignment import Assignment
from foci.spaces.base import TooManyNeighbors


@dataclass(frozen=True)
class LagrangianTuning:
    """Counts are for a round of effort 1. A *spread* is the mean share of a cap that lies above the nearest cost."""

    ample_points: int = 100_000  # with more, the lists outgrow the cache, and the effort is cut to match
    least_effort_share: float = 0.2  # what that cut leaves
    sites_per_center: float = 28
    least_sites_per_center: int = 6
    few_pairs: int = 16_000  # of a site and a point that it could serve: this many are listed in any case
    most_pairs: int = 1 << 24
    clusters_per_list: int = 8  # about how many clusters' points a site's list may hold
    core_per_center: int = 3  # sites
    least_core: int = 24  # sites
    ascent_steps: int = 110
    annealing_passes: int = 15
    deepest_cut: int = 8  # low effort divides steps and passes by at most this
    first_step: float = 0.3  # spreads, in each round
    cap_rise: float = 0.35  # spreads
    near_cap: float = 0.97  # share of a cap
    close_enough: float = 1e-5  # share of the cost: a bound this near it ends the search


TUNING = LagrangianTuning()


def lagrangian_search(problem: Problem, start: Assignment, run: Run, effort: float) -> Assignment:
    """An assignment that costs no more than `start`, which has depth `DEPTH` and serves every point."""
    if len(start) < problem.k or not 0 < problem.k - len(problem.fixed) < len(problem.sites) or not start.cost:
        return start
    effort *= min(1, max(TUNING.ample_points / len(problem.space), TUNING.least_effort_share))
    rounds = max(1, round(math.sqrt(effort)))
    search = _LagrangianSearch(problem, start, run, effort / rounds)
    with run.budget.interruptible(), suppress(TooManyNeighbors):
        search.swap_with_a_sample()
        for done in range(rounds):
            run.budget.report("solving the relaxation", done, rounds)
            if not search.best.cost or not search.one_round():
                break
    return search.best


class _LagrangianSearch:
    def __init__(self, problem: Problem, start: Assignment, run: Run, round_effort: float) -> None:
        self.problem, self.best, self.rng, self.round_effort = problem, start, run.rng, round_effort
        self.k = problem.k - len(problem.fixed)
        self.sites: Ints = np.setdiff1d(problem.sites, problem.fixed, assume_unique=True)
        self.draw = SiteDraw.among(problem, self.sites)
        self.ceilings = cost_at_fixed(problem)
        self.core = self.sites[:0]
        self.region: TrustRegion | None = None

    def swap_with_a_sample(self) -> None:
        """The multipliers start from a solution, and settle much sooner from a fair one."""
        sites = self.draw.some(TUNING.core_per_center * self.k, self.rng)
        if (centers := swap_among(self.problem, self.best, sites)) is not None:
            self._keep(centers)

    def one_round(self) -> bool:
        """False if the bound shows that no centres do better."""
        problem, sites = self.problem, self._sites_of_a_round()
        region = self.region or self._first_region()
        # Strictly below the caps: where many distances tie, pairs at a cap would swamp the lists and gain nothing.
        radii = (region.caps / problem.weights) ** (1 / problem.objective.power) * (1 - SAME_DISTANCE)
        lists = costs_within(self.best, sites, radii, TUNING.most_pairs)
        goal = self._goal(sites)
        steps = region.ascend(lists, self.k, self._scaled(TUNING.ascent_steps, 0.5), np.inf)
        step = best_step(map(_in_time, steps), goal)
        if step.value >= goal:
            return False

        favored = np.lexsort((-step.gains, -step.usage))[: max(TUNING.core_per_center * self.k, TUNING.least_core)]
        self.core = sites[favored]
        opened = self.core[self._opened_apart(lists.subset(favored), step.multipliers)]
        self._anneal_from(np.concatenate([problem.fixed, opened]))

        rise, first_step = TUNING.cap_rise * self.spread, TUNING.first_step * self.spread
        self.region = region.moved_to(step.multipliers, self.ceilings, rise, first_step, TUNING.near_cap)
        return step.value < self._goal(sites)

    def _sites_of_a_round(self) -> Ints:
        """The centres, the last core, and a fresh draw."""
        n, effort = len(self.problem.space), self.round_effort
        per_center = max(TUNING.sites_per_center * effort**0.5, TUNING.least_sites_per_center)
        per_center = min(per_center, TUNING.most_pairs / TUNING.clusters_per_list / n)
        in_any_case = TUNING.few_pairs * min(effort, 1) * self.k / n
        drawn = self.draw.some(int(max(per_center * self.k, in_any_case)), self.rng)
        return np.unique(np.concatenate([drawn, self.core, self.best.centers[len(self.problem.fixed) :]]))

    def _first_region(self) -> TrustRegion:
        best, weights = self.best, self.problem.weights
        nearest, second, third = (best.objective.costs(best.distances_at(rank), weights) for rank in range(DEPTH))
        huge = nearest + nearest.sum()  # such a cost, like a stand-in for inf, would drown the others
        second = second_costs(nearest, second, second < huge, weights)
        caps = np.where((third > second) & (third < huge), (second + third) / 2, second)
        # Multipliers move by factors, and in high dimension a small factor takes them past all sites.
        self.spread = float(np.mean(1 - nearest / caps))
        multipliers = np.minimum(first_multipliers(nearest, second), self.ceilings)
        return TrustRegion(multipliers, np.minimum(caps, self.ceilings), TUNING.first_step * self.spread)

    def _goal(self, sites: Ints) -> float:
        """A bound that leaves nothing worth a search. If the best centres' costs are whole, all are taken to be."""
        if len(sites) != len(self.sites):
            return np.inf
        costs = self.best.costs
        goal = costs.sum() * (1 - TUNING.close_enough)
        if costs.sum() > len(costs) and are_whole(costs, 0):
            goal -= WHOLE_SLACK
        return goal

    def _opened_apart(self, core: Neighbors, multipliers: Floats) -> np.ndarray:
        """Which sites of the core to open: k that share few points."""
        is_open = np.zeros(core.n_sites, bool)
        gains = np.maximum(multipliers[core.points] - core.values, 0)
        open_apart(core.starts, core.points, gains, np.zeros(len(multipliers), bool), is_open, self.k)
        return is_open

    def _anneal_from(self, centers: Ints) -> None:
        start = self.problem.assign(centers, DEPTH)
        if not 0 < start.cost < np.inf:
            previous = self.best
            self._keep(centers)
            start = previous
        passes = self._scaled(TUNING.annealing_passes, 1)
        self._keep(annealed(self.problem, start, self.core, passes, TUNING.most_pairs, self.rng))

    def _scaled(self, count: int, power: float) -> int:
        return max(count // TUNING.deepest_cut, round(count * self.round_effort**power))

    def _keep(self, centers: Ints) -> None:
        found = self.problem.assign(centers, DEPTH)
        if found.cost < self.best.cost:
            self.best = found


def _in_time(step: AscentStep) -> AscentStep:
    checkpoint()
    return step
