"""The searches for witnesses under the objectives without centres."""

import math

import numpy as np

from foci._support.arrays import Floats, Ints
from foci._support.budget import Budget
from foci.certificates.search.tuning import TUNING
from foci.problem.problem import Problem
from foci.spaces.pairs import blocks


def search_apart(problem: Problem, budget: Budget) -> Ints:
    """k + 1 points far apart: farthest-first from several starts, improved by replacing one of the closest pair."""
    space, rng = problem.space, np.random.default_rng(0)
    own = space.own_sites
    assert own is not None
    best, best_gap = own[:0], 0.0
    with budget.interruptible():
        for _ in range(TUNING.apart_restarts if len(space) > problem.k else 0):
            assignment = problem.assign(own[rng.integers(len(space), size=1)])
            while len(assignment) <= problem.k and assignment.add_farthest(problem.k + 1 - len(assignment), 0.0):
                pass
            rows = np.searchsorted(own, assignment.centers)
            while len(rows) > problem.k:
                labels, distances = space.nearest(own[rows], 2)
                closest = int(distances[rows, 1].argmin())
                gap = distances[rows[closest], 1]
                if gap > best_gap:
                    best, best_gap = np.sort(rows), gap
                for leaver in (closest, labels[rows[closest], 1]):
                    to_others = np.where(labels[:, 0] == leaver, distances[:, 1], distances[:, 0])
                    if leaver >= 0 and to_others.max() > gap * (1 + TUNING.apart_gain):
                        rows[leaver] = to_others.argmax()
                        break
                else:
                    break
    return best


def search_levels(problem: Problem, budget: Budget) -> Floats:
    """At the best levels, √t times the weight within t of a point is Σ w·√t / k. That weight is judged on a sample."""
    space, rng = problem.space, np.random.default_rng(0)
    assert space.own_sites is not None
    fewest, usual = TUNING.level_references
    count = min(_affordable_rows(problem, budget, rng), TUNING.level_distances / fewest)
    rows = np.sort(rng.permutation(len(space))[: max(int(count), 2 * problem.k)])
    count = min(max(usual, TUNING.level_references_per_center * problem.k), TUNING.level_distances // len(rows))
    references = rng.permutation(rows)[: max(fewest, count)]
    weights = problem.weights[rows]
    table = np.hstack([block for _, block in blocks(space, space.own_sites[references], rows)])
    order = np.argsort(table, axis=1)
    roots = np.take_along_axis(table, order, axis=1) ** (problem.objective.power / 2)
    within = np.cumsum(problem.weights[references][order], axis=1)
    within *= weights.sum() / within[0, -1]
    products, each = roots * within, np.arange(len(rows))

    def roots_for(share: float) -> Floats:
        """Between the last root whose product is at most the share, and the next."""
        last = np.count_nonzero(products[:, 1:] <= share, axis=1)
        following = np.where(last + 1 < len(references), roots[each, np.minimum(last + 1, len(references) - 1)], np.inf)
        return np.minimum(share / within[each, last], following)

    high = float(np.max(products, where=products < np.inf, initial=0))
    low = high * 1e-12  # the bisection is of the logarithm, so it cannot start at 0
    for _ in range(TUNING.level_bisections if high else 0):
        share = math.sqrt(low) * math.sqrt(high)
        if np.sum(weights * roots_for(share)) > problem.k * share:
            low = share
        else:
            high = share
    levels = np.zeros(len(space))
    levels[rows] = roots_for(low) ** 2
    return levels


def _affordable_rows(problem: Problem, budget: Budget, rng: np.random.Generator) -> float:
    """The cost model of the checker, which measures all pairs of the points with a level and lists one in k."""
    space = problem.space
    assert space.own_sites is not None
    pair_work = space.pair_work + 3 + 40 / problem.k
    if space.metric == "function":  # its pace is unknown, so time a few calls
        stopwatch, some = Budget(), rng.permutation(len(space))[:32]
        space.distances(space.own_sites[some[:4]], some)
        pair_work = max(pair_work, stopwatch.elapsed * 1e9 / (4 * len(some)))
    return math.sqrt(max(budget.remaining, 0) * TUNING.level_work_per_second / pair_work)
