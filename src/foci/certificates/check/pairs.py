"""From a witness to a lower bound, for the objectives without centres.

Neither bound needs the triangle inequality. The proofs are in docs/pairwise.md.
"""

import math

import numpy as np

from foci._support.arrays import Floats, Ints
from foci._support.tolerances import DISTANCE_ERROR, PAIRWISE_SUM_ERROR, RADIUS_ERROR
from foci.problem.problem import Problem
from foci.spaces.batches import neighbor_batches


def apart_bound(problem: Problem, rows: Ints) -> float:
    """diameter: of more than k points two share a cluster, so the least distance among them is a bound."""
    some = problem.space.take(rows)
    assert some.own_sites is not None
    least = float(some.nearest(some.own_sites, 2)[1][:, 1].min()) if len(rows) > problem.k else 0.0
    return least if least == np.floor(least) else least * (1 - DISTANCE_ERROR)


def level_bound(problem: Problem, levels: Floats) -> float:
    """Min-sum: half of (Σ w·√t)² / k − Σ_i Σ_j w_i·w_j·max(0, t_i − cost_ij), over the points whose level t is set."""
    rows, power = np.flatnonzero(levels), problem.objective.power
    if not len(rows):
        return 0.0
    some, weights, levels = problem.space.take(rows), problem.weights[rows], levels[rows]
    assert some.own_sites is not None
    refunds = []
    done = 0
    for near in neighbor_batches(some, some.own_sites, levels ** (1 / power) * (1 + RADIUS_ERROR)):
        shortfalls = np.maximum(levels[near.points] - near.values**power * (1 - DISTANCE_ERROR), 0)
        refunds.append(np.sum(shortfalls * weights[near.points] * weights[done + near.owners()]))
        done += near.n_sites
    paid = np.sum(weights * np.sqrt(levels)) ** 2 / problem.k
    refunded = math.fsum(refunds)
    bound = (paid - refunded - PAIRWISE_SUM_ERROR * (paid + refunded)) / 2
    return float(bound) if bound > 0 else 0.0
