"""The search for multipliers that bound k-median under a norm in low dimension, wherever centres may lie.

Each round ascends on a finite set of trial centres, and then branches on boxes to bound the gain over all of space.
The next trial centres are those that were used, some scattered around them, and the peaks that the boxes found.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Floats
from foci._support.budget import Budget, OutOfTime
from foci._support.threads import thread_count
from foci.certificates.check.bounds import lagrangian
from foci.certificates.check.median_boxes import branch
from foci.certificates.search.tuning import TUNING
from foci.kernels.lists import Neighbors
from foci.lagrangian.ascent import ascend, best_step, most_used
from foci.lagrangian.lists import as_many_as_fit, near_pairs
from foci.lagrangian.multipliers import starting_multipliers
from foci.problem.problem import Problem, cost_at_fixed


class BoxBound(NamedTuple):
    bound: float
    multipliers: Floats
    guess: float
    tolerance: float
    check_seconds: float
    used: Floats
    """The trial centres that the last ascent opened."""


def search_box_multipliers(problem: Problem, centers: Floats, budget: Budget) -> Iterator[BoxBound]:
    """Ever better multipliers, until they stop improving. The problem's centres are free."""
    n_draws = max(TUNING.median_sample, TUNING.median_sample_per_center * problem.k)
    with suppress(OutOfTime):
        start = None
        if len(problem.space) > TUNING.least_samples * n_draws:
            start = _learned_from_a_sample(problem, centers, n_draws, budget)
            yield start
        yield from _rounds(problem, centers, start, budget)


def _learned_from_a_sample(problem: Problem, centers: Floats, n_draws: int, budget: Budget) -> BoxBound:
    """Each point takes the multiplier of the nearest in a sample. The bound is an estimate, until it is checked."""
    from scipy.spatial import KDTree

    points, weights = problem.space.coordinates(problem.sites), problem.weights
    # Rows are drawn by weight, so each draw stands for an equal share of it.
    draws = np.random.default_rng(0).multinomial(n_draws, weights / weights.sum())
    rows = np.flatnonzero(draws)
    sample = problem.on_rows(rows, draws[rows] * (weights.sum() / n_draws))
    seconds = min(TUNING.sample_share * budget.remaining, TUNING.sample_seconds)
    found: list[BoxBound] = []
    with suppress(OutOfTime):
        found.extend(_rounds(sample, centers, None, Budget(seconds)))
    if not found:
        raise OutOfTime
    nearest = KDTree(points[rows]).query(points, workers=thread_count())[1]
    first, best = found[0], found[-1]
    # The first round was checked as coarsely as these multipliers will be.
    check_seconds = first.check_seconds * len(points) / len(rows)
    if check_seconds > budget.remaining:
        raise OutOfTime
    multipliers = np.minimum((best.multipliers / sample.weights)[nearest] * weights, cost_at_fixed(problem))
    bound = TUNING.sample_worth * best.bound
    return BoxBound(bound, multipliers, best.guess, first.tolerance, check_seconds, best.used)


def _rounds(problem: Problem, centers: Floats, start: BoxBound | None, budget: Budget) -> Iterator[BoxBound]:
    k = problem.k - len(problem.fixed)
    ceilings, rng = cost_at_fixed(problem), np.random.default_rng(0)
    points = problem.space.coordinates(problem.sites)
    multipliers, caps, cost = starting_multipliers(problem, centers, ceilings)
    used, peaks = centers[len(problem.fixed) :], points[:0]
    best = check_seconds = 0.0
    rise, rise_after_a_sample = TUNING.median_rises
    if start:
        best, multipliers, check_seconds = start.bound, start.multipliers, start.check_seconds
        used = start.used[: 3 * k]
        rise = rise_after_a_sample
        caps = np.minimum(multipliers * (1 + rise), ceilings)
    stalls = 0
    for _ in range(TUNING.median_rounds if k else 0):
        trials = _trial_centers(problem, points, used, peaks, multipliers, rng)
        reserve = TUNING.double_reserve * check_seconds
        lists = as_many_as_fit(_lists_at(problem, trials, caps, budget, reserve), len(points))
        seconds = (budget.remaining - reserve) / 3  # leave time for further rounds
        first_step = rise / TUNING.median_steps_per_rise
        step = best_step(ascend(lists, multipliers, caps, k, first_step, TUNING.median_steps, seconds), cost)
        multipliers = step.multipliers
        used = trials[most_used(step.usage, max(lists.n_sites // 6, k))]

        guess = float(step.gains.max(initial=0))
        tolerance = max(TUNING.median_tolerance * (1 - best / cost), TUNING.median_gain)
        stopwatch = Budget()
        last_peaks = deque[Floats](maxlen=TUNING.median_peaks_per_center * k)
        for highest_gain, peak in branch(problem, multipliers, guess, tolerance):  # noqa: B007
            if peak is not None:
                last_peaks.append(peak)
            if budget.remaining < TUNING.median_branch_reserve * max(check_seconds, stopwatch.elapsed):
                raise OutOfTime
        bound = lagrangian(multipliers, np.full(k, highest_gain))
        check_seconds = stopwatch.elapsed

        stalls = 0 if bound > best + TUNING.median_gain * cost else stalls + 1
        if bound > best:
            best = bound
            yield BoxBound(bound, multipliers, guess, tolerance, check_seconds, used)
        if stalls == TUNING.median_stalls or best > (1 - TUNING.median_close_enough) * cost:
            return
        rise *= TUNING.median_rise_shrink
        caps = np.minimum(multipliers * (1 + rise), ceilings)
        peaks = rng.permutation(np.reshape(last_peaks, (-1, points.shape[1])))[: 2 * k]


def _trial_centers(
    problem: Problem, points: Floats, used: Floats, peaks: Floats, multipliers: Floats, rng: np.random.Generator
) -> Floats:
    """In the order to keep them. One in use comes twice, so that its gain is pressed down to the others'."""
    count = max(TUNING.median_trials_per_center * problem.k, TUNING.median_trials)
    rows = rng.integers(len(points), size=count)
    around = used[rng.integers(len(used), size=count)]
    spread = (multipliers / problem.weights)[rows] * np.exp(rng.uniform(*TUNING.median_scatter, count))
    scattered = around + spread[:, None] * rng.standard_normal(around.shape)
    others = np.concatenate([scattered, peaks, np.unique(points[rows[: count // 2]], axis=0)])
    return np.concatenate([used, used[: problem.k], peaks[: problem.k], rng.permutation(others)])


def _lists_at(problem: Problem, trials: Floats, caps: Floats, budget: Budget, reserve: float) -> Iterator[Neighbors]:
    n_batches = min(len(trials), 1 + len(trials) * len(caps) // TUNING.distances_at_once)
    for some in np.array_split(trials, n_batches):
        if budget.remaining <= reserve:
            raise OutOfTime
        costs = np.ascontiguousarray(problem.space.distances(some).T) * problem.weights
        yield near_pairs(costs, caps)
