"""Brute force over the partitions of a tiny input, and each cluster's best free centre, computed apart from foci."""

from functools import cache
from itertools import combinations

import numpy as np
from scipy.optimize import minimize


def best_partition(n, k, cluster_cost, is_sum=True):
    """The least total, or largest, `cluster_cost(members)` over all partitions of range(n) into at most k clusters."""
    costs = [0.0] + [cluster_cost([i for i in range(n) if subset >> i & 1]) for subset in range(1, 1 << n)]

    @cache
    def least(subset, count):
        if count == 1 or not subset:
            return costs[subset]
        best, part = costs[subset], subset
        while part:
            if part & subset & -subset:
                rest = least(subset ^ part, count - 1)
                best = min(best, costs[part] + rest if is_sum else max(costs[part], rest))
            part = (part - 1) & subset
        return best

    return least((1 << n) - 1, k)


def ball_radius(rows):
    """By the circumcentres of all small subsets."""
    best = np.linalg.norm(rows - rows[0], axis=1).max()
    for size in range(2, min(len(rows), rows.shape[1] + 1) + 1):
        for subset in combinations(rows, size):
            edges = np.array(subset[1:]) - subset[0]
            center = subset[0] + np.linalg.lstsq(edges, (edges**2).sum(axis=1) / 2)[0]
            best = min(best, np.linalg.norm(rows - center, axis=1).max())
    return best


def median_cost(rows, weights):
    """On a point if no pull is stronger than its weight; else where the smooth cost is least."""
    gaps = rows[:, None] - rows
    lengths = np.linalg.norm(gaps, axis=2)
    pulls = np.einsum("ij,ijk->ik", weights / np.where(lengths > 0, lengths, np.inf), gaps)
    on_points = (lengths @ weights).min()
    if np.any(np.linalg.norm(pulls, axis=1) <= (lengths == 0) @ weights * (1 + 1e-12)):
        return on_points

    def cost_and_slope(center):
        distances = np.linalg.norm(center - rows, axis=1)
        return weights @ distances, (weights / distances) @ (center - rows)

    start = np.average(rows, axis=0, weights=weights) + 1e-3 * lengths.max()
    return min(on_points, minimize(cost_and_slope, start, jac=True, tol=1e-10).fun)


def free_cost(rows, weights, objective, metric="euclidean"):
    """The cost of one cluster at its best free centre."""
    if objective == "kmeans":
        return weights @ ((rows - np.average(rows, axis=0, weights=weights)) ** 2).sum(axis=1)
    if objective == "kcenter":
        return ball_radius(rows) if metric == "euclidean" else np.ptp(rows, axis=0).max() / 2
    if metric == "euclidean":
        return median_cost(rows, weights)
    return np.einsum("j,ijk->ik", weights, abs(rows[:, None] - rows)).min(axis=0).sum()


def free_optimum(rows, weights, k, objective, metric="euclidean"):
    def cluster_cost(members):
        return free_cost(rows[members], weights[members], objective, metric)

    return best_partition(len(rows), k, cluster_cost, objective != "kcenter")


def pair_cost(table, weights, members, objective):
    """The cost of one cluster under a pairwise objective, from a table of all distances."""
    block = table[np.ix_(members, members)]
    if objective == "diameter":
        return block.max(initial=0)
    return weights[members] @ block ** (1 + (objective == "minsum_squared")) @ weights[members] / 2


def pair_optimum(table, weights, k, objective):
    def cluster_cost(members):
        return pair_cost(table, weights, members, objective)

    return best_partition(len(table), k, cluster_cost, objective != "diameter")
