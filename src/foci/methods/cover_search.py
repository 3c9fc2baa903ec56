"""Can these many centres cover every point within a radius? A local search for set cover, on a growing set of points.

Few points decide a cover. So the search covers only the *hard* ones, checks the answer on all, and adds those that it
missed. It finds covers but never proves that there is none. Its work is counted, not timed, so that a seed repeats.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

import numpy as np

from foci._support.arrays import Ints
from foci._support.threads import checkpoint
from foci.kernels.lists import Neighbors
from foci.kernels.search.set_cover import new_cover, search_cover
from foci.methods.base import Run
from foci.methods.sampling import sites_for, some
from foci.methods.weightless import SiteDraw, weightless_around, weightless_share
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment
from foci.spaces.base import Space, TooManyNeighbors
from foci.spaces.graph import Graph

MOST_LISTED = 1 << 24

# Work is in rough nanoseconds.
_LEAST_WORK, _CHECKS = 4e8, 30
_AMPLE_WORK, _FEW_CHECKS = 1.5e9, 8  # where a check on all the points is dear
_STRETCH = 30_000_000
_CACHED_PAIR_WORK = 60
_SORTING_WORK = 100
_STEPS_A_CENTER = 150
_SITES_A_CENTER, _LEAST_SITES = 40, 4096
_ALL_ARE_HARD = 200
_NET_A_CENTER = 12
_SEEN_A_PICK = 16
_WEIGHTLESS_A_CENTER = 64


def _labelling_work(space: Space, k: int) -> float:
    """To find one point's nearest of k centres."""
    return 20 + (4 if space.measures_by_search else k) * min(space.pair_work, 400)


