"""The search for prices that bound k-median under a norm in low dimension, wherever centres may lie.

Each round climbs on a pool of spots, and then branches on boxes to bound the gain over all of space. The next pool
holds the spots that were used, spots scattered around them, and those where the boxes found a higher gain.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Floats
from foci._support.budget import Budget
from foci._support.threads import thread_count
from foci.certificates.check.bounds import lagrangian
from foci.certificates.check.median_boxes import branch
from foci.kernels.lists import Neighbors
from foci.lagrangian.ascent import ascend, best_step, most_used
from foci.lagrangian.lists import OutOfTime, joined, near_pairs
from foci.lagrangian.multipliers import starting_multipliers
from foci.problem.problem import Problem, cost_at_fixed

_ROUNDS = 24
_SAMPLE = 8000
_DISTANCES_AT_ONCE = 1 << 20


class BoxPrices(NamedTuple):
    bound: float
    multipliers: Floats
    guess: float
    tolerance: float
    check_seconds: float
    used: Floats
    """The spots that the last climb opened."""


def search_box_multipliers(problem: Problem, centers: Floats, budget: Budget) -> Iterator[BoxPrices]:
    """Ever better prices, until they stop improving. The problem's centres are free."""
    with suppress(OutOfTime):
        start = None
        if len(problem.space) > 3 * max(_SAMPLE, 50 * problem.k):
            start = _learned_from_a_sample(problem, centers, budget)
            yield start
        yield from _rounds(problem, centers, start, budget)


def _learned_from_a_sample(problem: Problem, centers: Floats, budget: Budget) -> BoxPrices:
    """Each point takes the price of the nearest in a sample. The bound is an estimate; the checker reads all rows."""
    from scipy.spatial import KDTree

    n, points, shares = len(problem.space), problem.space.coordinates(problem.sites), problem.weights
    # Rows are drawn by weight, so each draw stands for an equal share of it.
    draws = np.random.default_rng(0).multinomial(size := max(_SAMPLE, 50 * problem.k), shares / shares.sum())
    rows = np.flatnonzero(draws)
    sample = problem.on_rows(rows, draws[rows] * (shares.sum() / size))
    found: list[BoxPrices] = []
    with suppress(OutOfTime):
        found.extend(_rounds(sample, centers, None, Budget(min(budget.remaining / 4, 2))))
    if not found:
        raise OutOfTime
    nearest = KDTree(points[rows]).query(points, workers=thread_count())[1]
    # The first round was checked as coarsely as these prices will be.
    best, tolerance, check_seconds = found[-1], found[0].tolerance, found[0].check_seconds * n / len(rows)
    if check_seconds > budget.remaining:
        raise OutOfTime
    multipliers = np.minimum((best.multipliers / sample.weights)[nearest] * shares, cost_at_fixed(problem))
    return BoxPrices(0.9 * best.bound, multipliers, best.guess, tolerance, check_seconds, best.used)


def _rounds(problem: Problem, centers: Floats, start: BoxPrices | None, budget: Budget) -> Iterator[BoxPrices]:
    k, ceilings, rng = problem.k - len(problem.fixed), cost_at_fixed(problem), np.random.default_rng(0)
    points = problem.space.coordinates(problem.sites)
    multipliers, caps, cost = starting_multipliers(problem, centers, ceilings)
    used, found = centers[len(problem.fixed) :], np.empty((0, points.shape[1]))
    best, move, stalls, check_seconds = 0.0, 0.6, 0, 0.0
    if start:
        best, multipliers, _, _, check_seconds, used = start
        move, used = 0.15, used[: 3 * k]
        caps = np.minimum(multipliers * (1 + move), ceilings)
    for _ in range(_ROUNDS if k else 0):
        spots = _pool(problem, points, used, found, multipliers, rng)
        lists = joined(_lists_at(problem, spots, caps, budget, 2.5 * check_seconds), len(points))
        seconds = (budget.remaining - 2.5 * check_seconds) / 3
        top = best_step(ascend(lists, multipliers, caps, k, move / 8, 300, seconds), cost)
        multipliers, guess = top.multipliers, float(top.gains.max(initial=0))
        used, tolerance = spots[most_used(top.usage, max(lists.n_sites // 6, k))], max(0.05 * (1 - best / cost), 2e-5)

        clock, higher, most = Budget(), deque[Floats](maxlen=8 * k), 0.0
        for settled, spot in branch(problem, multipliers, guess, tolerance):
            most = settled
            if spot is not None:
                higher.append(spot)
            if budget.remaining < 1.25 * max(check_seconds, clock.elapsed):
                raise OutOfTime
        bound, check_seconds = lagrangian(multipliers, np.full(k, most)), clock.elapsed

        stalls = 0 if bound > best + 2e-5 * cost else stalls + 1
        if bound > best:
            best = bound
            yield BoxPrices(bound, multipliers, guess, tolerance, check_seconds, used)
        if stalls == 4 or best > (1 - 5e-5) * cost:
            return
        move *= 0.7
        caps = np.minimum(multipliers * (1 + move), ceilings)
        found = rng.permutation(np.reshape(higher, (-1, points.shape[1])))[: 2 * k]


def _pool(
    problem: Problem, points: Floats, used: Floats, found: Floats, multipliers: Floats, rng: np.random.Generator
) -> Floats:
    """Spots, in the order to keep them. A spot in use comes twice, so that its gain is pressed down to the others'."""
    count = max(24 * problem.k, 400)
    rows = rng.integers(len(points), size=count)
    around = used[rng.integers(len(used), size=count)]
    spread = (multipliers / problem.weights)[rows] * np.exp(rng.uniform(-6, -0.5, count))
    scattered = around + spread[:, None] * rng.standard_normal(around.shape)
    others = np.concatenate([scattered, found, np.unique(points[rows[: count // 2]], axis=0)])
    return np.concatenate([used, used[: problem.k], found[: problem.k], rng.permutation(others)])


def _lists_at(problem: Problem, spots: Floats, caps: Floats, budget: Budget, reserve: float) -> Iterator[Neighbors]:
    n = len(caps)
    for some in np.array_split(spots, min(len(spots), 1 + len(spots) * n // _DISTANCES_AT_ONCE)):
        if budget.remaining <= reserve:
            raise OutOfTime
        costs = np.ascontiguousarray(problem.space.distances(some).T) * problem.weights
        yield Neighbors(*near_pairs(costs, caps))
