"""Swap search for k-center: swap at most p centres at a time, until no such swap lowers the radius.

A swap helps if it leaves every point nearer than the radius to some centre. The points at risk are those whose every
such centre leaves, and the worst-served point is always one. So each set of leaving centres poses a small covering
problem. It is solved exactly for a few *hard* points, and an answer that misses some other point makes that one hard
too. A handful usually settles it, so few distances are computed.

Stable centres earn no factor. Memory is linear, beyond one bit a site for each of a bounded number of hard points.
"""

from functools import reduce
from itertools import combinations
from operator import and_
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Centers, Ints
from foci._support.budget import Budget
from foci.methods.swap.multiswap import largest_swap, swapped
from foci.methods.swap.tuning import SWAP_TUNING, SwapTuning
from foci.problem.problem import Problem
from foci.spaces.assignment import LEAST_GAIN, Assignment


def bottleneck_swaps(
    problem: Problem, centers: Centers, p: int, budget: Budget, tuning: SwapTuning = SWAP_TUNING
) -> Centers:
    """Centres that no swap of at most p improves, or the best so far if the budget expired."""
    swaps = 0
    with budget.interruptible():
        assignment = problem.assign(centers, 2)
        while (better := lowering_swap(problem, centers, p, budget, tuning, assignment)) is not None:
            centers = better
            swaps += 1
            assignment.move(centers)
            budget.report("swapping", swaps)
    return centers


def lowering_swap(
    problem: Problem,
    centers: Centers,
    p: int,
    budget: Budget,
    tuning: SwapTuning = SWAP_TUNING,
    known: Assignment | None = None,
) -> Centers | None:
    """The centres after one swap that lowers the radius; None if there is none, or if the budget expired."""
    for size in range(1, largest_swap(problem, centers, p) + 1):
        assignment = known if known and known.depth == size + 1 else problem.assign(centers, size + 1)
        search = _RadiusSwaps(problem, assignment, budget, tuning)
        if search.radius == 0 or not len(search.sites):
            return None
        for removed in combinations(search.movable, size):
            added = search.replacements(removed)
            if added is not None:
                return swapped(problem, centers, removed, added)
            if budget.cut_short:
                return None
    return None


class _HardPoint(NamedTuple):
    point: int
    guards: frozenset[int]
    """The centres nearer to it than the radius."""
    near: int
    """The sites nearer to it than the radius, one bit each."""


class _RadiusSwaps:
    """The swaps of one centre fewer than the assignment's depth. A set of sites is an integer, with a bit for each."""

    def __init__(self, problem: Problem, assignment: Assignment, budget: Budget, tuning: SwapTuning) -> None:
        self.space, self.budget, self.tuning = problem.space, budget, tuning
        self.k = len(assignment)
        labels, distances = assignment.nearest
        worst = int(distances[:, 0].argmax())
        self.radius = distances[worst, 0] * (1 - LEAST_GAIN)
        self.guards = np.where(distances < self.radius, labels, -1)
        self.sites = problem.sites
        self.hard_points = [self._hard_point(worst)]
        if not self.hard_points[0].near:
            self.sites = self.sites[:0]
        elif assignment.depth == 2:  # the one new centre must come nearer to the worst point
            self.sites = self.sites[self._places(self.hard_points[0].near)]
            self.hard_points = [_HardPoint(worst, frozenset(), (1 << len(self.sites)) - 1)]
        # The likeliest to leave come first: centres that no point depends on, then those near the worst point.
        is_needed = np.isin(np.arange(self.k), self.guards[self.guards[:, 1] < 0, 0])
        order = np.lexsort((self.space.distances_from(np.array([worst]), assignment.centers)[0], is_needed))
        self.movable: list[int] = order[order >= len(problem.fixed)].tolist()

    def replacements(self, removed: tuple[int, ...]) -> Ints | None:
        """Sites, no more than these centres, that cover every point that the others do not."""
        del self.hard_points[1 + self.tuning.most_kept_bits // len(self.sites) :]
        self.removed = frozenset(removed)
        self.exposed = [hard for hard in self.hard_points if hard.guards <= self.removed]
        chosen = self._complete(0, len(removed), (1 << len(self.sites)) - 1)
        return None if chosen is None else self.sites[self._places(chosen)]

    def _complete(self, chosen: int, count: int, allowed: int) -> int | None:
        """Extend `chosen` to a cover, by at most `count` of the `allowed` sites."""
        while not self.budget.expired():
            pending = [hard for hard in self.exposed if not hard.near & chosen]
            if not pending:
                if not self._add_missed_point(chosen):
                    return chosen
                continue
            options = _next_sites([hard.near & allowed for hard in pending], count)
            if not options:
                break
            site = options & -options  # the lowest bit
            if count == 1:
                site = self._most_central(options, pending)
            if (cover := self._complete(chosen | site, count - 1, allowed)) is not None:
                return cover
            allowed ^= site
        return None

    def _add_missed_point(self, chosen: int) -> bool:
        """Make the point that this swap serves worst hard, unless the swap helps."""
        is_gone = np.zeros(self.k + 1, bool)
        is_gone[[*self.removed, -1]] = True
        orphans = np.flatnonzero(is_gone[self.guards[:, 0]])
        orphans = orphans[is_gone[self.guards[orphans]].all(axis=1)]
        distances = self.space.distances(self.sites[self._places(chosen)], orphans).min(axis=1)
        if distances.max() < self.radius:
            return False
        point, guards, near = self._hard_point(int(orphans[distances.argmax()]))
        hard = _HardPoint(point, guards, near & ~chosen)  # should two computations of one distance round apart
        self.hard_points.append(hard)
        self.exposed.append(hard)
        return True

    def _hard_point(self, point: int) -> _HardPoint:
        is_near = self.space.distances_from(np.array([point]), self.sites)[0] < self.radius
        near = int.from_bytes(np.packbits(is_near, bitorder="little").tobytes(), "little")
        return _HardPoint(point, frozenset(self.guards[point].tolist()) - {-1}, near)

    def _most_central(self, options: int, hard_points: list[_HardPoint]) -> int:
        """The site likeliest to cover the other points too, and to lower the radius by much."""
        places = self._places(options)[: 1 + self.tuning.most_distances // len(hard_points)]
        distances = self.space.distances_from(np.array([hard.point for hard in hard_points]), self.sites[places])
        return 1 << int(places[distances.max(axis=0).argmin()])

    def _places(self, sites: int) -> Ints:
        octets = np.frombuffer(sites.to_bytes(len(self.sites) // 8 + 1, "little"), np.uint8)
        return np.flatnonzero(np.unpackbits(octets, bitorder="little"))


def _next_sites(needs: list[int], count: int) -> int:
    """Sites of which one must open if `count` sites are to meet every need; none where that is plainly impossible."""
    if count == 1:
        return reduce(and_, needs)
    needs.sort(key=int.bit_count)
    claimed = 0
    for need in needs:
        if not need & claimed:  # it shares no site with the needs counted so far, so it takes a centre of its own
            claimed |= need
            count -= 1
            if count < 0:
                return 0
    return needs[0]
