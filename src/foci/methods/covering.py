"""k-center and its converse as set cover: the least radius for k centres, or few centres for a radius."""

import numpy as np

from foci.arrays import Ints
from foci.kernels.set_cover import cover_greedily, drop_redundant
from foci.methods.base import Run
from foci.methods.cover_search import CoverSearch
from foci.methods.sampling import sites_for
from foci.methods.seeding import fill
from foci.problem import Problem
from foci.spaces.assignment import Assignment
from foci.spaces.base import TooManyNeighbors

_MOST_LISTED = 1 << 24
_MOST_LISTING_WORK = 4e9


def shrink_radius(problem: Problem, best: Assignment, run: Run, work: float) -> Assignment:
    """Ask for a cover within a smaller radius, again and again; after a failure, for a smaller step."""
    search, step = CoverSearch(problem, run, work), 0.08
    while search.work > 0 and (radius := best.cost) and not run.budget.expired():
        run.budget.report("covering", work - search.work, work)
        target = min(radius * (1 - step), np.nextafter(radius, 0))
        left = search.work
        found = search.attempt(best.centers, target, left / 6 if step else left)
        if found is not None:
            best = found
        elif step:
            step = step / 3 if step > 0.002 else 0
        else:
            break
    fill(problem, best, run)
    return best


def fewest_centers(problem: Problem, start: Ints, run: Run, work: float) -> Assignment:
    """A greedy cover without its redundant centres; then covers with fewer, for as long as the search finds them."""
    assert problem.radius is not None
    centers, n_fixed = _greedy_cover(problem, start, run), len(problem.fixed)
    search, share = CoverSearch(problem, run, work), 0.04
    while True:
        centers, sole = _without_redundant(problem, centers)
        run.budget.report("covering", work - search.work, work)
        if search.work <= 0 or len(centers) <= n_fixed + 1 or run.budget.expired():
            return problem.assign(centers)
        count = max(1, int(share * (len(centers) - n_fixed)))
        fewer = np.delete(centers, n_fixed + np.argsort(sole[n_fixed:], kind="stable")[:count])
        found = search.attempt(fewer, problem.radius, search.work / 4 if count > 1 else search.work)
        if found is not None:
            centers = found.centers
        elif count > 1:
            share /= 3
        else:
            return problem.assign(centers)


def _greedy_cover(problem: Problem, start: Ints, run: Run) -> Ints:
    """Open the site that covers the most uncovered points. Where the lists would be too long, samples stand in."""
    assignment, space = problem.assign(start), problem.space
    n_points = n_sites = max(len(space), len(problem.sites))
    if not space.measures_by_search:
        n_points = n_sites = min(n_sites, int((_MOST_LISTING_WORK / space.pair_work) ** 0.5))
    while len(uncovered := np.flatnonzero(assignment.distances > problem.radius)):
        run.budget.report("covering", len(space) - len(uncovered), len(space))
        if run.budget.expired():  # a cover is still owed, so finish it in the quickest way
            n_points = n_sites = min(n_points, 1024)
        rows, sites = uncovered, problem.sites
        if len(rows) > n_points:
            rows = np.sort(run.rng.choice(rows, n_points, replace=False))
        if len(sites) > n_sites:
            near = sites_for(problem, run.rng.choice(rows, min(len(rows), n_sites // 2), replace=False))
            sites = np.union1d(near, run.rng.choice(sites, n_sites - len(near), replace=False))
        try:
            by_site = space.take(rows).neighbors(sites, np.full(len(rows), problem.radius), limit=_MOST_LISTED)
        except TooManyNeighbors:
            n_points, n_sites = max(len(rows) // 2, 2), max(len(sites) // 2, 2)
            continue
        picks, gains = np.empty(len(sites), np.int64), np.diff(by_site.starts)
        count = cover_greedily(by_site, by_site.transposed(len(rows)), gains, np.zeros(len(rows), bool), picks)
        assignment.add(sites[picks[:count]])
    return assignment.centers


def _without_redundant(problem: Problem, centers: Ints) -> tuple[Ints, Ints]:
    """The centres that are needed, and how many points each of them alone covers."""
    by_site = problem.space.neighbors(centers, np.full(len(problem.space), problem.radius))
    counts, is_kept = np.bincount(by_site.points, minlength=len(problem.space)), np.ones(len(centers), bool)
    drop_redundant(by_site, counts, np.arange(len(centers) - 1, len(problem.fixed) - 1, -1), is_kept)
    sole = np.bincount(by_site.owners()[counts[by_site.points] == 1], minlength=len(centers))
    return centers[is_kept], sole[is_kept]
