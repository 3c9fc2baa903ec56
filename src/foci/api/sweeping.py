"""`sweep`: one problem at many k, each begun from the answer before it."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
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
from foci._support.threads import checked_threads, using_threads
from foci.api.choosing import Sample, Shape, elbows, suggestion
from foci.api.clustering import check_method, solve_posed, warn_if_fewer_centers
from foci.api.compatibility import preferred_candidates
from foci.methods.auto import Auto
from foci.methods.base import Method, Run
from foci.methods.gonzalez import Gonzalez
from foci.methods.line import is_on_a_line
from foci.methods.lloyd import Lloyd
from foci.methods.seeding import smaller
from foci.problem.cost_range import check_cost
from foci.problem.posing import Posed, pose, refuse_reordered
from foci.problem.problem import Problem
from foci.results.pairwise import split_further
from foci.results.result import Result, assemble
from foci.spaces.as_space import as_space
from foci.spaces.base import Space

MOST_KS = 1000
_POINTS_A_CENTER = 400
_ROUGH_EFFORT = 0.25


class Sweep(Mapping[int, Result]):
    """Each k's `Result`, in ascending order. Silhouettes are worked out when first needed."""

    def __init__(
        self, results: dict[int, Result], space: Space, threads: int | None, cost_at: Callable[[int], float]
    ) -> None:
        self._results, self._space, self._threads, self._cost_at = results, space, threads, cost_at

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
            sample = Sample(self._space, self[max(self)]._all_weights, max(self))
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
        return self._suggestion[1]

    def table(self) -> dict[str, Array]:
        """Columns with one row for each k: cost, silhouette (or NaN), and the smallest and largest cluster's rows."""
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
        sweep = cls(stored.fields["results"], None, None, lambda k: math.inf)  # type: ignore[arg-type]
        sweep._shapes = {k: Shape(*shape) for k, shape in stored.fields["shapes"].items()}
        if stored.fields["suggestion"]:
            sweep._suggestion = stored.fields["suggestion"]
        return sweep

    def __repr__(self) -> str:
        last = self[max(self)]
        return (
            f"{last._objective.title} of {len(last.labels):,} points, {last.metric} distance, "
            f"at {len(self)} value{'s' * (len(self) != 1)} of k from {min(self)} to {max(self)}\n"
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
    """Cluster at each of `ks`, such as range(1, 21). The cost never rises with k.

    The other arguments are those of `cluster`. `time_limit` is for the whole sweep, and is shared among the k.
    """
    ks, threads = _checked_ks(ks), checked_threads(threads)
    limit = math.inf if time_limit is None else check_amount("time_limit", time_limit, may_be_infinite=True)
    check_method(method)
    with using_threads(threads), progress_bar(progress) as reporter:
        clock, rng, space = Budget(limit, reporter), generator(seed), as_space(data, metric)
        refuse_reordered(data, candidates=candidates, weights=weights, fixed=fixed)
        posed = pose(
            space, ks[-1], objective, candidates=candidates, weights=weights, fixed=fixed,
            prefers=preferred_candidates(method), later_centers={},
        )  # fmt: skip
        if ks[0] < len(posed.problem.fixed):
            raise ValueError(
                f"k starts at {ks[0]}, but {len(posed.problem.fixed)} centres are fixed. They count toward k."
            )
        steps, results = _Steps(posed, method, candidates, rng), dict[int, Result]()
        for place, k in enumerate(ks):
            clock.report("sweeping", place, len(ks))
            results[k] = steps.to(k, Budget(max(clock.remaining, 0) / (len(ks) - place)))
            warn_if_fewer_centers(results[k], k)
    return Sweep(results, space, threads, partial(_rough_cost, posed, limit / len(ks)))


def _rough_cost(posed: Posed, time_limit: float, k: int) -> float:
    """The cost at a k outside the sweep."""
    posed = replace(posed, problem=replace(posed.problem, k=k))
    try:
        return solve_posed(posed, Auto(_ROUGH_EFFORT), None, Run(np.random.default_rng(0), Budget(time_limit))).cost
    except ValueError:  # so few centres do not reach every point
        return math.inf


def _checked_ks(ks: Any) -> list[int]:
    if not isinstance(ks, Iterable) or isinstance(ks, str):
        raise TypeError(f"`ks` lists the numbers of centres to try, such as range(1, 21), not {ks!r}.")
    counts = [check_count("k", k) for k in islice(ks, MOST_KS + 1)]
    if not 0 < len(counts) <= MOST_KS:
        raise ValueError(f"A sweep takes from 1 to {MOST_KS:,} values of k. For a wide range, take steps.")
    return sorted(set(counts))


def _effort_a_step(problem: Problem) -> float:
    """Each k inherits the search spent on those before it. Swaps make the most of that, and free means the least."""
    if not problem.objective.is_sum:
        return 1 / 8
    return 1 / 2 if problem.is_free else 1 / 20


class _Steps:
    """Solves at one k after another, in ascending order."""

    def __init__(self, posed: Posed, method: Method, candidates: Any, rng: np.random.Generator) -> None:
        self._posed, self._method, self._candidates, self._rng = posed, method, candidates, rng
        self._previous: Result | None = None
        self._summary: Problem | None = None
        problem = posed.problem
        if isinstance(method, Auto) and problem.is_free and problem.objective.is_sum and not is_on_a_line(problem):
            # Means placed on s points cost about k/s more than those of all. One summary serves every k.
            size = int(method.effort * _POINTS_A_CENTER * max(problem.k, 20))
            summary = smaller(problem, problem.fixed, max(size, 40 * problem.k), Run(rng, Budget()))
            self._summary = None if summary is problem else summary

    def to(self, k: int, budget: Budget) -> Result:
        # The same draws at every k make Gonzalez's picks one sequence.
        self._run = Run(copy.deepcopy(self._rng) if isinstance(self._method, Gonzalez) else self._rng, budget)
        self._posed, previous = replace(self._posed, problem=replace(self._posed.problem, k=k)), self._previous
        is_pairwise = self._posed.problem.objective.is_pairwise
        is_afresh = previous is None or is_pairwise or isinstance(self._method, Gonzalez)
        result = self._solve(self._method) if is_afresh else self._from(previous)
        if previous is not None and result.cost > previous.cost:  # a search on samples, or one cut short, can end so
            result = (
                split_further(self._posed, previous, result) if is_pairwise else self._completed(previous._solution)
            )
        self._previous = result
        return result

    def _solve(self, method: Method, start: Centers | None = None) -> Result:
        init = None if start is None else start[len(self._posed.problem.fixed) :]
        return solve_posed(self._posed, method, init, self._run, self._candidates)

    @property
    def _stop(self) -> str:
        return "time_limit" if self._run.budget.cut_short else "done"

    def _completed(self, start: Centers) -> Result:
        return replace(self._solve(Lloyd(max_iter=0), start), stop=self._stop)

    def _by_summary(self, summary: Problem, start: Centers) -> Result:
        posed, problem = self._posed, self._posed.problem
        centers = self._method.solve(replace(summary, k=problem.k), start, self._run).centers
        if len(centers) < problem.k:
            return self._completed(centers)
        assignment = posed.data.assign(centers, problem.objective, posed.weights)
        result = assemble(posed, centers, assignment.labels, assignment.distances, self._stop)
        check_cost(problem, centers, result.cost)
        return result

    def _from(self, previous: Any) -> Result:
        method, problem = self._method, self._posed.problem
        if self._summary:
            return self._by_summary(self._summary, previous._solution)
        if isinstance(method, Auto):
            share = _effort_a_step(problem)
            method = Auto(method.effort * min(1, share * max(1, problem.k - previous.k)))
        result = self._solve(method, previous._solution)
        if problem.objective.is_sum or result.guarantee:
            return result
        # A warm start earns no factor, but an answer no costlier than farthest-first shares its guarantee.
        farthest = self._solve(Gonzalez())
        result = self._solve(method, farthest._solution) if farthest.cost < result.cost else result
        return replace(result, guarantee=farthest.guarantee) if result.cost <= farthest.cost else result
