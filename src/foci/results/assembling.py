"""From what a search found to a `Result`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from foci._support.arrays import Array, Centers, Floats, Ints, Labels, read_only
from foci.methods.base import Guarantee, Run
from foci.methods.feasibility import Unreachable
from foci.problem.posing import Posed
from foci.problem.schema import Schema
from foci.results.centers import held_centers
from foci.results.pairwise import cheapest, loads_as_distances, loads_by_cluster
from foci.results.result import Result
from foci.results.rows import BlockRows, ClusterTotals, HeldRows
from foci.spaces.base import Space
from foci.spaces.objectives import Objective
from foci.spaces.pairs import own_loads, total_cost

if TYPE_CHECKING:
    from foci.methods.blocks.problem import BlockProblem, Outcome


def assemble(
    posed: Posed, centers: Centers, labels: Labels, distances: Floats, stop: str, guarantee: Guarantee | None = None
) -> Result:
    """The result for these centres and every row's label and distance. A label need not be the nearest centre."""
    problem, data, objective = posed.problem, posed.data, posed.problem.objective
    counted = distances if posed.rows is None else distances[posed.rows]
    cost = objective.total(objective.costs(counted, problem.weights))
    rows = _held_rows(posed, labels, distances, len(centers))
    result = partial(_result, data, objective, centers, rows, cost, stop, guarantee, len(problem.fixed), posed)
    narrowing = getattr(data, "narrowing", None)
    if centers.ndim == 2:
        return result(center_rows=None if narrowing else centers)
    center_rows = data.site_rows(centers)
    return result(
        center_rows=narrowing.widened(center_rows) if narrowing else center_rows,
        indices=np.minimum(centers, posed.indexed.n_sites),
        ids=data.site_names(centers),
    )


def assemble_pairwise(
    posed: Posed, labels: Labels, stop: str, guarantee: Guarantee | None = None, given: Labels | None = None
) -> Result:
    """The result for these labels of the problem's points. A row of weight 0 goes where `given`, or is cheapest."""
    problem, objective = posed.problem, posed.problem.objective
    loads = own_loads(problem.space, objective, problem.weights, labels)
    if len(lost := np.flatnonzero(loads == np.inf)):
        if stop == "given":
            raise ValueError(f"These points cannot reach all of their cluster: {posed.row_names(lost)}.")
        raise Unreachable(lost)
    cost = total_cost(objective, problem.weights, loads)
    all_labels, all_loads = _with_weightless_rows(posed, labels, loads, given)
    cluster_weights = np.bincount(labels, problem.weights)
    distances = loads_as_distances(objective, all_loads, cluster_weights[all_labels])
    rows = _held_rows(posed, all_labels if given is None else given, distances, len(cluster_weights))
    guarantee = guarantee and replace(guarantee, has_centers=False)
    return _result(posed.data, objective, labels.astype(np.int64), rows, cost, stop, guarantee, 0, posed)


def assemble_in_blocks(
    problem: BlockProblem, outcome: Outcome, indices: Ints | None, run: Run, guarantee: Guarantee | None
) -> Result:
    """The result for data in blocks. `indices` are the rows that the centres lie on, unless those are free."""
    data, tally, centers = problem.space, outcome.tally, read_only(outcome.centers)
    placed = problem.placed(centers)
    rows = BlockRows(
        sizes=read_only(tally.rows),
        totals=ClusterTotals(tally.masses, tally.lengths, tally.costs, tally.radii),
        is_weighted=data.chunks.weights is not None,
        whole=partial(data.label, placed),
        parts=partial(data.each, placed.label),
    )
    result = _result(
        data.example,
        problem.objective,
        centers if indices is None else indices,
        rows,
        problem.cost(tally),
        "time_limit" if run.budget.cut_short else outcome.stop,
        guarantee,
        len(problem.fixed),
        posed=None,
        center_rows=centers,
        indices=indices,
        ids=None if indices is None else data.names_at(indices),
    )
    return replace(result, plan=run.plan)


def _result(
    data: Space, objective: Objective, solution: Centers, rows: HeldRows | BlockRows, cost: float, stop: str,
    guarantee: Guarantee | None, n_fixed: int, posed: Posed | None,
    center_rows: Any = None, indices: Ints | None = None, ids: Array | None = None,
) -> Result:  # fmt: skip
    if not np.isfinite(cost):
        raise ValueError(
            "The cost is too large for float64. Rescale the distances or the weights; write inf only for unreachable."
        )
    schema = Schema.of(data)
    return Result(
        cost=cost,
        center_indices=None if indices is None else read_only(indices),
        center_ids=None if ids is None else read_only(ids),
        n_fixed=n_fixed,
        unit=data.unit,
        stop=stop,
        guarantee=guarantee,
        _objective=objective,
        _solution=solution,
        _centers=held_centers(schema, solution, center_rows),
        _rows=rows,
        _schema=schema,
        _posed=posed,
    )


def _held_rows(posed: Posed, labels: Labels, distances: Floats, k: int) -> HeldRows:
    weights = posed.weights if posed.is_weighted else None
    return HeldRows(read_only(labels), read_only(distances), weights, posed.problem.objective, k)


def _with_weightless_rows(posed: Posed, labels: Labels, loads: Floats, given: Labels | None) -> tuple[Labels, Floats]:
    """From the labels and loads of the problem's points to those of all rows."""
    if posed.rows is None:
        return labels, loads
    data, weightless = posed.data, np.flatnonzero(posed.weights == 0)
    all_labels, all_loads = np.zeros(len(data), np.int32), np.zeros(len(data))
    all_labels[posed.rows] = labels
    all_loads[posed.rows] = loads
    objective = posed.problem.objective
    choices = loads_by_cluster(data, posed.rows, objective, posed.weights, all_labels, data.take(weightless))
    if given is not None:
        choices = (np.where(given[weightless] == cluster, here, np.inf) for cluster, here in enumerate(choices))
    all_labels[weightless], all_loads[weightless] = cheapest(choices)
    return all_labels, all_loads
