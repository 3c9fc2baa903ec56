"""The default for k-means with free centres: search on the points or on a summary, then finish on all of them."""

import math

import numpy as np

from foci.arrays import Floats, Labels
from foci.methods.base import Run, Solution
from foci.methods.lloyd import iterate
from foci.methods.relocation import search
from foci.methods.seeding import fill, seeded, smaller
from foci.problem import Problem
from foci.spaces.means import means_of
from foci.spaces.partition import Partition, Rows, entries_per_row, tariff_for

_MOST_COPIED = 1 << 24  # numbers in the rows that are searched, unless k needs more


def default_means(problem: Problem, start: Floats, run: Run, effort: float) -> Solution:
    if problem.k == 1 or problem.k == len(problem.fixed):
        return _by_lloyd(problem, start, run)
    work = effort * _work(problem)
    part = smaller(problem, start, _summary_size(problem, work), run)
    order = run.rng.permutation(len(part.space))
    part = part.on_rows(order, part.weights[order])
    partition = Partition(Rows(part.space, part.weights), problem.k, problem.fixed)
    if len(start):
        partition.adopt(part.assign(start).labels)
    is_stable = search(partition, work, run)

    assignment = problem.assign(_means(part, partition.labels))
    is_filled, stop = fill(problem, assignment, run), "done"
    if len(order) < len(problem.space):
        iterate(problem, assignment, run, int(50 * effort**1.5), 1e-5 / effort)
    elif is_stable and (is_filled or not np.array_equal(assignment.labels[order], partition.labels)):
        iterate(problem, assignment, run)
    solution = Solution(assignment, stop)
    is_worse = len(start) > len(problem.fixed) and assignment.cost > problem.assign(start).cost
    if is_worse or (partition.is_blurred and assignment.cost > 0):
        return min(solution, _by_lloyd(problem, start, run), key=lambda solution: solution.assignment.cost)
    return solution


def _by_lloyd(problem: Problem, start: Floats, run: Run) -> Solution:
    assignment = seeded(problem, start, run)
    iterate(problem, assignment, run, tol=1e-5)
    return Solution(assignment, "done")


def _work(problem: Problem) -> float:
    """Rough nanoseconds of search at an effort of 1."""
    n, k, look = len(problem.space), problem.k, tariff_for(problem.space, problem.k).look
    if problem.space.is_binary:
        return 3e5 + n * look * min(35, 8 + n * entries_per_row(problem.space) / 60_000)
    return 8e5 + (k + 2) * (3 * n + 2000 * math.sqrt(n)) * max(1, look / (17 + 0.28 * k))


def _summary_size(problem: Problem, work: float) -> int:
    space = problem.space
    affordable = work / (tariff_for(space, problem.k).look * (10 if space.is_binary else 120))
    return int(max(1000, 20 * problem.k, min(affordable, _MOST_COPIED / (1 + entries_per_row(space)))))


def _means(problem: Problem, labels: Labels) -> Floats:
    """The fixed centres, and the means of the other clusters that have points. A label of -1 counts for none."""
    members = np.full(problem.k + 1, -1)
    members[labels] = np.arange(len(labels))
    centers = means_of(problem.space, problem.weights, labels, problem.centers_at(problem.sites[members[:-1]]))
    centers[: len(problem.fixed)], members[: len(problem.fixed)] = problem.fixed, 0
    return centers if members[:-1].min() >= 0 else centers[members[:-1] >= 0]