class CoverSearch:
    def __init__(self, problem: Problem, run: Run, k: int, effort: float) -> None:
        """`k` is about how many centres the attempts will have."""
        space = problem.space
        self.problem, self.run, self._effort = problem, run, effort
        self.check_work = 300_000 + len(space) * _labelling_work(space, k)
        self.weightless_work = len(problem.weightless_sites) * (_labelling_work(space, k) + _SORTING_WORK)
        """To sort the weightless sites into clusters."""
        self.total_work = self.work = effort * min(
            _LEAST_WORK + _CHECKS * self.check_work, _AMPLE_WORK + _FEW_CHECKS * self.check_work
        )
        self._hard = np.arange(len(space) if len(space) <= _ALL_ARE_HARD else 0)
        self._penalties, self._to_fixed = np.ones(len(space), np.int64), problem.assign(problem.fixed).distances
        affordable = np.inf if space.measures_by_search else self.work / (200 * k * space.pair_work)
        count = int(max(min(max(_LEAST_SITES, _SITES_A_CENTER * k) * effort**0.5, affordable), 8 * k))
        self._pool = SiteDraw.among(problem, problem.sites).some(count, run.rng)
        self._nearby = self._pool[:0]
        self._pairs_met, self._listed_for = 0.0, (0, 0.0)

    @property
    def is_spent(self) -> bool:
        self.run.budget.report("covering", self.total_work - max(self.work, 0), self.total_work)
        return self.work <= 0 or self.run.budget.expired()

    def attempt(self, start: Assignment, radius: float) -> Assignment | None:
        """Move the centres until they cover every point; None if the search stalls or is spent."""
        return next(
            (found for found in chain([start], self.moves(start, radius)) if found.distances.max() <= radius), None
        )

    def moves(self, assignment: Assignment, aim: float) -> Iterator[Assignment]:
        """Centres that have ever more hard points within `aim`, until they have all, or the search stalls."""
        problem = self.problem
        if len(self._pool) < len(problem.sites) and len(problem.weightless_sites) and not self.is_spent:
            self._look_around(assignment.centers)
        while not self.is_spent and len(assignment) > len(problem.fixed) and assignment.distances.max() > aim:
            found = None
            with self.run.budget.interruptible(), suppress(TooManyNeighbors):
                self._harden(assignment, aim)
                if (centers := self._search(assignment.centers, aim)) is not None:
                    found, self.work = problem.assign(centers), self.work - self.check_work
            # The same centres mean that the lists and the check disagree by a rounding.
            if found is None or np.array_equal(found.centers, assignment.centers):
                return
            yield (assignment := found)

    def _look_around(self, centers: Ints) -> None:
        """Note the weightless sites near these centres, which the pool has few of."""
        problem = self.problem
        each = math.ceil(_WEIGHTLESS_A_CENTER * weightless_share(problem))
        self._nearby = weightless_around(problem, centers, each, self.run.rng)
        self.work -= self.weightless_work

    def _harden(self, assignment: Assignment, aim: float) -> None:
        """Add the worst point of each cluster, and others that were missed; at first, points all over."""
        if len(self._hard) == len(self.problem.space):
            return
        distances, k = assignment.distances, len(assignment)
        missed = np.flatnonzero(distances > aim)
        clusters, most = assignment.labels[missed], np.zeros(k + 1)
        np.maximum.at(most, clusters, distances[missed])
        worst, is_worst = np.full(k + 1, -1), distances[missed] == most[clusters]
        worst[clusters[is_worst]] = missed[is_worst]
        if len(self._hard):
            others = self._spread(missed, assignment.centers, 8 + 2 * k + len(self._hard) // 16)
        else:
            others = self._spread(np.arange(len(distances)), assignment.centers, _NET_A_CENTER * k, aim / 8)
        self._hard = np.unique(np.concatenate([self._hard, worst[worst >= 0], others]))

    def _spread(self, rows: Ints, centers: Ints, count: int, apart: float = 0) -> Ints:
        """At most `count` of these points, far from the centres and from each other; and the centres' own."""
        space = self.problem.space
        each = 1 if space.measures_by_search else (count + len(centers)) * space.pair_work
        rows = some(rows, min(_SEEN_A_PICK * count, max(count, int(self.work / 16 / each))), self.run.rng)
        if len(rows) <= count or space.own_sites is None:
            return some(rows, count, self.run.rng)
        net = self.problem.on_rows(rows, np.ones(len(rows))).assign(centers)
        while len(net) < len(centers) + count and net.add_farthest(len(centers) + count - len(net), apart):
            checkpoint()
        self.work -= self.check_work if space.measures_by_search else len(rows) * each / 4
        return np.flatnonzero(np.isin(space.own_sites, net.centers))

    def _lists(self, hard: Ints, centers: Ints, aim: float) -> tuple[Ints, Neighbors, Neighbors]:
        """Some sites, the hard points that each of them covers, and the converse."""
        problem, sites = self.problem, self._pool
        space = problem.space.take(hard)
        if len(sites) < len(problem.sites):
            own = sites_for(problem, hard)
            sites = np.unique(np.concatenate([sites, centers[len(problem.fixed) :], own[own >= 0], self._nearby]))
        if isinstance(space, Graph):  # one search from each hard point, as they are fewer than the sites
            by_point = space.sites_within(sites, aim, MOST_LISTED)
            self.work -= len(hard) * space.listing_work(len(centers)) / 2 + 15 * len(by_point.points)
            return sites, by_point.transposed(len(sites)), by_point
        near = space.assign(centers, problem.objective, np.ones(len(hard))).anchors
        by_site = space.neighbors(sites, np.full(len(hard), aim), limit=MOST_LISTED, near=near)
        # Dear distances are cached, so only new pairs are charged in full.
        pairs, pair_work = len(sites) * space.listing_work(len(centers)) / space.pair_work, space.pair_work
        fresh, self._pairs_met = max(pairs - self._pairs_met, 0), max(pairs, self._pairs_met)
        self.work -= fresh * pair_work + (pairs - fresh) * min(pair_work, _CACHED_PAIR_WORK) + 15 * len(by_site.points)
        return sites, by_site, by_site.transposed(len(hard))

    def _search(self, centers: Ints, aim: float) -> Ints | None:
        hard, n_fixed = self._hard[self._to_fixed[self._hard] > aim], len(self.problem.fixed)
        if self._listed_for != (len(hard), aim) or len(self._pool) < len(self.problem.sites):
            self._listed, self._listed_for = self._lists(hard, centers, aim), (len(hard), aim)
        sites, by_site, by_point = self._listed
        if not np.diff(by_point.starts).all():
            return None
        cover = new_cover(np.searchsorted(sites, centers[n_fixed:]), self._penalties[hard], len(sites))
        steps = int(self._effort * _STEPS_A_CENTER * len(cover.open_sites)) + 1
        is_covered, now, spared = (
            False,
            0,
            self.work - max(self.work / 2, _STRETCH / 8),
        )  # for an easier question, should this one fail
        while not is_covered and now < steps and self.work > spared:
            checkpoint()
            allowed = int(min(self.work - spared, _STRETCH)) + 1
            seed = self.run.rng.integers(1 << 62)
            is_covered, now, left = search_cover(by_site, by_point, cover, seed, now, steps, allowed)
            self.work -= allowed - left
        self._penalties[hard] = cover.penalties
        return np.concatenate([centers[:n_fixed], sites[cover.open_sites]]) if is_covered else None
