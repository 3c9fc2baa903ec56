"""`cluster`: validate once, run the method, assemble the result."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from foci._support.budget import Budget
from foci._support.checks import check_amount, generator
from foci._support.progress import progress_bar
from foci._support.threads import checked_threads, using_threads
from foci.api.compatibility import SCOPES, check_method, check_supported, preferred_candidates
from foci.methods.auto import Auto, second_search
from foci.methods.base import Method, Run, Solution, strongest
from foci.methods.feasibility import Unreachable
from foci.problem.cost_range import check_cost, check_weights_and_distances
from foci.problem.posing import Posed, on_points, pose, starting_centers
from foci.results.assembling import assemble
from foci.results.result import Result
from foci.spaces.assignment import Assignment
from foci.spaces.inputs.large import is_large, opened
from foci.spaces.path_assignment import PathAssignment
from foci.theory.guarantees import guarantee_for

_FIRST_SITES = 256  # this many, evenly spread, already have most points within the radius


def cluster(
    data: Any,
    k: int | None = None,
    objective: str | None = None,
    *,
    metric: str | None = None,
    candidates: Any = "auto",
    weights: Any = None,
    fixed: Any = None,
    radius: float | None = None,
    method: Method = Auto(),  # noqa: B008
    init: Any = None,
    seed: Any = 0,
    time_limit: float | None = None,
    threads: int | None = None,
    device: str | None = None,
    progress: bool | None = None,
) -> Result:
    """Choose k centres that minimise Σ w·d² ("kmeans"), Σ w·d ("kmedian") or the largest d ("kcenter").

    Here d is the distance from a point to its nearest centre, and w is its weight. Three more objectives have no
    centres, and count the pairs within each cluster: "diameter" is the largest d, "minsum" Σ w·w′·d, and
    "minsum_squared" Σ w·w′·d².

    Args:
        data: An array or frame with a row for each point, or a space: `Vectors`, `Bits`, `Matrix`, `Graph`, `Items`.
            A Dask array or frame, a large memory map or a large .npy file is read in blocks: see docs/large-data.md.
        k: The number of centres, fixed ones included.
        objective: By default k-means under the Euclidean or cosine distance, k-center with `radius`, else k-median.
        metric: For a bare array or frame: a distance of `Vectors` or `Bits`, or "precomputed".
        candidates: Where centres may lie: "free", "points", or indices, a boolean mask or rows. "auto" is "free" for
            k-means under the Euclidean or cosine distance and for `PTAS`, else "points".
        weights: One for each point. Weight m acts as m copies. A point of weight 0 adds no cost, but can be a centre.
        fixed: Centres that must stay, as indices, a mask or rows. They come first, and need not be candidates.
        radius: In place of k: use few centres, and cover every point within this distance.
        method: `Auto`, `Gonzalez`, `Lloyd`, `Swap`, `Exact` or `PTAS`.
        init: A start, as indices, a mask or rows. Fewer than k are completed.
        seed: An integer, a NumPy generator, or None for fresh randomness.
        time_limit: A cap in seconds, compilation aside. The best answer so far is returned.
        threads: By default, the processors that this process may use. The answer does not depend on it.
        device: Only "cpu".
        progress: Whether to show a progress bar. By default, on long runs at a terminal.

    Returns:
        A `Result` with the centres, each row's label and distance, the cost, and any guarantee.

    Example:
        >>> rows = np.array([[0, 0], [0, 2], [10, 0], [10, 2]])
        >>> result = foci.cluster(rows, 2)
        >>> sorted(result.centers.tolist()), result.cost
        ([[0.0, 1.0], [10.0, 1.0]], 4.0)
        >>> foci.cluster(rows, radius=2).k
        2
    """
    check_method(method)
    if device not in (None, "cpu"):
        raise ValueError(f"device={device!r} is not supported: foci runs on the CPU.")
    if time_limit is not None:
        time_limit = check_amount("time_limit", time_limit, may_be_infinite=True)
    with using_threads(checked_threads(threads)), progress_bar(progress) as reporter:
        run = Run(generator(seed), Budget(time_limit, reporter))
        data = opened(data)
        arguments: dict[str, Any] = {
            "k": k,
            "objective": objective,
            "metric": metric,
            "candidates": candidates,
            "weights": weights,
            "fixed": fixed,
            "radius": radius,
            "prefers": preferred_candidates(method),
        }
        if is_large(data) and metric != "precomputed":
            from foci.api.in_blocks import cluster_in_blocks

            result: Result = cluster_in_blocks(data, method, init, run, has_threads=threads is not None, **arguments)
        else:
            posed = pose(data, later_centers={"init": init}, **arguments)
            result = solve_posed(posed, method, init, run, candidates)
    if k is not None:
        warn_if_fewer_centers(result, k)
    return result


def warn_if_fewer_centers(result: Result, k: int) -> None:
    """For a public function to call, so that the warning names the line of its caller."""
    if result.k >= k:
        return
    if result.has_centers:
        reason = "centres already stand on every distinct point"
    else:
        reason = "clusters already hold one distinct point each"
    warnings.warn(f"k is {k}, but {result.k} {reason}.", UserWarning, stacklevel=3)


def solve_posed(posed: Posed, method: Method, init: Any, run: Run, candidates: Any = None) -> Result:
    """Refuse or solve. `init` and `candidates` are as the caller gave them."""
    problem = posed.problem
    check_supported(problem, method)
    check_weights_and_distances(problem)
    again = second_search(method)
    result = _solved(posed, Auto() if again else method, init, run, candidates)
    if again and result.stop != "optimal" and not run.budget.expired():
        run.begin(again)
        longer = _solved(posed, method, init, run, candidates)
        if _is_no_worse(longer, result, problem.radius is not None):
            result = longer
    if again and run.budget.cut_short:
        result = replace(result, stop="time_limit")
    check_cost(problem, result._solution, result.cost)
    if problem.k == len(problem.fixed):
        return replace(result, plan=("give each point to the nearest of the fixed centres",))
    return replace(result, plan=run.plan)


def _is_no_worse(result: Result, other: Result, is_cover: bool) -> bool:
    return result.k <= other.k if is_cover else result.cost <= other.cost


def _solved(posed: Posed, method: Method, init: Any, run: Run, candidates: Any) -> Result:
    problem = posed.problem
    if problem.is_free and not SCOPES[type(method)].free_centers:
        return _solve_on_points(posed, method, init, run)
    try:
        if problem.objective.is_pairwise:
            from foci.api.pairwise import solve_pairwise

            return solve_pairwise(posed, method, init, run)
        method.check(problem, run.budget.time_limit < np.inf)
        _check_reach(posed)
        return _result(posed, method.solve(problem, starting_centers(posed, init), run), run, candidates)
    except Unreachable as error:
        parts = "clusters" if problem.objective.is_pairwise else "centres"
        raise ValueError(
            f"With k = {problem.k}, no {parts} were found that reach every point. "
            f"Left unreachable: {posed.row_names(error.rows)}. Raise k, or give those points weight 0."
        ) from None


def _solve_on_points(posed: Posed, method: Method, init: Any, run: Run) -> Result:
    """The centres are points and keep their indices, but a certificate speaks of the free optimum, as was asked."""
    problem = posed.problem
    restricted = on_points(posed)
    result = solve_posed(restricted, method, init, run)
    centers = np.concatenate([problem.fixed, restricted.data.coordinates(result._solution[len(problem.fixed) :])])
    return replace(result, _solution=centers, _posed=posed)


def _check_reach(posed: Posed) -> None:
    """With a radius, every point needs some candidate within it."""
    problem = posed.problem
    if problem.radius is None or problem.points_are_candidates:
        return
    sites = np.concatenate([problem.fixed, problem.sites])
    needed = problem.space.nearest(sites[:: len(sites) // _FIRST_SITES + 1])[1][:, 0]
    doubtful = np.flatnonzero(needed > problem.radius)
    if len(doubtful):
        needed[doubtful] = problem.space.take(doubtful).nearest(sites)[1][:, 0]
    beyond = np.flatnonzero(needed > problem.radius)
    if len(beyond):
        worst = np.array([needed.argmax()])
        needs = f"needs a radius of {needed.max():.10g}" if needed.max() < np.inf else "can reach none"
        raise ValueError(
            f"No candidate is within {problem.radius:.10g} of {len(beyond):,} of the points. "
            f"The worst, {posed.row_names(worst)}, {needs}."
        )


def _result(posed: Posed, solution: Solution, run: Run, candidates: Any) -> Result:
    problem = posed.problem
    assignment = solution.assignment
    if assignment.labels.min() < 0:
        raise Unreachable(np.flatnonzero(assignment.labels < 0))
    if not _labels_as_predict_would(posed, assignment):
        assignment = posed.data.assign(assignment.centers, problem.objective, posed.weights)
    stop = "time_limit" if run.budget.cut_short else solution.stop
    guarantee = strongest(solution.guarantee, guarantee_for(problem, solution.evidence, candidates))
    return assemble(posed, assignment.centers, assignment.labels, assignment.distances, stop, guarantee)


def _labels_as_predict_would(posed: Posed, assignment: Assignment) -> bool:
    """Rows of weight 0 have no label yet, and paths add up differently in different searches."""
    if posed.rows is not None:
        return False
    if not posed.data.measures_by_search:
        return True
    return isinstance(assignment, PathAssignment) and assignment.space is posed.data and assignment.is_as_if_new
