"""From a witness to a lower bound. Nothing here searches, and nothing here trusts the witness.

Each function takes the problem as posed and returns a number that no choice of centres can beat. The proofs are in
docs/certificates.md. Below, k counts the centres that are not fixed.
"""

import math

import numpy as np

from foci._support.arrays import Floats, Ints
from foci._support.tolerances import DISTANCE_ERROR, EPSILON, NEARLY_WHOLE, RADIUS_ERROR, TRIANGLE_ERROR
from foci.problem.problem import Problem, cost_at_fixed
from foci.spaces.batches import neighbor_batches


def multiplier_bound(problem: Problem, multipliers: Floats, whole: bool) -> float:
    """Sums over finite candidates, for any costs: Σλ − the k largest ρ_j, where ρ_j = Σ_i max(0, λ_i − cost_ij).

    With `whole` it looks whether the costs are whole numbers, and rounds up if they are.
    """
    at_fixed = cost_at_fixed(problem)
    multipliers = np.minimum(multipliers, at_fixed)
    # Capping each cost at ⌈λ_i⌉ changes no gain and cannot raise the optimum, so costlier pairs need not be whole.
    reach = np.ceil(multipliers) if whole else multipliers
    gains, fraction = _gains(problem, problem.sites, problem.weights, multipliers, reach)
    bound = lagrangian(multipliers, _largest(problem, gains))
    fraction = max(fraction, _fraction(np.minimum(at_fixed, reach)))
    if whole and fraction <= NEARLY_WHOLE:
        return math.ceil(bound) * (1 - DISTANCE_ERROR if fraction else 1.0)
    return bound


def point_multiplier_bound(problem: Problem, multipliers: Floats, parts: Ints) -> float:
    """Sums in a metric, wherever centres may lie: the Lagrangian bound of each part, with its points as sites.

    Some point of a cluster, taken as its centre, costs at most 1 / `point_discount` times the best centre. The optima
    of disjoint parts, each with all k centres, add up to at most the optimum of the whole.
    """
    multipliers = np.minimum(multipliers, cost_at_fixed(problem))
    counted = np.flatnonzero(multipliers)
    if not len(counted):
        return 0.0
    counted = counted[np.argsort(parts[counted], kind="stable")]
    bounds = []
    for rows in np.split(counted, np.flatnonzero(np.diff(parts[counted])) + 1):
        part = problem.on_rows(rows, problem.weights[rows])
        assert part.space.own_sites is not None
        weights = point_discount(problem) * part.weights
        gains, _ = _gains(part, part.space.own_sites, weights, multipliers[rows], multipliers[rows])
        bounds.append(lagrangian(multipliers[rows], _largest(problem, gains)))
    return math.fsum(bounds) * (1 - TRIANGLE_ERROR)


def point_discount(problem: Problem) -> float:
    is_squared_and_not_euclidean = problem.objective.power == 2 and problem.space.metric != "euclidean"
    return 1 / 4 if is_squared_and_not_euclidean else 1 / 2


def packing_bound(problem: Problem, rows: Ints, weights: Floats, radius: float, reach: float) -> float:
    """k-center over finite candidates, for any distances.

    If no fixed centre is within `radius` of these points, and the k heaviest balls of that radius hold less than all
    their weight, one of them is served from farther away: from at least the next distance, looked for up to `reach`.
    """
    some = problem.on_rows(rows, np.ones(len(rows)))
    bound = min(reach, cost_at_fixed(some).min())
    loads = [np.empty(0)]
    for near in neighbor_batches(some.space, problem.sites, np.full(len(rows), reach)):
        is_inside = near.values <= radius
        loads.append(_sum_by_site(near.starts, weights[near.points] * is_inside))
        bound = near.values.min(where=~is_inside, initial=bound)
    if bound <= radius or not lagrangian(weights, _largest(problem, np.concatenate(loads))):
        return 0.0
    return float(bound if bound == math.floor(bound) else bound * (1 - DISTANCE_ERROR))


def spread_bound(problem: Problem, rows: Ints) -> float:
    """k-center in a metric, wherever centres may lie.

    Of more than k points, one goes to a fixed centre or two share a centre, which is half their distance from one.
    """
    if len(rows) <= problem.k - len(problem.fixed):
        return 0.0
    some = problem.on_rows(rows, np.ones(len(rows)))
    assert some.space.own_sites is not None
    least = some.space.nearest(some.space.own_sites, 2)[1][:, 1].min()  # the nearest is the point itself
    # 1 − cos is no metric, but it is half the square of the chord, which is one.
    shared = least / 4 if problem.space.metric == "cosine" else least / 2
    return float(min(shared * (1 - TRIANGLE_ERROR), cost_at_fixed(some).min() * (1 - DISTANCE_ERROR)))


def lagrangian(multipliers: Floats, gains: Floats) -> float:
    """Σλ − Σ gains, less all that rounding could have added, and at least 0."""
    paid, gained = multipliers.sum(), gains.sum()
    # Both are sums of non-negative terms, each of which went through at most this many roundings.
    roundings = len(multipliers) + len(gains) + 4
    bound = (paid - gained - roundings * EPSILON * (paid + gained)) * (1 - DISTANCE_ERROR)
    return float(bound) if bound > 0 else 0.0


def _gains(problem: Problem, sites: Ints, weights: Floats, multipliers: Floats, reach: Floats) -> tuple[Floats, float]:
    """Each site's ρ, and how far from whole the costs up to `reach` are."""
    radii = (reach / weights) ** (1 / problem.objective.power) * (1 + RADIUS_ERROR)
    gains = [np.empty(0)]
    fraction = 0.0
    for near in neighbor_batches(problem.space, sites, radii):
        costs = problem.objective.costs(near.values, weights[near.points])
        gains.append(_sum_by_site(near.starts, np.maximum(multipliers[near.points] - costs, 0)))
        if fraction <= DISTANCE_ERROR:
            fraction = max(fraction, _fraction(costs))
    return np.concatenate(gains), fraction


def _largest(problem: Problem, gains: Floats) -> Floats:
    return np.sort(gains)[::-1][: problem.k - len(problem.fixed)]


def _sum_by_site(starts: Ints, terms: Floats) -> Floats:
    sums = np.zeros(len(starts) - 1)
    has_points = np.diff(starts) > 0
    sums[has_points] = np.add.reduceat(terms, starts[:-1][has_points])
    return sums


def _fraction(costs: Floats) -> float:
    """The largest relative step from a cost to a whole number. The square of a rounded root is off by about 1e-16."""
    return float(np.max(np.abs(costs - np.rint(costs)) / np.maximum(costs, 1e-300), initial=0))
