"""Which worst-case factor a result has earned: one table of theorems, with what each assumes and allows.

docs/guarantees.md shows the same table, with proofs.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from foci._support.arrays import Array, Ints
from foci.methods.base import Evidence, Guarantee, Optimum
from foci.problem.problem import Problem
from foci.spaces.inputs.numbers import dense
from foci.spaces.rows import RowSpace
from foci.theory.candidates import CentroidCandidates
from foci.theory.tatti import swap_factor

_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class Case:
    """A problem and what is known of its answer."""

    problem: Problem
    evidence: Evidence
    candidate_set: CentroidCandidates | None

    @property
    def p(self) -> int:
        return self.evidence.stable

    @property
    def angle(self) -> float:
        """An upper bound on the angle, at any point, between a stable centre and a mean of points."""
        return 0.0 if self.problem.space.is_two_valued and _centers_are_in_box(self.problem) else 1.0


def _centers_are_in_box(problem: Problem) -> bool:
    """Whether each coordinate of a stable centre lies within the range of the points' column."""
    space = problem.space
    if problem.is_free or (space.own_sites is not None and np.isin(problem.sites, space.own_sites).all()):
        return True
    if not isinstance(space, RowSpace):
        return False
    least, most = _column_ranges(space.point_rows, np.arange(len(space)))
    least_site, most_site = _column_ranges(space.site_rows, problem.sites)
    return bool((least <= least_site).all() and (most_site <= most).all())


def _column_ranges(rows_at: Callable[[Ints], Any], numbers: Ints) -> tuple[Array, Array]:
    least, most = np.array(np.inf), np.array(-np.inf)
    for start in range(0, len(numbers), _ROWS_AT_ONCE):
        rows = dense(rows_at(numbers[start : start + _ROWS_AT_ONCE]))
        least, most = np.minimum(least, rows.min(axis=0)), np.maximum(most, rows.max(axis=0))
    return least, most


def _has_centroid_candidates(case: Case) -> bool:
    """Whether the candidates are a whole centroid set, built from data that includes every point."""
    built = case.candidate_set
    problem = case.problem
    if built is None or problem.is_free or len(problem.sites) != len(built):
        return False
    return not problem.space.nearest(built.data)[1].any()


def _centroid_factor(case: Case) -> float:
    assert case.candidate_set is not None
    return swap_factor(case.p, case.candidate_set.angle, case.candidate_set.eps)


ASSUMPTIONS: dict[str, Callable[[Case], bool]] = {
    "farthest-first": lambda case: case.evidence.farthest_first and not case.problem.objective.is_sum,
    "p-stable": lambda case: case.p > 0 and case.problem.objective.is_sum,
    "metric": lambda case: case.problem.space.is_metric,
    "k-median": lambda case: case.problem.objective.power == 1,
    "k-means": lambda case: case.problem.objective.power == 2,
    "Euclidean": lambda case: case.problem.space.metric == "euclidean",
    "binary": lambda case: case.problem.space.is_binary,
    "free centres": lambda case: case.problem.is_free,
    "points are candidates": lambda case: case.problem.points_are_candidates,
    "centroid candidates": _has_centroid_candidates,
}


@dataclass(frozen=True)
class Theorem:
    name: str
    assumptions: tuple[str, ...]
    against: Optimum
    formula: str
    factor: Callable[[Case], float]
    conditions: tuple[str, ...] = ()
    """Those of `Problem.conditions` under which it still holds. None lists `radius`: a cover is judged by its count."""

    def applies_to(self, case: Case) -> bool:
        return case.problem.has_only(*self.conditions) and all(ASSUMPTIONS[name](case) for name in self.assumptions)


# The first row that applies is reported: the strongest against the optimum that the caller is after.
THEOREMS = (
    Theorem(
        "Gonzalez",
        ("farthest-first", "metric", "points are candidates"),
        "free",
        "2",
        lambda _: 2,
        conditions=("fixed",),
    ),
    Theorem("Gonzalez on sites", ("farthest-first", "metric"), "candidates", "3", lambda _: 3, conditions=("fixed",)),
    Theorem(
        "Arya et al., swapping in points",
        ("p-stable", "k-median", "metric", "free centres"),
        "free",
        "4 + 2/p",
        lambda case: 4 + 2 / case.p,
    ),
    Theorem("Arya et al.", ("p-stable", "k-median", "metric"), "candidates", "3 + 2/p", lambda case: 3 + 2 / case.p),
    Theorem(
        "Tatti, swapping in points",
        ("p-stable", "k-means", "Euclidean", "free centres"),
        "free",
        "swap_factor(p, α, 1)",
        lambda case: swap_factor(case.p, case.angle, 1),
    ),
    Theorem(
        "Tatti, swapping in means",
        ("p-stable", "k-means", "Euclidean", "centroid candidates"),
        "free",
        "swap_factor(p, α, 1/m)",
        _centroid_factor,
    ),
    Theorem(
        "Arya et al. on bits",
        ("p-stable", "k-means", "Euclidean", "binary"),
        "candidates",
        "3 + 2/p",
        lambda case: 3 + 2 / case.p,
    ),
    Theorem(
        "Kanungo et al. and Tatti, on candidates",
        ("p-stable", "k-means", "Euclidean"),
        "candidates",
        "swap_factor(p, α)",
        lambda case: swap_factor(case.p, case.angle),
    ),
    Theorem(
        "Gupta and Tangwongsan",
        ("p-stable", "k-means", "metric"),
        "candidates",
        "(5 + 4/p)²",
        lambda case: (5 + 4 / case.p) ** 2,
    ),
)


def guarantee_for(problem: Problem, evidence: Evidence, candidate_set: Any = None) -> Guarantee | None:
    """The factor that `evidence` earns, if any. `candidate_set` is what the caller passed as `candidates=`."""
    case = Case(problem, evidence, candidate_set if isinstance(candidate_set, CentroidCandidates) else None)
    for theorem in THEOREMS:
        if theorem.applies_to(case):
            return Guarantee(float(theorem.factor(case)), theorem.against, theorem.name)
    return None
