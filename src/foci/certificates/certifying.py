"""From a solved problem to a certificate, and from its statement back to the problem."""

from dataclasses import replace
from typing import Any

import numpy as np

from foci._support.arrays import Centers, read_only
from foci._support.budget import Budget
from foci._support.checks import check_amount
from foci._support.threads import checked_threads, using_threads
from foci._support.tolerances import CONTRADICTION, ROUNDING
from foci.certificates.certificate import Certificate
from foci.certificates.check.fingerprint import fingerprint_of_rows, fingerprint_of_space
from foci.certificates.check.witnesses import NO_WITNESS, Witness, check_conditions, proved_bound
from foci.certificates.search.plan import best_witness
from foci.problem.cost_range import check_cost
from foci.problem.posing import Posed, is_indices, pose
from foci.problem.problem import Count, Problem
from foci.problem.statement import Statement
from foci.spaces.as_space import as_space
from foci.spaces.base import Space
from foci.spaces.items import Items
from foci.spaces.narrowing import narrowed_to
from foci.spaces.pairs import cost_of_labels
from foci.spaces.rows import RowSpace

DEFAULT_SECONDS = 10.0


def certify(
    posed: Posed, statement: Statement, centers: Centers, cost: float, time_limit: float | None, threads: int | None
) -> Certificate:
    seconds = DEFAULT_SECONDS if time_limit is None else check_amount("time_limit", time_limit, may_be_infinite=True)
    budget = Budget(seconds)
    problem = replace(posed.problem, k=statement.k, radius=None)  # a cover is certified as k-center
    check_conditions(problem)
    with using_threads(checked_threads(threads)):
        check_cost(problem, centers, cost)
        fingerprints = fingerprint_of_space(posed.data), weights_fingerprint(posed)
        witness = best_witness(problem, centers, budget) if cost else NO_WITNESS
        bound = proved_bound(problem, witness)
    if bound > cost * (1 + CONTRADICTION):
        raise ValueError(
            f"The lower bound {bound:.10g} is above the cost {cost:.10g}. Either the data changed after it was "
            "clustered, or its distance gives varying answers or was wrongly declared a metric."
        )
    witness = Witness(witness.kind, {name: read_only(array) for name, array in witness.arrays.items()})
    return Certificate(min(bound, cost), cost, witness, statement, read_only(centers), *fingerprints)


def pose_result_again(
    statement: Statement, data: Any, weights: Any, centers: Centers, least: float, cost: float
) -> Posed:
    """The problem of a result that has lost its data, on which its centres cost from `least` to `cost`."""
    if data is None:
        raise ValueError("This result no longer has its data. Pass it as data=.")
    posed = pose_again(statement, data, weights)
    if not least * (1 - ROUNDING) <= cost_of(posed.problem, centers) <= cost * (1 + ROUNDING):
        raise ValueError("This is not the data that was clustered: the centres have another cost on it.")
    return posed


def statement_of(posed: Posed, centers: Centers) -> Statement:
    """The problem without its data. One posed by a radius becomes k-center with the number of centres used."""
    problem, data = posed.problem, posed.data
    if unknown := sorted(problem.conditions - {"fixed", "radius"}):
        raise ValueError(
            f"A problem with {' and '.join(unknown)} cannot be certified or saved, since a certificate or a file "
            "could not state that condition. Pose the problem without it."
        )
    is_separate = not isinstance(posed.candidates, str) and not is_indices(posed.candidates)
    given = np.arange(0 if is_separate else posed.indexed.n_sites, data.n_sites)
    k = problem.k if problem.radius is None else len(centers)
    site_rows = None
    if len(given):
        site_rows = data.site_space._measure.items[given] if isinstance(data, Items) else data.site_rows(given)
    return Statement(
        problem.objective.name,
        data.metric,
        k,
        len(data),
        problem.candidates,
        problem.fixed,
        site_rows,
        is_separate,
        problem.radius is not None,
        posed.n_joined,
    )


def space_again(statement: Statement, data: Any) -> Space:
    """This data, with the stated problem's sites."""
    if isinstance(data, Space) and data.metric != statement.metric:
        raise ValueError(
            f"The problem was under the {statement.metric} distance, but this data is under {data.metric}."
        )
    if not isinstance(data, Space) and (kind := {"path": "Graph", "function": "Items"}.get(statement.metric)):
        raise TypeError(f"The problem was on a foci.{kind}. Pass that as the data.")
    space = as_space(data, statement.metric)
    if len(space) != statement.n_rows:
        raise ValueError(f"This is other data: it has {len(space):,} rows, and the problem had {statement.n_rows:,}.")
    if statement.fixed.ndim == 2:
        space = narrowed_to(space, statement.fixed.shape[1])
    if statement.site_rows is not None:
        sites = space.like(statement.site_rows)
        space = space.with_sites(sites) if statement.has_separate_sites else space.with_more_sites(sites)
    return space


def pose_again(statement: Statement, data: Any, weights: Any) -> Posed:
    """The stated problem on this data. The statement may come from a file, so its numbers are checked."""
    space = space_again(statement, data)
    candidates = statement.candidates
    is_free = candidates is None
    where: dict[str, Any] = {"candidates": "free"} if is_free else {"prefers": "points"}
    posed = pose(space, Count.UNSTATED, statement.objective, weights=weights, **where)
    _check_fit(space, statement.fixed, is_free, "fixed centres")
    if candidates is not None:
        _check_fit(space, candidates, False, "candidates")
    if not max(len(statement.fixed), 1) <= statement.k <= len(statement.fixed) + len(space) + space.n_sites:
        raise ValueError(f"The problem's k, {statement.k}, does not fit its fixed centres and candidates.")
    problem = replace(posed.problem, k=statement.k, candidates=candidates, fixed=statement.fixed)
    return replace(posed, problem=problem)


def cost_of(problem: Problem, centers: Centers) -> float:
    """The cost of centres that are claimed to solve the problem."""
    if problem.objective.is_pairwise:
        return _cost_of_labels(problem, centers)
    _check_fit(problem.space, centers, problem.is_free, "centres")
    is_allowed = problem.is_free or problem.is_site_open_to_use[centers].all()
    starts_with_fixed = np.array_equal(centers[: len(problem.fixed)], problem.fixed)
    if not (is_allowed and starts_with_fixed and 1 <= len(centers) <= problem.k):
        raise ValueError(
            "The centres do not solve the problem: there must be at most k, allowed, the fixed ones first."
        )
    distances = problem.assign(centers).distances
    return problem.objective.total(problem.objective.costs(distances, problem.weights))


def _cost_of_labels(problem: Problem, labels: Centers) -> float:
    """Where there are no centres, a solution is the labels of the points of positive weight."""
    if not (is_indices(labels) and len(labels) == len(problem.space) and 0 <= labels.min() <= labels.max() < problem.k):
        raise ValueError("The labels do not solve the problem: every point needs one, from 0 to k − 1.")
    return cost_of_labels(problem.space, problem.objective, problem.weights, labels.astype(np.int32))


def _check_fit(space: Space, centers: Centers, is_free: bool, name: str) -> None:
    if is_free:
        assert isinstance(space, RowSpace)
        shape = (space.table.width,)
        fits = centers.dtype == np.float64 and centers.shape[1:] == shape and np.isfinite(centers).all()
    else:
        fits = is_indices(centers) and np.all((centers >= 0) & (centers < space.n_sites))
    if not fits:
        raise ValueError(f"The {name} do not fit this data, so it is other data or the file was altered.")


def weights_fingerprint(posed: Posed) -> str:
    return fingerprint_of_rows(posed.weights[:, None])
