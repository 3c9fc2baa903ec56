"""Where some distances are infinite, the first task is to reach every point at all."""

import numpy as np

from foci.arrays import Ints
from foci.methods.base import Run
from foci.methods.cover_search import CoverSearch
from foci.methods.seeding import fill
from foci.problem import Problem
from foci.spaces.assignment import Assignment

_EFFORT = 4  # a failure here is an error, so the search is patient


class Unreachable(Exception):
    """No centres were found that reach these points of the problem's space."""

    def __init__(self, rows: Ints) -> None:
        self.rows = rows


def reaching_all(problem: Problem, assignment: Assignment, run: Run) -> Assignment:
    """This assignment, or one to as many centres that leaves no point unreachable."""
    if problem.is_free or assignment.labels.min() >= 0:
        return assignment
    largest = np.finfo(np.float64).max
    found = CoverSearch(problem, run, problem.k, _EFFORT).attempt(assignment, float(largest))
    if found is None:
        raise Unreachable(np.flatnonzero(assignment.labels < 0))
    assignment.move(found.centers)
    fill(problem, assignment, run)
    return assignment
