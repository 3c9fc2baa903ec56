"""Local search by swaps (Arya et al., 2004; Tatti, 2008): replace at most p centres while that lowers the cost.

The result is p-stable: one complete pass over unchanged centres found no swap that helps. docs/guarantees.md gives the
factor that this earns. For p = 1 each site is scored against all removals at once, from every point's two nearest
centres (Whitaker, 1983). A pass takes O(n) distances for each candidate, fewer under a metric; memory is O(n).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from foci.arrays import Centers, Ints
from foci.methods.base import Method, Run, Solution, check_count
from foci.methods.bottleneck_swap import bottleneck_swaps
from foci.methods.feasibility import reaching_all
from foci.methods.lloyd import iterate
from foci.methods.multiswap import improving_swap, refuse_if_hopeless
from foci.methods.seeding import fill, seeded
from foci.problem import Problem
from foci.spaces.assignment import LEAST_GAIN, Assignment
from foci.spaces.base import TooManyNeighbors
from foci.theory.guarantees import Evidence

DEPTH = 3
"""Each point knows a third centre, so that several swaps near it can be made from one set of lists."""

_MOST_LISTED = 1 << 23
_LISTING_WORK = 25  # nanoseconds to list a pair and search over it


@dataclass(frozen=True)
class Swap(Method):
    """Local search until no swap of at most `p` centres helps. With free centres it swaps in points and recentres."""

    p: int = 1

    def __post_init__(self) -> None:
        check_count("p", self.p)

    def check(self, problem: Problem, has_time_limit: bool) -> None:
        refuse_if_hopeless(problem, self.p, has_time_limit)

    def solve(self, problem: Problem, start: Centers, run: Run) -> Solution:
        assignment = reaching_all(problem, seeded(problem, start, run, 1 if problem.is_free else DEPTH), run)
        if not problem.objective.is_sum:
            assignment = problem.assign(bottleneck_swaps(problem, assignment.centers, self.p, run.budget))
            fill(problem, assignment, run)
        else:
            assignment = stabilize(problem, assignment, self.p, run)
        return Solution(assignment, "stable", Evidence(stable=0 if run.budget.cut_short else self.p))


def stabilize(problem: Problem, assignment: Assignment, p: int, run: Run) -> Assignment:
    """Swap until the centres are p-stable, or time is up."""
    search = SingleSwaps(problem, run)
    while not run.budget.cut_short:
        if problem.is_free:
            iterate(problem, assignment, run, max_iter=1 << 30)
        centers = search.improve(assignment)
        if centers is None and p > 1 and not run.budget.cut_short:
            centers = improving_swap(problem, assignment.centers, p, run.budget)
        if centers is None:
            break
        assignment.move(centers)
        fill(problem, assignment, run)
    return assignment


class SingleSwaps:
    """Scores the candidates in growing batches, and searches among the most promising."""

    def __init__(self, problem: Problem, run: Run) -> None:
        self._problem, self._run = problem, run
        self._order, self._position = run.rng.permutation(problem.sites), 0
        self._batch_size, self._promising = max(512, 16 * problem.k), self._order[:0]

    def improve(self, assignment: Assignment) -> Centers | None:
        """Better centres; or None, if no single swap helps or time is up."""
        problem = self._problem
        if len(assignment) == len(problem.fixed) or not (cost := assignment.cost):
            return None
        with self._run.budget.interruptible():
            if assignment.depth < DEPTH:
                assignment = problem.assign(assignment.centers, DEPTH)
            if len(self._promising) and (centers := swap_among(problem, assignment, self._promising)) is not None:
                return centers
            for sites in self._one_pass():
                if not problem.is_free:
                    sites = np.setdiff1d(sites, assignment.centers, assume_unique=True)
                gains = problem.space.swap_gains(sites, assignment, len(problem.fixed)) if len(sites) else np.empty(0)
                sites, size = sites[np.argsort(-gains, kind="stable")], self._pool_size()
                for start in range(0, np.count_nonzero(gains > LEAST_GAIN * cost), size):
                    self._promising = sites[start : start + size]
                    if (centers := swap_among(problem, assignment, self._promising)) is not None:
                        return centers
        return None

    def _one_pass(self) -> Iterator[Ints]:
        """Every candidate once, from where the last pass stopped."""
        left = len(self._order)
        while left:
            self._run.budget.report("swapping", len(self._order) - left, len(self._order))
            size = min(left, self._batch_size)
            batch = self._order.take(np.arange(self._position, self._position + size), mode="wrap")
            self._position, left = (self._position + size) % len(self._order), left - size
            self._batch_size = min(4 * self._batch_size, len(self._order))
            yield np.sort(batch)

    def _pool_size(self) -> int:
        """As many sites as can be searched in a fraction of the time of a pass."""
        problem = self._problem
        pairs_each = len(problem.space) * min(1, DEPTH / problem.k)
        pairs = min(len(self._order) * problem.space.listing_work(problem.k) / 8 / _LISTING_WORK, _MOST_LISTED)
        return int(min(max(pairs / pairs_each, 3 * problem.k, 16), max(_MOST_LISTED / pairs_each, 4)))


def swap_among(problem: Problem, assignment: Assignment, sites: Ints) -> Centers | None:
    """The centres after swapping with these sites; None if no single swap with them helps."""
    if not problem.is_free:
        sites = sites[~np.isin(sites, assignment.centers)]
    try:
        limit = 2 * _MOST_LISTED if len(sites) > 1 else None
        chosen = assignment.swap_among(sites, len(problem.fixed), limit)
    except TooManyNeighbors:
        centers = swap_among(problem, assignment, sites[: len(sites) // 2])
        return swap_among(problem, assignment, sites[len(sites) // 2 :]) if centers is None else centers
    k, centers = len(assignment), assignment.centers[np.where(chosen < len(assignment), chosen, 0)]
    centers[chosen >= k] = problem.centers_at(sites[chosen[chosen >= k] - k])
    return centers if np.any(chosen >= k) else None
