"""Farthest-first traversal (Gonzalez, 1985): open a centre at the worst-served point, k times.

Under a metric the largest distance is at most twice the optimum, if every point is a candidate and the start is one
point or exactly the fixed centres. On other candidates it opens the site nearest the worst-served point, for a factor
of 3. Time is O(nk) distances, memory O(n).
"""

from dataclasses import dataclass, replace

import numpy as np

from foci._support.arrays import Centers
from foci._support.budget import Budget
from foci.methods.base import Evidence, Method, Run, Solution
from foci.methods.feasibility import reaching_all
from foci.methods.plan import Step
from foci.methods.sampling import sites_for, some
from foci.methods.seeding import fill
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment
from foci.spaces.path_assignment import PathAssignment

FARTHEST_FIRST = Step("pick centres farthest-first")

_OPEN_PER_ADDED = 2  # for so many centres, a hurried cover adds one more at once


@dataclass(frozen=True)
class Gonzalez(Method):
    """Farthest-first traversal: each new centre is the point that is farthest from the earlier ones.

    For k-center under a metric, cost ≤ 2 × the optimum if every point is a candidate. The centres come in pick order,
    each at least the final radius from the earlier ones, so they make a diverse subset. `init` gives the first picks.

    Example:
        >>> result = foci.cluster([0, 1, 5, 9, 10], 3, "kcenter", init=[0], method=foci.Gonzalez())
        >>> result.center_indices.tolist(), result.cost
        ([0, 4, 2], 1.0)
    """

    def solve(self, problem: Problem, start: Centers, run: Run) -> Solution:
        run.begin(FARTHEST_FIRST)
        earns_factor = len(start) == len(problem.fixed) or (len(start) == 1 and _is_a_point(problem, start))
        if not len(start):
            start = sites_for(problem, run.rng.integers(len(problem.space), size=1))
        assignment = problem.assign(start[start >= 0])
        if problem.radius is not None:
            if len(assignment) > max(len(problem.fixed), 1):
                _drop_idle(problem, assignment)
            complete_cover(problem, assignment, run)
        else:
            _traverse(problem, assignment, run)
            # Each pick serves itself, so only a given start or an early stop can leave centres idle or missing.
            if len(start) > 1 or len(assignment) < problem.k:
                fill(problem, assignment, run)
            assignment = reaching_all(problem, assignment, run)
        return Solution(assignment, "done", Evidence(farthest_first=earns_factor and not run.budget.cut_short))


def _drop_idle(problem: Problem, assignment: Assignment) -> None:
    is_kept = assignment.sizes > 0
    is_kept[: len(problem.fixed)] = True
    assignment.move(assignment.centers[is_kept])


def _is_a_point(problem: Problem, site: Centers) -> bool:
    return problem.points_are_candidates and bool(np.any(problem.space.own_sites == site[0]))


def complete_cover(problem: Problem, assignment: Assignment, run: Run) -> None:
    """Add centres until every point is within the radius. Part of a cover answers nothing, so time only hurries it."""
    assert problem.radius is not None
    _traverse(problem, assignment, run)
    if not run.budget.cut_short:
        return
    if not problem.points_are_candidates:
        _cover_in_batches(problem, assignment, problem.radius, run)
    elif isinstance(assignment, PathAssignment):
        assignment.add_uncovered(problem.radius)
    else:
        _traverse(problem, assignment, replace(run, budget=Budget()))


def _traverse(problem: Problem, assignment: Assignment, run: Run) -> None:
    add_next = _add_farthest_points if problem.points_are_candidates else _add_site_of_the_farthest
    while len(assignment) < problem.k and not run.budget.expired():
        run.budget.report("farthest-first", len(assignment), problem.k if problem.radius is None else None)
        if not add_next(problem, assignment):
            return


def _add_farthest_points(problem: Problem, assignment: Assignment) -> bool:
    return assignment.add_farthest(problem.k - len(assignment), problem.radius or 0.0)


def _add_site_of_the_farthest(problem: Problem, assignment: Assignment) -> bool:
    keys = assignment.keys_at(0)
    worst = np.array([keys.argmax()])
    distance = problem.space.curve.distances(keys[worst])[0]
    site = sites_for(problem, worst)
    # Once the worst-served point has its nearest site, the radius is optimal.
    if site[0] < 0 or distance <= max(problem.space.distances(site, worst)[0, 0], problem.radius or 0.0):
        return False
    assignment.add(site)
    return True


def _cover_in_batches(problem: Problem, assignment: Assignment, radius: float, run: Run) -> None:
    """Open the sites of random points that are not covered. The batches grow, so that there are few of them."""
    while len(uncovered := np.flatnonzero(assignment.distances > radius)):
        sites = sites_for(problem, some(uncovered, 1 + len(assignment) // _OPEN_PER_ADDED, run.rng))
        fresh = np.setdiff1d(sites[sites >= 0], assignment.centers)
        if len(fresh):
            assignment.add(fresh)
        elif not _add_site_of_the_farthest(problem, assignment):  # what is left is out by a rounding
            return
