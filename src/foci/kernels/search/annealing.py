"""Simulated annealing by swaps, on lists of weighted costs. A swap touches only the points of two sites."""

import numpy as np

from foci._support.arrays import Array, Floats, Ints, Labels
from foci.kernels.compile import kernel
from foci.kernels.lists import Neighbors
from foci.kernels.search.local_search import (
    Served,
    SwapTally,
    best_swap,
    count_point,
    is_missed_less,
    offer,
    replace_center,
)

_CENTERS_SCANNED = 3  # for each site
_OVERLAPS = (0.03, 0.1, 0.2, 0.35, 0.6, 2.0)  # shares of a site's gain, allowed in turn; the last lets any site open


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
    tally: SwapTally,
    total: float,
    allowances: Floats,
    best: Ints,
    excess: float,
) -> float:
    """In each pass, make each site's best swap unless it loses more than allowances[pass, site].

    `best` keeps the cheapest open sites seen between passes, and `excess`, which is returned, how much more these cost.
    """
    k = len(open_sites)
    cheapest = -1
    scanned = n_fixed
    for done in range(len(allowances)):
        for site in range(len(center_of)):
            if center_of[site] >= 0:
                continue
            # A scan for the centre that is least missed would cost more than the swap, so it is spread over the sites.
            if cheapest >= 0 and served.stranded[cheapest]:
                cheapest = -1
            for _ in range(_CENTERS_SCANNED):
                scanned = scanned + 1 if scanned + 1 < k else n_fixed
                if is_missed_less(served, scanned, cheapest):
                    cheapest = scanned
            gain, center = best_swap(by_site, site, served, n_fixed, cheapest, tally)
            if gain > -allowances[done, site]:
                excess += replace_center(by_site, by_point, center, site, open_sites, center_of, served, total)
        if excess < 0:
            excess = 0.0
            for center in range(k):
                best[center] = open_sites[center]
    return excess


@kernel
def open_apart(starts: Ints, points: Labels, payments: Floats, is_claimed: Array, is_open: Array, count: int) -> None:
    """Open `count` of the sites, first to last, putting off those that gain from the same points as earlier ones.

    `payments` is what each listed pair adds to its site's gain.
    """
    for overlap in _OVERLAPS:
        for site in range(len(is_open)):
            if is_open[site] or not count:
                continue
            paid = shared = 0.0
            for e in range(starts[site], starts[site + 1]):
                paid += payments[e]
                shared += payments[e] * is_claimed[points[e]]
            if shared <= overlap * paid:
                is_open[site] = True
                count -= 1
                for e in range(starts[site], starts[site + 1]):
                    is_claimed[points[e]] |= payments[e] > 0
