"""Simulated annealing for a sum of costs (Chiyoshi and Galvão, 2000): swaps that may lose a little, less and less.

It works on a few sites for each centre, and each point knows only those as near as its third centre, so a sweep takes
time linear in the points whatever k is.
"""

import numpy as np

from foci._support.arrays import Floats, Ints
from foci._support.threads import checkpoint
from foci.kernels.lists import Neighbors
from foci.kernels.search.annealing import anneal, serve
from foci.kernels.search.local_search import Served, new_tally
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment

# Temperatures, as shares of what one centre is worth.
_HOT, _COLD = 0.03, 0.005
_QUENCHING_SWEEPS = 2
_ENTRIES_AT_ONCE = 1 << 22


def annealed(
    problem: Problem, start: Assignment, sites: Ints, sweeps: int, limit: int, rng: np.random.Generator
) -> Ints:
    """Centres among `sites` and those of `start` that cost no more. Raises `TooManyNeighbors` past `limit` pairs."""
    n, k, n_fixed, total = len(problem.space), len(start), len(problem.fixed), start.cost
    sites = np.union1d(sites, start.centers)
    lists = costs_within(start, sites, start.distances_at(start.depth - 1) * (1 + 1e-9), limit)
    by_point, open_sites = lists.transposed(n), np.searchsorted(sites, start.centers)
    center_of = np.full(len(sites), -1, np.int32)
    center_of[open_sites] = np.arange(k)
    labels, costs = np.full((2, n), -1, np.int32), np.full((2, n), np.inf)
    served = Served(labels[0], labels[1], costs[0], costs[1], np.zeros(k), np.zeros(k, np.int64))
    serve(lists, open_sites, served, total)

    worth = min(total / k, float(np.median(served.removal_loss[n_fixed:])) or np.inf)
    hot = _HOT * min(sweeps / 15, 25) ** 0.7  # a long search can afford to forget more of its start
    temperatures = np.append(worth * hot * (_COLD / hot) ** np.linspace(0, 1, sweeps), np.zeros(_QUENCHING_SWEEPS))
    state = (lists, by_point, open_sites, center_of, served, n_fixed, new_tally(k), total)
    best, excess, stretch = open_sites.copy(), 0.0, 1 + _ENTRIES_AT_ONCE // (len(lists.points) + len(sites))
    for done in range(0, len(temperatures), stretch):
        checkpoint()
        some = temperatures[done : done + stretch, None]
        excess = anneal(*state, some * rng.standard_exponential((len(some), len(sites))), best, excess)
    return sites[best]


def costs_within(assignment: Assignment, sites: Ints, radii: Floats, limit: int) -> Neighbors:
    """For each site, the weighted costs of the points within their radius of it."""
    lists = assignment.space.neighbors(sites, radii, limit=limit, near=assignment.anchors)
    return lists._replace(values=assignment._weighted(lists.values, lists.points))
