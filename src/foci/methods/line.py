"""The optimum on a line, where clusters are runs of the sorted points.

For sums, a Lagrange multiplier is charged for each run. The best runs then take one pass of dynamic programming, and
the multiplier is adjusted until there are k (Aggarwal, Schieber and Tokuyama, 1994). For k-center a greedy cover
decides each radius. Time is O(n log n) for each of a few passes, whatever k is, and memory O(n).

A candidate that is no point joins the runs with weight 0. A run of only those saves nothing, so it is never chosen.
"""

import math
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Centers, Floats, Ints
from foci._support.budget import Budget
from foci._support.threads import even_slices
from foci._support.tolerances import LINE_BOUND_ERROR, WIDEST_LINE_WEIGHTS
from foci.kernels.search.line import (
    FIRST,
    SECOND,
    SUM_COLUMNS,
    Line,
    Paths,
    add_up,
    cover,
    cover_from_sites,
    describe_runs,
    extend_paths,
)
from foci.methods.base import Run, Solution
from foci.methods.incumbent import Incumbent
from foci.methods.plan import Step
from foci.methods.seeding import fill, filled_assignment
from foci.problem.problem import Problem
from foci.spaces.metrics import METRICS
from foci.spaces.rows import RowSpace

_ENDS_AT_ONCE = 1 << 18

_BY_PROGRAMMING = Step("cut the line into the best intervals, by dynamic programming")
_BY_COVERING = Step("cover the line greedily, with the fewest runs")
_BY_BISECTION = Step("bisect on the radius, covering the line greedily for each")


def is_on_a_line(problem: Problem) -> bool:
    """Whether the points have one coordinate, and the centres, none of them fixed, may lie on every point."""
    if not problem.has_only("fixed", "radius"):
        return False
    space = problem.space
    if not isinstance(space, RowSpace) or space.table.width != 1 or METRICS[space.metric].norm is None:
        return False
    return not len(problem.fixed) and problem.points_are_candidates


def _weighted_sites(problem: Problem) -> tuple[Ints, Floats]:
    """The sites that the optimum may need, and the weight on each. A median is always one of the points."""
    own = problem.space.own_sites
    assert own is not None
    if len(problem.sites) == len(own) or problem.objective.name == "kmedian":
        return own, problem.weights
    weights = np.zeros(problem.space.n_sites)
    weights[own] = problem.weights
    # The points come first, so that of equal values one of them is the centre.
    sites = np.concatenate([own, problem.sites[weights[problem.sites] == 0]])
    return sites, weights[sites]


def _distinct_values(problem: Problem) -> tuple[Floats, Floats, Ints]:
    """The distinct coordinates in ascending order, the weight on each, and a site at each."""
    sites, site_weights = _weighted_sites(problem)
    column = problem.space.coordinates(sites)[:, 0]
    order = np.argsort(column)
    column = column[order]
    firsts = np.flatnonzero(np.r_[True, column[1:] > column[:-1]])
    weights = np.add.reduceat(site_weights[order], firsts)
    sites = sites[np.minimum.reduceat(order, firsts)]
    # No centre gains by lying beyond the outermost points.
    weighted = np.flatnonzero(weights)
    within = slice(weighted[0], weighted[-1] + 1)
    return column[firsts[within]], weights[within], sites[within]


def solve_on_a_line(problem: Problem, start: Centers, run: Run) -> Solution:
    values, weights, sites = _distinct_values(problem)
    if problem.objective.is_sum:
        run.begin(_BY_PROGRAMMING)
        cuts, middles, lower = _least_sum(problem, values, weights, run.budget)
    else:
        run.begin(_BY_BISECTION if problem.radius is None else _BY_COVERING)
        cuts, middles, lower = _least_radius(problem, values, weights)
    if problem.is_free:
        assignment = problem.assign(_free_centers(problem, values, weights, cuts, middles)[:, None])
    else:
        assignment = problem.assign(sites[middles])
    if problem.radius is not None:
        return Solution(assignment, "optimal")
    fill(problem, assignment, run)
    best = Incumbent(problem, assignment)
    if len(start) and run.budget.cut_short:
        best.keep(filled_assignment(problem, start, run))
    best.prove(lower, "dynamic programming on a line")
    return best.solution()


def _free_centers(problem: Problem, values: Floats, weights: Floats, cuts: Ints, middles: Ints) -> Floats:
    starts = values[cuts[:-1]]
    if not problem.objective.is_sum:
        return (starts + values[cuts[1:] - 1]) / 2
    if problem.objective.power == 1:
        return values[middles]
    offsets = np.add.reduceat(weights * (values - np.repeat(starts, np.diff(cuts))), cuts[:-1])
    return starts + offsets / np.add.reduceat(weights, cuts[:-1])


def _least_radius(problem: Problem, values: Floats, weights: Floats) -> tuple[Ints, Ints, float]:
    """The cuts, each run's central point, and a lower bound on the radius."""
    cuts, middles = np.zeros(problem.k + 1, np.int64), np.empty(problem.k, np.int64)
    next_point = None
    if not weights.all():
        points = np.append(np.flatnonzero(weights), len(values))
        next_point = points[np.searchsorted(points, np.arange(len(values) + 1))]

    def count_runs(radius: float) -> int:
        if next_point is None:
            return cover(values, radius, problem.is_free, cuts, middles)
        return cover_from_sites(values, next_point, radius, cuts, middles)

    def covers(radius: float) -> bool:
        return bool(cuts[count_runs(radius)] == len(values))

    radius = problem.radius
    if radius is None:  # floats are in the order of their bits
        too_small = -1
        enough = int(np.float64(values[-1] - values[0]).view(np.int64))
        while enough - too_small > 1:
            bits = (too_small + enough) // 2
            if covers(np.int64(bits).view(np.float64)):
                enough = bits
            else:
                too_small = bits
        radius = float(np.int64(enough).view(np.float64))
    count = count_runs(radius)
    rounding = np.spacing(max(-values[0], values[-1])) / 2 if problem.is_free else 0  # of a midpoint
    return cuts[: count + 1], middles[:count], radius - rounding


