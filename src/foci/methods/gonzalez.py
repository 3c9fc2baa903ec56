"""Farthest-first traversal (Gonzalez, 1985): open a centre at the worst-served point, k times.

Under a metric the largest distance is at most twice the optimum, if every point is a candidate and the start is one
point or exactly the fixed centres. On other candidates it opens the site nearest the worst-served point, for a factor
of 3. Time is O(nk) distances, memory O(n).
"""

from dataclasses import dataclass

import numpy as np

from foci._support.arrays import Centers
from foci.methods.base import Evidence, Method, Run, Solution
from foci.methods.feasibility import reaching_all
from foci.methods.sampling import sites_for
from foci.methods.seeding import fill
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment


@dataclass(frozen=True)
class Gonzalez(Method):
    """Farthest-first. Centres are points, in pick order, each at least the final radius from the earlier ones."""

    def solve(self, problem: Problem, start: Centers, run: Run) -> Solution:
        is_sound = len(start) == len(problem.fixed) or (len(start) == 1 and _is_a_point(problem, start))
        if not len(start):
            start = sites_for(problem, run.rng.integers(len(problem.space), size=1))
        assignment = problem.assign(start[start >= 0])
        traverse = _on_points if problem.points_are_candidates else _on_sites
        traverse(problem, assignment, run)
        # Each pick serves itself, so only a given start or an early stop can leave centres idle or missing.
        if problem.radius is None and (len(start) > 1 or len(assignment) < problem.k):
            fill(problem, assignment, run)
        if problem.radius is None:
            assignment = reaching_all(problem, assignment, run)
        return Solution(assignment, "done", Evidence(farthest_first=is_sound and not run.budget.cut_short))


def _is_a_point(problem: Problem, site: Centers) -> bool:
    return problem.points_are_candidates and bool(np.any(problem.space.own_sites == site[0]))


def _goes_on(problem: Problem, assignment: Assignment, run: Run) -> bool:
    """A cover is always finished, whatever the time: part of one answers nothing."""
    run.budget.report("farthest-first", len(assignment), problem.k if problem.radius is None else None)
    return len(assignment) < problem.k and (problem.radius is not None or not run.budget.expired())


def _on_points(problem: Problem, assignment: Assignment, run: Run) -> None:
    while _goes_on(problem, assignment, run):
        if not assignment.add_farthest(problem.k - len(assignment), problem.radius or 0.0):
            return


def _on_sites(problem: Problem, assignment: Assignment, run: Run) -> None:
    while _goes_on(problem, assignment, run):
        keys = assignment.keys_at(0)
        worst = np.array([keys.argmax()])
        distance, site = problem.space.curve.distances(keys[worst])[0], sites_for(problem, worst)
        # Once the worst-served point has its nearest site, the radius is optimal.
        if site[0] < 0 or distance <= max(problem.space.distances(site, worst)[0, 0], problem.radius or 0.0):
            return
        assignment.add(site)
