"""The default for k-means with free centres: search on the points or on a summary, then finish on all of them.

The search is that of `relocation`. High effort breeds several (`recombination`), and many centres in many dimensions
are searched by `regions`. Work is in rough nanoseconds, counted and never measured, so a seed repeats its answer.
"""

import math
from typing import NamedTuple

import numpy as np

from foci.arrays import Floats, Labels
from foci.methods.base import Run, Solution
from foci.methods.lloyd import iterate
from foci.methods.recombination import GENERATIONS, POPULATION, bred
from foci.methods.regions import CENTERS_PER_REGION, regrouped, top_down
from foci.methods.relocation import search
from foci.methods.sampling import draw, summary
from foci.methods.seeding import fill, seeded
from foci.methods.splitting import centers_of, round_work, split_and_merge
from foci.problem import Problem
from foci.spaces.assignment import Assignment
from foci.spaces.partition import Partition, Rows, entries_per_row, is_dense, tariff_for

_MOST_COPIED = 1 << 24  # numbers in a summary, unless k needs more
_LEAST_SUMMARIZED = 3e5  # the work of one pass; below it a summary takes longer to make than it saves
_DEAREST_LOOK = 1000  # the work for one point; above it the centres are divided into regions
_SEARCHES = POPULATION * GENERATIONS


class _Found(NamedTuple):
    centers: Floats
    saw_all: bool
    """Whether every point took part."""
    stable_labels: Labels | None = None
    """If so and no single move helps, the clusters whose means the centres are."""
    is_blurred: bool = False
    may_lack_clusters: bool = False
    """Whether it is cheap to check for clusters that the search has missed, or dear not to."""


def default_means(problem: Problem, start: Floats, run: Run, effort: float) -> Solution:
    if problem.k in (1, len(problem.fixed)):
        return Solution(_by_lloyd(problem, start, run), "done")
    found = _searched(problem, start, run, effort)
    assignment = _filled(problem, found.centers, run)
    is_rearranged = found.may_lack_clusters and split_and_merge(problem, assignment, run)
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


def _searched(problem: Problem, start: Floats, run: Run, effort: float, whole_k: float = math.inf) -> _Found:
    """A region, which has some of `whole_k` centres, is searched on as many of its points as may be copied."""
    n, look = len(problem.space), tariff_for(problem.space, problem.k).look
    if look > _DEAREST_LOOK and 5 * CENTERS_PER_REGION < problem.k < whole_k / 2:
        return _by_regions(problem, start, run, effort)
    work, part = effort * _work(problem, look), problem
    size = _summary_size(problem, math.inf if whole_k < math.inf else work / look / math.sqrt(max(effort, 1)))
    if n > 2 * size and n * look > _LEAST_SUMMARIZED * min(effort, 1):
        rough = problem.centers_at(problem.sites[np.unique(draw(problem.weights, 16, run.rng))])
        part, work = summary(problem, problem.assign(rough), size, run.rng), 0.7 * work
    rows = Rows(part.space, part.weights, run.rng.permutation(len(part.space)))

    def found_from(centers: Floats, own: Run, allowed: float) -> _Found:
        partition = Partition(rows, problem.k, problem.fixed)
        if len(centers) > len(problem.fixed):
            partition.adopt(part.assign(centers).labels[rows.order])
        is_stable, labels = search(partition, allowed, own), np.empty(len(rows), np.int32)
        labels[rows.order] = partition.labels
        stable_labels = labels if is_stable else None
        may_lack = work > 10 * round_work(problem) or (partition.is_separated and work < 500 * n * look)
        return _Found(centers_of(part, labels), part is problem, stable_labels, partition.is_blurred, may_lack)

    def improve(centers: Floats, own: Run) -> tuple[float, Floats]:
        centers = found_from(centers, own, work / (_SEARCHES + 1)).centers
        return part.assign(centers).cost, centers

    if effort >= _SEARCHES / 2 and work > _SEARCHES * 30 * len(rows) * look:
        return found_from(bred(improve, start, len(problem.fixed), run), run, work / (_SEARCHES + 1))
    return found_from(start, run, work)


def _by_regions(problem: Problem, start: Floats, run: Run, effort: float) -> _Found:
    rounds = max(int(math.log2(1.7 + 2.3 * effort)), min(len(start), 1))
    doubts = []

    def search_region(region: Problem, centers: Floats, own: Run) -> Floats:
        found = _searched(region, centers, own, effort / (1 + rounds), problem.k)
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


def _work(problem: Problem, look: float) -> float:
    """At an effort of 1. It is more passes over few points than over many, where a summary makes up for it."""
    n, k = len(problem.space), problem.k
    if problem.space.is_binary:
        return 2e5 + n * look * min(30, 5.5 + math.sqrt(n * entries_per_row(problem.space)) / 80)
    return 8e5 + (k + 2) * (3 * n + 2000 * math.sqrt(n)) * max(1, look / (17 + 0.28 * k))


def _summary_size(problem: Problem, looks: float) -> int:
    affordable = looks / (120 if is_dense(problem.space) else 2)
    return int(
        max(
            1000,
            20 * problem.k,
            min(max(affordable, min(100 * problem.k, looks / 20)), _MOST_COPIED / (1 + entries_per_row(problem.space))),
        )
    )
