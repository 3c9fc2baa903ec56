"""Exact p-swap for sums: find a swap of at most p centres that lowers the cost, or show that there is none.

After p removals a point still has one of its p + 1 nearest centres, so only sites nearer than the last of those matter
to it. For each set of centres to remove, the search looks for as many sites that together save more than the removal
costs. Savings are submodular, so those of single sites bound that of a set, and few sets are ever costed. Nothing
requires the sites to be near the centres that leave.

The worst case is C(k, p)·C(sites, p)·n steps. Memory is linear, beyond cost lists of bounded size.

Arya, Garg, Khandekar, Meyerson, Munagala and Pandit, "Local search heuristics for k-median and facility location
problems", 2004.
"""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from foci.arrays import Centers, Floats, Ints
from foci.budget import Budget
from foci.kernels.multiswap import CostLists, add_orphan_gains, next_pair, single_gains
from foci.problem import Problem
from foci.spaces.base import Neighbors, TooManyNeighbors

LEAST_GAIN = 1e-12
"""Smaller relative gains are rounding, and do not count."""

_MOST_PAIRS = 2**23  # in the cost lists at one time
_MOST_STEPS = 1e13


def improving_swap(problem: Problem, centers: Centers, p: int, budget: Budget) -> Centers | None:
    """The centres after one helpful swap of at most p of them; None if there is none, or if the budget expired."""
    p = min(p, len(centers) - len(problem.fixed))
    if p == 0:
        return None
    search = _Search(problem, centers, p, budget)
    if search.target == 0:
        return None
    for sites, neighbors in _site_groups(problem, search.reach, p):
        search.load(neighbors)
        for size in range(1, p + 1):
            for removed in combinations(range(len(problem.fixed), len(centers)), size):
                added = search.replacements(removed)
                if added is not None:
                    return swapped(problem, centers, removed, sites[added])
                if budget.expired():
                    return None
    return None


def swapped(problem: Problem, centers: Centers, removed: tuple[int, ...], added: Ints) -> Centers:
    """The centres with sites in the places `removed`. If there are fewer sites than places, the rest stay."""
    centers = centers.copy()
    centers[list(removed[: len(added)])] = problem.centers_at(added)
    return centers


def refuse_if_hopeless(problem: Problem, p: int, has_time_limit: bool) -> None:
    """Raise ValueError if nothing would stop the search and one pass would take hours even on easy data."""
    movable = problem.k - len(problem.fixed)
    size = min(p, movable, len(problem.sites) - movable)
    if has_time_limit or size < 2:
        return
    # Sites in the clusters that lose their centre can rarely be ruled out one by one.
    share = size / problem.k
    points, sites = len(problem.space), len(problem.sites)
    log_additions = _log_choose(max(size, sites * share), size) + math.log(points * share)
    if _log_choose(movable, size) + max(log_additions, math.log(30_000 + points + sites)) > math.log(_MOST_STEPS):
        raise ValueError(
            f"Swap({p}) cannot finish with {movable:,} centres to move among {sites:,} candidates: there are too many "
            "swaps to rule out. Lower p, give fewer candidates, or set time_limit to search without a guarantee."
        )


def _log_choose(count: float, size: int) -> float:
    return math.lgamma(count + 1) - math.lgamma(size + 1) - math.lgamma(count - size + 1)


def _site_groups(problem: Problem, reach: Floats, p: int) -> Iterator[tuple[Ints, Neighbors]]:
    """Groups of sites whose lists fit in memory, such that any p sites share a group."""
    space, sites = problem.space, problem.sites
    try:
        neighbors = space.neighbors(sites, reach, limit=_MOST_PAIRS)
    except TooManyNeighbors:
        blocks = np.array_split(sites, min(len(sites), math.ceil(p * len(sites) * len(space) / _MOST_PAIRS)))
        for chosen in combinations(blocks, min(p, len(blocks))):
            group = np.concatenate(chosen)
            yield group, space.neighbors(group, reach)
    else:
        yield sites, neighbors


