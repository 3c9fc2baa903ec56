"""`evaluate`: a result for a clustering made elsewhere."""

from dataclasses import replace
from typing import Any

import numpy as np

from foci._support.arrays import Centers, Floats, Ints, Labels, members_of
from foci._support.threads import checked_threads, using_threads
from foci.api.compatibility import check_supported_by
from foci.methods.centers.recentering import best_centers
from foci.problem.arguments import free_centers, is_indices, refuse_reordered, rows_of, selection
from foci.problem.cost_range import check_cost, check_weights_and_distances
from foci.problem.posing import Posed, nearest_allowed, pose
from foci.problem.problem import Count
from foci.results.assembling import assemble, assemble_pairwise
from foci.results.result import Result
from foci.spaces.inputs.names import is_missing


def evaluate(
    data: Any,
    objective: str | None = None,
    *,
    centers: Any = None,
    labels: Any = None,
    metric: str | None = None,
    candidates: Any = "auto",
    weights: Any = None,
    fixed: Any = None,
    threads: int | None = None,
) -> Result:
    """The cost of anyone's clustering, as a `Result` that can be certified.

    With `centers`, each point goes to its nearest. With `labels`, points stay where they are, and each cluster gets its
    best centre. With both, label j means centre j. The objectives without centres take `labels` alone.

    Args:
        data: An array or frame with a row for each point, or a space, as in `cluster`.
        objective: As in `cluster`, and so are `metric`, `candidates`, `weights`, `fixed` and `threads`.
        centers: Indices, a mask or rows. Those that are not among the candidates join them, so a certificate bounds
            every choice from the candidates and these centres together.
        labels: The cluster of each row: any values, or with `centers` their numbers from 0.

    Returns:
        A `Result` whose `stop` is "given".

    Example:
        >>> rows = np.array([[0, 0], [0, 2], [10, 0], [10, 2]])
        >>> foci.evaluate(rows, labels=["a", "a", "b", "b"]).cost
        4.0
        >>> foci.evaluate(rows, "kcenter", centers=[0, 1]).cost
        10.0
    """
    if centers is None and labels is None:
        raise ValueError("Give the clustering as `centers`, as `labels`, or as both.")
    with using_threads(checked_threads(threads)):
        posed = pose(
            data,
            Count.UNSTATED,
            objective,
            metric=metric,
            candidates=candidates,
            weights=weights,
            fixed=fixed,
            later_centers={"centers": centers},
        )
        check_supported_by("evaluate", posed.problem)
        refuse_reordered(posed.data, "labels", labels)
        check_weights_and_distances(posed.problem)
        if posed.problem.objective.is_pairwise:
            result = _by_pairs(posed, centers, labels)
        else:
            result = _by_centers(posed, centers, labels)
        assert result._posed is not None
        check_cost(result._posed.problem, result._solution, result.cost)
        return result


def _by_centers(posed: Posed, centers: Any, labels: Any) -> Result:
    problem = posed.problem
    if centers is None:
        if len(problem.fixed):
            raise ValueError("Labels do not say which clusters the fixed centres serve. Give `centers`.")
        labels = _checked_labels(labels, len(posed.data), None)
        solution = best_centers(problem, _counted(posed, labels), int(labels.max()) + 1)
    else:
        posed, solution = _given_centers(posed, centers)
        if labels is not None:
            labels = _checked_labels(labels, len(posed.data), len(solution))
        solution, labels = _fixed_first(posed, solution, labels)
    posed = posed.with_k(len(solution))
    if labels is None:
        nearest, lengths = posed.data.nearest(solution)
        labels, distances = nearest[:, 0], lengths[:, 0]
    else:
        distances = _distances_by_label(posed, solution, labels)
    if len(lost := np.flatnonzero(_counted(posed, distances) == np.inf)):
        raise ValueError(f"These points cannot reach a centre: {posed.row_names(lost)}.")
    return assemble(posed, solution, labels, distances, "given")


