"""Simulated annealing by swaps, on lists of weighted costs. A swap touches only the points of two sites."""

import numpy as np

from foci._support.arrays import Array, Floats, Ints, Labels
from foci.kernels.compile import kernel
from foci.kernels.lists import Neighbors
from foci.kernels.search.local_search import Served, Tally, best_swap, count_point, offer, replace_center

_GLANCES = 3
_TOLERANCES = (0.03, 0.1, 0.2, 0.35, 0.6, 2.0)


@kernel
def serve(by_site: Neighbors, open_sites: Ints, served: Served, total: float) -> None:
    """Fill in `served`, which starts with no centres. Every point must be in the list of some open site."""
    for center in range(len(open_sites)):
        for e in range(by_site.starts[open_sites[center]], by_site.starts[open_sites[center] + 1]):
            offer(served, by_site.points[e], center, by_site.values[e])
    for i in range(len(served.nearest)):
        if served.second_cost[i] - served.nearest_cost[i] > total:
            served.second_nearest[i], served.second_cost[i] = -1, np.inf
        count_point(served, i, 1)


@kernel
def anneal(
    by_site: Neighbors,
    by_point: Neighbors,
    open_sites: Ints,
    center_of: Labels,
    served: Served,
    n_fixed: int,
    tally: Tally,
    total: float,
    allowances: Floats,
    best: Ints,
    excess: float,
) -> float:
    """In each sweep, make each site's best swap unless it loses more than allowances[sweep, site].

    `best` keeps the cheapest open sites seen between sweeps, and `excess`, which is returned, how much more these cost.
    """
    k, cheapest, glance = len(open_sites), -1, n_fixed
    for sweep in range(len(allowances)):
        for site in range(len(center_of)):
            if center_of[site] >= 0:
                continue
            # A scan for the centre that is least missed would cost more than the swap, so it is spread over the sites.
            if cheapest >= 0 and served.stranded[cheapest]:
                cheapest = -1
            for _ in range(_GLANCES):
                glance = glance + 1 if glance + 1 < k else n_fixed
                if not served.stranded[glance] and (
                    cheapest < 0 or served.removal_loss[glance] < served.removal_loss[cheapest]
                ):
                    cheapest = glance
            gain, center = best_swap(by_site, site, served, n_fixed, cheapest, tally)
            if gain > -allowances[sweep, site]:
                excess += replace_center(by_site, by_point, center, site, open_sites, center_of, served, total)
        if excess < 0:
            excess = 0.0
            for center in range(k):
                best[center] = open_sites[center]
    return excess


@kernel
def open_apart(starts: Ints, points: Labels, payments: Floats, is_claimed: Array, is_open: Array, count: int) -> None:
    """Open `count` of the sites, first to last, putting off those whose payments come from points already claimed."""
    for tolerance in _TOLERANCES:
        for site in range(len(is_open)):
            if is_open[site] or not count:
                continue
            paid = shared = 0.0
            for e in range(starts[site], starts[site + 1]):
                paid, shared = paid + payments[e], shared + payments[e] * is_claimed[points[e]]
            if shared <= tolerance * paid:
                is_open[site], count = True, count - 1
                for e in range(starts[site], starts[site + 1]):
                    is_claimed[points[e]] |= payments[e] > 0
