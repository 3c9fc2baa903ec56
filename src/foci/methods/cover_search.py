"""Can these many centres cover every point within a radius? A local search for set cover, on a growing set of points.

Few points decide a cover. So the search covers only the *hard* ones, checks the answer on all, and adds those that it
missed. It finds covers but never proves that there is none. Its work is counted, not timed, so that a seed repeats.
"""

import numpy as np

from foci.arrays import Floats, Ints
from foci.kernels.set_cover import Cover, search_cover
from foci.methods.base import Run
from foci.methods.sampling import sites_for
from foci.problem import Problem
from foci.spaces.assignment import Assignment

_STRETCH = 50_000_000  # nanoseconds between looks at the clock
_SITES_A_CENTER = 200


class CoverSearch:
    def __init__(self, problem: Problem, run: Run, work: float) -> None:
        self.problem, self.run = problem, run
        self.work = work
        """Rough nanoseconds left."""
        self._hard, self._penalties = np.empty(0, np.int64), np.ones(len(problem.space), np.int64)
        self._to_fixed = problem.assign(problem.fixed).distances

    def attempt(self, centers: Ints, radius: float, work: float) -> Assignment | None:
        """Move these centres, for at most so much work, until they cover every point."""
        problem, give_up_at = self.problem, max(self.work - work, 0)
        while True:
            assignment = problem.assign(centers)
            distances = assignment.distances
            self.work -= 300_000 + len(distances) * (20 + len(centers) * problem.space.pair_work)
            missed = np.flatnonzero(distances > radius)
            if not len(missed):
                return assignment
            if self.work <= give_up_at or self.run.budget.expired() or len(centers) == len(problem.fixed):
                return None
            self._harden(missed, distances, assignment)
            moved = self._search(centers[len(problem.fixed) :], radius, give_up_at)
            if moved is None:
                return None
            centers = np.concatenate([problem.fixed, moved])

    def _harden(self, missed: Ints, distances: Floats, assignment: Assignment) -> None:
        """Add the worst point of each cluster, and a few others."""
        missed = missed[np.argsort(-distances[missed], kind="stable")]
        worst = missed[np.unique(assignment.labels[missed], return_index=True)[1]]
        others = self.run.rng.choice(missed, min(len(missed), 8 + len(worst) + len(self._hard) // 16), replace=False)
        self._hard = np.unique(np.concatenate([self._hard, worst, others]))

    def _search(self, centers: Ints, radius: float, give_up_at: float) -> Ints | None:
        problem, rng = self.problem, self.run.rng
        hard = self._hard[self._to_fixed[self._hard] > radius]
        sites, most = problem.sites, max(4096, _SITES_A_CENTER * len(centers))
        if len(sites) > most:
            own = sites_for(problem, hard)
            sites = np.unique(np.concatenate([rng.choice(sites, most, replace=False), centers, own[own >= 0]]))
        space = problem.space.take(hard)
        by_site = space.neighbors(sites, np.full(len(hard), radius))
        by_point = by_site.transposed(len(hard))
        self.work -= len(sites) * space.listing_work(len(centers)) + 15 * len(by_site.points)
        if not np.diff(by_point.starts).all():
            return None
        open_sites, penalties, is_covered = np.searchsorted(sites, centers), self._penalties[hard], False
        while not is_covered and self.work > give_up_at and not self.run.budget.expired():
            counts, owners = np.zeros((2, len(hard)), np.int32)
            uncovered, places = np.tile(np.arange(len(hard), dtype=np.int32), (2, 1))
            loss, relief = np.zeros((2, len(centers)), np.int64)
            changed_at = np.zeros(len(sites), np.int64)
            cover = Cover(open_sites, penalties, counts, owners, loss, uncovered, places, changed_at, relief)
            allowed = int(min(self.work - give_up_at, _STRETCH)) + 1
            is_covered, left = search_cover(by_site, by_point, cover, rng.integers(1 << 62), allowed)
            self.work -= allowed - left
        self._penalties[hard] = penalties
        return sites[open_sites] if is_covered else None
