"""The default for k-means with free centres: search on the points or on fewer, then finish on all of them.

The search is that of `relocation`. Where points are many it runs on their pools (`pooling`), beside a second on coarser
ones. High effort breeds several (`recombination`), and many centres in many dimensions are searched by `regions`. Work
is in rough nanoseconds, counted and never measured, so a seed repeats its answer.
"""

import math
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Floats, Labels
from foci.methods.base import Run, Solution
from foci.methods.kmeans.genetic_search import GENERATIONS, POPULATION, bred, side_by_side
from foci.methods.kmeans.hartigan import Partition, Rows, entries_per_row, is_dense, tariff_for
from foci.methods.kmeans.micro_clusters import pooled, pooling_work, roughly_assigned
from foci.methods.kmeans.regions import CENTERS_PER_REGION, regrouped, top_down
from foci.methods.kmeans.relocation import search
from foci.methods.kmeans.splitting import centers_of, round_work, split_and_merge
from foci.methods.lloyd import iterate
from foci.methods.sampling import coreset, sampled
from foci.methods.seeding import fill, seeded
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment

_MOST_COPIED = 1 << 24  # numbers in a summary, unless k needs more
_LEAST_SUMMARIZED = 3e5  # the work of one pass; below it a summary takes longer to make than it saves
_DEAREST_LOOK = 1000  # the work for one point; above it the centres are divided into regions
_DRAWS_A_CENTER = 1000  # for regions, at an effort of 1
_SEPARATED = 3.5  # the contrast of clusters
_SEARCHES = POPULATION * GENERATIONS
_POINTS_A_POOL = 4  # at least
_LEAST_POOLED = 1e4  # as for a summary
# With fewer points, or less work, a second search would mostly wait for the interpreter.
_LEAST_PAIRED, _LEAST_PAIRED_WORK = 1500, 3e6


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
    work = effort * _work(problem)
    part, pools = _stand_ins(problem, work, effort, len(start) > len(problem.fixed), run)
    finest = pools or part
    pass_work = len(finest.space) * _look(problem)
    if effort >= _SEARCHES / 2 and work > _SEARCHES * 30 * pass_work:
        start, work = _bred(finest, start, run, work), 0.2 * work
    elif pools:  # few pools are soon solved, unless the time is small beside a pass over the points
        work = min(work, (80 * problem.k * pass_work + 100 * max(len(problem.space) - 30_000, 0)) * effort)
    elif len(problem.space) < _LEAST_PAIRED or work < _LEAST_PAIRED_WORK or problem.space.is_binary:
        return _relocated(
            problem, part, start, run, work if part is problem and problem.space.is_binary else 0.75 * work
        )

    def searched(is_second: bool, own: Run) -> tuple[float, _Found] | None:
        if is_second and own.budget.expired():
            return None
        count = 8 * problem.k + 40
        suits_pools = 2.5 * count <= len(finest.space) <= work / pooling_work(finest, count)
        coarser = pooled(finest, count, own.rng) if is_second and suits_pools else None
        return _searched_on(problem, part, coarser or pools, start, own, work)

    is_easy = problem.k <= 3 or problem.k * entries_per_row(problem.space) <= 32
    outcomes = side_by_side(searched, [False] if is_easy else [False, True], run)
    return min(filter(None, outcomes), key=lambda outcome: outcome[0])[1]


def _look(problem: Problem) -> float:
    """The work for one point."""
    return tariff_for(problem.space, problem.k).look


def _stand_ins(problem: Problem, work: float, effort: float, is_warm: bool, run: Run) -> tuple[Problem, Problem | None]:
    """The points or a summary of them; and its pools, if they are worth making."""
    n, look, low = len(problem.space), _look(problem), min(effort, 1)
    count = int((12 * problem.k + 200) * max(effort, 1) ** 0.6)
    affordable = ((0.15 if problem.space.is_binary else 0.6) * work + 1e6 * low) / pooling_work(problem, count)
    size = int(min(n, max(50 * count, 30_000) * math.sqrt(low), affordable))
    is_brief = (is_warm and effort < 1) or n * look * low**2 < _LEAST_POOLED  # pooling would outlast the search
    if size < _POINTS_A_POOL * count or is_brief:
        return _summarized(problem, _summary_size(problem, work / look / math.sqrt(max(effort, 1))), run), None
    part, pools = _summarized(problem, size, run), None
    with run.budget.interruptible():
        pools = pooled(part, count, run.rng)
    return part, pools


def _searched_on(
    problem: Problem, part: Problem, pools: Problem | None, start: Floats, run: Run, work: float
) -> tuple[float, _Found]:
    """Search on `part`, or on its pools. Returns first what `part` then costs; inf if there was no time to tell."""
    found = _relocated(problem, pools or part, start, run, (0.4 if pools else 0.55) * work)
    if run.budget.expired():
        return math.inf, found
    assignment = _filled(part, found.centers, run)
    if pools:
        iterate(part, assignment, run, 3)
        found = found._replace(centers=assignment.centers)
        are_points_few = part is problem and work > 40 * len(part.space) * _look(part)
        if are_points_few and not run.budget.expired():
            found = _relocated(problem, part, found.centers, run, work / 6)
            assignment = _filled(part, found.centers, run)
    return assignment.cost, found._replace(assignment=assignment if part is problem else None)


def _suits_regions(problem: Problem) -> bool:
    return _look(problem) > _DEAREST_LOOK and problem.k > 5 * CENTERS_PER_REGION


def _summarized(problem: Problem, size: int, run: Run) -> Problem:
    n, look = len(problem.space), _look(problem)
    if n <= 2 * size or n * look <= _LEAST_SUMMARIZED:
        return problem
    return coreset(problem, roughly_assigned(problem, run.rng), size, run.rng)


def _relocated(problem: Problem, part: Problem, start: Floats, run: Run, work: float) -> _Found:
    """One search, on the problem's points or on a `part` that stands for them."""
    rows = Rows(part.space, part.weights, run.rng.permutation(len(part.space)))
    partition = Partition(rows, problem.k, problem.fixed)
    if len(start) > len(problem.fixed):
        partition.adopt(part.assign(start).labels[rows.order])
    is_stable, labels = search(partition, work, run), np.empty(len(rows), np.int32)
    labels[rows.order] = partition.labels
    is_thorough = work > 500 * len(problem.space) * partition.tariff.look
    may_lack = work > 10 * round_work(problem) or (partition.contrast > _SEPARATED and not is_thorough)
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
    if problem.space.is_binary:
        passes = 5.5 + math.sqrt(n * entries_per_row(problem.space)) / 80
        return 2e5 + n * look * max(min(passes, 30), min(80 * (500 / n) ** 2, 80))
    dearness = max(1, look / (17 + 0.28 * k))  # beside a look in few columns
    dearness = min(dearness, 1.5) * dearness**0.82
    return 8e5 + (k + 2) * (3 * n + 2000 * math.sqrt(n)) * dearness


def _summary_size(problem: Problem, looks: float) -> int:
    affordable = looks / (120 if is_dense(problem.space) else 2)
    return int(
        max(
            1000,
            20 * problem.k,
            min(max(affordable, min(100 * problem.k, looks / 20)), _MOST_COPIED / (1 + entries_per_row(problem.space))),
        )
    )
