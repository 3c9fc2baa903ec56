"""From a caller's arguments to a `Problem`. Everything is validated here, once."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foci._support.arrays import Centers, Floats, Ints, first_of_each
from foci._support.checks import check_amount, check_count
from foci.problem.problem import Problem
from foci.spaces.as_space import as_space
from foci.spaces.base import Space
from foci.spaces.inputs.names import is_frame, listing
from foci.spaces.inputs.numbers import LARGEST, is_sparse, numeric_array, refuse_first, value_range
from foci.spaces.narrowing import in_used_columns, is_wide
from foci.spaces.objectives import has_free_centers, no_free_centers, objective_named
from foci.spaces.rows import RowSpace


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


def default_objective(space: Space) -> str:
    return "kmeans" if has_free_centers("kmeans", space.metric) else "kmedian"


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
) -> Posed:
    """`later_centers` are all other arguments that may bring centres. Knowing them, empty columns can be left out."""
    space = as_space(data, metric)
    if objective is None:
        objective = "kcenter" if radius is not None else default_objective(space)
    goal, all_weights = objective_named(objective, space.metric), checked_weights(weights, len(space))
    refuse_reordered(data, weights=weights, candidates=candidates, fixed=fixed)
    rows = None if weights is None or all_weights.all() else np.flatnonzero(all_weights)

    is_auto = candidates is None or (isinstance(candidates, str) and candidates == "auto")
    if goal.is_pairwise:
        _check_pairwise(objective, space, is_auto and fixed is None)
    if is_auto:
        wants_free = prefers == "free" or (objective == "kmeans" and prefers != "points")
        candidates = "free" if wants_free and has_free_centers(objective, space.metric) else "points"
    candidates, space, sites = _candidates(candidates, space)
    if goal.is_pairwise and rows is not None:
        sites = rows  # there are no centres: the sites only name the points
    indexed, fixed = space, selection(fixed, space, "fixed")
    fixed_centers: Centers
    if sites is None:
        if not has_free_centers(objective, space.metric):
            raise ValueError(no_free_centers(objective, space.metric))
        if later_centers is not None and is_wide(space):
            indexed = space = _in_used_columns(space, {"fixed": fixed, **later_centers})
        fixed_centers = free_centers(fixed, space)
    elif fixed is None or is_indices(fixed):
        fixed_centers = np.empty(0, np.int64) if fixed is None else fixed
    else:
        space = space.with_more_sites(rows_of(fixed, space, "fixed"))
        fixed_centers = np.arange(indexed.n_sites, space.n_sites)
    if sites is not None and len(fixed_centers):
        sites = np.setdiff1d(sites, fixed_centers, assume_unique=True)

    are_points = radius is None and isinstance(candidates, str) and space.own_sites is not None
    k, radius = size_or_radius(k, radius, space, len(fixed_centers), None if are_points else sites)
    if radius is not None and space.is_binary:
        refuse_radius_within_a_bit(radius, space, sites is None)
    problem = Problem(space.for_search(), goal, k, all_weights, sites, fixed_centers, radius)
    if rows is not None:
        problem = problem.on_rows(rows, all_weights[rows])
        if space.own_sites is not None:
            problem = replace(problem, weightless=space.own_sites[all_weights == 0])
    return Posed(problem, space, all_weights, weights is not None, rows, candidates, fixed, indexed)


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


def size_or_radius(k: Any, radius: Any, space: Space, n_fixed: int, sites: Ints | None) -> tuple[int, float | None]:
    """With a radius, k is the most centres that there could be."""
    if (k is None) == (radius is None):
        raise ValueError("Give either k, the number of centres, or `radius`, within which to cover every point.")
    if radius is None:
        return _checked_k(k, len(space), n_fixed, sites), None
    radius = check_amount("radius", radius) + 4e-16 * (space.metric == "tanimoto")  # so that 1 − 0.8 means 2/10
    return n_fixed + len(space if sites is None else sites), radius


def refuse_radius_within_a_bit(radius: float, bits: Space, is_free: bool) -> None:
    """Such a radius is most likely meant as 1 − similarity, and would only merge equal rows."""
    assert isinstance(bits, RowSpace)
    if bits.metric == "tanimoto" or bits.table.width == 1:
        return
    # A free Euclidean centre can lie halfway between two rows.
    least = 0.5 if is_free and bits.metric == "euclidean" else 1
    if 0 < radius < least:
        raise ValueError(
            f"The rows hold only 0 and 1, so under the {bits.metric} distance any two that differ are at least 1 "
            f"apart, and a radius of {radius:g} covers nothing but equal rows. For a radius of 1 − similarity, use "
            'the Tanimoto distance: metric="tanimoto". To merge only equal rows, use radius=0.'
        )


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


def refuse_reordered(data: Any, **arguments: Any) -> None:
    """These go by position, which is not what a pandas user expects of a series with the data's index shuffled."""
    ours: Any = getattr(data, "index", None)
    for name, given in arguments.items() if hasattr(ours, "equals") else ():
        theirs: Any = getattr(given, "index", None)
        is_mask = str(getattr(given, "dtype", "")).startswith("bool")
        is_by_row = hasattr(theirs, "equals") and (is_mask or name in ("weights", "labels"))
        if is_by_row and not ours.equals(theirs) and ours.is_unique and ours.isin(theirs).all():
            raise ValueError(
                f"`{name}` has the data's index in another order. "
                f"Pass {name}.loc[data.index] to match by index, or {name}.to_numpy() to match by position."
            )


