"""`Exact` and `PTAS`: find good centres, then prove how good they are, by whichever search suits the problem.

docs/exact.md lists the searches, what each one's time is exponential in, and the sizes that are refused.
"""

from dataclasses import dataclass

import numpy as np

from foci._support.arrays import Centers, Labels
from foci._support.budget import Budget
from foci._support.checks import check_amount
from foci.methods.auto import Auto
from foci.methods.base import Guarantee, Method, Run, Solution
from foci.methods.centers.recentering import best_centers
from foci.methods.incumbent import Incumbent, verdict
from foci.methods.line import is_on_a_line, solve_on_a_line
from foci.methods.seeding import fill
from foci.problem.problem import Problem
from foci.theory.guarantees import guarantee_for

MOST_PAIRS = 1 << 24
"""Points × candidates."""
TINY = {"kmeans": 30, "kmedian": 20, "kcenter": 50, "diameter": 50, "minsum": 20, "minsum_squared": 20}
"""The most points whose partitions are searched without a time limit."""
MOST_PARTITIONED = 200
"""And with one."""
MOST_VALUES = 10**7
"""Points × columns, for a search over free centres."""
MOST_UNKNOWNS = 16
"""k × columns, for a search over boxes without a time limit."""
MOST_BALLS = 8
_MOST_CERTIFIED = 200  # centres
_CERTIFICATE_SECONDS = 10.0
_QUICKLY_PARTITIONED = 12
_PARTITIONS = "branch and bound on partitions"


