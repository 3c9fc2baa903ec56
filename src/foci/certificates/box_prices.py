"""The search for prices that bound k-median under a norm in low dimension, wherever centres may lie.

Each round climbs on a pool of spots, and then branches on boxes to bound the gain over all of space. The next pool
holds the spots that were used, spots scattered around them, and those where the boxes found a higher gain.
"""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from foci.arrays import Floats
from foci.budget import Budget
from foci.certificates.ascent import climb, highest, most_used
from foci.certificates.box_checker import branch
from foci.certificates.checker import cost_at_fixed, lagrangian
from foci.certificates.lists import Lists, OutOfTime, joined, near_pairs
from foci.certificates.prices import starting_prices
from foci.problem import Problem

_ROUNDS = 24
_DISTANCES_AT_ONCE = 1 << 20


class BoxPrices(NamedTuple):
    bound: float
    prices: Floats
    guess: float
    tolerance: float


def search_box_prices(problem: Problem, centers: Floats, budget: Budget) -> Iterator[BoxPrices]:
    """Ever better prices, until they stop improving. The problem's centres are free."""
    k, ceilings, rng = problem.k - len(problem.fixed), cost_at_fixed(problem), np.random.default_rng(0)
    points = problem.space.coordinates(problem.sites)
    prices, caps, cost = starting_prices(problem, centers, ceilings)
    used, found = centers[len(problem.fixed) :], np.empty((0, points.shape[1]))
    best, move, stalls, check_seconds = 0.0, 0.6, 0, 0.0
    for _ in range(_ROUNDS):
        try:
            spots = _pool(problem, points, used, found, prices, rng)
            lists = joined(_lists_at(problem, spots, caps, budget, 2 * check_seconds), len(points))
            seconds = (budget.remaining - 2.5 * check_seconds) / 3
            top, usage = highest(climb(lists, prices, caps, k, move / 8, 300, seconds), lists, cost)
            prices, guess = top.prices, float(lists.gains(top.prices).max(initial=0))
            tolerance = max(0.05 * (1 - best / cost), 2e-5)
            clock, higher = Budget(), deque[Floats](maxlen=8 * k)
            for most, spot in branch(problem, prices, guess, tolerance):  # noqa: B007
                if spot is not None:
                    higher.append(spot)
                if budget.remaining < 1.25 * max(check_seconds, clock.elapsed):
                    raise OutOfTime
            check_seconds = clock.elapsed
        except OutOfTime:
            return
        bound = lagrangian(prices, np.full(k, most))
        stalls = 0 if bound > best + 2e-5 * cost else stalls + 1
        if bound > best:
            best = bound
            yield BoxPrices(bound, prices, guess, tolerance)
        if stalls == 4 or best > (1 - 5e-5) * cost:
            return
        move *= 0.7
        caps = np.minimum(prices * (1 + move), ceilings)
        used = spots[most_used(usage, max(lists.n_sites // 6, k))]
        found = rng.permutation(np.reshape(higher, (-1, points.shape[1])))[: 2 * k]


def _pool(
    problem: Problem, points: Floats, used: Floats, found: Floats, prices: Floats, rng: np.random.Generator
) -> Floats:
    """Spots, in the order to keep them. A spot in use comes twice, so that its gain is pressed down to the others'."""
    count = max(24 * problem.k, 400)
    rows = rng.integers(len(points), size=count)
    around = used[rng.integers(len(used), size=count)]
    spread = (prices / problem.weights)[rows] * np.exp(rng.uniform(-6, -0.5, count))
    scattered = around + spread[:, None] * rng.standard_normal(around.shape)
    others = np.concatenate([scattered, found, np.unique(points[rows[: count // 2]], axis=0)])
    return np.concatenate([used, used[: problem.k], found[: problem.k], rng.permutation(others)])


def _lists_at(problem: Problem, spots: Floats, caps: Floats, budget: Budget, reserve: float) -> Iterator[Lists]:
    n = len(caps)
    for some in np.array_split(spots, min(len(spots), 1 + len(spots) * n // _DISTANCES_AT_ONCE)):
        if budget.remaining <= reserve:
            raise OutOfTime
        costs = np.ascontiguousarray(problem.space.distances(some).T) * problem.weights
        yield Lists(*near_pairs(costs, caps))
