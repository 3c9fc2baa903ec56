"""The search for a fractional packing, which bounds k-center over finite candidates for any distances.

If points carry weights y ≥ 0, and no k sites together have all of Σy within r, the optimum exceeds r. That is the
Lagrangian bound with cost 0 within r, so the same ascent finds y. The search bisects on r. On large inputs it weighs
only a set of hard points, and adds those that the sites it opened leave uncovered.
"""

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from foci._support.arrays import Floats, Ints, Labels, first_of_each
from foci._support.budget import Budget, OutOfTime
from foci._support.tolerances import OPTIMAL_GAP
from foci.certificates.search.proofs import Proof, witness_of
from foci.certificates.search.tuning import TUNING
from foci.kernels.lists import Neighbors
from foci.lagrangian.ascent import AscentStep, ascend, largest, most_used
from foci.lagrangian.lists import LARGEST_TABLE, Pairs, gains_at
from foci.problem.problem import Problem, cost_at_fixed
from foci.spaces.batches import neighbor_batches

# Round radii would fall on distances, where rounding decides what is inside. So radii are tried just below them.
_BELOW_A_RADIUS, _BELOW_THE_COST = 1 - 1e-8, 1 - 1e-10


def search_packing(problem: Problem, centers: Ints, spread: Ints, proved: float, budget: Budget) -> Iterator[Proof]:
    """Ever better packings, from about `proved` up, until one meets the cost of `centers` or none is found.

    `spread` holds any rows that are known to lie far apart.
    """
    # The same bound is worth proving again, without the triangle inequality and its margin.
    proved *= TUNING.packing_start
    with suppress(OutOfTime):
        packer = _Packer(problem, centers, spread, budget)
        for steps, rise, precision in TUNING.packing_phases:
            ceiling = packer.cost
            while ceiling > proved * (1 + (OPTIMAL_GAP if ceiling == packer.cost else precision)):
                if ceiling <= proved * (1 + precision):
                    radius = ceiling * _BELOW_THE_COST
                else:
                    radius = min((proved + ceiling) / 2, proved * (1 + rise) or ceiling) * _BELOW_A_RADIUS
                if proof := packer.pack(radius, steps):
                    proved = proof.bound
                    rise *= 2
                    yield proof
                else:
                    ceiling = packer.longest_pair


