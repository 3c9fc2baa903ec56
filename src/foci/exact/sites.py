"""The optimum over finite candidates, for any distances.

A sum is one search for k sites. k-center asks the same of each radius in turn: a pair costs 0 within it and 1 beyond,
and the answer to beat costs 1.
"""

from itertools import islice

import numpy as np

from foci._support.arrays import Ints
from foci._support.tolerances import SAME_DISTANCE
from foci.exact.site_branching import SiteBranching
from foci.lagrangian.multipliers import search_multipliers, starting_multipliers
from foci.methods.auto import Auto
from foci.methods.base import Run
from foci.methods.incumbent import Incumbent
from foci.methods.plan import Step
from foci.problem.problem import Problem, cost_at_fixed

_THEOREM = "Lagrangian relaxation, then branch and bound"
_RELAXING = Step("rule out sites by Lagrangian relaxation")
_MULTIPLIER_ROUNDS = 4
_QUICK_ASCENT, _THOROUGH_ASCENT = (400, 0.3), (2000, 0.1)  # steps, and the first as a share of a multiplier


def least_sum(best: Incumbent, run: Run) -> None:
    run.begin(_RELAXING)
    problem, centers = best.problem, best.assignment.centers
    costs = problem.objective.costs(problem.space.distances(problem.sites).T, problem.weights)
    search = SiteBranching(costs, cost_at_fixed(problem), problem.k - len(problem.fixed), best.cost, run)
    multipliers = starting_multipliers(problem, centers, search.ceilings)[0]
    for found in islice(search_multipliers(problem, problem.sites, centers, run.budget), _MULTIPLIER_ROUNDS):
        multipliers = found.multipliers
    lower = search.solve(multipliers)
    if search.sites is not None:
        best.offer(np.concatenate([problem.fixed, problem.sites[search.sites]]))
    best.prove(lower, _THEOREM)


def least_radius(best: Incumbent, run: Run) -> None:
    """The relaxation alone often rules out the next smaller radius. If not, search harder before branching."""
    covers = _Covers(best.problem, run)
    is_thorough = False
    while best.cost:
        found, is_decided = covers.attempt(covers.next_below(best.cost), best.problem.k, is_thorough)
        if found is not None:
            best.offer(found)
        elif is_decided or is_thorough or run.budget.expired():
            best.prove(best.cost if is_decided else 0.0, _THEOREM)
            return
        else:
            best.keep(Auto().solve(best.problem, best.assignment.centers, run).assignment)
            is_thorough = True


def smallest_cover(problem: Problem, centers: Ints, run: Run) -> tuple[Ints, bool]:
    """No more centres than these that cover the problem's radius, and whether they are proved the fewest."""
    assert problem.radius is not None
    covers = _Covers(problem, run)
    while len(centers) > max(len(problem.fixed), 1):
        found, is_decided = covers.attempt(problem.radius, len(centers) - 1, is_thorough=True)
        if found is None:
            return centers, is_decided
        centers = found
    return centers, True


class _Covers:
    def __init__(self, problem: Problem, run: Run) -> None:
        self.problem, self.run = problem, run
        self.distances, self.to_fixed = problem.space.distances(problem.sites).T, cost_at_fixed(problem)

    def next_below(self, radius: float) -> float:
        """The largest distance below this one, rounding aside; −1 if there is none."""
        radius *= 1 - SAME_DISTANCE
        return max(float(table.max(where=table < radius, initial=-1)) for table in (self.distances, self.to_fixed))

    def attempt(self, radius: float, k: int, is_thorough: bool) -> tuple[Ints | None, bool]:
        """At most k centres within the radius of every point, or None; and whether that is sure."""
        problem = self.problem
        is_uncovered = self.to_fixed > radius
        if not is_uncovered.any():
            return problem.fixed, True
        is_beyond = self.distances[:, is_uncovered] > radius
        if k == len(problem.fixed) or is_beyond.all(axis=0).any():
            return None, True
        self.run.begin(_RELAXING)
        costs, ceilings = is_beyond.astype(float), np.ones(is_uncovered.sum())
        search = SiteBranching(costs, ceilings, k - len(problem.fixed), 1, self.run, is_cover=True)
        root = search.ascended(search.root(1 / (~is_beyond).sum(axis=0) ** 2), *_QUICK_ASCENT)
        if root and is_thorough:
            root = search.ascended(root, *_THOROUGH_ASCENT)
        is_decided = not root or (is_thorough and search.finish(root) >= 1)
        if search.sites is None:
            return None, is_decided
        return np.concatenate([problem.fixed, problem.sites[search.sites]]), True