def checked_weights(weights: Any, n_rows: int) -> Floats:
    if weights is None:
        return np.ones(n_rows)
    values = np.array(numeric_array(weights, "`weights`"), np.float64)
    if values.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"`weights` needs one number for each of the {n_rows:,} rows, but has shape {values.shape}.")
    values = values.reshape(-1)
    low, high = value_range(values)
    if not 0 <= low <= high <= LARGEST:
        advice = f"Weights are numbers from 0 to {LARGEST:g}."
        refuse_first(values, lambda block: ~((block >= 0) & (block <= LARGEST)), advice, what="`weights` array")
    if not high:
        raise ValueError("All weights are 0, so there is nothing to cluster.")
    return values


def _candidates(candidates: Any, space: Space) -> tuple[Any, Space, Ints | None]:
    """The candidates in plain form, the space that has them as sites, and their numbers in it."""
    if isinstance(candidates, str):
        if candidates not in ("free", "points"):
            raise ValueError(f'`candidates` is "auto", "free", "points", indices, a mask or rows, not {candidates!r}.')
        sites = np.arange(space.n_sites) if space.own_sites is None else space.own_sites
        return candidates, space, None if candidates == "free" else sites
    candidates = selection(candidates, space, "candidates")
    if candidates is None:
        raise ValueError("`candidates` is empty, so there is nowhere to put a centre.")
    if is_indices(candidates):
        return candidates, space, np.sort(candidates)
    space = space.with_sites(rows_of(candidates, space, "candidates"))
    return candidates, space, np.arange(space.n_sites)


def is_indices(chosen: Any) -> bool:
    return isinstance(chosen, np.ndarray) and chosen.ndim == 1 and chosen.dtype == np.int64


def selection(given: Any, space: Space, name: str) -> Any:
    """Indices, a mask or rows, as checked int64 indices, or the rows as they are; None if it selects nothing."""
    if given is None or isinstance(given, Space) or is_sparse(given):
        return given
    if isinstance(given, str | bytes | set | dict) or not hasattr(given, "__len__") or getattr(given, "ndim", 1) == 0:
        raise TypeError(f"`{name}` takes a list of indices, a boolean mask or rows, not {given!r}.")
    if not len(given):
        return None
    if isinstance(given, tuple) and len(given) == 1 and is_indices(given[0]):
        raise TypeError(f"`{name}` is a tuple like that of numpy.where. Pass the mask itself, or for one row [row].")
    if is_frame(given) or (isinstance(given, list | tuple) and not isinstance(given[0], int | np.integer | np.bool_)):
        return given
    values = np.asarray(given)
    if values.ndim != 1 or values.dtype.kind not in "biu":
        return given
    things = "points" if space.own_sites is not None else "sites"
    if values.dtype == bool:
        if len(values) != space.n_sites:
            raise ValueError(
                f"The mask `{name}` has {len(values):,} entries, but there are {space.n_sites:,} {things}."
            )
        return np.flatnonzero(values) if values.any() else None
    if len(outside := values[(values < 0) | (values >= space.n_sites)]):
        raise ValueError(
            f"`{name}` has the index {listing(outside)}, but the {things} are numbered 0 to {space.n_sites - 1}. "
            "Integers are positions; for names use space.index_of(names)."
        )
    unique, counts = np.unique(values, return_counts=True)
    if len(unique) < len(values):
        raise ValueError(f"`{name}` repeats the index {listing(unique[counts > 1])}. A mask must be boolean.")
    return values.astype(np.int64)


def rows_of(given: Any, space: Space, name: str) -> Space:
    try:
        return space.like(given)
    except ValueError as error:
        raise ValueError(f"In `{name}`: {error}") from None


def free_centers(chosen: Any, space: Space, name: str = "fixed") -> Floats:
    if chosen is None or is_indices(chosen):
        return space.coordinates(np.empty(0, np.int64) if chosen is None else chosen)
    rows = rows_of(chosen, space, name)
    return rows.coordinates(np.arange(len(rows)))


def starting_centers(posed: Posed, init: Any) -> Centers:
    """The fixed centres, then those of `init` that are not among them. One that is no candidate becomes its nearest."""
    problem, chosen = posed.problem, selection(init, posed.indexed, "init")
    if chosen is None:
        return problem.fixed
    if problem.is_free:
        centers = free_centers(chosen, posed.data, "init")
        for center in problem.fixed:
            centers = centers[(centers != center).any(axis=1)]
        start = np.concatenate([problem.fixed, centers])
    else:
        start = first_of_each(np.concatenate([problem.fixed, nearest_allowed(posed, chosen, "init")[0]]))
    if len(start) > problem.k:
        besides = f", with the {len(problem.fixed)} fixed" if len(problem.fixed) else ""
        raise ValueError(f"`init` makes {len(start)} centres{besides}, but k is {problem.k}.")
    return start


def nearest_allowed(posed: Posed, chosen: Any, name: str) -> tuple[Ints, Floats]:
    """For indices or rows, the nearest fixed centre or candidate, and the distance to it."""
    problem = posed.problem
    allowed = np.concatenate([problem.fixed, problem.sites])
    if is_indices(chosen):
        sites, distances = chosen.copy(), np.zeros(len(chosen))
        if len(others := np.flatnonzero(~problem.is_site_open_to_use[chosen])):
            if posed.data.own_sites is None:
                raise ValueError(f"`{name}` has site {listing(chosen[others])}, which is not among the candidates.")
            labels, found = posed.data.take(chosen[others]).nearest(allowed)
            sites[others], distances[others] = allowed[labels[:, 0]], found[:, 0]
        return sites, distances
    rows = rows_of(chosen, posed.data, name)
    labels, found = rows.with_sites(posed.data.site_space).nearest(allowed)
    # A direction comes out a rounding apart from a dense and from a sparse row.
    return allowed[labels[:, 0]], np.where(found[:, 0] < 1e-28 * (rows.metric == "cosine"), 0, found[:, 0])