class _Search:
    """The swaps of one set of centres. Sites are numbered by their place in the loaded lists."""

    def __init__(self, problem: Problem, centers: Centers, p: int, budget: Budget) -> None:
        self.problem, self.budget, self.k = problem, budget, len(centers)
        self.labels, distances = problem.space.nearest(centers, p + 1)
        self.reach = np.ascontiguousarray(distances[:, p])
        costs = problem.objective.costs(distances, problem.weights[:, None])
        total = costs[:, 0].sum()
        self.is_stranded = math.isinf(total)
        if self.is_stranded:  # any finite cost is better, so only count the points out of reach
            self.costs, self.target = np.isinf(costs).astype(float), 0.5
        else:  # one point at this cap spoils a swap, so the cap changes no verdict and keeps the sums finite
            self.costs, self.target = np.minimum(costs, 2 * total), total * (1 - LEAST_GAIN)
        self.paid = np.ascontiguousarray(self.costs[:, 0])

    def load(self, neighbors: Neighbors) -> None:
        from scipy.sparse import csr_array

        starts, points, distances = neighbors
        costs = self.problem.objective.costs(distances, self.problem.weights[points])
        self.by_site = CostLists(starts, points, np.zeros_like(costs) if self.is_stranded else costs)
        table = csr_array((self.by_site.costs, points, starts), shape=(len(starts) - 1, len(self.paid))).tocsc()
        self.by_point = CostLists(table.indptr.astype(np.int64), table.indices.astype(np.int32), table.data)
        self.sites = np.arange(len(starts) - 1)
        self.gains = self._gains(self.paid, self.sites)

    def replacements(self, removed: tuple[int, ...]) -> list[int] | None:
        """Sites, one for each of these centres, that would serve better than they do."""
        is_removed = np.zeros(self.k + 1, bool)  # the last stands for label −1, no centre
        is_removed[list(removed)] = True
        orphans = np.flatnonzero(is_removed[self.labels[:, 0]])
        paid, gains = self.paid.copy(), self.gains.copy()
        paid[orphans] = self.costs[orphans, is_removed[self.labels[orphans]].argmin(axis=1)]
        add_orphan_gains(self.by_point, orphans, self.paid, paid, gains)
        for added in self._promising(paid, self.sites, gains, len(removed)):
            # Savings can dwarf the cost and round badly, so the verdict comes from the cost itself.
            if self._after_opening(paid, added).sum() < self.target:
                return added
        return None

    def _promising(self, paid: Floats, sites: Ints, gains: Floats, count: int) -> Iterator[list[int]]:
        """The sets of `count` sites whose savings bring the total of `paid` below the target."""
        needed = paid.sum() - self.target
        useful = np.flatnonzero(gains > max(0, needed - (count - 1) * gains.max(initial=0)))
        order = useful[np.argsort(-gains[useful], kind="stable")]
        sites, gains = sites[order], gains[order]
        if count == 1:
            yield from ([site] for site in sites)
        elif count == 2:
            cursor = np.zeros(2, np.int64)
            while cursor[0] < len(sites) and not self.budget.expired():
                if next_pair(self.by_site, paid, sites, gains, needed, cursor, paid.copy()):
                    yield list(sites[cursor])
        else:
            for first in range(len(sites) - count + 1):
                if gains[first : first + count].sum() <= needed or self.budget.expired():
                    return
                lowered, later = self._after_opening(paid, [sites[first]]), sites[first + 1 :]
                for others in self._promising(lowered, later, self._gains(lowered, later), count - 1):
                    yield [sites[first], *others]

    def _gains(self, paid: Floats, sites: Ints) -> Floats:
        gains = np.empty(len(sites))
        single_gains(self.by_site, paid, sites, gains)
        return gains

    def _after_opening(self, paid: Floats, sites: list[int]) -> Floats:
        starts, points, costs = self.by_site
        paid = paid.copy()
        for site in sites:
            entries = slice(starts[site], starts[site + 1])
            paid[points[entries]] = np.minimum(paid[points[entries]], costs[entries])
        return paid
