"""Local search by swaps (Arya et al., 2004; Tatti, 2008): replace at most p centres while that lowers the cost.

The result is p-stable: one complete pass over unchanged centres found no swap that helps. docs/guarantees.md gives the
factor that this earns. For p = 1 each site is scored against all removals at once, from every point's two nearest
centres (Whitaker, 1983). A pass takes O(n) distances for each candidate, fewer under a metric; memory is O(n).
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from foci._support.arrays import Centers, Floats, Ints, is_among, ranks_within
from foci._support.checks import check_count
from foci.methods.base import Evidence, Method, Run, Solution
from foci.methods.feasibility import Unreachable, reaching_all
from foci.methods.gonzalez import Gonzalez
from foci.methods.lloyd import iterate
from foci.methods.sampling import draw
from foci.methods.seeding import fill, seeded
from foci.methods.swap.balls import stable_balls
from foci.methods.swap.bottleneck import bottleneck_swaps
from foci.methods.swap.multiswap import improving_swap, refuse_if_hopeless
from foci.problem.problem import Problem
from foci.spaces.assignment import LEAST_GAIN, Assignment
from foci.spaces.base import TooManyNeighbors
from foci.spaces.candidate_lists import MOST_KEPT, CandidateLists

Improve = Callable[[Problem, Assignment], Assignment]

DEPTH = 3
"""Each point knows a third centre, so that several swaps near it can be made from one set of lists."""

_MOST_LISTED = 1 << 23
_LONGEST_BATCH = 4e9  # nanoseconds
_LISTING_WORK = 25  # nanoseconds to list a pair and search over it
_KEEPING_WORK = 14  # and to keep it instead of measuring it again
_ROUND_WORK = 6e5  # that a search takes, however few its sites


@dataclass(frozen=True)
class Swap(Method):
    """Local search until no swap of at most `p` centres helps. With free centres it swaps in points and recentres."""

    p: int = 1

    def __post_init__(self) -> None:
        check_count("p", self.p)

    def check(self, problem: Problem, has_time_limit: bool) -> None:
        refuse_if_hopeless(problem, self.p, has_time_limit)

    def solve(self, problem: Problem, start: Centers, run: Run) -> Solution:
        if problem.is_free and not problem.objective.is_sum:
            return stable_balls(problem, start, self.p, run)
        if not problem.objective.is_sum:
            first = Gonzalez().solve(problem, start, run)
            assignment = problem.assign(bottleneck_swaps(problem, first.centers, self.p, run.budget))
            fill(problem, assignment, run)
            return Solution(assignment, "stable", Evidence() if run.budget.cut_short else first.evidence)
        return stable_solution(problem, start, self.p, run)


def stable_solution(problem: Problem, start: Centers, p: int, run: Run, improve: Improve | None = None) -> Solution:
    """Seed, `improve` if there is a better way to begin, and swap until p-stable."""
    quick, depth = replace(problem, space=problem.space.for_swaps()), 1 if problem.is_free else DEPTH
    try:
        assignment = reaching_all(quick, seeded(quick, start, run, depth), run)
    except Unreachable:
        if not quick.space.is_approximate:
            raise
        quick, assignment = problem, reaching_all(problem, seeded(problem, start, run, depth), run)
    if improve:
        fill(quick, assignment := improve(quick, assignment), run)
    if quick.space.is_approximate:
        assignment = problem.assign(stabilize(quick, assignment, 1, run).centers, depth)
        fill(problem, assignment, run)
        if len(start) == problem.k and (given := problem.assign(start, depth)).cost < assignment.cost:
            assignment = given
        assignment = stabilize(problem, reaching_all(problem, assignment, run), p, run, is_nearly_stable=True)
    else:
        assignment = stabilize(quick, assignment, p, run)
    return Solution(assignment, "stable", Evidence(stable=0 if run.budget.cut_short else p))


def stabilize(problem: Problem, assignment: Assignment, p: int, run: Run, is_nearly_stable: bool = False) -> Assignment:
    """Swap until the centres are p-stable, or time is up."""
    search, recenters, cost = SingleSwaps(problem, run, is_nearly_stable), problem.is_free, np.inf
    while not run.budget.cut_short:
        if recenters:
            swapped, before = assignment.centers, cost
            iterate(problem, assignment, run, max_iter=1 << 30)
            if (cost := assignment.cost) >= before:  # rounding in the means has undone the swap, and would again
                assignment.move(swapped)
                recenters = False
        centers = search.improve(assignment)
        if centers is None and p > 1 and not run.budget.cut_short:
            centers = improving_swap(problem, assignment.centers, p, run.budget)
        if centers is None:
            break
        assignment.move(centers)
        fill(problem, assignment, run)
    return assignment


class SingleSwaps:
    """Scores the candidates in growing batches, and searches among the most promising.

    The best of a batch stay on a shortlist, which is scored again until it has nothing left to give.
    """

    def __init__(self, problem: Problem, run: Run, is_nearly_stable: bool) -> None:
        self._problem, self._run = problem, run
        self._order, self._position = run.rng.permutation(problem.sites), 0
        self._batch_size, self._shortlist = max(512, 30 * problem.k), self._order[:0]
        self._kept: CandidateLists | None = None
        self._pairs_each = len(problem.space) * min(1, DEPTH / problem.k)
        self._site_work = problem.space.scoring_work(problem.k)
        fits = self._pairs_each * len(self._order) <= MOST_KEPT
        self._keeps_lists = fits and self._site_work > _KEEPING_WORK * self._pairs_each
        is_dear = self._site_work >= len(problem.space) * max(problem.space.pair_work, 0.3)
        self._scouting_rounds = 0
        if is_dear and len(problem.space) >= 100 * problem.k and len(self._order) > 4 * self._batch_size:
            self._scouting_rounds, self._position, self._batch_size = 3, len(self._order), len(self._order)
        if is_nearly_stable:  # one whole pass will most likely end it
            self._scouting_rounds, self._batch_size, self._keeps_lists = 0, len(self._order), False

    def improve(self, assignment: Assignment) -> Centers | None:
        """Better centres; or None, if no single swap helps or time is up."""
        problem = self._problem
        if len(assignment) == len(problem.fixed) or not (cost := assignment.cost):
            return None
        with self._run.budget.interruptible():
            if assignment.depth < DEPTH:
                assignment = problem.assign(assignment.centers, DEPTH)
            while self._scouting_rounds:
                self._scouting_rounds -= 1
                self._run.budget.report("swapping", 0)
                if self._scouting_rounds != 1:  # the first shortlist is searched twice
                    self._shortlist = self._scouted(assignment)
                if (centers := swap_among(problem, assignment, self._shortlist)) is not None:
                    return centers
            for sites, gains in self._one_pass(assignment):
                if not problem.is_free:
                    gains[is_among(sites, assignment.centers, problem.space.n_sites)] = -np.inf
                if n_hopeful := int(np.count_nonzero(gains > LEAST_GAIN * cost)):
                    ranked = sites[np.argsort(-gains)]
                    varied = self._varied(assignment, ranked)
                    if sites is not self._shortlist:
                        self._shortlist = np.sort(varied[: max(len(sites) // 12, 4 * self._pool_size())])
                    if (centers := self._search(assignment, varied, ranked[:n_hopeful])) is not None:
                        return centers
                self._shortlist = sites[:0]
        return None

    def _varied(self, assignment: Assignment, ranked: Ints) -> Ints:
        """The best sites crowd together, and one swap uses them all up. So those of a cluster take turns."""
        clusters = assignment.clusters_at(ranked) + 1
        turns = ranks_within(clusters, len(assignment) + 1) * (clusters > 0)
        return ranked[np.argsort(turns + np.arange(len(ranked)) * (0.3 / len(assignment)))]

    def _search(self, assignment: Assignment, varied: Ints, hopeful: Ints) -> Centers | None:
        problem, size = self._problem, self._pool_size()
        first = np.sort(varied[:size]) if self._kept else varied[:size]
        if (centers := swap_among(problem, assignment, first, self._kept)) is not None:
            return centers
        if self._kept:  # the lists have aged, so most of this hope is false, and scoring is cheaper than listing
            gains = problem.space.swap_gains(hopeful := np.sort(hopeful), assignment, len(problem.fixed))
            hopeful = hopeful[np.argsort(-gains)[: np.count_nonzero(gains > LEAST_GAIN * assignment.cost)]]
        else:
            hopeful = hopeful[~np.isin(hopeful, first)]
        for start in range(0, len(hopeful), size):
            if (centers := swap_among(problem, assignment, hopeful[start : start + size])) is not None:
                return centers
        return None

    def _one_pass(self, assignment: Assignment) -> Iterator[tuple[Ints, Floats]]:
        """Every candidate at least once, from where the last pass stopped, with upper bounds on its gain."""
        problem, total = self._problem, len(self._order)
        left, n_fixed = total, len(problem.fixed)
        if 0 < len(self._shortlist) < total // 2 and not self._kept and not self._keeps_lists:
            yield self._shortlist, problem.space.swap_gains(self._shortlist, assignment, n_fixed)
        if self._keeps_lists and self._position:
            self._keeps_lists = False
            with suppress(TooManyNeighbors):
                self._kept = CandidateLists(assignment, problem.sites)
        if self._kept:
            yield problem.sites, self._kept.swap_gains(assignment, n_fixed)
            return
        while left:
            self._run.budget.report("swapping", total - left, total)
            size = min(left, self._batch_size, max(int(_LONGEST_BATCH / self._site_work), 16 * problem.k))
            sites = np.sort(self._order.take(np.arange(self._position, self._position + size), mode="wrap"))
            self._position, left, self._batch_size = (
                self._position + size,
                left - size,
                min(16 * self._batch_size, total),
            )
            yield sites, problem.space.swap_gains(sites, assignment, n_fixed)

    def _scouted(self, assignment: Assignment) -> Ints:
        """The sites that look best to a twelfth of the points."""
        problem = self._problem
        rows = np.unique(draw(problem.weights, len(problem.space) // 12, self._run.rng))
        weights = np.maximum(problem.weights[rows], problem.weights.sum() / len(rows))
        few = problem.on_rows(rows, weights)
        gains = few.space.swap_gains(problem.sites, few.assign(assignment.centers, 2), len(problem.fixed))
        if (own := few.space.own_sites) is not None:  # a point of the sample overrates its own site
            gains[np.isin(problem.sites, own)] -= np.median(weights * assignment.costs[rows] / problem.weights[rows])
        return np.sort(problem.sites[np.argsort(-gains)[: 2 * self._pool_size()]])

    def _pool_size(self) -> int:
        """As many sites as can be listed and searched in a small part of the time of a pass."""
        problem, searching = self._problem, _LISTING_WORK * self._pairs_each
        pool_work = (0 if self._kept else problem.space.listing_work(problem.k)) + searching
        spare = max(len(self._order) * self._site_work / 24, _ROUND_WORK)
        size = max(spare / pool_work, (3 if self._site_work > searching / 2 else 1.5) * problem.k, 16)
        return int(min(size, max(_MOST_LISTED / self._pairs_each, 4)))


def swap_among(
    problem: Problem, assignment: Assignment, sites: Ints, kept: CandidateLists | None = None
) -> Centers | None:
    """The centres after swapping with these sites; None if no single swap with them helps, by fresh or `kept` lists."""
    if not problem.is_free:
        sites = sites[~is_among(sites, assignment.centers, problem.space.n_sites)]
    try:
        limit = 2 * _MOST_LISTED if len(sites) > 1 else None
        lists = kept.of(sites) if kept else assignment.cost_lists(sites, assignment.depth - 1, limit)
    except TooManyNeighbors:
        centers = swap_among(problem, assignment, sites[: len(sites) // 2])
        return swap_among(problem, assignment, sites[len(sites) // 2 :]) if centers is None else centers
    k, chosen = len(assignment), assignment.swap_among(lists, len(problem.fixed))
    centers = assignment.centers[np.where(chosen < k, chosen, 0)]
    centers[chosen >= k] = problem.centers_at(sites[chosen[chosen >= k] - k])
    return centers if np.any(chosen >= k) else None