class _Packer:
    def __init__(self, problem: Problem, centers: Ints, spread: Ints, budget: Budget) -> None:
        self.space, self.sites, self.budget = problem.space, problem.sites, budget
        self.k = problem.k - len(problem.fixed)
        rng = np.random.default_rng(0)
        n, m = len(self.space), len(self.sites)
        labels, distances = self.space.nearest(centers)
        self.cost = float(distances.max())
        self.to_fixed = cost_at_fixed(problem)
        self.longest_pair = 0.0
        """The largest distance that counted in the last attempt: no radius down to it would fare differently."""
        self.shuffled = rng.permutation(m)[: max(TUNING.packing_sites, TUNING.packing_sites_per_center * self.k)]
        self._keep_sites(np.flatnonzero(np.isin(self.sites, centers)), self.shuffled[:0])
        self.rows_in_turn = _in_turn(np.argsort(-distances.ravel())[: n // TUNING.farthest_part], rng.permutation(n))
        self.hard, self.weights = np.empty(0, np.int64), np.empty(0)
        has_few_pairs = n * m <= max(LARGEST_TABLE, TUNING.packing_pairs_per_center * self.k)
        if has_few_pairs or n <= TUNING.packing_points_per_center * self.k:
            self._add(np.arange(n))
        else:
            self._add(np.union1d(spread, _worst_of_each(labels, distances, problem.k + 1)))

    def pack(self, radius: float, steps: int) -> Proof | None:
        """A packing at this radius. Its bound is a greater distance, with no site between the two from its rows."""
        tries = 0
        while tries < TUNING.tries_with_other_sites:
            lists, listed, copies = self._distinct_balls(radius)
            has_surplus, usage = self._ascend(lists, copies, radius, steps)
            used = most_used(usage, TUNING.used_sites_per_center * self.k)
            if has_surplus:
                loads, bound = self._weigh_all_sites(radius)
                self._keep_sites(listed[used], np.unique(-loads, return_index=True)[1])
                if loads[largest(loads, self.k)].sum() < (1 - TUNING.surplus / 2) * self.weights.sum():
                    kept = self.weights > 0
                    rows, weights = self.hard[kept], self.weights[kept]
                    return Proof(bound, witness_of("packing", rows=rows, weights=weights, radius=radius, reach=bound))
                tries += 1
            elif not self._add_uncovered(self.sites[listed[used]], usage[used], radius, steps):
                break
        return None

    def _distinct_balls(self, radius: float) -> tuple[Neighbors, Ints, Ints]:
        """The kept sites' balls, at most two alike; their positions among the sites; and how many each stands for.

        The second copy lets the ascent open a ball twice, which presses its load down to the others'.
        """
        self.longest_pair = float(self.to_fixed.max(where=self.to_fixed <= radius, initial=0))
        lists = self.pairs.gather(self.order, np.full(len(self.hard), radius), self._as_balls)
        # Under random weights, only balls that hold the same points have the same load.
        loads = gains_at(lists, np.random.default_rng(0).integers(1 << 32, size=len(self.hard)).astype(float))
        _, firsts, counts = np.unique(loads, return_index=True, return_counts=True)
        if lists.n_sites < len(self.sites):
            counts = counts * math.ceil(len(self.sites) / lists.n_sites)
        kept = np.append(firsts, firsts[counts > 1])
        return lists.subset(kept), self.order[kept], np.append((counts + 1) // 2, counts[counts > 1] // 2)

    def _ascend(self, lists: Neighbors, copies: Ints, radius: float, steps: int) -> tuple[bool, Floats]:
        """Whether the weights came to outweigh the k heaviest listed balls, and each site's share of being open."""
        caps = np.where(self.to_fixed[self.hard] > radius, np.inf, 0)
        start = np.minimum(self.weights / (self.weights.mean() or 1) + 2 / steps, caps)
        # With sites left out, a narrow surplus would not survive their weighing.
        soonest = 0 if copies.sum() == len(self.sites) == len(self.order) else TUNING.soonest_surplus
        if (seconds := self.pairs.spare_seconds - self.pairs.pass_seconds) <= 0:
            raise OutOfTime
        usage = np.zeros(lists.n_sites)
        total = 0.0
        has_surplus = False
        for step in ascend(lists, start, caps, self.k, TUNING.packing_first_step, steps, seconds, stride=1):
            usage[step.opened] += step.progress
            total += step.progress
            if step.value > 0 and self._heaviest(step, copies) < (1 - TUNING.surplus) * step.multipliers.sum():
                self.weights = step.multipliers
                has_surplus = True
            elif not has_surplus:
                self.weights = step.multipliers
                if step.subgradient.max(where=caps > 0, initial=0) <= 0:  # the opened sites are a cover
                    return False, np.bincount(step.opened, minlength=lists.n_sites).astype(float)
            if has_surplus and step.progress >= soonest:
                break
        return has_surplus, usage / total

    def _heaviest(self, step: AscentStep, copies: Ints) -> float:
        """The total of the k largest loads, with each ball counted as often as it stands for."""
        heaviest = step.opened[np.argsort(-step.gains[step.opened])]
        return float(step.gains[heaviest] @ np.diff(np.minimum(copies[heaviest].cumsum(), self.k), prepend=0))

    def _weigh_all_sites(self, radius: float) -> tuple[Floats, float]:
        """The weight within `radius` of every site, and the next distance above it, as far as was looked."""
        is_weighed = self.weights > 0
        bound = min(self.cost, TUNING.next_distance_reach * radius, self.to_fixed[self.hard[is_weighed]].min())
        loads = [np.empty(0)]
        for near in self.pairs.batches(np.arange(len(self.sites)), np.full(len(self.hard), bound)):
            is_beyond = near.values > radius
            loads.append(gains_at(near._replace(values=np.where(is_beyond, np.inf, 0)), self.weights))
            bound = near.values.min(where=is_beyond & is_weighed[near.points], initial=bound)
        return np.concatenate(loads), float(bound)

    def _add_uncovered(self, opened: Ints, shares: Floats, radius: float, steps: int) -> bool:
        """Make hard the points that these partly open sites cover least, if any is covered less than it needs."""
        if len(self.hard) == len(self.space) or not len(opened):
            return False
        rows = np.union1d(self.hard, self.rows_in_turn[: steps * max(TUNING.rows_per_step, self.k)])
        some, hard = self.space.take(rows), np.searchsorted(rows, self.hard)
        cover = np.where(self.to_fixed[rows] <= radius, 1.0, 0.0)
        done = 0
        for near in neighbor_batches(some, opened, np.full(len(rows), radius)):
            cover += np.bincount(near.points, shares[done + near.owners()], len(rows))
            done += near.n_sites
            if self.pairs.spare_seconds <= 0:
                raise OutOfTime
        is_short = cover <= TUNING.short_cover * min(cover[hard].min(), 1)
        is_short[hard] = False
        short = np.flatnonzero(is_short)
        if len(short):
            labels, distances = some.take(short).nearest(opened)
            need = np.minimum(distances.ravel(), 2 * radius) - radius * cover[short]
            count = max(2 * self.k, len(self.hard) // 4, TUNING.least_new_hard)
            self._add(rows[short[_worst_of_each(labels, need, count)]])
        return len(short) > 0

    def _add(self, rows: Ints) -> None:
        hard = np.append(self.hard, rows)
        weights = np.append(self.weights, np.full(len(rows), self.weights.mean() if len(self.hard) else 1))
        order = np.argsort(hard)
        self.hard, self.weights = hard[order], weights[order]
        space = self.space if len(hard) == len(self.space) else self.space.take(self.hard)
        self.pairs = Pairs(space, self.sites, self.budget)

    def _keep_sites(self, in_use: Ints, heaviest: Ints) -> None:
        most = len(self.shuffled)
        self.order = first_of_each(np.concatenate([in_use, _in_turn(heaviest[:most], self.shuffled)]))[:most]

    def _as_balls(self, near: Neighbors) -> Neighbors:
        self.longest_pair = near.values.max(initial=self.longest_pair)
        return near._replace(values=np.zeros(len(near.points)))


def _in_turn(some: Ints, others: Ints) -> Ints:
    """One of the first array, then one of the second, which is no shorter, and so on."""
    return np.concatenate([np.column_stack([some, others[: len(some)]]).ravel(), others[len(some) :]])


def _worst_of_each(groups: Labels, badness: Floats, count: int) -> Ints:
    """The positions of the worst of each group, then of the second worst, and so on, up to `count`."""
    groups, badness = groups.ravel(), badness.ravel()
    order = np.lexsort((-badness, groups))
    rank_in_group = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return order[np.lexsort((-badness[order], rank_in_group))[:count]]
