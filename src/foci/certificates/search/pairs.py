"""The searches for witnesses under the objectives without centres."""

import math

import numpy as np

from foci._support.arrays import Floats, Ints
from foci._support.budget import Budget
from foci.problem.problem import Problem
from foci.spaces.pairs import blocks

_REFERENCES = 1024
_MOST_SORTED = 1 << 22
_ROUNDS = 30
_MOST_RESTARTS = 60


def search_apart(problem: Problem, budget: Budget) -> Ints:
    """k + 1 points far apart: farthest-first from several starts, improved by replacing one of the closest pair."""
    space, own, rng = problem.space, problem.space.own_sites, np.random.default_rng(0)
    assert own is not None
    best, best_gap = own[:0], 0.0
    with budget.interruptible():
        for _ in range(_MOST_RESTARTS if len(space) > problem.k else 0):
            rows = rng.integers(len(space), size=1)
            assignment = problem.assign(own[rows])
            while len(assignment) <= problem.k and assignment.add_farthest(problem.k + 1 - len(assignment), 0.0):
                pass
            rows = np.searchsorted(own, assignment.centers)
            while len(rows) > problem.k:
                labels, distances = space.nearest(own[rows], 2)
                closest = int(distances[rows, 1].argmin())
                if (gap := distances[rows[closest], 1]) > best_gap:
                    best, best_gap = np.sort(rows), gap
                for leaver in (closest, labels[rows[closest], 1]):
                    room = np.where(labels[:, 0] == leaver, distances[:, 1], distances[:, 0])
                    if leaver >= 0 and room.max() > gap * (1 + 1e-4):
                        rows[leaver] = room.argmax()
                        break
                else:
                    break
    return best


def search_levels(problem: Problem, budget: Budget) -> Floats:
    """At the best levels, √t times the weight within t of a point is Σ w·√t / k. That weight is judged on a sample."""
    space, rng, n = problem.space, np.random.default_rng(0), len(problem.space)
    assert space.own_sites is not None
    # The checker meets all pairs of the points that have a level.
    pair_work = space.pair_work + 3 + 40 / problem.k
    if space.metric == "function":  # its pace is anyone's guess
        clock, some = Budget(), rng.permutation(n)[:32]
        space.distances(space.own_sites[some[:4]], some)
        pair_work = max(pair_work, clock.elapsed * 1e9 / (4 * len(some)))
    affordable = math.sqrt(min(budget.remaining, 1e6) * 4e8 / pair_work)
    rows = np.sort(rng.permutation(n)[: max(int(min(affordable, _MOST_SORTED / 64)), 2 * problem.k)])
    references = rng.permutation(rows)[: max(64, min(max(_REFERENCES, 8 * problem.k), _MOST_SORTED // len(rows)))]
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
    low = high * 1e-12
    for _ in range(_ROUNDS if high else 0):
        share = math.sqrt(low) * math.sqrt(high)
        low, high = (share, high) if np.sum(weights * roots_for(share)) > problem.k * share else (low, share)
    levels = np.zeros(n)
    levels[rows] = roots_for(low) ** 2
    return levels
