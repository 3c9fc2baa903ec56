"""The default for k-means with free centres: search on the points or on fewer, then finish on all of them.

The search is that of `relocation`. Where points are many, two run side by side, on finer and on coarser `pooling`. High
effort breeds several (`recombination`), and many centres in many dimensions are searched by `regions`. Work is in rough
nanoseconds, counted and never measured, so a seed repeats its answer.
"""

import math
from typing import NamedTuple

import numpy as np

from foci.arrays import Floats, Labels
from foci.methods.base import Run, Solution
from foci.methods.lloyd import iterate
from foci.methods.pooling import pooled, pooling_work, roughly_assigned
from foci.methods.recombination import GENERATIONS, POPULATION, bred, side_by_side
from foci.methods.regions import CENTERS_PER_REGION, regrouped, top_down
from foci.methods.relocation import search
from foci.methods.sampling import sampled, summary
from foci.methods.seeding import fill, seeded
from foci.methods.splitting import centers_of, round_work, split_and_merge
from foci.problem import Problem
from foci.spaces.assignment import Assignment
from foci.spaces.partition import Partition, Rows, entries_per_row, is_dense, tariff_for

_MOST_COPIED = 1 << 24  # numbers in a summary, unless k needs more
_LEAST_SUMMARIZED = 3e5  # the work of one pass; below it a summary takes longer to make than it saves
_DEAREST_LOOK = 1000  # the work for one point; above it the centres are divided into regions
_DRAWS_A_CENTER = 1000  # for regions, at an effort of 1
_SEARCHES = POPULATION * GENERATIONS
_POINTS_A_POOL = 4  # at least
_LEAST_POOLED = 1e5  # as for a summary
# With fewer points, or less work, a second search would mostly wait for the interpreter.
_LEAST_PAIRED, _LEAST_PAIRED_WORK = 1000, 3e6


class _Found(NamedTuple):
    centers: Floats
    saw_all: bool
    """Whether every point took part."""
    stable_labels: Labels | None = None
    """If so and no single move helps, the clusters whose means the centres are."""
    is_blurred: bool = False
    may_lack_clusters: bool = False
    """Whether it is cheap to check for clusters that the search has missed, or dear not to."""
    assignment: Assignment | None = None
    """Of all the points to the centres, if it is at hand."""


def default_means(problem: Problem, start: Floats, run: Run, effort: float) -> Solution:
    if problem.k in (1, len(problem.fixed)):
        return Solution(_by_lloyd(problem, start, run), "done")
    found = _searched(problem, start, run, effort)
    assignment = found.assignment or _filled(problem, found.centers, run)
    is_rearranged = found.may_lack_clusters and problem.k > 2 and split_and_merge(problem, assignment, run)
    if is_rearranged or not found.saw_all:
        iterate(problem, assignment, run, int(40 * effort**1.5), 3e-5 / effort)
    elif found.stable_labels is not None and not np.array_equal(assignment.labels, found.stable_labels):
        iterate(problem, assignment, run)
    is_worse = len(start) > len(problem.fixed) and assignment.cost > problem.assign(start).cost
    if is_worse or (found.is_blurred and assignment.cost > 0):
        assignment = min(assignment, _by_lloyd(problem, start, run), key=lambda candidate: candidate.cost)
    return Solution(assignment, "done")


def _by_lloyd(problem: Problem, start: Floats, run: Run) -> Assignment:
    assignment = seeded(problem, start, run)
    iterate(problem, assignment, run, tol=1e-5)
    return assignment


def _filled(problem: Problem, centers: Floats, run: Run) -> Assignment:
    assignment = problem.assign(centers)
    fill(problem, assignment, run)
    return assignment


def _searched(problem: Problem, start: Floats, run: Run, effort: float) -> _Found:
    if _suits_regions(problem):
        size = int(problem.k * max(_DRAWS_A_CENTER * math.sqrt(effort), 20))
        part = sampled(problem, problem.weights, size, run.rng) if len(problem.space) > 1.5 * size else problem
        return _by_regions(part, start, run, effort)
    n, k, look = len(problem.space), problem.k, _look(problem)
    work = effort * _work(problem)
    part, finest = _stand_ins(problem, work, effort, run)
    is_paired = n >= _LEAST_PAIRED and work > _LEAST_PAIRED_WORK and not problem.space.is_binary
    if effort >= _SEARCHES / 2 and work > _SEARCHES * 30 * len(finest.space) * look:
        start, work = _bred(finest, start, run, work), 0.2 * work
    elif finest is not part:  # few pools are soon solved
        work = min(work, 80 * k * len(finest.space) * look * effort)
    elif not is_paired:
        return _relocated(problem, part, start, run, work if part is problem else 0.7 * work)

    def searched(count: int, own: Run) -> tuple[float, _Found]:
        is_coarser = len(finest.space) >= 2.5 * count and not own.budget.expired()
        level = pooled(finest, count, own.rng) if is_coarser else finest
        found, assignment = _searched_on(problem, part, level, start, own, work)
        return assignment.cost, found._replace(assignment=assignment if part is problem else None)

    is_easy = k <= 3 or k * entries_per_row(problem.space) <= 32
    counts = [len(finest.space)] if is_easy else [len(finest.space), 8 * k + 40]
    return min(side_by_side(searched, counts, run), key=lambda outcome: outcome[0])[1]


def _look(problem: Problem) -> float:
    """The work for one point."""
    return tariff_for(problem.space, problem.k).look


