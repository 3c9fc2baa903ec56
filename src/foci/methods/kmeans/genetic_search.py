"""A small population of k-means solutions, bred by taking each one's centres from a different part of the space.

Each child is improved by local search, and the cheapest survive, as in HG-means (Gribel and Vidal, 2019).
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from foci._support.arrays import Floats
from foci._support.threads import run_tasks
from foci.methods.base import Run

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

POPULATION, GENERATIONS = 4, 4


def side_by_side(search: Callable[[Task, Run], Outcome], tasks: Sequence[Task], run: Run) -> list[Outcome]:
    """Independent searches, each with random numbers of its own, so that it does not matter which thread runs it."""
    runs = [Run(np.random.default_rng(seed), run.budget) for seed in run.rng.integers(1 << 62, size=len(tasks))]
    try:
        return run_tasks(lambda pair: search(*pair), list(zip(tasks, runs, strict=True)))
    except BaseException:  # Ctrl-C reaches only this thread: stop the others too
        run.budget.cut_short = True
        raise


def bred(improve: Callable[[Floats, Run], tuple[float, Floats]], start: Floats, n_fixed: int, run: Run) -> Floats:
    """The best centres found. `improve` searches from some centres, and returns the cost and the centres reached."""
    found = dict(side_by_side(improve, [start] * POPULATION, run))
    for _ in range(GENERATIONS - 1):
        if run.budget.expired():
            break
        parents = [found[cost] for cost in sorted(found)[:POPULATION]]
        couples = [run.rng.permutation(len(parents))[[0, -1]] for _ in range(POPULATION)]
        children = [_crossed(parents[a], parents[b], n_fixed, run.rng) for a, b in couples]
        found.update(side_by_side(improve, children, run))
    return found[min(found)]


def _crossed(first: Floats, second: Floats, n_fixed: int, rng: np.random.Generator) -> Floats:
    """The half of the first's free centres that lie nearest to a random one, and the farthest of the second's."""
    pivot, half = first[rng.integers(len(first))], (len(first) - n_fixed) // 2
    near, far = (free[np.argsort(np.square(free - pivot).sum(axis=1))] for free in (first[n_fixed:], second[n_fixed:]))
    return np.concatenate([first[:n_fixed], near[:half], far[half:]])
