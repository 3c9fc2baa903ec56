"""The objectives without centres: which inputs they take, the clustering that they start from, and its improvement."""

from dataclasses import replace

import numpy as np

from foci._support.arrays import Labels
from foci._support.budget import Budget
from foci._support.threads import thread_count
from foci.methods.auto import Auto
from foci.methods.base import Method, Run
from foci.methods.gonzalez import Gonzalez
from foci.methods.line import is_on_a_line
from foci.methods.pairwise.diameter import lower_diameter
from foci.methods.pairwise.minsum import lower_sum
from foci.problem.problem import Problem
from foci.spaces.objectives import KCENTER, KMEANS, KMEDIAN
from foci.spaces.pairs import blocks, is_by_means, prunes_pairs

MOST_PASS_WORK = 1e12
"""Rough nanoseconds that the distances of one pass may take."""
GRACE_SECONDS = 0.75
"""How long past the time limit a clustering may still be costed."""
_START_EFFORT = 0.05  # of the caller's effort
_SAMPLED_ITEMS = 12  # on which a function's symmetry is tested, since its calls are expensive
# One direction may exceed the other by this share, and by this much more, before a distance counts as asymmetric.
_ASYMMETRY = 1e-5
_ASYMMETRY_FLOOR = 1e-12


def check_pairs(problem: Problem, passes: float) -> None:
    """Refuse a distance that is not symmetric, and an input whose pairs, so many times over, would take too long."""
    space, name = problem.space, problem.objective.name
    if not is_by_means(space, problem.objective) and passes * len(space) ** 2 * (1 + space.pair_work) > MOST_PASS_WORK:
        most = int((MOST_PASS_WORK / passes / (1 + space.pair_work)) ** 0.5)
        raise ValueError(
            f"{name} measures pairs of points, and takes about {most:,} rows of this data, not {len(space):,}. "
            f"Cluster a sample and `predict` the rest, or use {_with_centers(problem).objective.name}."
        )
    if not (space.is_metric or space.metric == "cosine" or getattr(space, "is_symmetric", False)):
        _check_symmetry(problem)


def _check_symmetry(problem: Problem) -> None:
    space = problem.space
    assert space.own_sites is not None
    stride = 1 + len(space) // _SAMPLED_ITEMS if space.metric == "function" else 1
    rows = np.arange(0, len(space), stride)
    sites = space.own_sites[rows]
    for part, block in blocks(space, sites, rows):
        mirror = space.distances(sites, rows[part]).T
        if len(unequal := np.argwhere(block > mirror * (1 + _ASYMMETRY) + _ASYMMETRY_FLOOR)):
            i, j = unequal[0]
            raise ValueError(
                f"{problem.objective.name} needs a symmetric distance, but points {sites[i]} and {sites[part][j]} are "
                f"{block[i, j]:g} apart one way and {mirror[i, j]:g} the other. "
                "Make it symmetric, or use kcenter or kmedian."
            )


def check_time(problem: Problem, budget: Budget) -> None:
    """Refuse at once if even clusters of equal size could not be costed in time. Pruned pairs cannot be foretold."""
    space, objective = problem.space, problem.objective
    if is_by_means(space, objective) or (not objective.is_sum and prunes_pairs(space)):
        return
    seconds = len(space) ** 2 / problem.k * (1 + space.pair_work) / thread_count() / 1e9
    if seconds > budget.time_limit + GRACE_SECONDS:
        raise too_little_time(problem, seconds)


def too_little_time(problem: Problem, seconds: float) -> ValueError:
    return ValueError(
        f"The time limit is too short for {problem.objective.name} on {len(problem.space):,} points: just measuring "
        f"the pairs within the clusters takes over {seconds:,.1f} s. "
        f"Allow more time, cluster a sample, or use {_with_centers(problem).objective.name}."
    )


def first_search(problem: Problem, method: Method) -> tuple[Problem, Method]:
    """The problem with centres whose clusters make the start, and the method for it."""
    centered = _with_centers(problem)
    if isinstance(method, Gonzalez):
        return centered, method
    if not problem.objective.is_sum and is_on_a_line(centered):  # there a diameter is twice a free radius
        centered = _with_free_centers(centered)
    return centered, Auto(_START_EFFORT * _effort_of(method))


def improved(problem: Problem, labels: Labels, method: Method, run: Run) -> Labels:
    if problem.k == 1:
        return labels
    search = lower_sum if problem.objective.is_sum else lower_diameter
    return search(problem, labels, run, _effort_of(method))


def _effort_of(method: Method) -> float:
    return method.effort if isinstance(method, Auto) else 1


def _with_centers(problem: Problem) -> Problem:
    objective = problem.objective
    if is_by_means(problem.space, objective):
        return _with_free_centers(replace(problem, objective=KMEANS))
    if not objective.is_sum:
        return replace(problem, objective=KCENTER)
    return replace(problem, objective=KMEANS if objective.power == 2 else KMEDIAN)


def _with_free_centers(problem: Problem) -> Problem:
    return replace(problem, candidates=None, fixed=problem.space.coordinates(problem.fixed))
