"""`sweep`: one problem at many k, each begun from the answer before it."""

import copy
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from foci.api import check_method, checked_threads, generator, solve_posed
from foci.arrays import Array
from foci.budget import Budget
from foci.choosing import Sample, Shape, elbows, suggestion
from foci.compatibility import preferred_candidates
from foci.display import html_summary
from foci.kernels.pool import using_threads
from foci.methods.auto import Auto
from foci.methods.base import Method, Run
from foci.methods.gonzalez import Gonzalez
from foci.methods.lloyd import Lloyd
from foci.posing import Posed, as_space, pose
from foci.progress import progress_bar
from foci.result import Result
from foci.settings import check_amount, check_count
from foci.spaces.base import Space

MOST_KS = 1000
_EFFORT_A_STEP = 1 / 8  # each k inherits the search spent on those before it


class Sweep(Mapping[int, Result]):
    """Each k's `Result`, in ascending order. Silhouettes are worked out when first needed."""

    def __init__(self, results: dict[int, Result], space: Space, threads: int | None) -> None:
        self._results, self._space, self._threads = results, space, threads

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

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_shapes": self._shapes, "_space": None}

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
        posed = pose(
            space, ks[-1], objective, candidates=candidates, weights=weights, fixed=fixed,
            prefers=preferred_candidates(method),
        )  # fmt: skip
        if ks[0] < len(posed.problem.fixed):
            raise ValueError(
                f"k starts at {ks[0]}, but {len(posed.problem.fixed)} centres are fixed. They count toward k."
            )
        results: dict[int, Result] = {}
        previous = None
        for place, k in enumerate(ks):
            clock.report("sweeping", place, len(ks))
            # The same draws at every k make Gonzalez's picks one sequence.
            draws = copy.deepcopy(rng) if isinstance(method, Gonzalez) else rng
            run = Run(draws, Budget(max(clock.remaining, 0) / (len(ks) - place)))
            at_k = replace(posed, problem=replace(posed.problem, k=k))
            results[k] = previous = _solve(at_k, method, previous, run, candidates)
    return Sweep(results, space, threads)


def _checked_ks(ks: Any) -> list[int]:
    if not isinstance(ks, Iterable) or isinstance(ks, str):
        raise TypeError(f"`ks` lists the numbers of centres to try, such as range(1, 21), not {ks!r}.")
    counts = [check_count("k", k) for k in islice(ks, MOST_KS + 1)]
    if not 0 < len(counts) <= MOST_KS:
        raise ValueError(f"A sweep takes from 1 to {MOST_KS:,} values of k. For a wide range, take steps.")
    return sorted(set(counts))


def _solve(posed: Posed, method: Method, previous: Result | None, run: Run, candidates: Any) -> Result:
    def solve(method: Method, start: Result | None) -> Result:
        return solve_posed(posed, method, None if start is None else start._solution[start.n_fixed :], run, candidates)

    if posed.problem.objective.is_pairwise:
        from foci.pairwise import split_further

        result = solve(method, None)
        return split_further(posed, previous, result) if previous and result.cost > previous.cost else result
    if previous is None or isinstance(method, Gonzalez):
        result = solve(method, None)
    else:
        if isinstance(method, Auto):
            method = Auto(method.effort * min(1, _EFFORT_A_STEP * max(1, posed.problem.k - previous.k)))
        result = solve(method, previous)
        if not posed.problem.objective.is_sum and result.guarantee is None:
            # A warm start earns no factor, but an answer no costlier than farthest-first shares its own.
            farthest = solve(Gonzalez(), None)
            result = solve(method, farthest) if farthest.cost < result.cost else result
            result = replace(result, guarantee=farthest.guarantee) if result.cost <= farthest.cost else result
    if previous is not None and result.cost > previous.cost:  # a search on samples, or one cut short, can end higher
        return replace(solve(Lloyd(max_iter=0), previous), stop="time_limit" if run.budget.cut_short else "done")
    return result
