"""Can these many centres cover every point within a radius? A local search for set cover, on a growing set of points.

Few points decide a cover. So the search covers only the *hard* ones, checks the answer on all, and adds those that it
missed. It finds covers but never proves that there is none. Its work is counted, not timed, so that a seed repeats.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Ints
from foci._support.threads import checkpoint
from foci.kernels.lists import Neighbors, grouped, joined
from foci.kernels.search.set_cover import new_cover, search_cover
from foci.methods.base import Run
from foci.methods.graph_sites import effective_count, hubs
from foci.methods.sampling import sites_for, some
from foci.methods.weightless import SiteDraw, weightless_around, weightless_share
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment
from foci.spaces.base import TooManyNeighbors
from foci.spaces.graph import Graph


@dataclass(frozen=True)
class CoverTuning:
    """Work is in rough nanoseconds, and budgets are for an effort of 1. A *check* assigns all the points."""

    # The budget
    base_work: float = 5e8
    checks: int = 12  # that it affords beside that
    work_at_once: int = 30_000_000  # between looks at the clock
    steps_per_center: int = 150  # in one attempt
    most_listed: int = 1 << 24  # pairs

    # The sample of sites
    sites_per_center: int = 40  # times the root of the effort
    ample_sites: int = 4096  # likewise, however few the centres
    site_pairs_per_center: int = 200  # the distances that the budget must afford for each site
    weightless_sites: int = 64  # near each centre, where all the candidates have weight 0

    # The hard points
    first_hard_per_center: int = 12
    new_hard_per_center: int = 3  # after a check
    rows_per_pick: int = 16  # looked at, for each point that becomes hard
    picking_share: float = 0.0625  # of the work left, the most that one such choice may take

    # The cost model
    check_set_up_work: float = 300_000
    label_work: float = 20  # for each row of a check, beside its distances
    most_pair_work: float = 400  # that a check is charged for a distance, as expensive ones are cached
    listed_pair_work: float = 15
    cached_pair_work: float = 60


COVER_TUNING = CoverTuning()


def check_work(problem: Problem, k: int, tuning: CoverTuning) -> float:
    """To give every row, of weight 0 or not, the nearest of k centres. On a graph that is one search."""
    space = problem.space
    n_rows = len(space) + len(problem.weightless_sites)
    pairs_per_row = 1 if space.measures_by_search else k
    pair_work = min(space.pair_work, tuning.most_pair_work)
    return tuning.check_set_up_work + n_rows * (tuning.label_work + pairs_per_row * pair_work)


def all_of(problem: Problem, *groups: Ints) -> Ints:
    """The sites of these groups, ascending. For millions `numpy.unique` would take seconds."""
    is_included = np.zeros(problem.space.n_sites, bool)
    for sites in groups:
        is_included[sites] = True
    return np.flatnonzero(is_included)


class _Reach(NamedTuple):
    """What the searches from some points of a graph have found."""

    rows: Ints
    sites: Ints
    radius: float
    by_point: Neighbors


class CoverSearch:
    def __init__(self, problem: Problem, run: Run, k: int, effort: float, tuning: CoverTuning = COVER_TUNING) -> None:
        """`k` is about how many centres the attempts will have."""
        space = problem.space
        self.problem, self.run, self._effort, self._tuning = problem, run, effort, tuning
        self.check_work = check_work(problem, k, tuning)
        self.total_work = self.work = effort * (tuning.base_work + tuning.checks * self.check_work)
        self._hard = np.arange(0)
        self._penalties = np.ones(len(space), np.int64)
        self._to_fixed = problem.assign(problem.fixed).distances

        n_sites = max(tuning.ample_sites, tuning.sites_per_center * k) * effort**0.5
        if not space.measures_by_search:
            n_sites = min(n_sites, self.work / (tuning.site_pairs_per_center * k * space.pair_work))
        self._sites_per_center = math.ceil(n_sites / k)
        self._sites = SiteDraw.among(problem, problem.sites).some(k * self._sites_per_center, run.rng)
        self.is_sampled = len(self._sites) < len(problem.sites)
        if self.is_sampled:
            self._sites = all_of(problem, self._sites, hubs(problem, k))
        self._nearby_weightless = self._sites[:0]
        self._pairs_met = 0.0
        self._listed_for = (0, 0.0)
        self._reach: _Reach | None = None

    @property
    def is_spent(self) -> bool:
        self.run.budget.report("covering", self.total_work - max(self.work, 0), self.total_work)
        return self.work <= 0 or self.run.budget.expired()

    def attempt(self, start: Assignment, radius: float) -> Assignment | None:
        """Move the centres until they cover every point; None if the search stalls or is spent."""
        for found in chain([start], self.moves(start, radius)):
            if found.distances.max() <= radius:
                return found
        return None

    def moves(self, assignment: Assignment, aim: float) -> Iterator[Assignment]:
        """Centres that have ever more hard points within `aim`, until they have all, or the search stalls."""
        problem = self.problem
        if self.is_sampled and len(problem.weightless_sites) and not self.is_spent:
            # The sample has few of the weightless sites, so those near the centres join it.
            each = math.ceil(self._tuning.weightless_sites * weightless_share(problem))
            self._nearby_weightless = weightless_around(problem, assignment.centers, each, self.run.rng)
            self.work -= self.check_work
        if self.is_sampled and not self.is_spent:
            self._add_sites_of_small_clusters(assignment)
        while not self.is_spent and len(assignment) > len(problem.fixed) and assignment.distances.max() > aim:
            found = None
            try:
                with self.run.budget.interruptible():
                    self._add_hard_points(assignment, aim)
                    if (centers := self._cover_hard_points(assignment, aim)) is not None:
                        found = problem.assign(centers)
                        self.work -= self.check_work
            except TooManyNeighbors:  # later attempts have larger radii, and so longer lists
                self.work = 0
            # The same centres mean that the lists and the check disagree by a rounding.
            if found is None or np.array_equal(found.centers, assignment.centers):
                return
            assignment = found
            yield assignment

    def _add_sites_of_small_clusters(self, assignment: Assignment) -> None:
        """A uniform sample has next to no sites there, and yet such a cluster may decide the radius."""
        is_small = assignment.sizes <= self._sites_per_center
        if is_small.any() and self.problem.points_are_candidates:
            rows = np.flatnonzero(np.append(is_small, False)[assignment.labels])
            self._sites = all_of(self.problem, self._sites, sites_for(self.problem, rows))

    def _add_hard_points(self, assignment: Assignment, aim: float) -> None:
        """Add the worst point of each cluster, and others that were missed; at first, points all over."""
        if len(self._hard) == len(self.problem.space):
            return
        tuning, k = self._tuning, len(assignment)
        distances = assignment.distances
        missed = np.flatnonzero(distances > aim)
        clusters = assignment.labels[missed]
        largest = np.zeros(k + 1)  # the last place is for label −1, no centre
        np.maximum.at(largest, clusters, distances[missed])
        is_worst = distances[missed] == largest[clusters]
        worst = np.full(k + 1, -1)
        worst[clusters[is_worst]] = missed[is_worst]
        n_large = effective_count(assignment)
        if len(self._hard):
            others = self._spread(missed, assignment.centers, tuning.new_hard_per_center * n_large)
        else:
            others = self._spread(np.arange(len(distances)), assignment.centers, tuning.first_hard_per_center * n_large)
        self._hard = np.unique(np.concatenate([self._hard, worst[worst >= 0], others]))

    def _spread(self, rows: Ints, centers: Ints, count: int) -> Ints:
        """At most `count` of these points, far from the centres and from each other; and the centres' own."""
        space, tuning = self.problem.space, self._tuning
        size = len(centers) + count
        row_work = 1 if space.measures_by_search else size * space.pair_work
        affordable = int(self.work * tuning.picking_share / row_work)
        rows = some(rows, min(tuning.rows_per_pick * count, max(count, affordable)), self.run.rng)
        if len(rows) <= count or space.own_sites is None:
            return some(rows, count, self.run.rng)
        net = self.problem.on_rows(rows, np.ones(len(rows))).assign(centers)
        net.grow_by_farthest(size)
        self.work -= self.check_work if space.measures_by_search else len(rows) * row_work
        return np.flatnonzero(np.isin(space.own_sites, net.centers))

    def _lists(self, hard: Ints, assignment: Assignment, aim: float) -> tuple[Ints, Neighbors, Neighbors]:
        """Some sites, the hard points that each of them covers, and the converse."""
        problem, tuning, centers = self.problem, self._tuning, assignment.centers
        sites = self._sites
        if self.is_sampled:
            sites = all_of(problem, sites, centers[len(problem.fixed) :], self._nearby_weightless)
        if isinstance(problem.space, Graph):
            return self._lists_by_search(hard, sites, aim)
        space, sites = problem.space.take(hard), self._with_sites_for(hard, sites)
        near = space.assign(centers, problem.objective, np.ones(len(hard))).anchors
        by_site = space.neighbors(sites, np.full(len(hard), aim), limit=tuning.most_listed, near=near)
        # Expensive distances are cached, so only new pairs are charged in full.
        pairs = len(sites) * space.listing_work(len(centers)) / space.pair_work
        new_pairs = max(pairs - self._pairs_met, 0)
        self._pairs_met = max(pairs, self._pairs_met)
        cached_work = (pairs - new_pairs) * min(space.pair_work, tuning.cached_pair_work)
        self.work -= new_pairs * space.pair_work + cached_work + tuning.listed_pair_work * len(by_site.points)
        return sites, by_site, by_site.transposed(len(hard))

    def _with_sites_for(self, hard: Ints, sites: Ints) -> Ints:
        """A sample may have no site that covers a hard point."""
        if not self.is_sampled:
            return sites
        own = sites_for(self.problem, hard)
        return all_of(self.problem, sites, own[own >= 0])

    def _lists_by_search(self, hard: Ints, sites: Ints, aim: float) -> tuple[Ints, Neighbors, Neighbors]:
        """One search from each hard point, as they are fewer than the sites. It serves for every smaller radius too."""
        reach = self._reach
        if reach is not None and aim <= reach.radius and np.isin(sites, reach.sites).all():
            new = self._searched(np.setdiff1d(hard, reach.rows), reach.sites, aim)
            rows, by_point = np.append(reach.rows, new.rows), joined([reach.by_point, new.by_point])
            self._reach = _Reach(rows, reach.sites, aim, by_point)
            by_site, by_point = self._within(self._reach, hard)
            if np.diff(by_point.starts).all():
                return reach.sites, by_site, by_point
        self._reach = self._searched(hard, self._with_sites_for(hard, sites), aim)
        return self._reach.sites, *self._within(self._reach, hard)

    def _searched(self, rows: Ints, sites: Ints, radius: float) -> _Reach:
        graph = self.problem.space.take(rows)
        assert isinstance(graph, Graph)
        by_point, work = graph.sites_within(sites, radius, self._tuning.most_listed, self.total_work)
        self.work -= work
        return _Reach(rows, sites, radius, by_point)

    def _within(self, reach: _Reach, hard: Ints) -> tuple[Neighbors, Neighbors]:
        """The lists of these points, cut to the radius: by site, and by point."""
        if len(reach.by_point.points) > self._tuning.most_listed:
            raise TooManyNeighbors
        self.work -= self._tuning.listed_pair_work * len(reach.by_point.points)
        order = np.argsort(reach.rows)
        lists = reach.by_point.subset(order[np.searchsorted(reach.rows[order], hard)])
        is_near = lists.values <= reach.radius
        by_site = grouped(lists.points[is_near], lists.owners()[is_near], lists.values[is_near], len(reach.sites))
        return by_site, by_site.transposed(len(hard))

    def _cover_hard_points(self, assignment: Assignment, aim: float) -> Ints | None:
        tuning, centers, n_fixed = self._tuning, assignment.centers, len(self.problem.fixed)
        hard = self._hard[self._to_fixed[self._hard] > aim]
        if self._listed_for != (len(hard), aim) or self.is_sampled:
            self._listed = self._lists(hard, assignment, aim)
            self._listed_for = (len(hard), aim)
        sites, by_site, by_point = self._listed
        if not np.diff(by_point.starts).all():
            return None
        cover = new_cover(np.searchsorted(sites, centers[n_fixed:]), self._penalties[hard], len(sites))
        last_step = int(self._effort * tuning.steps_per_center * len(cover.open_sites)) + 1
        # Keep half of the work, to try a larger radius if this one fails. Lists that are paid for get one go.
        reserve = self.work - max(self.work / 2, tuning.work_at_once)
        is_covered = False
        step = 0
        while not is_covered and step < last_step and self.work > reserve:
            checkpoint()
            allowed = int(min(self.work - reserve, tuning.work_at_once)) + 1
            seed = self.run.rng.integers(1 << 62)
            is_covered, step, left = search_cover(by_site, by_point, cover, seed, step, last_step, allowed)
            self.work -= allowed - left
        self._penalties[hard] = cover.penalties
        return np.concatenate([centers[:n_fixed], sites[cover.open_sites]]) if is_covered else None