@dataclass(frozen=True)
class Exact(Method):
    """The optimum, proved to nine digits. With a `time_limit`, the best answer and the factor proved by then."""

    def check(self, problem: Problem, has_time_limit: bool) -> None:
        _check_conditions(self, problem)
        n, name = len(problem.space), problem.objective.name
        advice = "Use Auto(), and certify() its result to see how near optimal it is."
        if not problem.objective.is_pairwise and is_on_a_line(problem):
            return
        if not problem.is_free and not problem.objective.is_pairwise:
            if n * len(problem.sites) > MOST_PAIRS:
                raise ValueError(
                    f"Exact takes at most {MOST_PAIRS:,} pairs of a point and a candidate, and here are "
                    f"{n:,} × {len(problem.sites):,}. {advice}"
                )
            return
        if problem.radius is not None:
            raise ValueError('With `radius`, Exact needs candidates="points" or given sites, except on a line.')
        if _is_plain(problem) or _is_tiny(problem, has_time_limit) or (name == "diameter" and is_on_a_line(problem)):
            return
        if _is_geometric(problem) and (has_time_limit or (name == "kcenter" and problem.k <= MOST_BALLS // 2)):
            return
        kind = f"{name} with free centres" if problem.is_free else name
        more = "For a proved factor, set time_limit or use PTAS(eps)." if _is_geometric(problem) else advice
        raise ValueError(f"Exact {kind} takes at most {TINY[name]} points, not {n:,}. {more}")

    def solve(self, problem: Problem, start: Centers, run: Run) -> Solution:
        _check_conditions(self, problem)
        if problem.radius is None or is_on_a_line(problem):
            return _proved(problem, start, run, 0)
        from foci.exact.sites import smallest_cover

        centers, is_fewest = smallest_cover(problem, Auto(1).solve(problem, start, run).centers, run)
        return Solution(problem.assign(centers), "optimal" if is_fewest else "done")

    def partition(self, problem: Problem, labels: Labels, run: Run) -> tuple[Labels, str, Guarantee | None]:
        """For the objectives without centres: the best labels, starting from these, and what is proved of them."""
        from foci.exact.partitions import best_partition
        from foci.spaces.pairs import cost_of_labels

        _check_conditions(self, problem)
        space, objective, weights = problem.space, problem.objective, problem.weights
        lower = cost = cost_of_labels(space, objective, weights, labels)
        theorem = "there is nothing to choose"
        if cost and problem.k >= len(labels):
            labels, lower, cost = np.arange(len(labels), dtype=np.int32), 0.0, 0.0
        elif cost and problem.k > 1:
            lower = _certified(problem, labels, run.budget.remaining / 4, cost) if run.budget.time_limit < np.inf else 0
            labels, searched = best_partition(problem, labels, 0, run.budget)
            lower, theorem = max((lower, "a certificate"), (searched, _PARTITIONS))
            cost = cost_of_labels(space, objective, weights, labels)
        return labels, *verdict(cost, lower, 0, True, theorem)


@dataclass(frozen=True)
class PTAS(Method):
    """Euclidean k-means, k-median or k-center with free centres, proved within a factor 1 + `eps` of the optimum.

    A certificate usually proves it. If not, the search is exponential in k·d for the sums, and in k/eps for k-center.
    """

    eps: float

    def __post_init__(self) -> None:
        check_amount("eps", self.eps, may_be_zero=False)

    def check(self, problem: Problem, has_time_limit: bool) -> None:
        _check_conditions(self, problem)
        if is_on_a_line(problem) or _is_plain(problem):
            return
        n, width, k = len(problem.space), _width(problem), problem.k - len(problem.fixed)
        if not _is_geometric(problem):
            raise ValueError(
                f"PTAS takes at most {MOST_VALUES:,} values, and here are {n:,} rows × {width:,} columns. "
                "Use Auto(), and certify() its result to see how near optimal it is."
            )
        # Beyond the reach of the searches a certificate may still do, where a tight kind exists.
        is_certifiable = k <= _MOST_CERTIFIED and (
            problem.objective.name == "kmeans" or (problem.objective.is_sum and width <= 3)
        )
        if not (is_certifiable or self.eps >= 1 or _can_search(problem, has_time_limit)):
            raise ValueError(f"PTAS({self.eps:g}) cannot finish here. {_limits(problem)}")

    def solve(self, problem: Problem, start: Centers, run: Run) -> Solution:
        _check_conditions(self, problem)
        return _proved(problem, start, run, self.eps)


def _check_conditions(method: Exact | PTAS, problem: Problem) -> None:
    """Refuse a condition that the proofs do not allow for."""
    allowed = {"fixed", "radius"} if isinstance(method, Exact) else {"fixed"}
    if unknown := sorted(problem.conditions - allowed):
        raise ValueError(
            f"{type(method).__name__} proves nothing about a problem with {' and '.join(unknown)}. "
            "Pose the problem without that, or use another method."
        )


def _width(problem: Problem) -> int:
    return problem.fixed.shape[1]


def _is_plain(problem: Problem) -> bool:
    """Whether there is nothing to search: one cluster, no centre to place, or one for every point."""
    if problem.k == 1 and problem.objective.name in ("kmedian", "kcenter") and problem.space.metric == "euclidean":
        return _is_geometric(problem) and min(len(problem.space), _width(problem)) <= 500
    return problem.k in (1, len(problem.fixed), len(problem.fixed) + len(problem.space))


def _is_tiny(problem: Problem, has_time_limit: bool) -> bool:
    return len(problem.space) <= (MOST_PARTITIONED if has_time_limit else TINY[problem.objective.name])


def _is_geometric(problem: Problem) -> bool:
    is_euclidean = problem.is_free and problem.space.metric == "euclidean"
    return is_euclidean and len(problem.space) * _width(problem) <= MOST_VALUES


def _can_search(problem: Problem, has_time_limit: bool) -> bool:
    k = problem.k - len(problem.fixed)
    is_small = k * _width(problem) <= MOST_UNKNOWNS if problem.objective.is_sum else k <= MOST_BALLS
    return has_time_limit or is_small or _is_tiny(problem, False)


def _limits(problem: Problem) -> str:
    limit = f"k × columns ≤ {MOST_UNKNOWNS}" if problem.objective.is_sum else f"k ≤ {MOST_BALLS}"
    return (
        f"Its search takes {limit}, or at most {TINY[problem.objective.name]} points. "
        "Raise eps, or set time_limit to get the factor proved by then."
    )


def _proved(problem: Problem, start: Centers, run: Run, eps: float) -> Solution:
    if is_on_a_line(problem):
        return solve_on_a_line(problem, start, run)
    found = Auto(1 if problem.objective.is_sum else 0.1).solve(problem, start, run)
    best, budget = Incumbent(problem, found.assignment, eps), run.budget
    if guarantee := guarantee_for(problem, found.evidence):
        best.prove(best.cost / guarantee.factor, guarantee.theorem)
    if problem.k == len(problem.fixed):
        best.prove(best.cost, "every centre is fixed")
    # A certificate may spare the search, or be all that is proved when time is up. Sums on sites begin with their own,
    # and for free k-center it proves no more than Gonzalez.
    may_stop_early = eps > 0 or budget.time_limit < np.inf
    wants_certificate = may_stop_early and problem.is_free == problem.objective.is_sum
    if wants_certificate and not best.is_settled and len(problem.space) > _QUICKLY_PARTITIONED and problem.k > 1:
        seconds = _CERTIFICATE_SECONDS * (1 if not eps or _can_search(problem, False) else 6)
        lower = _certified(problem, best.assignment.centers, min(budget.remaining / 2, seconds), best.goal)
        best.prove(lower, "a certificate")
    if not best.is_settled and not budget.expired():
        _search(best, run)
    fill(problem, best.assignment, run)
    return best.solution()


def _certified(problem: Problem, solution: Centers, seconds: float, goal: float) -> float:
    from foci.certificates.check.witnesses import proved_bound
    from foci.certificates.search.plan import best_witness

    return proved_bound(problem, best_witness(problem, solution, Budget(seconds), enough=goal * (1 + 1e-3)))


def _search(best: Incumbent, run: Run) -> None:
    from foci.exact import box_tuples, core_sets
    from foci.exact import sites as exact_sites

    problem, is_sum, has_time_limit = best.problem, best.problem.objective.is_sum, run.budget.time_limit < np.inf
    if not problem.is_free:
        (exact_sites.least_sum if is_sum else exact_sites.least_radius)(best, run)
    elif _is_geometric(problem) and not is_sum:
        core_sets.search_cores(best, run)
    elif problem.k == 1:
        _one_center(best)
    elif _is_tiny(problem, has_time_limit and not (best.eps and _can_search(problem, False))):
        _by_partitions(best, run)
    elif _can_search(problem, has_time_limit):
        box_tuples.search_boxes(best, run)
    else:
        proved = f"only the factor {best.cost / best.lower:.4g}" if best.lower else "nothing"
        raise ValueError(f"PTAS({best.eps:g}) cannot finish here: a certificate proves {proved}. {_limits(problem)}")


def _one_center(best: Incumbent) -> None:
    from foci.exact.partitions import median_floor

    problem = best.problem
    best.offer(best_centers(problem, best.assignment.labels, 1))
    lower = best.cost
    if problem.objective.name == "kmedian" and problem.space.metric == "euclidean":
        rows = problem.space.coordinates(problem.sites)
        lower = median_floor(rows, problem.weights, int(best.assignment.distances.argmin()))
    best.prove(lower, "the best centre of one cluster")


def _by_partitions(best: Incumbent, run: Run) -> None:
    from foci.exact.partitions import best_partition

    problem = best.problem
    labels, lower = best_partition(problem, best.assignment.labels, best.eps, run.budget)
    centers, rows = problem.fixed, np.flatnonzero(labels >= len(problem.fixed))
    if len(rows):
        used, own = np.unique(labels[rows], return_inverse=True)
        placed = best_centers(problem.on_rows(rows, problem.weights[rows]), own.astype(np.int32), len(used))
        centers = np.concatenate([centers, placed])
    best.offer(centers)
    best.prove(lower, _PARTITIONS)
