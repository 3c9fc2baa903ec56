"""A search on a sample can miss a few far points that deserve centres. This offers them, judged on all the points."""

from dataclasses import dataclass

import numpy as np

from foci._support.arrays import Centers, Ints, totals_by
from foci.methods.base import Run
from foci.methods.centers.recentering import recentering
from foci.methods.lloyd import iterate
from foci.methods.plan import Stage
from foci.methods.sampling import draw, sites_for
from foci.methods.seeding import coreset_if_worthwhile, coreset_size, fill
from foci.methods.swap.single import DEPTH, swap_among
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment

_OUTLYING = 5  # times the median distance
_MEDIAN_SAMPLE = 1000  # points
_LEAST_GAIN = 1e-3  # of the cost, for a round to be worth a pass over all points
_SITES_PER_CENTER = 2
_MOST_ROUNDS = 10
_MOST_OVERSTATED = 4  # times, the loss of closing a centre while the others stay where they are
_RECENTERINGS = 2
_MEDOID_SAMPLE = 16


@dataclass(frozen=True)
class OfferOutlyingPoints(Stage):
    def __str__(self) -> str:
        return "offer the worst-served points as centres"

    def improve(self, problem: Problem, assignment: Assignment, run: Run) -> bool:
        """In place, and never at a higher cost. True if any centre moved."""
        is_improved = False
        for _ in range(_MOST_ROUNDS):
            rows = _outlying_rows(assignment)
            if not len(rows) or len(assignment) == len(problem.fixed) or run.budget.expired():
                break
            run.begin(self)
            centers = None
            with run.budget.interruptible():
                centers = _after_swaps(problem, assignment, rows, run)
            if centers is None or not _move_if_cheaper(problem, assignment, centers, run):
                break
            is_improved = True
        return is_improved


def _outlying_rows(assignment: Assignment) -> Ints:
    """The points that are served from much farther than most, unless their whole cost is too small to matter."""
    distances = assignment.distances
    median = np.median(distances[:: len(distances) // _MEDIAN_SAMPLE + 1])
    rows = np.flatnonzero(distances > _OUTLYING * median)
    cost = assignment.objective.costs(distances[rows], assignment.weights[rows]).sum()
    if not len(rows) or cost <= _LEAST_GAIN * assignment.cost:
        return rows[:0]
    return rows


def _after_swaps(problem: Problem, assignment: Assignment, rows: Ints, run: Run) -> Centers | None:
    """Swaps with the sites of some of these points, on a coreset that is drawn by the present costs."""
    drawn = rows[draw(assignment.costs[rows], _SITES_PER_CENTER * problem.k, run.rng)]
    sites = np.unique(sites_for(problem, drawn))
    sample = coreset_if_worthwhile(problem, assignment, coreset_size(problem.k), run.rng)
    before = sample.assign(assignment.centers, DEPTH)
    sites = sites[sites >= 0]
    if not len(sites):
        return None
    goal = (1 - _LEAST_GAIN) * before.cost
    centers = swap_among(sample, before, sites)
    if centers is not None and sample.assign(centers).cost < goal:
        return centers
    if (centers := _after_forced_swap(sample, before, sites, goal)) is None:
        return None
    if not problem.is_free:  # a sample lacks the few points that make the best medoids
        sample, goal = problem, (1 - _LEAST_GAIN) * assignment.cost
    after = sample.assign(centers)
    iterate(sample, after, run, _RECENTERINGS, recenter=recentering(sample, run, _MEDOID_SAMPLE))
    return after.centers if after.cost < goal else None


def _after_forced_swap(sample: Problem, before: Assignment, sites: Ints, goal: float) -> Centers | None:
    """Closing one of two centres in a cluster looks expensive until the other has moved to its middle."""
    near = before.cost_lists(sites, 0)
    gains = totals_by(near.owners(), before.costs[near.points] - near.values, len(sites))
    second_costs = sample.objective.costs(before.distances_at(1), sample.weights)
    losses = totals_by(before.labels, second_costs - before.costs, len(before))
    hopeful = np.flatnonzero(losses / _MOST_OVERSTATED <= gains.max())
    hopeful = hopeful[hopeful >= len(sample.fixed)]
    if not len(hopeful) or gains.max() < before.cost - goal:
        return None
    # The loss is most overstated where it is small beside the cluster's own cost, and not at all for a lone point.
    own_costs = totals_by(before.labels, before.costs, len(before))
    closed = hopeful[np.argmin(losses[hopeful] - own_costs[hopeful])]
    centers = before.centers.copy()
    centers[closed] = sample.centers_at(sites[[gains.argmax()]])[0]
    return centers


def _move_if_cheaper(problem: Problem, assignment: Assignment, centers: Centers, run: Run) -> bool:
    earlier, cost = assignment.centers.copy(), assignment.cost
    assignment.move(centers)
    if assignment.cost >= cost:
        assignment.move(earlier)
        return False
    fill(problem, assignment, run)
    return True
