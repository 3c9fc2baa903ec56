"""The kinds of witness: which problems each can speak of, which arrays it holds, and which checker reads it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Array, Ints
from foci.certificates.check import bounds, pairs
from foci.certificates.check.median_boxes import box_bound
from foci.certificates.check.relaxations import as_free_means, as_free_medians, coordinates_of, has_points_as_sites
from foci.problem.problem import Problem


class Witness(NamedTuple):
    kind: str
    arrays: Mapping[str, Array]


NO_WITNESS = Witness("none", {})


def proved_bound(problem: Problem, witness: Witness) -> float:
    """The lower bound that the witness proves. One that is malformed, or not for such a problem, is a ValueError."""
    n, is_sum, arrays = len(problem.space), problem.objective.is_sum, witness.arrays

    def numbers(name: str, *shape: int, dtype: type = np.float64) -> Array:
        array = arrays.get(name)
        if array is None or array.dtype != dtype or array.shape != shape or not np.all((array >= 0) & (array < np.inf)):
            raise ValueError(f"The witness needs {name}: finite {np.dtype(dtype)} from 0 up, of shape {shape}.")
        return array

    def rows() -> Ints:
        listed = numbers("rows", np.size(arrays.get("rows", 0)), dtype=np.int64)
        if not len(listed) or listed[-1] >= n or np.any(np.diff(listed) <= 0):
            raise ValueError(f"The witness's rows must be one or more ascending numbers below {n:,}.")
        return listed

    # A witness whose numbers overflow proves nothing, and the checkers then return 0.
    with np.errstate(over="ignore", invalid="ignore"):
        match witness.kind:
            case "none":
                return 0.0
            case "apart" if problem.objective.is_pairwise and not is_sum:
                return pairs.apart_bound(problem, rows())
            case "levels" if problem.objective.is_pairwise and is_sum:
                return pairs.level_bound(problem, numbers("levels", n))
            case _ if problem.objective.is_pairwise:
                pass  # every other kind is about centres
            case "prices" if is_sum and not problem.is_free:
                return bounds.multiplier_bound(problem, numbers("prices", n), bool(numbers("whole", dtype=np.bool_)))
            case "point_prices" if is_sum and has_points_as_sites(problem):
                return bounds.point_multiplier_bound(problem, numbers("prices", n), numbers("parts", n, dtype=np.int64))
            case "packing" if not is_sum and not problem.is_free:
                weights = numbers("weights", len(rows()))
                return bounds.packing_bound(problem, rows(), weights, float(numbers("radius")), float(numbers("reach")))
            case "spread" if not is_sum and has_points_as_sites(problem):
                return bounds.spread_bound(problem, rows())
            case "free_medians" if medians := as_free_medians(problem):
                return box_bound(medians, numbers("prices", n), float(numbers("guess")), float(numbers("tolerance")))
            case "free_means" if means := as_free_means(problem):
                from foci.certificates.check.free_means import check

                return check(*means, problem.k, coordinates_of(problem, problem.fixed), dict(arrays))
    raise ValueError(
        f"A witness of the kind {witness.kind!r} proves nothing about {problem.objective.title} on this data. "
        "If the distance was declared a metric when the certificate was made, declare it so again."
    )
