"""From a caller's arguments to a `Problem`. Everything is validated here, once."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foci._support.arrays import Centers, Floats, Ints, first_of_each
from foci._support.checks import check_amount, check_count
from foci.problem.arguments import checked_weights, free_centers, is_indices, refuse_reordered, rows_of, selection
from foci.problem.problem import Count, Problem
from foci.spaces.as_space import as_space
from foci.spaces.base import Space
from foci.spaces.blocks.space import BlockSpace
from foci.spaces.inputs.names import listing
from foci.spaces.narrowing import in_used_columns, is_wide
from foci.spaces.objectives import has_free_centers, no_free_centers, objective_named
from foci.spaces.rows import RowSpace

_TANIMOTO_ROUNDING = 4e-16  # added to a radius, so that 1 − 0.8 reaches a distance of 2/10
_COSINE_ROUNDING = 1e-28  # the most that one direction, as a dense and as a sparse row, can be from itself


@dataclass(frozen=True, eq=False)
class Posed:
    problem: Problem
    data: Space
    """All the rows, with the problem's sites."""
    weights: Floats
    is_weighted: bool
    rows: Ints | None
    """The rows of positive weight, which are the problem's points; None if that is all."""
    candidates: Any
    """As the caller gave them: "free", "points", indices or rows."""
    fixed: Any
    """None, indices or rows."""
    indexed: Space
    """The space whose sites an index names. `data` has any fixed rows as further sites."""
    n_joined: int = 0
    """How many of the problem's candidates are not the caller's, but centres that were given to be evaluated."""

    def row_names(self, points: Ints) -> str:
        """Some of the problem's points, for a message."""
        rows = points if self.rows is None else self.rows[points]
        return listing(rows if self.data.ids is None else self.data.ids[rows])

    def with_k(self, k: int) -> "Posed":
        return replace(self, problem=replace(self.problem, k=k))


def pose(
    data: Any,
    k: Any,
    objective: str | None,
    *,
    metric: Any = None,
    candidates: Any = "auto",
    weights: Any = None,
    fixed: Any = None,
    radius: Any = None,
    prefers: str | None = None,
    later_centers: dict[str, Any] | None = None,
    first_row_of: BlockSpace | None = None,
) -> Posed:
    """The problem that these arguments of `cluster` state. k may also be `Count.UNSTATED`.

    Args:
        prefers: "free" or "points", if that is what candidates="auto" should mean where it can.
        later_centers: All other arguments that may bring centres. Knowing them, empty columns can be left out.
        first_row_of: Data in blocks is posed on its first row, and k and the radius are checked against all of it.
    """
    space = as_space(data, metric)
    if objective is None:
        objective = _default_objective(space, radius)
    goal = objective_named(objective, space.metric)
    all_weights = checked_weights(weights, len(space))
    refuse_reordered(space, "weights", weights)
    rows = None if weights is None or all_weights.all() else np.flatnonzero(all_weights)

    is_auto = candidates is None or (isinstance(candidates, str) and candidates == "auto")
    if goal.is_pairwise:
        _check_pairwise(objective, space, is_auto and fixed is None)
    if is_auto:
        candidates = _default_candidates(objective, space, prefers)
    candidates, indexed, sites = _candidates(candidates, space)
    if goal.is_pairwise and rows is not None:
        sites = rows  # there are no centres: the sites only name the points

    fixed = selection(fixed, indexed, "fixed")
    fixed_centers: Centers
    if sites is None:
        if not has_free_centers(objective, space.metric):
            raise ValueError(no_free_centers(objective, space.metric))
        if later_centers is not None and is_wide(indexed):
            indexed = _in_used_columns(indexed, {"fixed": fixed, **later_centers})
        space = indexed
        fixed_centers = free_centers(fixed, space, "fixed")
    else:
        space, fixed_centers = _fixed_sites(fixed, indexed)
        if len(fixed_centers):
            sites = np.setdiff1d(sites, fixed_centers, assume_unique=True)

    if radius is None and k is Count.UNSTATED:
        k = 0
    elif (k is None) == (radius is None):
        raise ValueError("Give either k, the number of centres, or `radius`, within which to cover every point.")
    elif radius is None:
        are_points = isinstance(candidates, str) and space.own_sites is not None
        k = _checked_k(k, len(first_row_of or space), len(fixed_centers), None if are_points else sites)
    else:
        radius = _checked_radius(radius, space, sites is None, first_row_of)
        k = len(fixed_centers) + len(first_row_of or (space if sites is None else sites))  # all that there could be

    problem = Problem(
        space=space.for_search(),
        objective=goal,
        k=k,
        weights=all_weights,
        candidates=sites,
        fixed=fixed_centers,
        radius=radius,
    )
    if rows is not None:
        problem = problem.on_rows(rows, all_weights[rows])
        if space.own_sites is not None:
            problem = replace(problem, weightless=space.own_sites[all_weights == 0])
    return Posed(problem, space, all_weights, weights is not None, rows, candidates, fixed, indexed)


