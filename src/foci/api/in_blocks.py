"""`cluster` for a Dask collection or a large memory map. The problem is posed as any other is, on the first row."""

from typing import Any

import numpy as np

from foci._support.arrays import Array, Ints
from foci.api.compatibility import SCOPES, check_supported_in_blocks
from foci.methods.auto import Auto
from foci.methods.base import Method, Run
from foci.methods.blocks.plan import TUNING
from foci.methods.blocks.problem import BlockProblem
from foci.methods.blocks.search import solve_in_blocks
from foci.methods.lloyd import Lloyd
from foci.problem.arguments import checked_weights, is_indices, refuse_reordered, rows_of, selection
from foci.problem.cost_range import ORDINARY_WEIGHT, is_vanishing, refuse_huge_cost, refuse_tiny_weights, vanishing_cost
from foci.problem.posing import after_fixed, pose
from foci.results.assembling import assemble_in_blocks
from foci.results.result import Result
from foci.spaces.as_space import space_for
from foci.spaces.base import Space
from foci.spaces.blocks.answers import Placed
from foci.spaces.blocks.space import BlockSpace
from foci.spaces.inputs.large import not_in_blocks
from foci.spaces.inputs.numbers import dense
from foci.spaces.objectives import KCENTER, KMEANS, objective_named
from foci.theory.guarantees import guarantee_for


def cluster_in_blocks(
    data: Any, method: Method, init: Any, run: Run, *, has_threads: bool, metric: Any, weights: Any, fixed: Any,
    **arguments: Any,
) -> Result:  # fmt: skip
    """`arguments` are the others of `pose`."""
    _refuse_before_reading(method, arguments["objective"], arguments["candidates"])
    space: BlockSpace = space_for(data, metric)
    if has_threads:
        space.chunks.check_threads()
    fixed_rows, fixed_numbers = _chosen_rows(fixed, space, "fixed")
    template = pose(space.example, fixed=fixed_rows, first_row_of=space, **arguments).problem
    check_supported_in_blocks(template, method)
    is_free = template.is_free and SCOPES[type(method)].free_centers
    if weights is not None:
        space = _weighted(space, weights)
    problem = BlockProblem(space, template, is_free, _as_centers(fixed_rows, space, is_free), TUNING)
    _refuse_what_has_no_recipe(problem, method, init)
    _check_weights_and_distances(problem)

    init_rows, _ = _chosen_rows(init, space, "init")
    start = after_fixed(problem.fixed, _as_centers(init_rows, space, is_free), problem.k)
    outcome = solve_in_blocks(problem, method, start, run)
    if outcome.tally.radii.any() and is_vanishing(problem.objective, space.mass, problem.cost(outcome.tally)):
        raise vanishing_cost()
    guarantee = guarantee_for(template, outcome.evidence)
    numbers = None if is_free else np.append(fixed_numbers, problem.numbers_of(outcome.centers[len(problem.fixed) :]))
    return assemble_in_blocks(problem, outcome, numbers, run, guarantee)


def _refuse_before_reading(method: Method, objective: Any, candidates: Any) -> None:
    if SCOPES[type(method)].conditions_in_blocks is None:
        raise not_in_blocks(f"The method {type(method).__name__}")
    if not (candidates is None or (isinstance(candidates, str) and candidates in ("auto", "free", "points"))):
        raise not_in_blocks('Any `candidates` other than "auto", "free" or "points"')
    if objective is not None and objective_named(objective, "euclidean").is_pairwise:
        raise not_in_blocks(f"The objective {objective}")


def _refuse_what_has_no_recipe(problem: BlockProblem, method: Method, init: Any) -> None:
    objective = problem.objective.name
    if problem.is_free and objective == KCENTER.name:
        raise not_in_blocks("k-center with free centres")
    if isinstance(method, Lloyd) and not (problem.is_free and objective == KMEANS.name):
        raise not_in_blocks("Lloyd, for anything but k-means with free centres,")
    if init is not None and not problem.is_free:
        raise not_in_blocks("`init`, for centres on the points,")
    if problem.radius is not None and isinstance(method, Auto) and method != Auto():
        raise not_in_blocks("`effort`, with `radius`,")


def _weighted(space: BlockSpace, weights: Any) -> BlockSpace:
    refuse_reordered(space, "weights", weights)
    space = space.weighted(weights, _total_weight)
    checked_weights([min(space.mass, 1)], 1)  # a block's weights may all be 0, but not those of the whole
    return space


def _total_weight(weights: Array) -> float:
    return float(checked_weights(weights, len(weights)).sum()) if weights.any() else 0.0


def _check_weights_and_distances(problem: BlockProblem) -> None:
    space = problem.space
    refuse_tiny_weights(problem.objective, space.mass)
    if space.mass > ORDINARY_WEIGHT:
        first_row = Placed(_as_centers(space.example, space, is_free=False), False, KCENTER)
        refuse_huge_cost(problem.objective, space.mass, float(space.totals(first_row).radii.max()))


def _chosen_rows(given: Any, space: BlockSpace, name: str) -> tuple[Space | None, Ints]:
    """Indices, a mask or rows, as a space in memory and the rows' indices. A given row has one past the last."""
    chosen = selection(given, space, name)
    if chosen is None:
        return None, np.empty(0, np.int64)
    if is_indices(chosen):
        return space.read(space.values_at(chosen)), chosen
    rows = rows_of(chosen, space.example, name)
    return rows, np.full(len(rows), len(space))


def _as_centers(rows: Space | None, space: BlockSpace, is_free: bool) -> Array:
    """In the form of `Placed.centers`."""
    places = np.arange(0 if rows is None else len(rows))
    if rows is None:
        rows = space.example
    return dense(rows.coordinates(places) if is_free else rows.site_rows(places))
