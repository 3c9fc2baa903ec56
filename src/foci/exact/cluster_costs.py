"""The cost of one cluster of a tiny input, under each objective, for the search over partitions."""

import math
import operator
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from foci._support.arrays import Floats, Ints
from foci.kernels.search.balls import new_ball, smallest_ball
from foci.problem.problem import Problem

ClusterCost = Callable[[int], float]
"""From a set of points, one bit each, to its cost or a lower bound very near it."""

_REMEMBERED = 1 << 18  # clusters
_NEWTON_STEPS = 60
_NO_PULL = 1e-12  # share of the weight
_RIDGE = 1e-12  # keeps the Hessian regular where the points lie on a line
_SAME_COST = 1e-14  # share of the cost


def _points_of(members: int) -> list[int]:
    return [point for point, bit in enumerate(reversed(bin(members))) if bit == "1"]


def cluster_cost(problem: Problem, order: Ints, table: Floats) -> ClusterCost:
    """Bit i stands for the point `order[i]`, and `table` has the distances in that order."""
    name, metric, weights = problem.objective.name, problem.space.metric, problem.weights[order]
    if name == "kcenter" and metric == "euclidean":
        squares, ball = table**2, new_ball(len(table))

        def cost(points: list[int]) -> float:
            return math.sqrt(smallest_ball(squares[np.ix_(points, points)], len(points), ball))

    elif name == "kmedian":
        assert problem.space.own_sites is not None
        rows = problem.space.coordinates(problem.space.own_sites[order])
        rows = (rows - rows[0])[:, np.ptp(rows, axis=0) > 0]

        def cost(points: list[int]) -> float:
            some, shares = rows[points], weights[points]
            if metric == "euclidean":
                return median_floor(some, shares, int((table[np.ix_(points, points)] @ shares).argmin()))
            return float(np.einsum("j,ijk->ik", shares, np.abs(some[:, None] - some)).min(axis=0).sum())

    elif name == "kmeans":
        # The product of two weights could leave float64's range where the cost does not. A power of 2 scales exactly.
        unit = 2.0 ** math.frexp(weights.max())[1]
        in_units = _cost_from_pairs(problem, weights / unit, table)
        return lambda members: unit * in_units(members)

    else:
        return _cost_from_pairs(problem, weights, table)
    return lru_cache(_REMEMBERED)(lambda members: cost(_points_of(members)))


def _cost_from_pairs(problem: Problem, weights: Floats, table: Floats) -> ClusterCost:
    """Means and boxes too have costs that follow from the sum or the largest of their pairs' costs."""
    objective, masses = problem.objective, weights.tolist()
    pairs = objective.costs(table, np.outer(weights, weights)).tolist()
    total = sum if objective.is_sum else max

    @lru_cache(_REMEMBERED)
    def totals(members: int) -> tuple[float, float, tuple[int, ...]]:
        if not members:
            return 0.0, 0.0, ()
        last = members.bit_length() - 1
        paired, mass, points = totals(members ^ 1 << last)
        return total([paired, *map(pairs[last].__getitem__, points)]), mass + masses[last], (*points, last)

    def spherical(paired: float, mass: float) -> float:
        return 2 * paired / (mass + math.sqrt(max(mass * mass - 2 * paired, 0)))

    if objective.is_pairwise or not objective.is_sum:
        share = 1 if objective.is_pairwise else 0.5
        return lambda members: share * totals(members)[0]
    finish = spherical if problem.space.metric == "cosine" else operator.truediv
    return lambda members: finish(*totals(members)[:2])


def median_floor(rows: Floats, weights: Floats, first: int) -> float:
    """A lower bound on the cost at the geometric median, by Newton's method from the row `first`, at best the cheapest.

    The median is within 2·cost / weight of any centre, so it costs at least 1 − 2·pull / weight times as much.
    """
    rows = rows - rows[first]
    mass = weights.sum()
    floor = 0.0
    if rows.shape[1] > len(rows):
        rows = np.linalg.qr(rows.T).R.T
    center, distances = np.zeros(rows.shape[1]), np.linalg.norm(rows, axis=1)
    for _ in range(_NEWTON_STEPS):
        cost = weights @ distances
        shares = weights / np.where(distances > 0, distances, np.inf)
        pull = shares @ (rows - center)
        held = weights[distances == 0].sum()
        excess = np.linalg.norm(pull) - held
        floor = max(floor, cost * (1 - 2 * max(excess, 0) / mass))
        if excess <= _NO_PULL * mass:
            break
        if held:
            move = pull * excess / (excess + held) / shares.sum()
        else:
            units = (rows - center) / distances[:, None]
            move = np.linalg.solve(shares.sum() * (1 + _RIDGE) * np.eye(len(pull)) - (units.T * shares) @ units, pull)
        while weights @ (distances := np.linalg.norm(rows - (center + move), axis=1)) > cost * (1 + _SAME_COST):
            move /= 2
        center = center + move
    return float(floor)
