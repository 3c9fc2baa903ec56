"""Swaps need each point's few nearest centres. On a large graph those take seconds, so time may forbid them."""

from foci._support.arrays import Centers
from foci.methods.base import Run
from foci.methods.seeding import fill
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment


def assigned_in_time(problem: Problem, centers: Centers, depth: int, run: Run) -> Assignment:
    """The assignment at this depth; or at depth 1, if time runs out."""
    if depth > 1 and not run.budget.cut_short:
        with run.budget.interruptible():
            return problem.assign(centers, depth)
    return problem.assign(centers)


def moved_in_time(problem: Problem, assignment: Assignment, centers: Centers, run: Run) -> Assignment:
    """The assignment to these centres, after `fill`. The one given must not be used again."""
    if problem.space.measures_by_search:  # a graph assigns anew in any case
        assignment = assigned_in_time(problem, centers, assignment.depth, run)
    else:
        assignment.move(centers)
    fill(problem, assignment, run)
    return assignment
