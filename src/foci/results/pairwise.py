"""The objectives without centres: their limits, their recipes and their result."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foci._support.arrays import Array, Floats, Ints, Labels, members_of, read_only
from foci._support.budget import Budget
from foci._support.threads import thread_count
from foci.exact.methods import Exact
from foci.methods.auto import Auto
from foci.methods.base import Guarantee, Method, Run, Solution, strongest
from foci.methods.feasibility import Unreachable
from foci.methods.gonzalez import Gonzalez
from foci.methods.line import is_on_a_line
from foci.methods.pairwise.diameter import lower_diameter
from foci.methods.pairwise.minsum import lower_sum
from foci.problem.posing import Posed, starting_centers
from foci.problem.problem import Problem
from foci.problem.schema import Schema
from foci.results.result import Result, has_no_rows
from foci.spaces.base import Space
from foci.spaces.inputs.names import listing
from foci.spaces.narrowing import in_used_columns, is_wide
from foci.spaces.objectives import KCENTER, KMEANS, KMEDIAN, Objective
from foci.spaces.pairs import Moments, blocks, cost_of_labels, is_by_means, loads, own_loads, prunes_pairs, total_cost
from foci.theory.guarantees import guarantee_for

MOST_WORK = 1e12
"""Rough nanoseconds that the distances of one pass may take."""
GRACE = 0.75
"""Seconds past the time limit in which a clustering may still be costed."""
_START_EFFORT = 0.05
_ASYMMETRY = 1e-5


@dataclass(frozen=True, eq=False, repr=False)
class PairwiseResult(Result):
    """A clustering that is costed by its pairs. `centers`, `center_indices`, `center_ids` and `separation` are None.

    The distance from a row to a cluster is that to its farthest member under `diameter`, the mean under `minsum`, and
    the root mean square under `minsum_squared`. `_solution` holds the labels of the rows of positive weight.
    """

    @property
    def k(self) -> int:
        return int(self._solution.max()) + 1

    @property
    def separation(self) -> None:
        return None

    @property
    def _predictor(self) -> None:
        return None

    @property
    def _parts_in_words(self) -> str:
        return f"in {self.k:,} cluster{'s' * (self.k != 1)}"

    def _was_clustered(self, space: Space) -> bool:
        rows = np.flatnonzero(self._all_weights)
        cost = cost_of_labels(space.take(rows), self._objective, self._all_weights[rows], self.labels[rows])
        return bool(np.isclose(cost, self.cost, rtol=1e-6, atol=0))

    def table(self) -> dict[Any, Array]:
        """Columns with one row for each cluster: cluster, rows, weight and cost."""
        weights, objective = self._all_weights, self._objective
        distances, masses, costs = (
            np.where(weights > 0, self.distances, 0),
            self._per_cluster(weights),
            np.zeros(self.k),
        )
        if objective.is_sum:
            costs = masses * self._per_cluster(objective.costs(distances, weights)) / 2
        else:
            np.maximum.at(costs, self.labels, distances)
        return {"cluster": np.arange(self.k), "rows": self.sizes, "weight": masses, "cost": costs}

    def predict(self, new: Any, *, data: Any = None) -> Labels:
        """For each new point, the cluster where it would add least to the cost; under `diameter`, whose farthest
        member is nearest. A result that was saved or pickled needs its `data` again."""
        if has_no_rows(new):
            return np.empty(0, np.int32)
        labels = _cheapest(self._loads(new, data))[0]
        if labels.min() < 0:
            raise ValueError(f"No cluster can be reached from row {listing(np.flatnonzero(labels < 0))}.")
        return labels

    def transform(self, new: Any, *, data: Any = None) -> Floats:
        """The distance from each new point to every cluster."""
        if has_no_rows(new):
            return np.empty((0, self.k))
        table = np.column_stack(list(self._loads(new, data)))
        return _as_distances(self._objective, table, self._per_cluster(self._all_weights))

    def _loads(self, new: Any, data: Any) -> Iterator[Floats]:
        space, rows = self._space(data), np.flatnonzero(self._all_weights)
        read = self._schema.read if self._schema.has_coordinates else space.predictor(rows[:1]).read
        return _loads_by_cluster(space, rows, self._objective, self._all_weights, self.labels, read(new))


def _loads_by_cluster(
    data: Space, rows: Ints, objective: Objective, weights: Floats, labels: Labels, new: Space
) -> Iterator[Floats]:
    """The load of the new points in each cluster of these rows in turn."""
    k = int(labels.max()) + 1
    if is_by_means(data, objective):
        yield from Moments(data.take(rows), weights[rows], labels[rows], k).loads_by_cluster(new)
        return
    for members in (rows[places] for places in members_of(labels[rows], k)):
        _, among, sites, _ = data.predictor(members)
        space = new if among is None else new.with_sites(among)
        yield loads(space, None, sites, weights[members] if objective.is_sum else None, objective.power)


def _cheapest(columns: Iterator[Floats]) -> tuple[Labels, Floats]:
    least = next(columns)
    labels = np.where(least < np.inf, 0, -1).astype(np.int32)
    for cluster, column in enumerate(columns, 1):
        labels[column < least], least = cluster, np.minimum(column, least)
    return labels, least


def _as_distances(objective: Objective, found: Floats, masses: Array) -> Floats:
    return (found / masses) ** (1 / objective.power) if objective.is_sum else found


def check_pairs(problem: Problem, passes: float) -> None:
    """Refuse a distance that is not symmetric, and an input whose pairs, so many times over, would take too long."""
    space, name = problem.space, problem.objective.name
    if not is_by_means(space, problem.objective) and passes * len(space) ** 2 * (1 + space.pair_work) > MOST_WORK:
        most = int((MOST_WORK / passes / (1 + space.pair_work)) ** 0.5)
        raise ValueError(
            f"{name} measures pairs of points, and takes about {most:,} rows of this data, not {len(space):,}. "
            f"Cluster a sample and `predict` the rest, or use {related(problem).objective.name}."
        )
    if space.is_metric or space.metric == "cosine" or getattr(space, "is_symmetric", False):
        return
    assert space.own_sites is not None
    # A function's calls are dear, so it is only sampled.
    rows = np.arange(0, len(space), 1 + len(space) // 12 if space.metric == "function" else 1)
    for part, block in blocks(space, space.own_sites[rows], rows):
        mirror = space.distances(space.own_sites[rows], rows[part]).T
        if len(unequal := np.argwhere(block > mirror * (1 + _ASYMMETRY) + 1e-12)):
            i, j = unequal[0]
            raise ValueError(
                f"{name} needs a symmetric distance, but points {space.own_sites[rows[i]]} and "
                f"{space.own_sites[rows[part][j]]} are {block[i, j]:g} apart one way and {mirror[i, j]:g} the other. "
                "Make it symmetric, or use kcenter or kmedian."
            )


def related(problem: Problem) -> Problem:
    """The problem with centres whose clusters make the start."""
    space, objective = problem.space, problem.objective
    if is_by_means(space, objective):
        return _freed(replace(problem, objective=KMEANS))
    return replace(problem, objective=KCENTER if not objective.is_sum else KMEANS if objective.power == 2 else KMEDIAN)


def _freed(problem: Problem) -> Problem:
    return replace(problem, candidates=None, fixed=problem.space.coordinates(problem.fixed))


def solve_pairwise(posed: Posed, method: Method, init: Any, run: Run) -> PairwiseResult:
    searched = _for_means(posed)
    problem, is_sum = searched.problem, posed.problem.objective.is_sum
    check_pairs(problem, 1 if is_sum else 1 / problem.k)
    _check_time(problem, run.budget)
    method.check(problem, run.budget.time_limit < np.inf)
    centered, effort = related(problem), method.effort if isinstance(method, Auto) else 1
    solve: Callable[..., Solution] = Auto(_START_EFFORT * effort).solve
    if isinstance(method, Gonzalez):
        solve = method.solve
    elif not is_sum and is_on_a_line(centered):  # there a diameter is twice a free radius
        centered = _freed(centered)
    is_timed = run.budget.time_limit < np.inf and not is_by_means(problem.space, problem.objective)
    with run.budget.reserving(run.budget.time_limit / 2 if is_timed else 0):
        start = solve(centered, starting_centers(replace(searched, problem=centered), init), run)
    labels, stop = start.assignment.labels, start.stop if start.guarantee else "done"
    if labels.min() < 0:
        raise Unreachable(np.flatnonzero(labels < 0))
    guarantee = None if is_sum else start.guarantee or guarantee_for(centered, start.evidence)
    costing = _Costing(posed, run.budget, is_timed)
    if not isinstance(method, Gonzalez) and (is_sum or not start.guarantee):
        stop = "done"
        with run.budget.reserving(costing.rehearse(labels, guarantee)):
            if problem.k > 1:
                labels = (lower_sum if is_sum else lower_diameter)(problem, labels, run, effort)
            if isinstance(method, Exact):
                labels, stop, proved = method.partition(problem, labels, run)
                guarantee = strongest(proved, guarantee)
    return costing.result(labels, stop, guarantee)


def _for_means(posed: Posed) -> Posed:
    """Means are dense, so those of wide sparse rows are found in the columns in use."""
    if not (is_by_means(posed.data, posed.problem.objective) and is_wide(posed.data)):
        return posed
    data = in_used_columns(posed.data)
    points = data if posed.rows is None else data.take(posed.rows)
    return replace(posed, problem=replace(posed.problem, space=points), data=data, indexed=data)


def _check_time(problem: Problem, budget: Budget) -> None:
    """Refuse at once if even clusters of equal size could not be costed in time. Pruned pairs cannot be foretold."""
    space, objective = problem.space, problem.objective
    if is_by_means(space, objective) or (not objective.is_sum and prunes_pairs(space)):
        return
    seconds = len(space) ** 2 / problem.k * (1 + space.pair_work) / thread_count() / 1e9
    if seconds > budget.time_limit + GRACE:
        raise _too_little_time(problem, seconds)


def _too_little_time(problem: Problem, seconds: float) -> ValueError:
    return ValueError(
        f"The time limit is too short for {problem.objective.name} on {len(problem.space):,} points: just measuring "
        f"the pairs within the clusters takes over {seconds:,.1f} s. "
        f"Allow more time, cluster a sample, or use {related(problem).objective.name}."
    )


class _Costing:
    """From labels to a result. That is a pass over the pairs, which must fit in the time limit too."""

    def __init__(self, posed: Posed, budget: Budget, is_timed: bool) -> None:
        self._posed, self._budget, self._is_timed = posed, budget, is_timed
        self._start: PairwiseResult | None = None

    def rehearse(self, labels: Labels, guarantee: Guarantee | None) -> float:
        """Under a time limit, cost the start, to fall back on. Returns the seconds to keep for the last costing."""
        if not self._is_timed:
            return 0.0
        began = self._budget.elapsed
        with suppress(Unreachable):  # the search may yet part those points
            self._start = self.result(labels, "time_limit", guarantee)
        return self._budget.elapsed - began

    def result(self, labels: Labels, stop: str, guarantee: Guarantee | None) -> PairwiseResult:
        labels = np.unique(labels, return_inverse=True)[1].astype(np.int32)
        stop = "time_limit" if self._budget.cut_short else stop
        if self._start and np.array_equal(labels, self._start.labels[self._posed.weights > 0]):
            return replace(self._start, stop=stop, guarantee=_without_centers(guarantee))
        seconds = max(self._budget.remaining, 0) + GRACE if self._is_timed else np.inf
        with self._budget.for_at_most(seconds):
            return assemble_pairwise(self._posed, labels, stop, guarantee)
        if self._start is None:
            raise _too_little_time(self._posed.problem, seconds)
        return self._start


def _without_centers(guarantee: Guarantee | None) -> Guarantee | None:
    return guarantee and replace(guarantee, has_centers=False)


def split_further(posed: Posed, fewer: Result, costlier: Result) -> PairwiseResult:
    """`fewer`, with its worst-placed points in clusters of their own. It shares the factor of `costlier`."""
    labels, distances = fewer._solution.astype(np.int32), fewer.distances[fewer._all_weights > 0]
    order = np.argsort(distances, kind="stable")
    leavers = np.delete(order, np.unique(labels[order], return_index=True)[1])[::-1][: posed.problem.k - fewer.k]
    labels[leavers] = fewer.k + np.arange(len(leavers))
    return assemble_pairwise(posed, labels, costlier.stop, costlier.guarantee)


def assemble_pairwise(
    posed: Posed, labels: Labels, stop: str, guarantee: Guarantee | None = None, given: Labels | None = None
) -> PairwiseResult:
    """The result for these labels of the problem's points. A row of weight 0 goes where `given`, or is cheapest."""
    problem, data, objective = posed.problem, posed.data, posed.problem.objective
    found = own_loads(problem.space, objective, problem.weights, labels)
    if len(lost := np.flatnonzero(found == np.inf)):
        if stop == "given":
            raise ValueError(f"These points cannot reach all of their cluster: {posed.row_names(lost)}.")
        raise Unreachable(lost)
    cost, all_labels, all_found = total_cost(objective, problem.weights, found), labels, found
    if not np.isfinite(cost):
        raise ValueError("The cost is too large for float64. Rescale the distances or the weights.")
    if posed.rows is not None:
        all_labels, all_found = np.zeros(len(data), np.int32), np.zeros(len(data))
        all_labels[posed.rows], all_found[posed.rows], absent = labels, found, np.flatnonzero(posed.weights == 0)
        columns = _loads_by_cluster(data, posed.rows, objective, posed.weights, all_labels.copy(), data.take(absent))
        if given is not None:
            columns = (np.where(given[absent] == cluster, column, np.inf) for cluster, column in enumerate(columns))
        all_labels[absent], all_found[absent] = _cheapest(columns)
    distances = _as_distances(objective, all_found, np.bincount(labels, problem.weights)[all_labels])
    return PairwiseResult(
        labels=read_only(all_labels if given is None else given),
        distances=read_only(distances),
        cost=cost,
        centers=None,
        center_indices=None,
        center_ids=None,
        n_fixed=0,
        metric=data.metric,
        unit=data.unit,
        stop=stop,
        guarantee=_without_centers(guarantee),
        _objective=objective,
        _weights=posed.weights if posed.is_weighted else None,
        _solution=labels.astype(np.int64),
        _schema=Schema.of(data),
        _posed=posed,
    )
