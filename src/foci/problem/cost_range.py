"""Weight × distance^power must stay within float64. Where it does not, searches and proofs compare only 0 or inf."""

from typing import Any

import numpy as np

from foci._support.arrays import Centers, Floats, Ints
from foci.problem.problem import Problem
from foci.spaces.base import Space
from foci.spaces.graph import Graph
from foci.spaces.inputs.numbers import LARGEST, is_sparse
from foci.spaces.objectives import Objective
from foci.spaces.vectors import Vectors

ORDINARY_WEIGHT = 1e25
"""Up to this total, no distance that a space accepts makes a cost overflow."""

_MOST_COST = 1e290  # leaves a margin for the sums of a search
_LEAST_COST = 1e-250  # and for its small gains
_LEAST_DISTANCE = 1e-140  # of rows, whose squares are added up
_LEAST_VALUE = 1e-120  # values above it differ by more than that distance, if at all
_VALUES_AT_ONCE = 1 << 20


def check_weights_and_distances(problem: Problem) -> None:
    """Before a search."""
    space = problem.space
    total_weight = float(problem.weights.sum())
    refuse_tiny_weights(problem.objective, total_weight)
    # Other spaces limit their distances, but a path's length has no limit.
    is_table_of_paths = space.metric == "path" and not isinstance(space, Graph)
    if total_weight > ORDINARY_WEIGHT or is_table_of_paths or _total_length(space) > LARGEST:
        distances = space.distances(np.zeros(1, np.int64))
        longest = float(distances.max(where=distances < np.inf, initial=0))
        refuse_huge_cost(problem.objective, total_weight, max(longest, _total_length(space)))


def refuse_tiny_weights(objective: Objective, total_weight: float) -> None:
    if objective.is_sum and total_weight < 1 / LARGEST:
        raise ValueError(f"The weights add up to less than {1 / LARGEST:g}, where costs vanish. Rescale them.")


def refuse_huge_cost(objective: Objective, total_weight: float, longest: float) -> None:
    if longest > (_MOST_COST / _weight_factor(objective, total_weight)) ** (1 / objective.power):
        raise ValueError(
            f"With distances of up to {longest:.3g} and a total weight of {total_weight:.3g}, costs are too large for "
            "float64. Rescale the distances or the weights; write inf only for unreachable."
        )


def check_cost(problem: Problem, solution: Centers, cost: float) -> None:
    """After a search: a cost next to 0 must truly be 0. Terms that vanish beside a larger cost do no harm."""
    objective = problem.objective
    space = problem.space
    total_weight = float(problem.weights.sum())
    if cost > max(_LEAST_COST, _LEAST_DISTANCE**objective.power) * _weight_factor(objective, total_weight):
        return
    centers = solution
    if objective.is_pairwise:  # the solution is labels, and a point of each cluster stands for it
        centers = problem.sites[np.unique(solution, return_index=True)[1]]
    labels, distances = space.nearest(centers)
    if distances.any() and is_vanishing(objective, total_weight, cost):
        raise vanishing_cost()
    if distances.max() < _LEAST_DISTANCE and _differ_from_centers(space, centers, labels[:, 0].astype(np.int64)):
        raise ValueError(f"Some rows differ by less than {_LEAST_DISTANCE:g}, where squares vanish. Rescale the data.")


def is_vanishing(objective: Objective, total_weight: float, cost: float) -> bool:
    """Whether the terms that were rounded to 0 could matter beside this cost."""
    return objective.is_sum and cost < _LEAST_COST * _weight_factor(objective, total_weight)


def vanishing_cost() -> ValueError:
    return ValueError("The cost is too small for float64, though it is not 0. Rescale the distances or the weights.")


def _weight_factor(objective: Objective, total_weight: float) -> float:
    """The most that the weights multiply a distance's power by, and at least 1."""
    if not objective.is_sum or total_weight < 1:
        return 1.0
    return total_weight**2 if objective.is_pairwise else total_weight


def _total_length(space: Space) -> float:
    """No path is longer than all the edges together."""
    with np.errstate(over="ignore"):
        return float(space._outgoing.values.sum()) if isinstance(space, Graph) else 0.0


def _differ_from_centers(space: Space, centers: Centers, labels: Ints) -> bool:
    """Whether any Euclidean row is not its centre, in a value so small that the distance does not show it."""
    if not isinstance(space, Vectors) or space.metric != "euclidean":
        return False
    values: Any = space.values.data if is_sparse(space.values) else space.values
    if values.dtype != np.float64 or not np.any((values != 0) & (np.abs(values) < _LEAST_VALUE)):
        return False
    height = 1 + _VALUES_AT_ONCE // space.table.width
    for start in range(0, len(space), height):
        rows = slice(start, start + height)
        own = centers[labels[rows]]
        places: Floats = own if own.ndim == 2 else space.coordinates(own)
        if np.any(space.table.coordinates(space.rows[rows].astype(np.int64)) != places):
            return True
    return False