def on_points(posed: Posed) -> Posed:
    """A problem with free centres, but with the points as its candidates. It keeps its conditions."""
    problem = posed.problem
    again = pose(
        posed.data,
        problem.k if problem.count is Count.EXACTLY else None,
        problem.objective.name,
        candidates="points",
        weights=posed.weights if posed.is_weighted else None,
        fixed=posed.fixed,
        radius=problem.radius,
    )
    new = again.problem
    return replace(again, problem=replace(problem, space=new.space, k=new.k, candidates=new.sites, fixed=new.fixed))


def _default_objective(space: Space, radius: Any) -> str:
    if radius is not None:
        return "kcenter"
    return "kmeans" if has_free_centers("kmeans", space.metric) else "kmedian"


def _default_candidates(objective: str, space: Space, prefers: str | None) -> str:
    wants_free = prefers == "free" or (objective == "kmeans" and prefers != "points")
    return "free" if wants_free and has_free_centers(objective, space.metric) else "points"


def _fixed_sites(fixed: Any, space: Space) -> tuple[Space, Ints]:
    """The space that has the fixed centres among its sites, and their numbers in it."""
    if fixed is None:
        return space, np.empty(0, np.int64)
    if is_indices(fixed):
        return space, fixed
    extended = space.with_more_sites(rows_of(fixed, space, "fixed"))
    return extended, np.arange(space.n_sites, extended.n_sites)


def _in_used_columns(space: Space, centers: dict[str, Any]) -> Space:
    chosen = {name: selection(given, space, name) for name, given in centers.items()}
    given_as_rows = [name for name, given in chosen.items() if given is not None and not is_indices(given)]
    return in_used_columns(space, [rows_of(chosen[name], space, name) for name in given_as_rows])


def _check_pairwise(objective: str, space: Space, is_unconstrained: bool) -> None:
    if not is_unconstrained:
        raise ValueError(f"{objective} has no centres, so it takes neither `candidates` nor `fixed`.")
    if space.own_sites is None:
        raise ValueError(f"{objective} needs the distances among the points: a square matrix with 0 on its diagonal.")
    if getattr(space, "directed", False):
        raise ValueError(f"{objective} needs a symmetric distance, and this graph is directed.")


def _checked_radius(radius: Any, space: Space, is_free: bool, whole: BlockSpace | None) -> float:
    radius = check_amount("radius", radius)
    if space.metric == "tanimoto":
        return radius + _TANIMOTO_ROUNDING
    if not (isinstance(space, RowSpace) and space.is_binary and space.table.width > 1):
        return radius
    # A radius within one bit is most likely meant as 1 − similarity. A free Euclidean centre can lie halfway.
    one_bit = 0.5 if is_free and space.metric == "euclidean" else 1
    if 0 < radius < one_bit and (whole is None or whole.is_binary):
        raise ValueError(
            f"The rows hold only 0 and 1, so under the {space.metric} distance any two that differ are at least 1 "
            f"apart, and a radius of {radius:g} covers nothing but equal rows. For a radius of 1 − similarity, use "
            'the Tanimoto distance: metric="tanimoto". To merge only equal rows, use radius=0.'
        )
    return radius


