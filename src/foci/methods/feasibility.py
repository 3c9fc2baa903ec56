"""Where some distances are infinite, the first task is to reach every point at all.

That is finished whatever the time, since centres that leave a point out answer nothing.
"""

from dataclasses import replace

import numpy as np

from foci._support.arrays import Ints, first_of_each
from foci._support.budget import Budget
from foci.methods.base import Run
from foci.methods.cover_search import COVER_TUNING, CoverSearch
from foci.methods.plan import Step
from foci.methods.sampling import sites_for
from foci.methods.seeding import fill
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment
from foci.spaces.graph import Graph

_EFFORT = 4  # a failure here is an error, so the search is patient
_REACH_ALL = Step("move centres until every point can reach one")


class Unreachable(Exception):
    """No centres were found that reach these points of the problem's space."""

    def __init__(self, rows: Ints) -> None:
        self.rows = rows


def reaching_all(problem: Problem, assignment: Assignment, run: Run) -> Assignment:
    """This assignment, or one to as many centres that leaves no point unreachable."""
    if problem.is_free or assignment.labels.min() >= 0:
        return assignment
    run.begin(_REACH_ALL)
    if isinstance(problem.space, Graph) and not problem.space.directed:
        needed = _one_for_each_island(problem, assignment, problem.space.islands())
    else:
        needed = _one_after_another(problem, assignment)
        if needed is None:
            needed = _by_search(problem, assignment, run)
    if needed is None:
        raise Unreachable(np.flatnonzero(assignment.labels < 0))

    # The centres that are kept stay in their order, and the last of the others give way.
    new = needed[~np.isin(needed, assignment.centers)]
    kept = first_of_each(np.concatenate([needed, assignment.centers]))[: problem.k]
    assignment.move(np.concatenate([assignment.centers[np.isin(assignment.centers, kept)], new]))
    fill(problem, assignment, run)
    return assignment


def _one_for_each_island(problem: Problem, assignment: Assignment, islands: Ints) -> Ints | None:
    """The fixed centres, and a site on each island that has none. None proves that k centres cannot do."""
    rows = np.unique(islands, return_index=True)[1]
    with_fixed = islands[problem.assign(problem.fixed).labels >= 0]
    rows = rows[~np.isin(islands[rows], with_fixed)]
    sites = _serving(problem, assignment, rows)
    if np.any(sites < 0) or len(problem.fixed) + len(sites) > problem.k:
        return None
    return np.concatenate([problem.fixed, sites])


def _one_after_another(problem: Problem, assignment: Assignment) -> Ints | None:
    """The fixed centres, and a site for each point that is still left out. On islands this never opens too many."""
    reaching = problem.assign(problem.fixed)
    while reaching.labels.min() < 0:
        site = _serving(problem, assignment, np.argmin(reaching.labels, keepdims=True))
        if site[0] < 0 or len(reaching) == problem.k:
            return None
        reaching.add(site)
    return reaching.centers


def _serving(problem: Problem, assignment: Assignment, rows: Ints) -> Ints:
    """For each of these points its centre, or else its best site; -1 if it reaches none."""
    labels = assignment.labels[rows]
    sites = np.append(assignment.centers, -1)[labels]
    if np.any(labels < 0):
        sites[labels < 0] = sites_for(problem, rows[labels < 0])
    return sites


def _by_search(problem: Problem, assignment: Assignment, run: Run) -> Ints | None:
    """In general, reaching every point with k sites is a set cover problem."""
    tuning = COVER_TUNING
    if problem.space.measures_by_search:  # with no radius to end it, a search goes k times as far
        tuning = replace(tuning, checks=tuning.checks * problem.k)
    search = CoverSearch(problem, Run(run.rng, Budget()), problem.k, _EFFORT, tuning)
    found = search.attempt(assignment, float(np.finfo(np.float64).max))
    return None if found is None else found.centers
