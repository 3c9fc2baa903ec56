"""Greedy additions and swaps on neighbour lists. They know nothing of the space that the lists came from.

Here a list's `values` are weighted costs. A pair that is not listed counts as unreachable, so every gain is real.
"""

from typing import NamedTuple

import numpy as np

from foci._support.arrays import Array, Floats, Ints, Labels
from foci.kernels.compile import kernel, step
from foci.kernels.lists import Neighbors


@kernel
def add_best_of_trials(by_site: Neighbors, costs: Floats, trials: int, picks: Ints) -> None:
    """From each run of `trials` sites, open the one that lowers `costs` most; -1 where none does.

    Reaching more points of infinite cost counts before any finite gain.
    """
    for pick in range(len(picks)):
        best, best_reached, best_gain = -1, 0, 0.0
        for site in range(pick * trials, min((pick + 1) * trials, len(by_site.starts) - 1)):
            reached, gain = 0, 0.0
            for e in range(by_site.starts[site], by_site.starts[site + 1]):
                cost = costs[by_site.points[e]]
                reached += cost == np.inf
                gain += max(cost - by_site.values[e], 0.0) if cost < np.inf else 0.0
            if reached > best_reached or (reached == best_reached and gain > best_gain):
                best, best_reached, best_gain = site, reached, gain
        picks[pick] = best
        if best >= 0:
            for e in range(by_site.starts[best], by_site.starts[best + 1]):
                costs[by_site.points[e]] = min(costs[by_site.points[e]], by_site.values[e])


class Served(NamedTuple):
    """Each point's two nearest centres, and what closing each centre would cost.

    A point is *stranded* if it has no second centre worth moving to. Such points are counted, not added into
    `removal_loss`, where their huge costs would cancel.
    """

    nearest: Labels
    second_nearest: Labels
    nearest_cost: Floats
    second_cost: Floats
    removal_loss: Floats
    stranded: Ints


class SwapTally(NamedTuple):
    """Scratch to score one site: what it takes off each centre's `removal_loss` and `stranded`. Zero between uses."""

    relief: Floats
    rescued: Ints
    is_touched: Array
    touched: Ints


def new_swap_tally(k: int) -> SwapTally:
    return SwapTally(np.zeros(k), np.zeros(k, np.int64), np.zeros(k, np.bool_), np.zeros(k + 1, np.int64))


@step
def is_missed_less(served: Served, center: int, rival: int) -> bool:
    """Whether `center` can close without stranding a point, and at less loss than `rival`, which is -1 for none."""
    return not served.stranded[center] and (rival < 0 or served.removal_loss[center] < served.removal_loss[rival])


@step
def _cheapest_removal(served: Served, n_fixed: int) -> int:
    cheapest = -1
    for center in range(n_fixed, len(served.stranded)):
        if is_missed_less(served, center, cheapest):
            cheapest = center
    return cheapest


@step
def best_swap(
    by_site: Neighbors, site: int, served: Served, n_fixed: int, cheapest: int, tally: SwapTally
) -> tuple[float, int]:
    """The gain of opening `site` and closing the centre that is then least missed; and that centre."""
    gain = 0.0
    n_touched = 0
    for e in range(by_site.starts[site], by_site.starts[site + 1]):
        # Unsigned indices spare the test for negative ones.
        i, cost = np.uint32(by_site.points[np.uint64(e)]), by_site.values[np.uint64(e)]
        center, near, second = np.uint32(served.nearest[i]), served.nearest_cost[i], served.second_cost[i]
        gain += max(near - cost, 0.0)
        if not tally.is_touched[center]:
            tally.is_touched[center] = True
            tally.touched[n_touched] = center
            n_touched += 1
        if second < np.inf:
            tally.relief[center] += max(second - max(cost, near), 0.0)
        else:
            tally.relief[center] -= max(cost - near, 0.0)
            tally.rescued[center] += 1
    closed = cheapest
    loss = served.removal_loss[cheapest] if cheapest >= 0 else np.inf
    for t in range(n_touched):
        center = tally.touched[t]
        own_loss = served.removal_loss[center] - tally.relief[center]
        if center >= n_fixed and tally.rescued[center] == served.stranded[center] and own_loss < loss:
            closed, loss = center, own_loss
        tally.relief[center], tally.rescued[center], tally.is_touched[center] = 0.0, 0, False
    return gain - loss, closed


