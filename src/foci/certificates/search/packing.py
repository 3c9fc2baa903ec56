"""The search for a fractional packing, which bounds k-center over finite candidates for any distances.

If points carry weights y ≥ 0, and no k sites together have all of Σy within r, the optimum exceeds r. That is the price
bound with cost 0 within r, so the same ascent finds y. The search bisects on r. On large inputs it weighs only a set of
hard points, and adds those that the sites it opened leave uncovered.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Floats, Ints, Labels, first_of_each
from foci._support.budget import Budget
from foci.kernels.lists import Neighbors
from foci.lagrangian.ascent import Step, ascend, largest, most_used
from foci.lagrangian.lists import LARGEST_TABLE, OutOfTime, Pairs, gains_at
from foci.problem.problem import Problem, cost_at_fixed
from foci.spaces.batches import neighbor_batches

# Steps in a climb, the first rise of the radius, and how finely it is bisected: a rough search, then patient ones.
_PHASES = ((200, 0.25, 0.01), (1000, 0.002, 0.002), (5000, 0.0005, 0.0005))
_FIRST_STEP = 0.2
_FEW_PAIRS = 300_000
_MOST_SITES = 20_000  # or 50 for each centre
_ROWS_FOR_EACH_STEP = 200  # how many rows to look through for hard ones
_SURPLUS = 1e-7  # far above the checker's margin for rounding
_TRIES_WITH_OTHER_SITES = 8


class Packing(NamedTuple):
    rows: Ints
    weights: Floats
    radius: float
    bound: float
    """A distance above `radius` such that no site lies between the two from any of `rows`."""


def search_packing(problem: Problem, centers: Ints, spread: Ints, proved: float, budget: Budget) -> Iterator[Packing]:
    """Ever better packings, from about `proved` up, until one meets the cost of `centers` or none is found.

    `spread` holds any rows that are known to lie far apart.
    """
    proved *= 0.99  # the same bound is worth proving again, without the triangle inequality and its margin
    with suppress(OutOfTime):
        packer = _Packer(problem, centers, spread, budget)
        for steps, rise, precision in _PHASES:
            ceiling = packer.cost
            while ceiling > proved * (1 + (1e-9 if ceiling == packer.cost else precision)):
                # Round radii would fall on distances, where rounding decides what is inside.
                radius = min((proved + ceiling) / 2, proved * (1 + rise) or ceiling) * (1 - 1e-8)
                if ceiling <= proved * (1 + precision):
                    radius = ceiling * (1 - 1e-10)
                if packing := packer.pack(radius, steps):
                    proved, rise = packing.bound, 2 * rise
                    yield packing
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
        self.shuffled = rng.permutation(m)[: max(_MOST_SITES, 50 * self.k)]
        self._keep_sites(np.flatnonzero(np.isin(self.sites, centers)), self.shuffled[:0])
        self.rows_in_turn = _in_turn(np.argsort(-distances.ravel())[: n // 10], rng.permutation(n))
        self.hard, self.weights = np.empty(0, np.int64), np.empty(0)
        is_small = n * m <= max(LARGEST_TABLE, _FEW_PAIRS * self.k) or n <= 10 * self.k
        self._add(np.arange(n) if is_small else np.union1d(spread, _worst_of_each(labels, distances, problem.k + 1)))

    def pack(self, radius: float, steps: int) -> Packing | None:
        tries = 0
        while tries < _TRIES_WITH_OTHER_SITES:
            lists, listed, copies = self._distinct_balls(radius)
            has_surplus, usage = self._climb(lists, copies, radius, steps)
            used = most_used(usage, 16 * self.k)
            if has_surplus:
                loads, bound = self._weigh_all_sites(radius)
                self._keep_sites(listed[used], np.unique(-loads, return_index=True)[1])
                if loads[largest(loads, self.k)].sum() < (1 - _SURPLUS / 2) * self.weights.sum():
                    kept = self.weights > 0
                    return Packing(self.hard[kept], self.weights[kept], radius, bound)
                tries += 1
            elif not self._add_uncovered(self.sites[listed[used]], usage[used], radius, steps):
                break
        return None

    def _distinct_balls(self, radius: float) -> tuple[Neighbors, Ints, Ints]:
        """The kept sites' balls, at most two alike; their positions among the sites; and how many each stands for.

        The second copy lets the climb open a ball twice, which presses its load down to the others'.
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

    def _climb(self, lists: Neighbors, copies: Ints, radius: float, steps: int) -> tuple[bool, Floats]:
        """Whether the weights came to outweigh the k heaviest listed balls, and each site's share of being open."""
        caps = np.where(self.to_fixed[self.hard] > radius, np.inf, 0)
        start = np.minimum(self.weights / (self.weights.mean() or 1) + 2 / steps, caps)
        # With sites left out, a narrow surplus would not survive their weighing.
        soonest = 0 if copies.sum() == len(self.sites) == len(self.order) else 0.7
        if (seconds := self.pairs.spare_seconds - self.pairs.pass_seconds) <= 0:
            raise OutOfTime
        usage, total, has_surplus = np.zeros(lists.n_sites), 0.0, False
        for step in ascend(lists, start, caps, self.k, _FIRST_STEP, steps, seconds, stride=1):
            usage[step.opened] += step.progress
            total += step.progress
            if step.value > 0 and self._heaviest(step, copies) < (1 - _SURPLUS) * step.multipliers.sum():
                self.weights, has_surplus = step.multipliers, True
            elif not has_surplus:
                self.weights = step.multipliers
                if step.shortfall.max(where=caps > 0, initial=0) <= 0:  # the opened sites are a cover
                    return False, np.bincount(step.opened, minlength=lists.n_sites).astype(float)
            if has_surplus and step.progress >= soonest:
                break
        return has_surplus, usage / total

    def _heaviest(self, step: Step, copies: Ints) -> float:
        """The total of the k largest loads, with each ball counted as often as it stands for."""
        heaviest = step.opened[np.argsort(-step.gains[step.opened])]
        return float(step.gains[heaviest] @ np.diff(np.minimum(copies[heaviest].cumsum(), self.k), prepend=0))

    def _weigh_all_sites(self, radius: float) -> tuple[Floats, float]:
        """The weight within `radius` of every site, and the next distance above it, as far as was looked."""
        is_weighed = self.weights > 0
        bound = min(self.cost, 1.25 * radius, self.to_fixed[self.hard[is_weighed]].min())
        loads = [np.empty(0)]
        for near in self.pairs.batches(np.arange(len(self.sites)), np.full(len(self.hard), bound)):
            is_beyond = near.values > radius
            loads.append(gains_at(near._replace(values=np.where(is_beyond, np.inf, 0)), self.weights))
            bound = near.values.min(where=is_beyond & is_weighed[near.points], initial=bound)
        return np.concatenate(loads), float(bound)

    def _add_uncovered(self, opened: Ints, shares: Floats, radius: float, effort: int) -> bool:
        """Make hard the points that these partly open sites cover least, if any is covered less than it needs."""
        if len(self.hard) == len(self.space) or not len(opened):
            return False
        rows = np.union1d(self.hard, self.rows_in_turn[: effort * max(_ROWS_FOR_EACH_STEP, self.k)])
        some, hard = self.space.take(rows), np.searchsorted(rows, self.hard)
        cover, done = np.where(self.to_fixed[rows] <= radius, 1.0, 0.0), 0
        for near in neighbor_batches(some, opened, np.full(len(rows), radius)):
            cover += np.bincount(near.points, shares[done + near.owners()], len(rows))
            done += len(near.starts) - 1
            if self.pairs.spare_seconds <= 0:
                raise OutOfTime
        is_short = cover <= 0.95 * min(cover[hard].min(), 1)
        is_short[hard] = False
        short = np.flatnonzero(is_short)
        if len(short):
            labels, distances = some.take(short).nearest(opened)
            need = np.minimum(distances.ravel(), 2 * radius) - radius * cover[short]
            self._add(rows[short[_worst_of_each(labels, need, max(2 * self.k, len(self.hard) // 4, 16))]])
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
        return Neighbors(near.starts, near.points, np.zeros(len(near.points)))


def _in_turn(some: Ints, others: Ints) -> Ints:
    """One of the first array, then one of the second, which is no shorter, and so on."""
    return np.concatenate([np.column_stack([some, others[: len(some)]]).ravel(), others[len(some) :]])


def _worst_of_each(groups: Labels, badness: Floats, count: int) -> Ints:
    """The positions of the worst of each group, then of the second worst, and so on, up to `count`."""
    groups, badness = groups.ravel(), badness.ravel()
    order = np.lexsort((-badness, groups))
    rank_in_group = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return order[np.lexsort((-badness[order], rank_in_group))[:count]]
