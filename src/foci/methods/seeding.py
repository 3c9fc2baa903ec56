"""Greedy k-means++ for any objective: draw a few points by their cost, and open the site that helps most.

Arthur and Vassilvitskii (2007). Once there are many centres, several are added between draws. Large inputs are seeded
on a coreset. Time is O(k log k) distances for each of its points.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Centers, first_of_each
from foci.kernels.search.local_search import add_best_of_trials
from foci.methods.base import Run
from foci.methods.plan import Step
from foci.methods.sampling import ROUGH_CENTERS, coreset, draw, sites_for
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment
from foci.spaces.objectives import KMEDIAN
from foci.spaces.path_assignment import PathAssignment

SEEDING = Step("seed the centres, drawing points by their cost as k-means++ does")


_LEAST_CORESET = 4096  # points
_CORESET_POINTS_PER_CENTER = 40
_ROUGH_SAMPLE = 512  # points, on which a coreset's rough centres are seeded
_CANDIDATE_DRAWS = 4  # for each centre that is missing


class _SeedingPace(NamedTuple):
    trials: int | None
    """Sites drawn for each centre; by default 2 + log k."""
    open_per_added: float
    """For so many open centres, one more is added between draws."""


_CAREFUL = _SeedingPace(trials=None, open_per_added=5)
_ROUGH = _SeedingPace(trials=1, open_per_added=2)


def _before_swaps(n_points: int) -> _SeedingPace:
    """The fewer the points, the sooner swaps mend a hasty choice."""
    return _SeedingPace(trials=3, open_per_added=min(max(n_points / 1000, 0.3), 2))


def seeded(problem: Problem, start: Centers, run: Run, depth: int = 1) -> Assignment:
    """An assignment to k centres that begin with `start`, or to fewer if more cannot help.

    A `depth` above 1 means that swaps follow, so the seeds are chosen with less care.
    """
    if problem.is_free and not len(start):  # seeds are points, and as sites they need no dense coordinates
        on_points = replace(problem, candidates=problem.sites, fixed=problem.sites[:0])
        sites = _seeds(on_points, on_points.fixed, run, _CAREFUL).centers
        if len(sites) < problem.k:
            sites = filled_assignment(on_points, sites, run).centers
        start = problem.centers_at(sites)
    elif len(start) < problem.k:
        pace = _before_swaps(len(problem.space)) if depth > 1 else _CAREFUL
        seeds = _seeds(problem, start, run, pace)
        if isinstance(seeds, PathAssignment) and problem.objective.is_sum and depth == 1:  # it has all the points
            fill(problem, seeds, run)
            return seeds
        start = seeds.centers
    return filled_assignment(problem, start, run, depth)


def _seeds(problem: Problem, start: Centers, run: Run, pace: _SeedingPace) -> Assignment:
    summed = problem if problem.objective.is_sum else replace(problem, objective=KMEDIAN)
    return _add_greedily(smaller(summed, start, coreset_size(problem.k), run), start, run, pace)


def coreset_size(k: int) -> int:
    """Enough points to tell where k centres are needed."""
    return max(_LEAST_CORESET, _CORESET_POINTS_PER_CENTER * k)


def is_worth_a_coreset(n_points: int, size: int) -> bool:
    return n_points >= 2 * size


def coreset_if_worthwhile(problem: Problem, assignment: Assignment, size: int, rng: np.random.Generator) -> Problem:
    return coreset(problem, assignment, size, rng) if is_worth_a_coreset(len(problem.space), size) else problem


def smaller(problem: Problem, start: Centers, size: int, run: Run) -> Problem:
    """The problem on a coreset of about `size` points, if that saves work."""
    if not is_worth_a_coreset(len(problem.space), size) or problem.space.measures_by_search:
        return problem
    rows = np.unique(draw(problem.weights, _ROUGH_SAMPLE, run.rng))
    few = replace(problem.on_rows(rows, np.ones(len(rows))), k=min(problem.k, len(start) + ROUGH_CENTERS))
    rough = problem.assign(_add_greedily(few, start, run, _ROUGH).centers)
    return coreset(problem, rough, size, run.rng)


def _add_greedily(problem: Problem, start: Centers, run: Run, pace: _SeedingPace) -> Assignment:
    assignment = problem.assign(start)
    trials = pace.trials or 2 + int(math.log(problem.k))
    while (n_open := len(assignment)) < problem.k:
        if n_open and run.budget.expired():
            break
        run.budget.report("seeding", n_open, problem.k)
        costs = assignment.costs
        if not costs.any():
            break
        if not n_open:
            sites = sites_for(problem, draw(problem.weights, 1, run.rng))
        else:
            count = min(problem.k - n_open, 1 + int(n_open / pace.open_per_added))
            sites = sites_for(problem, draw(costs, count * trials, run.rng))
            sites = sites[sites >= 0]
            picks = np.full(count, -1)
            with run.budget.interruptible():
                add_best_of_trials(assignment.cost_lists(sites, 0), costs, trials, picks)
            sites = sites[picks[picks >= 0]]
        if not len(sites) or sites[0] < 0:
            break
        assignment.add(problem.centers_at(sites))
    return assignment


def keep_start_if_better(
    problem: Problem, start: Centers, found: Assignment, depth: int = 1, may_be_partial: bool = False
) -> Assignment:
    """The assignment to the caller's `start` if that costs less than what was `found`, as when a coreset has misled.

    A start of fewer than k centres counts only if it `may_be_partial`.
    """
    is_rival = len(start) == problem.k or (may_be_partial and len(start) > len(problem.fixed))
    if is_rival and (given := problem.assign(start, depth)).cost < found.cost:
        return given
    return found


def filled_assignment(problem: Problem, centers: Centers, run: Run, depth: int = 1) -> Assignment:
    """The assignment to these centres, after `fill`."""
    assignment = problem.assign(centers, depth)
    fill(problem, assignment, run)
    return assignment


def fill(problem: Problem, assignment: Assignment, run: Run) -> bool:
    """Move the centres that serve nobody to the costliest points, and add more up to k. True if any changed.

    Where every point is a candidate, fewer than k remain only if the cost is 0. Elsewhere a centre may stay idle.
    """
    if not problem.points_are_candidates:
        return _fill_with_candidates(problem, assignment, run)
    n_fixed = len(problem.fixed)
    changed = False
    while True:
        sizes = assignment.sizes[n_fixed:]
        if len(assignment) == problem.k and sizes.all():
            return changed
        idle = n_fixed + np.flatnonzero(sizes == 0)
        wanted = len(idle) + problem.k - len(assignment)
        costs = assignment.costs
        # The costliest points may lie close together, or be copies. If many centres are missing, draws spread better.
        if (run.budget.cut_short or (changed and wanted > 1)) and costs.any():
            worst = first_of_each(draw(costs, wanted, run.rng))
        else:
            worst = np.argpartition(-costs, min(wanted, len(costs)) - 1)[:wanted]
            worst = worst[np.lexsort((worst, -costs[worst]))]
        fresh = problem.centers_at(sites_for(problem, worst[costs[worst] > 0]))
        if not len(idle) and not len(fresh):
            return changed
        # Once time is up a graph is assigned anew, which spares the result a search of its own.
        if len(idle) or (run.budget.cut_short and problem.space.measures_by_search):
            reused = min(len(idle), len(fresh))
            centers = assignment.centers.copy()
            centers[idle[:reused]] = fresh[:reused]
            assignment.move(np.concatenate([np.delete(centers, idle[reused:], axis=0), fresh[reused:]]))
        else:
            assignment.add(fresh)
        changed = True


def _fill_with_candidates(problem: Problem, assignment: Assignment, run: Run) -> bool:
    wanted = problem.k - len(assignment)
    if not wanted:
        return False
    costs = assignment.costs
    near = sites_for(problem, draw(costs, _CANDIDATE_DRAWS * wanted, run.rng)) if costs.any() else problem.sites[:0]
    sites = first_of_each(np.concatenate([near[near >= 0], problem.sites[: problem.k + wanted]]))
    assignment.add(sites[~np.isin(sites, assignment.centers)][:wanted])
    return True
