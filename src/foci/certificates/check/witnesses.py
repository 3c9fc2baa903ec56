"""The kinds of witness: which problems each speaks of, which arrays it holds, and which checker reads them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Array, Ints
from foci.certificates.check import bounds, pairs
from foci.certificates.check.median_boxes import box_bound
from foci.certificates.check.reading import Arrays, read_array, read_number, read_rows
from foci.certificates.check.relaxations import (
    as_free_means,
    as_free_medians,
    coordinates_of,
    has_points_as_sites,
    relaxes_to_free_means,
    relaxes_to_free_medians,
)
from foci.problem.problem import Problem
from foci.spaces.objectives import OBJECTIVES


class Witness(NamedTuple):
    kind: str
    arrays: Arrays


NO_WITNESS = Witness("none", {})


class WitnessKind(NamedTuple):
    objectives: tuple[str, ...]
    conditions: tuple[str, ...]
    """Those of `Problem.conditions` that its proof allows for. Under any other, its bound could be false."""
    arrays: tuple[str, ...]
    checker: Callable[[Problem, Arrays], float]
    requires: Callable[[Problem], bool] = lambda problem: True
    """What its proof needs of the space and the candidates."""

    def speaks_of(self, problem: Problem) -> bool:
        is_known = problem.objective.name in self.objectives and problem.has_only(*self.conditions)
        return is_known and self.requires(problem)


def proved_bound(problem: Problem, witness: Witness) -> float:
    """The lower bound that the witness proves. One that is malformed, or not for such a problem, is a ValueError."""
    check_conditions(problem)
    kind = KINDS.get(witness.kind)
    if kind is None or not kind.speaks_of(problem):
        raise ValueError(
            f"A witness of the kind {witness.kind!r} proves nothing about {problem.objective.title} on this data. "
            "If the distance was declared a metric when the certificate was made, declare it so again."
        )
    if unknown := sorted(set(witness.arrays) - set(kind.arrays)):
        raise ValueError(f"The arrays {unknown} do not belong in a witness of the kind {witness.kind!r}.")
    # A witness whose numbers overflow proves nothing, and the checkers then return 0.
    with np.errstate(over="ignore", invalid="ignore"):
        return kind.checker(problem, witness.arrays)


def check_conditions(problem: Problem) -> None:
    """Refuse a problem with a condition that no kind of witness allows for."""
    if unknown := problem.conditions.difference(*(kind.conditions for kind in KINDS.values())):
        raise ValueError(
            f"No lower bound is known for a problem with {' and '.join(sorted(unknown))}, so a witness proves nothing "
            "about it. To get a certificate, pose the problem without that."
        )


def _for_each_point(problem: Problem, arrays: Arrays, name: str, dtype: type = np.float64) -> Array:
    return read_array(arrays, name, dtype, (len(problem.space),))


def _ascending_rows(problem: Problem, arrays: Arrays) -> Ints:
    rows = read_rows(arrays, len(problem.space))
    if np.any(np.diff(rows) <= 0):
        raise ValueError("The witness's rows must be in ascending order.")
    return rows


def _check_multipliers(problem: Problem, arrays: Arrays) -> float:
    multipliers = _for_each_point(problem, arrays, "prices")
    return bounds.multiplier_bound(problem, multipliers, bool(read_array(arrays, "whole", np.bool_, ())))


def _check_point_multipliers(problem: Problem, arrays: Arrays) -> float:
    multipliers = _for_each_point(problem, arrays, "prices")
    return bounds.point_multiplier_bound(problem, multipliers, _for_each_point(problem, arrays, "parts", np.int64))


def _check_packing(problem: Problem, arrays: Arrays) -> float:
    rows = _ascending_rows(problem, arrays)
    weights = read_array(arrays, "weights", np.float64, rows.shape)
    return bounds.packing_bound(problem, rows, weights, read_number(arrays, "radius"), read_number(arrays, "reach"))


def _check_free_medians(problem: Problem, arrays: Arrays) -> float:
    multipliers = _for_each_point(problem, arrays, "prices")
    guess, tolerance = read_number(arrays, "guess"), read_number(arrays, "tolerance")
    return box_bound(as_free_medians(problem), multipliers, guess, tolerance)


def _check_free_means(problem: Problem, arrays: Arrays) -> float:
    from foci.certificates.check.free_means import check  # loading a certificate need not import its kernels

    return check(*as_free_means(problem), problem.k, coordinates_of(problem, problem.fixed), arrays)


# Files hold these names of kinds and arrays. In them, "prices" are Lagrange multipliers.
KINDS = {
    "none": WitnessKind(tuple(OBJECTIVES), conditions=("fixed",), arrays=(), checker=lambda problem, arrays: 0.0),
    "prices": WitnessKind(
        objectives=("kmedian", "kmeans"),
        requires=lambda problem: not problem.is_free,
        conditions=("fixed",),
        arrays=("prices", "whole"),
        checker=_check_multipliers,
    ),
    "point_prices": WitnessKind(
        objectives=("kmedian", "kmeans"),
        requires=has_points_as_sites,
        conditions=("fixed",),
        arrays=("prices", "parts"),
        checker=_check_point_multipliers,
    ),
    "free_medians": WitnessKind(
        objectives=("kmedian", "kmeans"),
        requires=relaxes_to_free_medians,
        conditions=("fixed",),
        arrays=("prices", "guess", "tolerance"),
        checker=_check_free_medians,
    ),
    "free_means": WitnessKind(
        objectives=("kmedian", "kmeans"),
        requires=relaxes_to_free_means,
        conditions=("fixed",),
        arrays=("rows", "prices", "origin", "axes", "step", "splits", "sizes", "floors", "scales"),
        checker=_check_free_means,
    ),
    "packing": WitnessKind(
        objectives=("kcenter",),
        requires=lambda problem: not problem.is_free,
        conditions=("fixed",),
        arrays=("rows", "weights", "radius", "reach"),
        checker=_check_packing,
    ),
    "spread": WitnessKind(
        objectives=("kcenter",),
        requires=has_points_as_sites,
        conditions=("fixed",),
        arrays=("rows",),
        checker=lambda problem, arrays: bounds.spread_bound(problem, _ascending_rows(problem, arrays)),
    ),
    "apart": WitnessKind(
        objectives=("diameter",),
        conditions=(),
        arrays=("rows",),
        checker=lambda problem, arrays: pairs.apart_bound(problem, _ascending_rows(problem, arrays)),
    ),
    "levels": WitnessKind(
        objectives=("minsum", "minsum_squared"),
        conditions=(),
        arrays=("levels",),
        checker=lambda problem, arrays: pairs.level_bound(problem, _for_each_point(problem, arrays, "levels")),
    ),
}
