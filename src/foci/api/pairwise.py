"""The way of a call under an objective without centres: check, start from centres, improve, and cost the pairs."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from foci._support.arrays import Labels
from foci._support.budget import Budget
from foci.exact.methods import Exact
from foci.methods.base import Guarantee, Method, Run, strongest
from foci.methods.feasibility import Unreachable
from foci.methods.gonzalez import Gonzalez
from foci.methods.pairwise.solving import (
    GRACE_SECONDS,
    check_pairs,
    check_time,
    first_search,
    improved,
    too_little_time,
)
from foci.methods.plan import Step
from foci.problem.posing import Posed, starting_centers
from foci.results.assembling import assemble_pairwise
from foci.results.result import Result
from foci.spaces.narrowing import in_used_columns, is_wide
from foci.spaces.pairs import is_by_means
from foci.theory.guarantees import guarantee_for

_START_SHARE = 0.5  # of a time limit


def solve_pairwise(posed: Posed, method: Method, init: Any, run: Run) -> Result:
    searched = _for_means(posed)
    problem, budget = searched.problem, run.budget
    is_sum = problem.objective.is_sum
    check_pairs(problem, passes=1 if is_sum else 1 / problem.k)
    check_time(problem, budget)
    method.check(problem, budget.time_limit < np.inf)
    is_timed = budget.time_limit < np.inf and not is_by_means(problem.space, problem.objective)

    centered, first_method = first_search(problem, method)
    run.begin(Step(f"start from the clusters of {centered.objective.title}"))
    with budget.reserving(budget.time_limit * (1 - _START_SHARE) if is_timed else 0):
        given = starting_centers(replace(searched, problem=centered), init)
        start = first_method.solve(centered, given, run.unlisted())
    labels = start.assignment.labels
    if labels.min() < 0:
        raise Unreachable(np.flatnonzero(labels < 0))
    guarantee = None if is_sum else start.guarantee or guarantee_for(centered, start.evidence)

    costing = _Costing(posed, budget, is_timed)
    if isinstance(method, Gonzalez) or (start.guarantee and not is_sum):
        return costing.result(labels, start.stop if start.guarantee else "done", guarantee)
    stop = "done"
    with budget.reserving(costing.rehearse(labels, guarantee)):
        labels = improved(problem, labels, method, run)
        if isinstance(method, Exact):
            labels, stop, proved = method.partition(problem, labels, run)
            guarantee = strongest(proved, guarantee)
    return costing.result(labels, stop, guarantee)


def split_further(posed: Posed, fewer: Result, costlier: Result) -> Result:
    """`fewer`, with its worst-placed points in clusters of their own. It shares the factor of `costlier`."""
    labels = fewer._solution.astype(np.int32)
    best_first = np.argsort(fewer.distances[fewer._all_weights > 0], kind="stable")
    best_of_each_cluster = np.unique(labels[best_first], return_index=True)[1]
    worst_first = np.delete(best_first, best_of_each_cluster)[::-1]
    leavers = worst_first[: posed.problem.k - fewer.k]
    labels[leavers] = fewer.k + np.arange(len(leavers))
    return assemble_pairwise(posed, labels, costlier.stop, costlier.guarantee)


def _for_means(posed: Posed) -> Posed:
    """Means are dense, so those of wide sparse rows are found in the columns in use."""
    if not (is_by_means(posed.data, posed.problem.objective) and is_wide(posed.data)):
        return posed
    data = in_used_columns(posed.data)
    points = data if posed.rows is None else data.take(posed.rows)
    return replace(posed, problem=replace(posed.problem, space=points), data=data, indexed=data)


class _Costing:
    """From labels to a result. That is a pass over the pairs, which must fit in the time limit too."""

    def __init__(self, posed: Posed, budget: Budget, is_timed: bool) -> None:
        self._posed, self._budget, self._is_timed = posed, budget, is_timed
        self._start: Result | None = None

    def rehearse(self, labels: Labels, guarantee: Guarantee | None) -> float:
        """Under a time limit, cost the start, to fall back on. Returns the seconds to keep for the last costing."""
        if not self._is_timed:
            return 0.0
        began = self._budget.elapsed
        with suppress(Unreachable):  # the search may yet part those points
            self._start = self.result(labels, "time_limit", guarantee)
        return self._budget.elapsed - began

    def result(self, labels: Labels, stop: str, guarantee: Guarantee | None) -> Result:
        labels = np.unique(labels, return_inverse=True)[1].astype(np.int32)
        if self._budget.cut_short:
            stop = "time_limit"
        if self._start and np.array_equal(labels, self._start._solution):
            return replace(self._start, stop=stop, guarantee=guarantee and replace(guarantee, has_centers=False))
        seconds = max(self._budget.remaining, 0) + GRACE_SECONDS if self._is_timed else np.inf
        with self._budget.for_at_most(seconds):  # which leaves the block if the time runs out
            return assemble_pairwise(self._posed, labels, stop, guarantee)
        if self._start is None:
            raise too_little_time(self._posed.problem, seconds)
        return self._start