@kernel
def listed_swap_gains(by_site: Neighbors, served: Served, n_fixed: int, tally: SwapTally, gains: Floats) -> None:
    cheapest = _cheapest_removal(served, n_fixed)
    for site in range(len(gains)):
        gains[site] = best_swap(by_site, site, served, n_fixed, cheapest, tally)[0]


@step
def count_point(served: Served, i: int, sign: int) -> None:
    """Put a point into its centre's `removal_loss` or `stranded`, or with sign -1 take it out."""
    if served.second_cost[i] < np.inf:
        served.removal_loss[served.nearest[i]] += sign * (served.second_cost[i] - served.nearest_cost[i])
    else:
        served.stranded[served.nearest[i]] += sign


@step
def offer(served: Served, i: int, center: int, cost: float) -> None:
    """Make this centre the point's nearest or second nearest, if it is cheap enough."""
    if cost < served.nearest_cost[i]:
        served.second_nearest[i], served.second_cost[i] = served.nearest[i], served.nearest_cost[i]
        served.nearest[i], served.nearest_cost[i] = center, cost
    elif cost < served.second_cost[i]:
        served.second_nearest[i], served.second_cost[i] = center, cost


@step
def replace_center(
    by_site: Neighbors,
    by_point: Neighbors,
    center: int,
    site: int,
    open_sites: Ints,
    center_of: Labels,
    served: Served,
    total: float,
) -> float:
    """Move a centre to a site, touching only the points in the two lists. Returns the change in cost."""
    old_site = open_sites[center]
    open_sites[center] = site
    center_of[old_site] = -1
    center_of[site] = center
    change = 0.0
    for listed in (old_site, site):
        for e in range(by_site.starts[listed], by_site.starts[listed + 1]):
            i = by_site.points[e]
            before = served.nearest_cost[i]
            had_it = served.nearest[i] == center or served.second_nearest[i] == center
            if listed == old_site and had_it:
                count_point(served, i, -1)
                served.nearest[i] = served.second_nearest[i] = -1
                served.nearest_cost[i] = served.second_cost[i] = np.inf
                for f in range(by_point.starts[i], by_point.starts[i + 1]):
                    other = center_of[np.uint32(by_point.points[np.uint64(f)])]
                    if other >= 0:
                        offer(served, i, other, by_point.values[f])
            elif listed == site and not had_it and by_site.values[e] < served.second_cost[i]:
                count_point(served, i, -1)
                offer(served, i, center, by_site.values[e])
            else:
                continue
            if served.second_cost[i] - served.nearest_cost[i] > total:
                served.second_nearest[i], served.second_cost[i] = -1, np.inf
            count_point(served, i, 1)
            change += served.nearest_cost[i] - before
    return change


@kernel
def swap_eagerly(
    by_site: Neighbors,
    by_point: Neighbors,
    open_sites: Ints,
    center_of: Labels,
    served: Served,
    n_fixed: int,
    tally: SwapTally,
    total: float,
    least_gain: float,
    site: int,
    quiet: int,
    work: int,
) -> tuple[int, int]:
    """Visit the sites in a circle from `site`, and make each swap that helps, until `work` entries have been read.

    `quiet` counts the sites since the last swap: once it reaches their number, no swap helps. Returns both.
    """
    n_sites = len(center_of)
    cheapest = _cheapest_removal(served, n_fixed)
    while quiet < n_sites and work > 0:
        site = (site + 1) % n_sites
        quiet += 1
        if center_of[site] >= 0:
            continue
        size = by_site.starts[site + 1] - by_site.starts[site] + 1
        work -= size
        gain, center = best_swap(by_site, site, served, n_fixed, cheapest, tally)
        if gain > least_gain:
            old_site, target = open_sites[center], site
            for _ in range(2):  # a gain that was only rounding in `removal_loss` is undone, so the search cannot cycle
                change = replace_center(by_site, by_point, center, target, open_sites, center_of, served, total)
                if target == site and change < -least_gain:
                    quiet = 0
                    break
                target = old_site
            cheapest = _cheapest_removal(served, n_fixed)
            work -= len(open_sites) + size * len(by_point.points) // len(served.nearest)
    return site, quiet
