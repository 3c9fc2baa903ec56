"""Swaps of one centre.

Each site is scored against all removals at once, from every point's two nearest centres (Whitaker, 1983). A pass takes
O(n) distances for each candidate, fewer under a metric; memory is O(n).
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from foci._support.arrays import Centers, Floats, Ints, is_among, ranks_within
from foci.methods.base import Run
from foci.methods.sampling import draw
from foci.methods.swap.tuning import SWAP_TUNING, SwapTuning
from foci.problem.problem import Problem
from foci.spaces.assignment import LEAST_GAIN, Assignment
from foci.spaces.base import TooManyNeighbors
from foci.spaces.candidate_lists import MOST_KEPT, CandidateLists
from foci.spaces.metrics import METRICS

DEPTH = 3
"""Each point knows a third centre, so that several swaps near it can be made from one set of lists."""


class SingleSwaps:
    """Scores the candidates in growing batches, and searches among the most promising.

    The best of a batch stay on a shortlist, which is scored again until it has nothing left to give.
    """

    def __init__(self, problem: Problem, run: Run, tuning: SwapTuning, is_nearly_stable: bool) -> None:
        self._problem, self._run, self._tuning = problem, run, tuning
        n_points, n_sites = len(problem.space), len(problem.sites)
        self._order = run.rng.permutation(problem.sites)
        self._position = 0
        self._batch_size = max(tuning.first_batch, tuning.first_batch_per_center * problem.k)
        self._shortlist = self._order[:0]
        self._list_length = n_points * min(1, DEPTH / problem.k)
        self._scoring_work = problem.space.scoring_work(problem.k)
        self._kept: CandidateLists | None = None
        lists_fit = self._list_length * n_sites <= MOST_KEPT
        self._will_keep_lists = lists_fit and self._scoring_work > tuning.kept_pair_work * self._list_length
        self._scouting: list[bool] = []
        """For each round of scouting that is left, whether it makes a new shortlist."""
        if is_nearly_stable:  # one whole pass will most likely end it
            self._batch_size = n_sites
            self._will_keep_lists = False
        elif self._is_worth_scouting():
            self._scouting = [True, False, True]
            self._position = self._batch_size = n_sites

    def _is_worth_scouting(self) -> bool:
        problem, tuning, n_points = self._problem, self._tuning, len(self._problem.space)
        is_expensive = self._scoring_work >= n_points * max(problem.space.pair_work, tuning.scouting_pair_work)
        has_many_points = n_points >= tuning.scouting_points_per_center * problem.k
        return is_expensive and has_many_points and len(problem.sites) > tuning.scouting_batches * self._batch_size

    def improve(self, assignment: Assignment) -> Centers | None:
        """Better centres; or None, if no single swap helps or time is up."""
        problem = self._problem
        if len(assignment) == len(problem.fixed) or not (cost := assignment.cost):
            return None
        with self._run.budget.interruptible():
            if assignment.depth < DEPTH:
                assignment = problem.assign(assignment.centers, DEPTH)
            while self._scouting:
                self._run.budget.report("swapping", 0)
                if self._scouting.pop(0):
                    self._shortlist = self._scouted(assignment)
                if (centers := self._swap_among(assignment, self._shortlist)) is not None:
                    return centers
            for sites, gains in self._one_pass(assignment):
                if (centers := self._search_batch(assignment, sites, gains, LEAST_GAIN * cost)) is not None:
                    return centers
                self._shortlist = sites[:0]
        return None

    def _one_pass(self, assignment: Assignment) -> Iterator[tuple[Ints, Floats]]:
        """Every candidate but the centres' copies, from where the last pass stopped, with upper bounds on its gain."""
        problem, tuning = self._problem, self._tuning
        total, n_fixed = len(self._order), len(problem.fixed)
        copies = _copies_of_centers(assignment)
        if 0 < len(self._shortlist) < total // 2 and not self._kept and not self._will_keep_lists:
            yield self._shortlist, problem.space.swap_gains(self._shortlist, assignment, n_fixed)
        if self._will_keep_lists and self._position:
            self._will_keep_lists = False
            with suppress(TooManyNeighbors):
                self._kept = CandidateLists(assignment, problem.sites)
        if self._kept:
            gains = self._kept.swap_gains(assignment, n_fixed)
            gains[is_among(problem.sites, copies, problem.space.n_sites)] = -np.inf
            yield problem.sites, gains
            return
        longest = max(int(tuning.most_batch_work / self._scoring_work), tuning.least_batch_per_center * problem.k)
        left = total
        while left:
            self._run.budget.report("swapping", total - left, total)
            size = min(left, self._batch_size, longest)
            sites = np.sort(self._order.take(np.arange(self._position, self._position + size), mode="wrap"))
            self._position += size
            left -= size
            self._batch_size = min(tuning.batch_growth * self._batch_size, total)
            sites = sites[~is_among(sites, copies, problem.space.n_sites)]
            if len(sites):
                yield sites, problem.space.swap_gains(sites, assignment, n_fixed)

    def _search_batch(self, assignment: Assignment, sites: Ints, gains: Floats, least_gain: float) -> Centers | None:
        """Search among the best sites of a batch; if that fails, among all that may gain enough."""
        problem, tuning = self._problem, self._tuning
        if not problem.is_free:
            gains[is_among(sites, assignment.centers, problem.space.n_sites)] = -np.inf
        n_hopeful = np.count_nonzero(gains > least_gain)
        if not n_hopeful:
            return None
        ranked = sites[np.argsort(-gains)]
        varied = self._varied(assignment, ranked)
        size = self._search_size()
        if sites is not self._shortlist:
            length = max(len(sites) // tuning.sites_per_shortlisted, tuning.least_shortlist_searches * size)
            self._shortlist = np.sort(varied[:length])
        first = np.sort(varied[:size]) if self._kept else varied[:size]
        if (centers := self._swap_among(assignment, first, self._kept)) is not None:
            return centers

        hopeful = ranked[:n_hopeful]
        if self._kept:  # the lists have aged, so most of these gains are false, and scoring is cheaper than listing
            hopeful = np.sort(hopeful)
            gains = problem.space.swap_gains(hopeful, assignment, len(problem.fixed))
            hopeful = hopeful[np.argsort(-gains)[: np.count_nonzero(gains > least_gain)]]
        else:
            hopeful = hopeful[~np.isin(hopeful, first)]
        for start in range(0, len(hopeful), size):
            if (centers := self._swap_among(assignment, hopeful[start : start + size])) is not None:
                return centers
        return None

    def _varied(self, assignment: Assignment, ranked: Ints) -> Ints:
        """The best sites crowd together, and one swap uses them all up. So those of a cluster take turns."""
        clusters = assignment.clusters_at(ranked) + 1
        turns = ranks_within(clusters, len(assignment) + 1) * (clusters > 0)
        return ranked[np.argsort(turns + np.arange(len(ranked)) * (self._tuning.rank_weight / len(assignment)))]

    def _scouted(self, assignment: Assignment) -> Ints:
        """The sites that look best to a sample of the points."""
        problem, tuning = self._problem, self._tuning
        rows = np.unique(draw(problem.weights, len(problem.space) // tuning.points_per_scout, self._run.rng))
        weights = np.maximum(problem.weights[rows], problem.weights.sum() / len(rows))
        sample = problem.on_rows(rows, weights)
        gains = sample.space.swap_gains(problem.sites, sample.assign(assignment.centers, 2), len(problem.fixed))
        if (own := sample.space.own_sites) is not None:  # a point of the sample overrates its own site
            gains[np.isin(problem.sites, own)] -= np.median(weights * assignment.costs[rows] / problem.weights[rows])
        return np.sort(problem.sites[np.argsort(-gains)[: tuning.scouted_searches * self._search_size()]])

    def _search_size(self) -> int:
        """As many sites as can be listed and searched in a small part of the time of a pass."""
        problem, tuning = self._problem, self._tuning
        searching_work = tuning.listed_pair_work * self._list_length
        listing_work = 0 if self._kept else problem.space.listing_work(problem.k)
        allowed_work = max(len(self._order) * self._scoring_work / tuning.searches_per_pass, tuning.least_search_work)
        is_cheap_to_score = self._scoring_work <= searching_work / 2
        per_center = tuning.cheap_searched_per_center if is_cheap_to_score else tuning.searched_per_center
        size = max(allowed_work / (listing_work + searching_work), per_center * problem.k, tuning.least_searched)
        return int(min(size, max(tuning.most_listed / self._list_length, tuning.least_listed_sites)))

    def _swap_among(self, assignment: Assignment, sites: Ints, kept: CandidateLists | None = None) -> Centers | None:
        return swap_among(self._problem, assignment, sites, kept, self._tuning)


def _copies_of_centers(assignment: Assignment) -> Ints:
    """Sites at distance 0 from a centre. They gain nothing, yet each would list that centre's whole cluster."""
    space = assignment.space
    obeys_triangles = space.is_metric or METRICS[space.metric].is_euclidean_inside
    rows = np.flatnonzero(assignment.keys_at(0) == 0)
    if not obeys_triangles or space.is_approximate or space.own_sites is None or len(rows) <= len(assignment):
        return rows[:0]
    return space.own_sites[rows]


def swap_among(
    problem: Problem,
    assignment: Assignment,
    sites: Ints,
    kept: CandidateLists | None = None,
    tuning: SwapTuning = SWAP_TUNING,
) -> Centers | None:
    """The centres after swapping with these sites; None if no single swap with them helps, by fresh or `kept` lists."""
    if not problem.is_free:
        sites = sites[~is_among(sites, assignment.centers, problem.space.n_sites)]
    try:
        limit = 2 * tuning.most_listed if len(sites) > 1 else None
        lists = kept.of(sites) if kept else assignment.cost_lists(sites, assignment.depth - 1, limit)
    except TooManyNeighbors:
        for half in np.split(sites, [len(sites) // 2]):
            if (centers := swap_among(problem, assignment, half, tuning=tuning)) is not None:
                return centers
        return None
    k = len(assignment)
    chosen = assignment.swap_among(lists, len(problem.fixed))
    is_site = chosen >= k
    centers = assignment.centers[np.where(is_site, 0, chosen)]
    centers[is_site] = problem.centers_at(sites[chosen[is_site] - k])
    return centers if is_site.any() else None
