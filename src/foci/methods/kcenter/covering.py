"""k-center and its converse as set cover: the least radius for k centres, or few centres for a radius."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from foci._support.arrays import Ints
from foci._support.budget import Budget
from foci.kernels.search.set_cover import cover_greedily, drop_redundant
from foci.methods.base import Run
from foci.methods.centers.recentering import recentering
from foci.methods.cover_search import MOST_LISTED, CoverSearch
from foci.methods.gonzalez import Gonzalez
from foci.methods.kcenter.landmarks import coarsened, is_worth_coarsening
from foci.methods.lloyd import iterate
from foci.methods.sampling import sites_for, some
from foci.methods.seeding import fill
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment
from foci.spaces.base import TooManyNeighbors

_FIRST_STEP = 0.12
_GREEDY_PAIRS = 4e6
_GREEDY_WORK = 1e9  # nanoseconds for one round's lists
_PAIR_WORK = 40  # to list a pair and cover with it
_PROBES = 24
_MARGIN = 0.4
_CROWDED = 200  # points a centre
_RECENTRINGS = 4
_ROUNDS = 5


def shrink_radius(problem: Problem, best: Assignment, run: Run, effort: float) -> Assignment:
    """Centres whose largest distance is no more than that of `best`."""
    if is_worth_coarsening(problem, problem.k, effort):
        if best.cost and not run.budget.expired():
            coarse, start, landmarks = coarsened(problem, best, run, effort)
            found = problem.assign(landmarks[_shrunk(coarse, coarse.assign(start), run, effort).centers])
            best = found if found.cost < best.cost else best
    else:
        best = _shrunk(problem, best, run, effort)
    fill(problem, best, run)
    return best


def _shrunk(problem: Problem, best: Assignment, run: Run, effort: float) -> Assignment:
    """Ask for a cover within a smaller radius, again and again; after a failure, for a smaller step."""
    search, step, has_failed = CoverSearch(problem, run, problem.k, effort), _FIRST_STEP, False
    while (radius := best.cost) and not search.is_spent:
        # After a failure comes the easiest question: if that fails too, there is no use in asking any other.
        below = radius * (1 - 1e-11)
        aim = below if has_failed else min(radius * (1 - step), below)
        moves = (_recentered(problem, moved, search) for moved in search.moves(best, aim))
        found = next((moved for moved in moves if moved.cost < radius), None)
        if found is None and aim == below:
            break
        has_failed = found is None
        best, step = (best, step / 3) if found is None else (found, step)
    return best


def _recentered(problem: Problem, assignment: Assignment, search: CoverSearch) -> Assignment:
    """Where the hard points are few of many, each centre has room to move to the middle of its cluster."""
    n_rows = len(problem.space) + len(problem.weightless_sites)
    if n_rows > _CROWDED * len(assignment) and not problem.space.measures_by_search:
        problem = replace(problem, k=len(assignment))
        for _ in range(_RECENTRINGS):
            radius = assignment.cost
            iterate(problem, assignment, search.run, 1, recenter=recentering(problem, search.run, sample=1))
            search.work -= 3 * search.check_work + 2 * search.weightless_work
            if assignment.cost > radius * 0.99 or search.is_spent:
                break
    return assignment


def fewest_centers(problem: Problem, start: Ints, run: Run, effort: float) -> Assignment:
    """Few centres that cover every point within the problem's radius. Given time, only fixed ones may be redundant."""
    if is_worth_coarsening(problem, 1, effort):
        first = _completed(problem, start, run)
        if run.budget.expired():
            return first
        if is_worth_coarsening(problem, len(first), effort):
            coarse, _, landmarks = coarsened(problem, first, run, effort)
            covers = [first]
            if len(coarse.space):
                covers.append(_completed(problem, landmarks[_thinned(coarse, coarse.fixed, run, effort).centers], run))
            return problem.assign(min((_without_redundant(problem, cover)[0] for cover in covers), key=len))
    return _thinned(problem, start, run, effort)


