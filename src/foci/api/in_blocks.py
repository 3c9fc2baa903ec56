"""`cluster` for a Dask collection or a large memory map: validate, pick a recipe, assemble the result."""

from dataclasses import replace
from typing import Any

import numpy as np

from foci._support.arrays import Array, Ints
from foci.api.compatibility import refusal
from foci.methods.auto import Auto
from foci.methods.base import Method, Run
from foci.methods.blocks.covers import cover_within_radius, smallest_cover
from foci.methods.blocks.farthest import farthest_first
from foci.methods.blocks.problem import BlockProblem, Outcome, block_problem
from foci.methods.blocks.sums import lloyd, search_and_refine
from foci.methods.gonzalez import Gonzalez
from foci.methods.lloyd import Lloyd
from foci.problem.cost_range import ORDINARY_WEIGHT, is_vanishing, refuse_huge_cost, refuse_tiny_weights, vanishing_cost
from foci.problem.posing import (
    checked_weights,
    default_objective,
    is_indices,
    refuse_radius_within_a_bit,
    rows_of,
    selection,
    size_or_radius,
)
from foci.results.in_blocks import LargeResult
from foci.spaces.as_space import space_for
from foci.spaces.bits import Bits
from foci.spaces.blocks.space import Block, BlockSpace
from foci.spaces.inputs.large import not_in_blocks
from foci.spaces.inputs.numbers import dense
from foci.spaces.objectives import KCENTER, KMEANS, KMEDIAN, has_free_centers, objective_named
from foci.theory.guarantees import guarantee_for

_OBJECTIVES = (KMEANS.name, KMEDIAN.name, KCENTER.name)


def cluster_in_passes(
    data: Any, k: Any, objective: str | None, method: Method, run: Run, *, metric: Any, candidates: Any, weights: Any,
    fixed: Any, radius: Any, init: Any, has_threads: bool,
) -> LargeResult:  # fmt: skip
    if not isinstance(method, Auto | Lloyd | Gonzalez):
        raise not_in_blocks(f"The method {type(method).__name__}")
    if not (candidates is None or (isinstance(candidates, str) and candidates in ("auto", "free", "points"))):
        raise not_in_blocks('Any `candidates` other than "auto", "free" or "points"')
    if objective is not None and objective_named(objective, "euclidean").name not in _OBJECTIVES:
        raise not_in_blocks(f"The objective {objective}")
    space: Any = space_for(data, metric)
    if has_threads:
        space.chunks.check_threads()
    objective = objective or (KCENTER.name if radius is not None else default_objective(space))
    is_free = candidates == "free" or (
        candidates != "points" and objective == KMEANS.name and has_free_centers(objective, space.metric)
    )
    if reason := refusal(objective, space.metric, is_free, type(method), radius is not None):
        raise ValueError(reason)
    is_free = is_free and not isinstance(method, Gonzalez)
    _refuse_the_rest(objective, is_free, method, radius, init)

    fixed_rows, fixed_numbers = _centers(fixed, space, is_free, "fixed")
    k, radius = size_or_radius(k, radius, space, len(fixed_rows), None)
    if radius is not None and 0 < radius < 1 and _holds_only_bits(space, fixed_rows):
        refuse_radius_within_a_bit(radius, space.example, is_free)
    if weights is not None:
        space = space.weighted(weights, _total_weight)
        checked_weights([min(space.mass, 1)], 1)
    problem = BlockProblem(space, objective_named(objective, space.metric), k, is_free, fixed_rows, radius)
    _check_weights_and_distances(problem)
    outcome = _solve(problem, method, _start(problem, init), run)
    if outcome.tally.radii.any() and is_vanishing(problem.objective, space.mass, problem.cost(outcome.tally)):
        raise vanishing_cost()

    # The theorems ask only what kind of problem it is, which one row shows.
    guarantee = guarantee_for(
        replace(block_problem(space.example, np.ones(1), problem.objective, k), radius=radius), outcome.evidence
    )
    numbers = None if is_free else np.append(fixed_numbers, problem.numbers_of(outcome.centers[len(fixed_rows) :]))
    return LargeResult(problem, outcome, numbers, "time_limit" if run.budget.cut_short else outcome.stop, guarantee)


def _refuse_the_rest(objective: str, is_free: bool, method: Method, radius: Any, init: Any) -> None:
    if is_free and objective == KCENTER.name:
        raise not_in_blocks("k-center with free centres")
    if isinstance(method, Lloyd) and not (is_free and objective == KMEANS.name):
        raise not_in_blocks("Lloyd, for anything but k-means with free centres,")
    if init is not None and not is_free:
        raise not_in_blocks("`init`, for centres on the points,")
    if radius is not None and isinstance(method, Auto) and method != Auto():
        raise not_in_blocks("`effort`, with `radius`,")


def _check_weights_and_distances(problem: BlockProblem) -> None:
    space = problem.space
    refuse_tiny_weights(problem.objective, space.mass)
    if space.mass > ORDINARY_WEIGHT:
        first_row = _centers([0], space, False, "data")[0]
        from_first = replace(problem, objective=KCENTER, is_free=False).tally(first_row)
        refuse_huge_cost(problem.objective, space.mass, float(from_first.radii.max()))


def _solve(problem: BlockProblem, method: Method, start: Array, run: Run) -> Outcome:
    if isinstance(method, Lloyd):
        return lloyd(problem, start, run, method)
    if not isinstance(method, Auto):
        return farthest_first(problem, run)
    if problem.radius is not None:
        return cover_within_radius(problem, run)
    if problem.objective.is_sum:
        return search_and_refine(problem, start, run, method.effort)
    return smallest_cover(problem, run, method.effort)


def _holds_only_bits(space: BlockSpace, fixed_rows: Array) -> bool:
    """Whether the distance counts bits. A bare array takes a pass to tell."""
    if space.metric == "tanimoto" or not space.example.is_binary or not np.isin(fixed_rows, (0, 1)).all():
        return False
    return isinstance(space.example, Bits) or space.gather(_is_binary, all)


def _is_binary(block: Block) -> bool:
    return block.space.is_binary


def _total_weight(weights: Array) -> float:
    return float(checked_weights(weights, len(weights)).sum()) if weights.any() else 0.0


def _centers(given: Any, space: BlockSpace, is_free: bool, name: str) -> tuple[Array, Ints]:
    """Indices, a mask or rows, as centres and their indices. A row has the index one past the last."""
    chosen = selection(given, space, name)  # type: ignore[arg-type]
    if chosen is None:
        rows, places = space.example, np.empty(0, np.int64)
    else:
        rows = space.read(space.values_at(chosen)) if is_indices(chosen) else rows_of(chosen, space.example, name)  # type: ignore[assignment]
        places = np.arange(len(rows))
    centers = rows.coordinates(places) if is_free else rows.site_rows(places)
    numbers = chosen if is_indices(chosen) else np.full(len(places), len(space))
    return dense(centers), numbers


def _start(problem: BlockProblem, init: Any) -> Array:
    centers = _centers(init, problem.space, problem.is_free, "init")[0]
    for center in problem.fixed:
        centers = centers[(centers != center).any(axis=1)]
    if len(start := np.concatenate([problem.fixed, centers])) > problem.k:
        raise ValueError(f"`init` makes {len(start)} centres, any fixed ones included, but k is {problem.k}.")
    return start
