"""Searches for k-center with free centres. Each starts on the points, where Gonzalez's factor 2 is earned."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from foci._support.arrays import Floats, Ints
from foci.methods.base import Run, Solution
from foci.methods.gonzalez import Gonzalez
from foci.methods.lloyd import iterate
from foci.methods.seeding import fill, seeded
from foci.methods.swap.bottleneck import bottleneck_swaps
from foci.problem.problem import Problem
from foci.spaces.assignment import LEAST_GAIN, Assignment

Solve = Callable[[Problem, Ints, Run], Solution]

_ITERATIONS = 30
_RESTART_WORK = 1e8  # nanoseconds for an effort of 1
_CLUSTER_WORK = 1.5e6  # for one cluster's balls, in one restart


def from_points(problem: Problem, start: Floats, run: Run, solve: Solve) -> Solution:
    """Solve the problem with centres on the points or where they start, and then set them free."""
    space, sites = problem.space, np.arange(problem.space.n_sites, problem.space.n_sites + len(start))
    if len(start):
        space = space.with_more_sites(space.like(start))
    n_fixed = len(problem.fixed)
    candidates = np.concatenate([problem.sites, sites[n_fixed:]]) if len(start) > n_fixed else problem.sites
    found = solve(replace(problem, space=space, candidates=candidates, fixed=sites[:n_fixed]), sites, run)
    centers = space.coordinates(found.centers)
    centers[:n_fixed] = problem.fixed
    return replace(found, assignment=problem.assign(centers))


def smallest_balls(problem: Problem, start: Floats, run: Run, effort: float, on_points: Solve) -> Solution:
    """The best centres on points, recentred; on a small input, the best of that and some fresh starts."""
    found = from_points(problem, start, run, on_points)
    best = found.assignment
    iterate(problem, best, run, _ITERATIONS)
    work = problem.k * (_CLUSTER_WORK + 20 * len(problem.space) * (2 + problem.space.pair_work))
    for _ in range(int(effort * min(_RESTART_WORK / work, 12)) if problem.k - len(problem.fixed) > 1 else 0):
        if not best.cost or run.budget.expired():
            break
        other = seeded(problem, problem.fixed, run)
        iterate(problem, other, run, _ITERATIONS)
        best = other if other.cost < best.cost else best
    return replace(found, assignment=best)


def fewest_balls(problem: Problem, start: Floats, run: Run, effort: float, on_points: Solve) -> Solution:
    """A cover from the points; then, by bisection on k, fewer free centres that are still within the radius."""
    assert problem.radius is not None
    best = from_points(problem, start, run, on_points).assignment
    too_few = max(len(problem.fixed), 1) - 1
    while len(best) - too_few > 1 + len(best) // 50 and not run.budget.expired():
        fewer = replace(problem, k=(too_few + len(best) + 1) // 2, radius=None)
        found = smallest_balls(fewer, problem.fixed, run, effort / 2, on_points).assignment
        if found.cost <= problem.radius:
            best = found
        else:
            too_few = fewer.k
    return Solution(best, "done")


def stable_balls(problem: Problem, start: Floats, p: int, run: Run) -> Solution:
    """Recentre and swap in points, in turn, until no swap of at most p lowers the radius."""
    found = from_points(problem, start, run, Gonzalez().solve)
    assignment: Assignment = found.assignment
    while not run.budget.cut_short:
        iterate(problem, assignment, run, _ITERATIONS)
        radius = assignment.cost
        assignment.move(bottleneck_swaps(problem, assignment.centers, p, run.budget))
        fill(problem, assignment, run)
        if assignment.cost >= radius * (1 - LEAST_GAIN / 2):
            break
    return replace(found, stop="stable")