def _checked_k(k: Any, n_rows: int, n_fixed: int, sites: Ints | None) -> int:
    k = check_count("k", k)
    if k < n_fixed:
        raise ValueError(f"k is {k}, but {n_fixed} centres are fixed. They count toward k.")
    if sites is not None and k > n_fixed + len(sites):
        besides = f" besides the {n_fixed} fixed" if n_fixed else ""
        raise ValueError(f"k is {k}, but there are only {len(sites):,} candidates{besides}.")
    if sites is None and k > n_rows + n_fixed:
        raise ValueError(f"k is {k}, but the data has only {n_rows:,} rows.")
    return k


def _candidates(candidates: Any, space: Space) -> tuple[Any, Space, Ints | None]:
    """The candidates in plain form, the space that has them as sites, and their numbers in it."""
    if isinstance(candidates, str):
        if candidates not in ("free", "points"):
            raise ValueError(f'`candidates` is "auto", "free", "points", indices, a mask or rows, not {candidates!r}.')
        if candidates == "free":
            return candidates, space, None
        return candidates, space, np.arange(space.n_sites) if space.own_sites is None else space.own_sites
    candidates = selection(candidates, space, "candidates")
    if candidates is None:
        raise ValueError("`candidates` is empty, so there is nowhere to put a centre.")
    if is_indices(candidates):
        return candidates, space, np.sort(candidates)
    space = space.with_sites(rows_of(candidates, space, "candidates"))
    return candidates, space, np.arange(space.n_sites)


def starting_centers(posed: Posed, init: Any) -> Centers:
    """The fixed centres, then those of `init` that are not among them. One that is no candidate becomes its nearest."""
    problem = posed.problem
    chosen = selection(init, posed.indexed, "init")
    if chosen is None:
        return problem.fixed
    if problem.is_free:
        return after_fixed(problem.fixed, free_centers(chosen, posed.data, "init"), problem.k)
    sites, _ = nearest_allowed(posed, chosen, "init")
    return after_fixed(problem.fixed, first_of_each(sites), problem.k)


def after_fixed(fixed: Centers, init: Centers, k: int) -> Centers:
    """The fixed centres, then the others of `init`."""
    if init.ndim == 1:
        init = init[~np.isin(init, fixed)]
    else:
        for center in fixed:
            init = init[(init != center).any(axis=1)]
    if len(fixed) + len(init) > k:
        besides = f", with the {len(fixed)} fixed" if len(fixed) else ""
        raise ValueError(f"`init` makes {len(fixed) + len(init)} centres{besides}, but k is {k}.")
    return np.concatenate([fixed, init])


def nearest_allowed(posed: Posed, chosen: Any, name: str) -> tuple[Ints, Floats]:
    """For indices or rows, the nearest fixed centre or candidate, and the distance to it."""
    problem = posed.problem
    allowed = np.concatenate([problem.fixed, problem.sites])
    if not is_indices(chosen):
        rows = rows_of(chosen, posed.data, name)
        labels, found = rows.with_sites(posed.data.site_space).nearest(allowed)
        if rows.metric == "cosine":
            found = np.where(found < _COSINE_ROUNDING, 0, found)
        return allowed[labels[:, 0]], found[:, 0]
    sites = chosen.copy()
    distances = np.zeros(len(chosen))
    others = np.flatnonzero(~problem.is_site_open_to_use[chosen])
    if len(others):
        if posed.data.own_sites is None:
            raise ValueError(f"`{name}` has site {listing(chosen[others])}, which is not among the candidates.")
        labels, found = posed.data.take(chosen[others]).nearest(allowed)
        sites[others] = allowed[labels[:, 0]]
        distances[others] = found[:, 0]
    return sites, distances
