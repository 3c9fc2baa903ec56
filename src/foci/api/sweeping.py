"""`sweep`: one problem at many k, each begun from the answer before it."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np

from foci._support import archive
from foci._support.arrays import Array, Centers
from foci._support.budget import Budget
from foci._support.checks import check_amount, check_count, generator
from foci._support.display import html_summary
from foci._support.progress import progress_bar
from foci._support.text import counted
from foci._support.threads import checked_threads, using_threads
from foci.api.choosing import Shape, SilhouetteSample, elbows, suggestion
from foci.api.clustering import solve_posed, warn_if_fewer_centers
from foci.api.compatibility import check_method, check_supported_by, preferred_candidates
from foci.api.pairwise import split_further
from foci.methods.auto import Auto
from foci.methods.base import Method, Run
from foci.methods.gonzalez import Gonzalez
from foci.methods.line import is_on_a_line
from foci.methods.lloyd import Lloyd
from foci.methods.plan import Step
from foci.methods.seeding import smaller
from foci.problem.cost_range import check_cost
from foci.problem.posing import Posed, pose
from foci.problem.problem import Problem
from foci.results.assembling import assemble
from foci.results.result import Result
from foci.spaces.as_space import as_space
from foci.spaces.base import Space

MOST_KS = 1000


@dataclass(frozen=True)
class SweepTuning:
    """Each k inherits the search spent on those before it. So a step gets only a share of the effort for each centre
    that it adds: least for swaps, which make the most of a warm start."""

    swap_share: float = 1 / 20
    kcenter_share: float = 1 / 8
    free_share: float = 1 / 2
    coreset_points_per_center: int = 400
    """At an effort of 1. Means placed on s points cost about k/s more than those of all."""
    least_coreset_centers: int = 20
    """The coreset is sized for at least so many."""
    least_coreset_points_per_center: int = 40
    """At any effort."""
    rough_effort: float = 0.25
    """For the cost at the k before the first."""


TUNING = SweepTuning()


class Sweep(Mapping[int, Result]):
    """What `sweep` returns: a mapping from each k, in ascending order, to its `Result`.

    Silhouettes are worked out when first needed.

    Example:
        >>> results = foci.sweep([0, 2, 10, 12], [1, 2])
        >>> list(results), results[2].cost
        ([1, 2], 4.0)
    """

    def __init__(
        self, results: dict[int, Result], space: Space, threads: int | None, cost_at: Callable[[int], float]
    ) -> None:
        self._results = results
        self._space = space
        self._threads = threads
        self._cost_at = cost_at

    def __getitem__(self, k: int) -> Result:
        return self._results[k]

    def __iter__(self) -> Iterator[int]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    @cached_property
    def _shapes(self) -> dict[int, Shape]:
        if self._space.own_sites is None:
            return {}
        with using_threads(self._threads):
            sample = SilhouetteSample(self._space, self[max(self)]._all_weights, max(self))
        return {k: sample.shape(result.labels) for k, result in self.items()}

    @cached_property
    def _suggestion(self) -> tuple[int | None, str]:
        if not self._shapes:
            return None, "The points have no distances between them to judge by. Choose k by its cost and your use."
        # The largest distance falls in steps even on noise, so its elbows mean nothing.
        costs = {k: result.cost for k, result in self.items() if result._objective.is_sum}
        first = min(self)
        # An elbow at the first k shows only against the cost before it.
        if len(costs) > 1 and self._shapes[first].has_valleys and first > max(self[first].n_fixed, 1):
            with using_threads(self._threads):
                costs = {first - 1: self._cost_at(first - 1)} | costs
        return suggestion(elbows(costs), self._shapes)

    @property
    def suggested(self) -> int | None:
        """A k, or None where the data show none."""
        return self._suggestion[0]

    @property
    def reason(self) -> str:
        """Why that k is suggested, or none is, in words."""
        return self._suggestion[1]

    def table(self) -> dict[str, Array]:
        """The sweep as a table.

        Returns:
            Columns with one row for each k: k, cost, silhouette (or NaN), and the smallest and largest cluster's rows.

        Example:
            >>> foci.sweep([0, 2, 10, 12], [1, 2]).table()["cost"].tolist()
            [104.0, 4.0]
        """
        return {
            "k": np.array(list(self)),
            "cost": np.array([result.cost for result in self.values()]),
            "silhouette": np.array([self._shapes[k].silhouette if self._shapes else math.nan for k in self]),
            "smallest": np.array([result.sizes.min() for result in self.values()]),
            "largest": np.array([result.sizes.max() for result in self.values()]),
        }

    def __reduce__(self) -> tuple[Any, ...]:
        shapes = {k: (shape.silhouette, shape.has_valleys) for k, shape in self._shapes.items()}
        fields = {"results": self._results, "shapes": shapes, "suggestion": self._suggestion}
        return archive.for_pickle(archive.Stored("sweep", fields, {}))

    @classmethod
    def restored(cls, stored: archive.Stored) -> "Sweep":
        """From a pickle, which holds all that was worked out from the data, and not the data."""
        # A pickle of foci 0.1.0 holds no suggestion, and the cost at any other k is then unknown.
        sweep = cls(stored.fields["results"], None, None, lambda k: math.nan)  # type: ignore[arg-type]
        sweep._shapes = {k: Shape(*shape) for k, shape in stored.fields["shapes"].items()}
        if stored.fields["suggestion"]:
            sweep._suggestion = stored.fields["suggestion"]
        return sweep

    def __repr__(self) -> str:
        last = self[max(self)]
        return (
            f"{last._objective.title} of {len(last.labels):,} points, {last.metric} distance, "
            f"at {counted(len(self), 'value')} of k from {min(self)} to {max(self)}\n"
            f"  suggested: {self.suggested or 'none'}. {self.reason}"
        )

    def _repr_html_(self) -> str:
        return html_summary(repr(self), self.table(), MOST_KS)


def sweep(
    data: Any,
    ks: Iterable[int],
    objective: str | None = None,
    *,
    metric: str | None = None,
    candidates: Any = "auto",
    weights: Any = None,
    fixed: Any = None,
    method: Method = Auto(),  # noqa: B008
    seed: Any = 0,
    time_limit: float | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Sweep:
    """Cluster at several k, each from the answer before it, and suggest one. The cost never rises with k.

    Args:
        data: As in `cluster`, and so are the arguments that are not listed here.
        ks: The numbers of centres to try, such as range(1, 21).
        time_limit: Seconds for the whole sweep, which are shared among the k.

    Returns:
        A `Sweep`, with each k's `Result`, a table, and a suggested k.

    Example:
        >>> rng = np.random.default_rng(0)
        >>> rows = rng.normal(size=(300, 2)) + rng.choice([[0, 0], [9, 0], [0, 9]], 300)
        >>> foci.sweep(rows, range(1, 8)).suggested
        3
    """
    ks = _checked_ks(ks)
    threads = checked_threads(threads)
    limit = math.inf if time_limit is None else check_amount("time_limit", time_limit, may_be_infinite=True)
    check_method(method)
    with using_threads(threads), progress_bar(progress) as reporter:
        clock = Budget(limit, reporter)
        space = as_space(data, metric)
        posed = pose(
            space, ks[-1], objective, candidates=candidates, weights=weights, fixed=fixed,
            prefers=preferred_candidates(method), later_centers={},
        )  # fmt: skip
        check_supported_by("sweep", posed.problem)
        if ks[0] < len(posed.problem.fixed):
            raise ValueError(
                f"k starts at {ks[0]}, but {len(posed.problem.fixed)} centres are fixed. They count toward k."
            )
        steps = _WarmStarts(posed, method, candidates, generator(seed))
        results = {}
        for place, k in enumerate(ks):
            clock.report("sweeping", place, len(ks))
            results[k] = steps.solve_at(k, Budget(max(clock.remaining, 0) / (len(ks) - place)))
            warn_if_fewer_centers(results[k], k)
    return Sweep(results, space, threads, partial(_rough_cost, posed, limit / len(ks)))


def _rough_cost(posed: Posed, time_limit: float, k: int) -> float:
    """The cost at a k outside the sweep."""
    run = Run(np.random.default_rng(0), Budget(time_limit))
    try:
        return solve_posed(posed.with_k(k), Auto(TUNING.rough_effort), None, run).cost
    except ValueError:  # so few centres do not reach every point
        return math.inf


def _checked_ks(ks: Any) -> list[int]:
    if not isinstance(ks, Iterable) or isinstance(ks, str):
        raise TypeError(f"`ks` lists the numbers of centres to try, such as range(1, 21), not {ks!r}.")
    counts = [check_count("k", k) for k in islice(ks, MOST_KS + 1)]
    if not 0 < len(counts) <= MOST_KS:
        raise ValueError(f"A sweep takes from 1 to {MOST_KS:,} values of k. For a wide range, take steps.")
    return sorted(set(counts))


def _effort_share(problem: Problem, n_added: int) -> float:
    """Of the effort, for a step that adds so many centres to the answer before it."""
    if not problem.objective.is_sum:
        share = TUNING.kcenter_share
    else:
        share = TUNING.free_share if problem.is_free else TUNING.swap_share
    return min(1, share * max(1, n_added))


def _shared_coreset(problem: Problem, method: Method, rng: np.random.Generator) -> Problem | None:
    """One coreset on which free centres are found at every k, if that saves work."""
    if not (isinstance(method, Auto) and problem.is_free and problem.objective.is_sum) or is_on_a_line(problem):
        return None
    size = int(method.effort * TUNING.coreset_points_per_center * max(problem.k, TUNING.least_coreset_centers))
    size = max(size, TUNING.least_coreset_points_per_center * problem.k)
    coreset = smaller(problem, problem.fixed, size, Run(rng, Budget()))
    return None if coreset is problem else coreset


class _WarmStarts:
    """Solves at one k after another, in ascending order."""

    def __init__(self, posed: Posed, method: Method, candidates: Any, rng: np.random.Generator) -> None:
        self._posed = posed
        self._method = method
        self._candidates = candidates
        self._rng = rng
        self._previous: Result | None = None
        self._coreset = _shared_coreset(posed.problem, method, rng)

    def solve_at(self, k: int, budget: Budget) -> Result:
        is_gonzalez = isinstance(self._method, Gonzalez)
        is_pairwise = self._posed.problem.objective.is_pairwise
        # The same draws at every k make Gonzalez's picks one sequence.
        self._run = Run(copy.deepcopy(self._rng) if is_gonzalez else self._rng, budget)
        self._posed = self._posed.with_k(k)
        previous = self._previous
        starts_afresh = is_pairwise or is_gonzalez
        result = self._solve(self._method) if previous is None or starts_afresh else self._from(previous)
        if previous is not None and result.cost > previous.cost:  # a search on samples, or one cut short, can end so
            if is_pairwise:
                result = split_further(self._posed, previous, result)
            else:
                result = self._completed(previous._solution)
        self._previous = replace(result, plan=self._run.plan)
        return self._previous

    def _solve(self, method: Method, start: Centers | None = None) -> Result:
        init = None if start is None else start[len(self._posed.problem.fixed) :]
        return solve_posed(self._posed, method, init, self._run, self._candidates)

    @property
    def _stop(self) -> str:
        return "time_limit" if self._run.budget.cut_short else "done"

    def _completed(self, start: Centers) -> Result:
        return replace(self._solve(Lloyd(max_iter=0), start), stop=self._stop)

    def _on_coreset(self, coreset: Problem, start: Centers) -> Result:
        posed = self._posed
        problem = posed.problem
        self._run.begin(Step(f"search on the sweep's coreset of {counted(len(coreset.space), 'point')}"))
        centers = self._method.solve(replace(coreset, k=problem.k), start, self._run).centers
        if len(centers) < problem.k:
            return self._completed(centers)
        assignment = posed.data.assign(centers, problem.objective, posed.weights)
        result = assemble(posed, centers, assignment.labels, assignment.distances, self._stop)
        check_cost(problem, centers, result.cost)
        return result

    def _from(self, previous: Result) -> Result:
        method = self._method
        problem = self._posed.problem
        self._run.begin(Step(f"start from the answer at k = {previous.k}"))
        if self._coreset:
            return self._on_coreset(self._coreset, previous._solution)
        if isinstance(method, Auto):
            method = Auto(method.effort * _effort_share(problem, problem.k - previous.k))
        result = self._solve(method, previous._solution)
        if problem.objective.is_sum or result.guarantee:
            return result
        # A warm start earns no factor, but an answer no costlier than farthest-first shares its guarantee.
        farthest = self._solve(Gonzalez())
        if farthest.cost < result.cost:
            result = self._solve(method, farthest._solution)
        return replace(result, guarantee=farthest.guarantee) if result.cost <= farthest.cost else result