class _Runs(NamedTuple):
    cuts: Ints
    middles: Ints
    cost: float

    @classmethod
    def between(cls, line: Line, cuts: Ints) -> "_Runs":
        middles = np.empty(len(cuts) - 1, np.int64)
        return cls(cuts, middles, describe_runs(line, cuts, middles))


def _least_sum(problem: Problem, values: Floats, weights: Floats, budget: Budget) -> tuple[Ints, Ints, float]:
    n, k, power = len(values), problem.k, problem.objective.power
    points = np.flatnonzero(weights)
    singles = _Runs(np.append(points, n), points, 0.0)
    if k >= len(points):
        return singles.cuts, singles.middles, 0.0
    # Within a factor of two of each other, floats subtract exactly.
    is_far_from_zero = values[-1] <= 2 * values[0] or values[0] >= 2 * values[-1]
    shifted = values - values[0] if is_far_from_zero else values
    line = Line(shifted, np.zeros((n + 1, SUM_COLUMNS)), power == 2, problem.is_free)
    add_up(line.values, weights, line.sums)
    guess = _Runs.between(line, _even_cuts(values, weights, k, power))
    best, lower = _k_runs(line, k, guess, singles, budget)
    is_even_enough = weights.sum() <= WIDEST_LINE_WEIGHTS * weights[points].min()
    rounding = _rounding_in_sums(line, k) if is_even_enough else math.inf
    return best.cuts, best.middles, lower - rounding


def _rounding_in_sums(line: Line, k: int) -> float:
    """A bound on the error in the cost of k runs. A pair of floats has 106 bits, and each value and run loses a few."""
    largest = line.sums[-1, SECOND] if line.is_squared else 2 * np.abs(line.sums[:, FIRST]).max()
    return 8 * (len(line.values) + 16 * k) * 2.0**-106 * largest


def _even_cuts(values: Floats, weights: Floats, k: int, power: int) -> Ints:
    """Cuts that are nearly the best for a smooth density (Panter and Dite, 1951)."""
    shares = np.cumsum(weights[1:] ** (1 / (power + 1)) * np.diff(values) ** (power / (power + 1)))
    return np.unique(np.r_[0, 1 + np.searchsorted(shares, shares[-1] * np.arange(1, k) / k), len(values)])


def _k_runs(line: Line, k: int, guess: _Runs, singles: _Runs, budget: Budget) -> tuple[_Runs, float]:
    """The best k runs, and their cost as a lower bound; or, once time is up, the guess and what has been proved."""
    power = 2 if line.is_squared else 1
    # The best runs so far that are at most k and more than k, each with the multiplier that gave it.
    few, few_multiplier = _Runs.between(line, np.array([0, len(line.values)])), math.inf
    many, many_multiplier = singles, 0.0
    multiplier = power * guess.cost / k
    is_chord = False  # whether the multiplier is the one at which `few` and `many` cost the same
    lower = 0.0
    while len(few.middles) < k:
        if (cuts := _cheapest_cuts(line, multiplier, budget)) is None:
            return guess, lower
        found = _Runs.between(line, cuts)
        count = len(found.middles)
        rounding = LINE_BOUND_ERROR * (found.cost + multiplier * abs(count - k))
        lower = max(lower, found.cost + multiplier * (count - k) - rounding)
        is_new = len(few.middles) < count < len(many.middles)
        if is_new and count <= k:
            few, few_multiplier = found, multiplier
        elif is_new:
            many, many_multiplier = found, multiplier
        elif is_chord:  # both are the best at this multiplier, and so are runs of any count between
            few = _Runs.between(line, _spliced(few.cuts, many.cuts, k))
            break
        multiplier *= (count / k) ** (power + 1)  # as if cost fell like k to the −power
        is_chord = not (is_new and many_multiplier < multiplier < few_multiplier)
        if is_chord:
            multiplier = (few.cost - many.cost) / (len(many.middles) - len(few.middles))
    return few, few.cost


def _cheapest_cuts(line: Line, multiplier: float, budget: Budget) -> Ints | None:
    n = len(line.values)
    queue = (0, 1)  # its head and tail
    paths = Paths(np.zeros(n + 1), *np.zeros((4, n + 1), np.int64))
    for part in even_slices(n, 1 + n // _ENDS_AT_ONCE):
        if budget.expired():
            return None
        budget.report("cutting the line", part.start, n)
        queue = extend_paths(line, multiplier, paths, part.start + 1, part.stop + 1, *queue)
    cuts = [n]
    while cuts[-1]:
        cuts.append(paths.parents[cuts[-1]])
    return np.array(cuts[::-1], np.int64)


def _spliced(few: Ints, many: Ints, k: int) -> Ints:
    """k runs: those of `many` up to one that lies within a run of `few`, and from there those of `few`."""
    extra = k + 1 - len(few)
    run = int(np.argmax(many[extra + 1 : k + 1] <= few[1:]))
    return np.concatenate([many[: run + extra + 1], few[run + 1 :]])
