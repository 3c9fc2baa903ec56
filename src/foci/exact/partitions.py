"""Branch and bound over the partitions of a tiny input, for any objective. Time is exponential in n.

Points are placed one at a time. A cluster's cost never falls as it grows, and under a sum two parts together cost at
least what they do apart. So the points still to place add at least their own optimum, which is found first, for ever
longer tails of the order (Brusco, 2006).
"""

import math
import operator
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from foci._support.arrays import Floats, Ints, Labels
from foci._support.budget import Budget
from foci.kernels.search.balls import new_ball, smallest_ball
from foci.methods.incumbent import goal_for
from foci.problem.problem import Problem

ClusterCost = Callable[[int], float]
"""From a set of points, one bit each, to its cost or a lower bound very near it."""

_REMEMBERED = 1 << 18


class _OutOfTime(Exception):
    pass


def best_partition(problem: Problem, labels: Labels, eps: float, budget: Budget) -> tuple[Labels, float]:
    """Labels no worse than these and within 1 + eps of the best, unless time runs out; and a lower bound."""
    space = problem.space
    assert space.own_sites is not None
    table = space.distances(space.own_sites)
    order = _farthest_first(table)
    to_fixed = space.distances(problem.fixed, order) if len(problem.fixed) else np.empty((len(order), 0))
    search = _Search(
        _cluster_cost(problem, order, np.maximum(table, table.T)[np.ix_(order, order)]),
        problem.objective.costs(to_fixed, problem.weights[order, None]).tolist(),
        problem,
        budget,
    )
    found = labels.copy()
    found[order], lower = search.solve(labels[order].tolist(), eps)
    return found, lower


def _farthest_first(table: Floats) -> Ints:
    order, gaps = [], table[0].copy()
    for _ in table:
        order.append(gaps.argmax())
        gaps = np.minimum(gaps, table[order[-1]]) if len(order) > 1 else table[order[-1]].copy()
        gaps[order] = -1
    return np.array(order)


class _Search:
    def __init__(self, cost_of: ClusterCost, to_fixed: list[list[float]], problem: Problem, budget: Budget) -> None:
        self.cost_of, self.to_fixed, self.budget = cost_of, to_fixed, budget
        self.n, self.k, self.n_fixed, self.is_sum = (
            len(to_fixed),
            problem.k,
            len(problem.fixed),
            problem.objective.is_sum,
        )
        self.join: Callable[[float, float], float] = operator.add if self.is_sum else max
        self.tails = [0.0] * (self.n + 1)
        """At most what the points from each one on cost by themselves."""
        self.labels, self.members, self.costs, self.nodes = [0] * self.n, [0] * self.k, [0.0] * self.k, 0

    def solve(self, given: list[int], eps: float) -> tuple[list[int], float]:
        self.best = given
        for first in range(self.n - 1, -1, -1) if self.is_sum else [0]:
            self.eps = 0 if first else eps
            self.best, self.goal = given, goal_for(self._cost(given, first), self.eps)
            try:
                self._place(first, self.n_fixed, 0.0)
            except _OutOfTime:
                return given if first else self.best, self.tails[first + 1]
            self.tails[first] = self.goal
        return self.best, self.goal

    def _cost(self, labels: list[int], first: int) -> float:
        total, members = 0.0, [0] * self.k
        for point, cluster in list(enumerate(labels))[first:]:
            if cluster < self.n_fixed:
                total = self.join(total, self.to_fixed[point][cluster])
            else:
                members[cluster] |= 1 << point
        for cluster in filter(None, members):
            total = self.join(total, self.cost_of(cluster))
        return total

    def _place(self, point: int, n_used: int, total: float) -> None:
        if point == self.n:
            self.best, self.goal = self.labels.copy(), goal_for(total, self.eps)
            return
        self.nodes += 1
        if self.nodes % 256 == 1:
            self.budget.report("branching", self.nodes)
            if self.budget.expired():
                raise _OutOfTime
        members, costs, options = self.members, self.costs, []
        if self.n_fixed:
            cost = min(self.to_fixed[point])
            options.append((self.join(total, cost), cost, self.to_fixed[point].index(cost)))
        for cluster in range(self.n_fixed, min(n_used + 1, self.k)):  # all empty clusters are alike
            cost = self.cost_of(members[cluster] | 1 << point)
            options.append((total + (cost - costs[cluster]) if self.is_sum else max(total, cost), cost, cluster))
        for grown, cost, cluster in sorted(options):
            if not self.join(grown, self.tails[point + 1]) < self.goal:
                return
            before = members[cluster], costs[cluster]
            self.labels[point], members[cluster], costs[cluster] = cluster, before[0] | 1 << point, cost
            self._place(point + 1, max(n_used, cluster + 1), grown)
            members[cluster], costs[cluster] = before


def _points_of(members: int) -> list[int]:
    return [point for point, bit in enumerate(reversed(bin(members))) if bit == "1"]


def _cluster_cost(problem: Problem, order: Ints, table: Floats) -> ClusterCost:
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
    pairs, total = objective.costs(table, np.outer(weights, weights)).tolist(), sum if objective.is_sum else max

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
    rows, mass, floor = rows - rows[first], weights.sum(), 0.0
    if rows.shape[1] > len(rows):
        rows = np.linalg.qr(rows.T).R.T
    center, distances = np.zeros(rows.shape[1]), np.linalg.norm(rows, axis=1)
    for _ in range(60):
        shares, cost = weights / np.where(distances > 0, distances, np.inf), weights @ distances
        pull, held = shares @ (rows - center), weights[distances == 0].sum()
        excess = np.linalg.norm(pull) - held
        floor = max(floor, cost * (1 - 2 * max(excess, 0) / mass))
        if excess <= 1e-12 * mass:
            break
        if held:
            move = pull * excess / (excess + held) / shares.sum()
        else:
            units = (rows - center) / distances[:, None]
            move = np.linalg.solve(shares.sum() * (1 + 1e-12) * np.eye(len(pull)) - (units.T * shares) @ units, pull)
        while weights @ (distances := np.linalg.norm(rows - (center + move), axis=1)) > cost * (1 + 1e-14):
            move /= 2
        center = center + move
    return float(floor)