def _stand_ins(problem: Problem, work: float, effort: float, run: Run) -> tuple[Problem, Problem]:
    """The points or a summary of them; and its pools if they are worth making, or else the same again."""
    n, look = len(problem.space), _look(problem)
    count = int((12 * problem.k + 200) * max(effort, 1) ** 0.6)
    is_binary, low = problem.space.is_binary, min(effort, 1)
    affordable = ((0.15 if is_binary else 0.6) * work + 1e6 * low) / pooling_work(problem, count)
    size = int(min(n, max(50 * count, 30_000) * math.sqrt(low), affordable))
    if size >= _POINTS_A_POOL * count and n * look * low > (_LEAST_POOLED / 3 if is_binary else _LEAST_POOLED):
        part = _summarized(problem, size, run)
        with run.budget.interruptible():
            return part, pooled(part, count, run.rng)
        return part, part
    part = _summarized(problem, _summary_size(problem, work / look / math.sqrt(max(effort, 1))), run)
    return part, part


def _searched_on(
    problem: Problem, part: Problem, level: Problem, start: Floats, run: Run, work: float
) -> tuple[_Found, Assignment]:
    """Search on `level`, which is `part` or its pools, and assign `part`. Few points get a search of their own too."""
    found = _relocated(problem, level, start, run, (0.55 if level is part else 0.4) * work)
    assignment = _filled(part, found.centers, run)
    if level is not part:
        iterate(part, assignment, run, 3)
        found = found._replace(centers=assignment.centers)
        if part is problem and work > 40 * len(part.space) * _look(part):
            found = _relocated(problem, part, found.centers, run, work / 6)
            assignment = _filled(part, found.centers, run)
    return found, assignment


def _suits_regions(problem: Problem) -> bool:
    return _look(problem) > _DEAREST_LOOK and problem.k > 5 * CENTERS_PER_REGION


def _summarized(problem: Problem, size: int, run: Run) -> Problem:
    n, look = len(problem.space), _look(problem)
    if n <= 2 * size or n * look <= _LEAST_SUMMARIZED:
        return problem
    return summary(problem, roughly_assigned(problem, run.rng), size, run.rng)


def _relocated(problem: Problem, part: Problem, start: Floats, run: Run, work: float) -> _Found:
    """One search, on the problem's points or on a `part` that stands for them."""
    rows = Rows(part.space, part.weights, run.rng.permutation(len(part.space)))
    partition = Partition(rows, problem.k, problem.fixed)
    if len(start) > len(problem.fixed):
        partition.adopt(part.assign(start).labels[rows.order])
    is_stable, labels = search(partition, work, run), np.empty(len(rows), np.int32)
    labels[rows.order] = partition.labels
    is_thorough = work > 500 * len(problem.space) * partition.tariff.look
    may_lack = work > 10 * round_work(problem) or (partition.is_separated and not is_thorough)
    stable_labels = labels if is_stable else None
    return _Found(centers_of(part, labels), part is problem, stable_labels, partition.is_blurred, may_lack)


def _bred(problem: Problem, start: Floats, run: Run, work: float) -> Floats:
    def improve(centers: Floats, own: Run) -> tuple[float, Floats]:
        centers = _relocated(problem, problem, centers, own, work / _SEARCHES).centers
        return problem.assign(centers).cost, centers

    return bred(improve, start, len(problem.fixed), run)


def _by_regions(problem: Problem, start: Floats, run: Run, effort: float) -> _Found:
    rounds = max(int(math.log2(1.7 + 2.3 * effort)), min(len(start), 1))
    doubts = []

    def search_region(region: Problem, centers: Floats, own: Run) -> Floats:
        share = effort / (1 + rounds)
        if _suits_regions(region) and region.k < problem.k / 2:
            found = _by_regions(region, centers, own, share)
        else:  # on as many of its points as may be copied
            part = _summarized(region, _summary_size(region, math.inf), own)
            found = _relocated(region, part, centers, own, share * _work(region))
        doubts.append((found.is_blurred, found.may_lack_clusters))
        return found.centers

    centers = seeded(problem, start, run).centers if len(start) else top_down(problem, search_region, run)
    for _ in range(rounds):
        if run.budget.expired():
            break
        assignment = _filled(problem, centers, run)
        iterate(problem, assignment, run, 2)
        split_and_merge(problem, assignment, run)
        centers = regrouped(problem, assignment, search_region, run)
    is_blurred, may_lack = np.sum([(False, False), *doubts], axis=0) > len(doubts) / 2
    return _Found(centers, False, None, is_blurred, may_lack)


def _work(problem: Problem) -> float:
    """At an effort of 1. It is more passes over few points than over many, where a summary makes up for it."""
    n, k, look = len(problem.space), problem.k, _look(problem)
    if problem.space.is_binary and n >= _LEAST_PAIRED:
        return 2e5 + n * look * min(30, 5.5 + math.sqrt(n * entries_per_row(problem.space)) / 80)
    dearness = max(1, look / (17 + 0.28 * k)) ** 0.95
    return min(k / 8, 1) * (8e5 + (k + 2) * (3 * n + 2000 * math.sqrt(n)) * dearness)


def _summary_size(problem: Problem, looks: float) -> int:
    affordable = looks / (120 if is_dense(problem.space) else 2)
    return int(
        max(
            1000,
            20 * problem.k,
            min(max(affordable, min(100 * problem.k, looks / 20)), _MOST_COPIED / (1 + entries_per_row(problem.space))),
        )
    )
