"""Simulated annealing for a sum of costs (Chiyoshi and Galvão, 2000): swaps that may lose a little, less and less.

It works on a few sites for each centre, and each point knows only those as near as its third centre, so a pass over the
sites takes time linear in the points whatever k is.
"""

import numpy as np

from foci._support.arrays import Floats, Ints
from foci._support.threads import checkpoint
from foci.kernels.lists import Neighbors
from foci.kernels.search.annealing import anneal, serve
from foci.kernels.search.local_search import Served, new_swap_tally
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment

# The cooling schedule. Temperatures are shares of what one centre is worth.
_HOT = 0.03  # the first temperature
_COLD = 0.005  # the last
_QUENCHING_PASSES = 2  # at temperature 0

_ENTRIES_AT_ONCE = 1 << 22
_REACH = 1 + 1e-9  # so that rounding leaves a point's own centres in its list


def annealed(
    problem: Problem, start: Assignment, sites: Ints, passes: int, limit: int, rng: np.random.Generator
) -> Ints:
    """Centres among `sites` and those of `start` that cost no more. Raises `TooManyNeighbors` past `limit` pairs."""
    n, k, n_fixed = len(problem.space), len(start), len(problem.fixed)
    total = start.cost
    sites = np.union1d(sites, start.centers)
    by_site = costs_within(start, sites, start.distances_at(start.depth - 1) * _REACH, limit)
    open_sites = np.searchsorted(sites, start.centers)
    center_of = np.full(len(sites), -1, np.int32)
    center_of[open_sites] = np.arange(k)
    labels, costs = np.full((2, n), -1, np.int32), np.full((2, n), np.inf)
    served = Served(labels[0], labels[1], costs[0], costs[1], np.zeros(k), np.zeros(k, np.int64))
    serve(by_site, open_sites, served, total)
    state = (by_site, by_site.transposed(n), open_sites, center_of, served, n_fixed, new_swap_tally(k), total)

    worth = min(total / k, float(np.median(served.removal_loss[n_fixed:])) or np.inf)
    temperatures = _temperatures(worth, passes)
    best = open_sites.copy()
    excess = 0.0
    passes_at_once = 1 + _ENTRIES_AT_ONCE // (len(by_site.points) + len(sites))
    for done in range(0, len(temperatures), passes_at_once):
        checkpoint()
        batch = temperatures[done : done + passes_at_once, None]
        allowances = batch * rng.standard_exponential((len(batch), len(sites)))
        excess = anneal(*state, allowances, best, excess)
    return sites[best]


def _temperatures(worth: float, passes: int) -> Floats:
    return np.append(worth * np.geomspace(_HOT, _COLD, passes), np.zeros(_QUENCHING_PASSES))


def costs_within(assignment: Assignment, sites: Ints, radii: Floats, limit: int) -> Neighbors:
    """For each site, the weighted costs of the points within their radius of it."""
    lists = assignment.space.neighbors(sites, radii, limit=limit, near=assignment.anchors)
    return lists._replace(values=assignment.weighted_costs(lists.values, lists.points))