def _by_pairs(posed: Posed, centers: Any, labels: Any) -> Result:
    from foci.methods.pairwise.solving import check_pairs

    if centers is not None:
        raise ValueError(f"{posed.problem.objective.name} has no centres. Give the clustering as `labels` alone.")
    labels = _checked_labels(labels, len(posed.data), None)
    sizes = np.bincount(_counted(posed, labels), minlength=labels.max() + 1)
    if not sizes.all():
        raise ValueError(f"All the rows of cluster {sizes.argmin()} have weight 0. Drop them, or label them otherwise.")
    posed = posed.with_k(len(sizes))
    check_pairs(posed.problem, float(np.square(sizes / sizes.sum()).sum()))
    return assemble_pairwise(posed, _counted(posed, labels), "given", given=labels)


def _counted(posed: Posed, values: Any) -> Any:
    """Of one value for each row, those of the rows of positive weight."""
    return values if posed.rows is None else values[posed.rows]


def _checked_labels(labels: Any, n_rows: int, n_centers: int | None) -> Labels:
    values = np.asarray(labels)
    if values.shape != (n_rows,):
        raise ValueError(f"`labels` needs one for each of the {n_rows:,} rows, but has shape {values.shape}.")
    are_numbers = values.dtype.kind in "iuf"
    is_bad = ~(values >= 0) if are_numbers else np.array([is_missing(value) for value in values.tolist()])
    if is_bad.any():
        row = is_bad.argmax()
        raise ValueError(
            f"Row {row} has the label {values[row]}. Every row needs a cluster: drop the rows that have none."
        )
    if n_centers is None:
        return np.unique(values, return_inverse=True)[1].astype(np.int32)
    if not are_numbers or values.max() >= n_centers or np.any(values % 1):
        raise ValueError(f"With {n_centers} centres, labels are whole numbers from 0 to {n_centers - 1}.")
    return values.astype(np.int32)


def _given_centers(posed: Posed, centers: Any) -> tuple[Posed, Centers]:
    problem = posed.problem
    chosen = selection(centers, posed.indexed, "centers")
    if chosen is None:
        raise ValueError("`centers` is empty.")
    if problem.is_free:
        return posed, free_centers(chosen, posed.data, "centers")
    if is_indices(chosen):
        return _with_candidates(posed, chosen[~problem.is_site_open_to_use[chosen]]), chosen
    sites, distances = nearest_allowed(posed, chosen, "centers")
    is_elsewhere = distances > 0
    if not is_elsewhere.any():
        return posed, sites
    data = posed.data.with_more_sites(rows_of(chosen, posed.data, "centers"))
    added = np.arange(posed.data.n_sites, data.n_sites)
    space = data if posed.rows is None else data.take(posed.rows)
    posed = replace(posed, problem=replace(problem, space=space), data=data)
    return _with_candidates(posed, added[is_elsewhere]), np.where(is_elsewhere, added, sites)


def _with_candidates(posed: Posed, sites: Ints) -> Posed:
    """Given centres join the candidates, so that a lower bound holds for their clustering too."""
    if not len(sites):
        return posed
    problem = replace(posed.problem, candidates=np.union1d(posed.problem.sites, sites))
    return replace(posed, problem=problem, n_joined=len(sites))


def _places_of_fixed(posed: Posed, centers: Centers) -> list[int]:
    """Where each fixed centre stands among these; -1 if it is not there."""
    rows = centers.reshape(len(centers), -1)
    matches = ((rows == center).all(axis=1) for center in posed.problem.fixed)
    return [int(match.argmax()) if match.any() else -1 for match in matches]


def _fixed_first(posed: Posed, centers: Centers, labels: Labels | None) -> tuple[Centers, Labels | None]:
    places = np.array(_places_of_fixed(posed, centers), np.int64)
    others = np.setdiff1d(np.arange(len(centers)), places)
    renamed = np.empty(len(centers), np.int32)
    renamed[others] = len(places) + np.arange(len(others))
    renamed[places[places >= 0]] = np.flatnonzero(places >= 0)
    return np.concatenate([posed.problem.fixed, centers[others]]), None if labels is None else renamed[labels]


def _distances_by_label(posed: Posed, centers: Centers, labels: Labels) -> Floats:
    distances = np.empty(len(labels))
    for cluster, rows in enumerate(members_of(labels, len(centers))):
        if len(rows):
            distances[rows] = posed.data.distances(centers[cluster : cluster + 1], rows)[:, 0]
    return distances
