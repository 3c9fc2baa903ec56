"""Branch and bound over the partitions of a tiny input, for any objective. Time is exponential in n.

Points are placed one at a time. A cluster's cost never falls as it grows, and under a sum two parts together cost at
least what they do apart. So the points still to place add at least their own optimum, which is found first, for ever
longer tails of the order (Brusco, 2006).
"""

import operator
from collections.abc import Callable

import numpy as np

from foci._support.arrays import Floats, Ints, Labels
from foci._support.budget import Budget, OutOfTime
from foci.exact.cluster_costs import ClusterCost, cluster_cost
from foci.methods.base import Run
from foci.methods.incumbent import goal_for
from foci.methods.plan import Step
from foci.problem.problem import Problem

_NODES_PER_REPORT = 256


def best_partition(problem: Problem, labels: Labels, eps: float, run: Run) -> tuple[Labels, float]:
    """Labels no worse than these and within 1 + eps of the best, unless time runs out; and a lower bound."""
    run.begin(Step("branch and bound on partitions"))
    space = problem.space
    assert space.own_sites is not None
    table = space.distances(space.own_sites)
    order = _farthest_first(table)
    to_fixed = space.distances(problem.fixed, order) if len(problem.fixed) else np.empty((len(order), 0))
    cost_of = cluster_cost(problem, order, np.maximum(table, table.T)[np.ix_(order, order)])
    fixed_costs = problem.objective.costs(to_fixed, problem.weights[order, None]).tolist()
    search = _PartitionSearch(cost_of, fixed_costs, problem, run.budget)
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


class _PartitionSearch:
    def __init__(self, cost_of: ClusterCost, to_fixed: list[list[float]], problem: Problem, budget: Budget) -> None:
        self.cost_of, self.to_fixed, self.budget = cost_of, to_fixed, budget
        self.n, self.k, self.n_fixed = len(to_fixed), problem.k, len(problem.fixed)
        self.is_sum = problem.objective.is_sum
        self.join: Callable[[float, float], float] = operator.add if self.is_sum else max
        self.tails = [0.0] * (self.n + 1)
        """At most what the points from each one on cost by themselves."""
        self.labels = [0] * self.n
        self.members, self.costs = [0] * self.k, [0.0] * self.k
        self.nodes = 0

    def solve(self, given: list[int], eps: float) -> tuple[list[int], float]:
        self.best = given
        for first in range(self.n - 1, -1, -1) if self.is_sum else [0]:
            self.eps = 0 if first else eps
            self.best, self.goal = given, goal_for(self._cost(given, first), self.eps)
            try:
                self._place(first, self.n_fixed, 0.0)
            except OutOfTime:
                return given if first else self.best, self.tails[first + 1]
            self.tails[first] = self.goal
        return self.best, self.goal

    def _cost(self, labels: list[int], first: int) -> float:
        total = 0.0
        members = [0] * self.k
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
        if self.nodes % _NODES_PER_REPORT == 1:
            self.budget.report("branching", self.nodes)
            if self.budget.expired():
                raise OutOfTime
        members, costs = self.members, self.costs
        options = []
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
            self.labels[point] = cluster
            members[cluster] |= 1 << point
            costs[cluster] = cost
            self._place(point + 1, max(n_used, cluster + 1), grown)
            members[cluster], costs[cluster] = before
