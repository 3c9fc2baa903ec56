"""Exact p-swap for sums: find a swap of at most p centres that lowers the cost, or show that there is none.

After p removals a point still has one of its p + 1 nearest centres, so only sites nearer than the last of those matter
to it. For each set of centres to remove, the search looks for as many sites that together save more than the removal
costs. Nothing requires them to be near the centres that leave.

The worst case is C(k, p)·C(sites, p)·n steps, but bounds rule out nearly all sets of sites unseen. Memory is linear,
beyond cost lists of bounded size.

Arya, Garg, Khandekar, Meyerson, Munagala and Pandit, "Local search heuristics for k-median and facility location
problems", 2004.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations

import numpy as np

from foci._support.arrays import Centers, Floats, Ints
from foci._support.budget import Budget
from foci.kernels.lists import Neighbors
from foci.kernels.search.multiswap import add_orphan_gains
from foci.lagrangian.lists import gains_at
from foci.methods.swap.openings import Openings
from foci.methods.swap.tuning import SWAP_TUNING, SwapTuning
from foci.problem.problem import Problem
from foci.spaces.assignment import LEAST_GAIN
from foci.spaces.base import TooManyNeighbors
from foci.spaces.batches import neighbor_batches


def improving_swap(
    problem: Problem, centers: Centers, p: int, budget: Budget, tuning: SwapTuning = SWAP_TUNING
) -> Centers | None:
    """The centres after one helpful swap of at most p of them; None if there is none, or if the budget expired."""
    p = largest_swap(problem, centers, p)
    if p == 0:
        return None
    with budget.interruptible():
        search = _SumSwaps(problem, centers, p, budget, tuning)
        if search.target == 0:
            return None
        for sites, neighbors in _site_groups(problem, search.reach, p, tuning.most_pairs):
            search.load(neighbors)
            for size in range(1, p + 1):
                for removed in combinations(range(len(problem.fixed), len(centers)), size):
                    if budget.expired():
                        return None
                    if (added := search.replacements(removed)) is not None:
                        return swapped(problem, centers, removed, sites[added])
    return None


def swapped(problem: Problem, centers: Centers, removed: tuple[int, ...], added: Ints) -> Centers:
    """The centres with sites in the places `removed`. If there are fewer sites than places, the rest stay."""
    centers = centers.copy()
    centers[list(removed[: len(added)])] = problem.centers_at(added)
    return centers


def largest_swap(problem: Problem, centers: Centers, p: int) -> int:
    """p, or less if fewer centres may leave or fewer sites may enter."""
    entering = problem.sites if problem.is_free else np.setdiff1d(problem.sites, centers, assume_unique=True)
    return min(p, len(centers) - len(problem.fixed), len(entering))


def refuse_if_hopeless(problem: Problem, p: int, has_time_limit: bool) -> None:
    if not has_time_limit and is_hopeless(problem, p):
        raise ValueError(
            f"Swap({p}) has too many swaps to rule out, with k = {problem.k:,} and {len(problem.sites):,} candidates. "
            "Lower p, give fewer candidates, or set time_limit: a search that it cuts short has no guarantee."
        )


def is_hopeless(problem: Problem, p: int, tuning: SwapTuning = SWAP_TUNING) -> bool:
    """Whether ruling out all swaps just once would take too long."""
    movable = problem.k - len(problem.fixed)
    entering = len(problem.sites) if problem.is_free else len(problem.sites) - movable
    size = min(p, movable, entering)
    if size < 2:
        return False
    if size > tuning.hopeless_size:
        return True
    removals = math.comb(movable, min(size, movable // 2))
    return removals * _work_of_a_removal(problem, size, tuning) > tuning.hopeless_work


def _work_of_a_removal(problem: Problem, size: int, tuning: SwapTuning) -> int:
    """Rough nanoseconds to settle one set of `size` leaving centres."""
    points, sites = len(problem.space), len(problem.sites)
    nearby_points = max(size, points * size // problem.k)
    nearby_sites = max(size, sites * size // problem.k)
    by_trial = math.comb(nearby_sites, size) * nearby_points
    if not problem.objective.is_sum:
        by_covering = tuning.covering_site_work * nearby_sites * tuning.covering_growth ** (size - 2)
        return tuning.removal_work + min(by_trial, by_covering)
    by_multipliers = tuning.ascent_steps * sites * nearby_points * tuning.ascent_growth ** (size - 2)
    groups = math.comb(max(size, size * sites * nearby_points // tuning.most_pairs), size)
    return groups * (tuning.removal_work + points) + min(by_trial, groups * by_multipliers)


def _site_groups(problem: Problem, reach: Floats, p: int, most_pairs: int) -> Iterator[tuple[Ints, Neighbors]]:
    """Groups of sites whose lists fit in memory, such that any p sites share a group."""
    space, sites = problem.space, problem.sites
    with suppress(TooManyNeighbors):
        yield sites, space.neighbors(sites, reach, limit=most_pairs)
        return
    lengths = [np.diff(batch.starts) for batch in neighbor_batches(space, sites, reach)]
    part_of_site = np.cumsum(np.concatenate(lengths)) * p // most_pairs
    parts = np.split(sites, np.flatnonzero(np.diff(part_of_site)) + 1)
    for chosen in combinations(parts, min(p, len(parts))):
        group = np.concatenate(chosen)
        yield group, space.neighbors(group, reach)


class _SumSwaps:
    """The swaps of one set of centres. Sites are numbered by their place in the loaded lists."""

    def __init__(self, problem: Problem, centers: Centers, p: int, budget: Budget, tuning: SwapTuning) -> None:
        self.problem, self.budget, self.tuning = problem, budget, tuning
        self.k = len(centers)
        self.labels, distances = problem.space.nearest(centers, p + 1)
        self.reach = np.ascontiguousarray(distances[:, p])
        costs = problem.objective.costs(distances, problem.weights[:, None])
        total = costs[:, 0].sum()
        self.is_stranded = math.isinf(total)
        if self.is_stranded:  # any finite cost is better, so only count the points out of reach
            self.costs = np.isinf(costs).astype(float)
            self.target = 0.5
        else:  # one point at this cap spoils a swap, so the cap changes no verdict and keeps the sums finite
            self.costs = np.minimum(costs, 2 * total)
            self.target = total * (1 - LEAST_GAIN)
        self.paid = np.ascontiguousarray(self.costs[:, 0])

    def load(self, neighbors: Neighbors) -> None:
        from scipy.sparse import csr_array

        starts, points, distances = neighbors
        costs = self.problem.objective.costs(distances, self.problem.weights[points])
        lists = Neighbors(starts, points, np.zeros_like(costs) if self.is_stranded else costs)
        table = csr_array((lists.values, points, starts), shape=(lists.n_sites, len(self.paid))).tocsc()
        self.sites_by_point = table.indptr.astype(np.int64), table.indices.astype(np.int32), table.data
        self.gains = gains_at(lists, self.paid)
        self.openings = Openings(lists, self.paid, self.target, self.budget, self.tuning)

    def replacements(self, removed: tuple[int, ...]) -> list[int] | None:
        """Sites, one for each of these centres, that would serve better than they do."""
        is_removed = np.zeros(self.k + 1, bool)  # the last stands for label −1, no centre
        is_removed[list(removed)] = True
        orphans = np.flatnonzero(is_removed[self.labels[:, 0]])
        paid, gains = self.paid.copy(), self.gains.copy()
        paid[orphans] = self.costs[orphans, is_removed[self.labels[orphans]].argmin(axis=1)]
        add_orphan_gains(*self.sites_by_point, orphans, self.paid, paid, gains)
        return self.openings.find(paid, gains, len(removed))