def _thinned(problem: Problem, start: Ints, run: Run, effort: float) -> Assignment:
    """A greedy cover without its redundant centres; then covers with fewer, for as long as the search finds them."""
    radius, n_fixed = problem.radius, len(problem.fixed)
    assert radius is not None
    first = _greedy_cover(problem, problem.assign(start), run, effort)
    if run.budget.expired():
        return first
    centers, sole = _without_redundant(problem, first)
    search, share = CoverSearch(problem, run, len(centers), 1.5 * effort), _FIRST_STEP
    margin = _MARGIN * share if problem.points_are_candidates and len(problem.space) > _CROWDED * len(centers) else 0
    while len(centers) > n_fixed + 1 and not search.is_spent:
        count = max(1, int(share * (len(centers) - n_fixed)))
        fewer = np.delete(centers, n_fixed + np.argsort(sole[n_fixed:], kind="stable")[:count])
        moves = search.moves(problem.assign(fewer), radius * (1 - margin))
        for moved in islice(moves, _ROUNDS if count > 1 else None):
            moved = _recentered(problem, moved, search)
            # A near miss is mended with a few of the centres that were saved.
            if len(np.unique(moved.labels[moved.distances > radius])) <= count * 3 // 2 * (count > 1):
                mended = _greedy_cover(problem, problem.assign(moved.centers), run, effort / 8)
                search.work -= 2 * search.check_work
                if len(mended) < len(centers):
                    centers, sole = _without_redundant(problem, mended)
                    break
        else:
            if count == 1 and not margin:
                break
            share, margin = share / 2.5, margin / 2.5 if count > 1 else 0
    return first if np.array_equal(centers, first.centers) else problem.assign(centers)


def _greedy_cover(problem: Problem, assignment: Assignment, run: Run, effort: float) -> Assignment:
    """Open the site that covers the most uncovered points. Where the lists would be too long, samples stand in."""
    space, radius, scale, work = problem.space, problem.radius or 0.0, min(effort, 2), 2 * effort * _GREEDY_WORK
    while len(uncovered := np.flatnonzero(assignment.distances > radius)):
        run.budget.report("covering", len(space) - len(uncovered), len(space))
        if work <= 0 or run.budget.expired():
            return _completed(problem, assignment.centers, run)
        by_site = None
        with run.budget.interruptible(), suppress(TooManyNeighbors):
            rows, sites = _affordable(problem, uncovered, radius, scale, run.rng)
            by_site = space.take(rows).neighbors(sites, np.full(len(rows), radius), limit=MOST_LISTED)
        if by_site is None:
            scale, work = scale / 4, work - _PAIR_WORK * MOST_LISTED
            continue
        work -= 1e6 + _PAIR_WORK * len(by_site.points) + 50 * len(space)
        work -= 0 if space.measures_by_search else len(rows) * len(sites) * space.pair_work
        picks, gains = np.empty(len(sites), np.int64), np.diff(by_site.starts)
        # A site that covers little of a sample may be a poor choice, and waits until more of the rest can be seen.
        least = 1 if (len(rows), len(sites)) == (len(uncovered), len(problem.sites)) else max(gains.max() // 64, 1)
        is_covered = np.zeros(len(rows), bool)
        count = cover_greedily(by_site, by_site.transposed(len(rows)), gains, least, is_covered, picks)
        assignment.add(sites[picks[:count]])
    return assignment


def _completed(problem: Problem, centers: Ints, run: Run) -> Assignment:
    """A cover is owed even when time is up, and farthest-first is the quickest way to one."""
    return Gonzalez().solve(problem, centers, Run(run.rng, Budget())).assignment


def _affordable(
    problem: Problem, rows: Ints, radius: float, scale: float, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """As many of these points, and of the sites, as can be listed against each other."""
    space, sites, most_pairs = problem.space, problem.sites, scale * _GREEDY_PAIRS
    if len(rows) * len(sites) <= min(most_pairs, scale * _GREEDY_WORK / space.pair_work):
        return rows, sites
    seen = rows if space.measures_by_search else some(rows, 4096, rng)
    probes = space.take(seen).neighbors(sites_for(problem, some(rows, _PROBES, rng)), np.full(len(seen), radius))
    density = len(probes.points) / (len(seen) * (len(probes.starts) - 1))
    if space.measures_by_search:  # a search takes as long for a few points as for all
        n_rows, n_sites = len(rows), int(most_pairs / (density * len(rows)))
    else:
        area = min(most_pairs / max(density, 1e-9), scale * _GREEDY_WORK / space.pair_work)
        n_rows = min(len(rows), int(max(area**0.5, area / len(sites))) + 1)
        n_sites = int(area / n_rows)
    rows, n_sites = some(rows, n_rows, rng), max(n_sites, 2)
    if n_sites < len(sites):
        sites = np.union1d(sites_for(problem, some(rows, n_sites // 2, rng)), some(sites, n_sites // 2, rng))
    return rows, sites


def _without_redundant(problem: Problem, cover: Assignment) -> tuple[Ints, Ints]:
    """The centres that are needed, and how many points each of them alone covers."""
    centers = cover.centers
    by_site = problem.space.neighbors(centers, np.full(len(problem.space), problem.radius), near=cover.anchors)
    counts, is_kept = np.bincount(by_site.points, minlength=len(problem.space)), np.ones(len(centers), bool)
    drop_redundant(by_site, counts, np.arange(len(centers) - 1, len(problem.fixed) - 1, -1), is_kept)
    sole = np.bincount(by_site.owners()[counts[by_site.points] == 1], minlength=len(centers))
    return centers[is_kept], sole[is_kept]
