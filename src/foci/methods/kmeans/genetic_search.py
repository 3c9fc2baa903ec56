"""A genetic search: a child takes its centres from one parent in one part of the space, and from another elsewhere.

Each child is improved by local search, and the cheapest survive, as in HG-means (Gribel and Vidal, 2019).
"""

from collections.abc import Callable

import numpy as np

from foci._support.arrays import Floats
from foci.methods.base import Run
from foci.methods.kmeans.parallel import run_independently
from foci.methods.kmeans.stages import GeneticSearch


def evolved(
    improve: Callable[[Floats, Run], tuple[float, Floats]], start: Floats, n_fixed: int, stage: GeneticSearch, run: Run
) -> Floats:
    """The best centres found. `improve` searches from some centres, and returns the cost and the centres reached."""
    by_cost = dict(run_independently(improve, [start] * stage.population, run))
    for _ in range(stage.generations - 1):
        if run.budget.expired():
            break
        parents = [by_cost[cost] for cost in sorted(by_cost)[: stage.population]]
        couples = [run.rng.permutation(len(parents))[[0, -1]] for _ in range(stage.population)]
        children = [_crossover(parents[first], parents[second], n_fixed, run.rng) for first, second in couples]
        by_cost.update(run_independently(improve, children, run))
    return by_cost[min(by_cost)]


def _crossover(first: Floats, second: Floats, n_fixed: int, rng: np.random.Generator) -> Floats:
    """The half of the first's free centres that lie nearest to a random one, and the farthest of the second's."""
    pivot = first[rng.integers(len(first))]

    def nearest_first(parent: Floats) -> Floats:
        free = parent[n_fixed:]
        return free[np.argsort(np.square(free - pivot).sum(axis=1))]

    half = (len(first) - n_fixed) // 2
    return np.concatenate([first[:n_fixed], nearest_first(first)[:half], nearest_first(second)[half:]])
