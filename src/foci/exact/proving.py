"""Find a good answer, then prove how good it is, by whichever search suits the problem."""

import numpy as np

from foci._support.arrays import Centers, Labels
from foci._support.budget import Budget
from foci.exact.box_tuples import search_boxes
from foci.exact.cluster_costs import median_floor
from foci.exact.core_sets import search_cores
from foci.exact.limits import can_search, is_geometric, is_tiny, search_limits
from foci.exact.partitions import best_partition
from foci.exact.sites import least_radius, least_sum, smallest_cover
from foci.methods.auto import Auto
from foci.methods.base import Guarantee, Run, Solution
from foci.methods.centers.recentering import best_centers
from foci.methods.incumbent import Incumbent, verdict
from foci.methods.line import is_on_a_line, solve_on_a_line
from foci.methods.plan import Step
from foci.methods.seeding import fill
from foci.problem.problem import Problem
from foci.spaces.pairs import cost_of_labels
from foci.theory.guarantees import guarantee_for

_RADIUS_EFFORT = 0.1  # of Auto; for sums and covers it is 1
_CERTIFICATE_SECONDS = 10.0
_LAST_RESORT_SECONDS = 60.0  # for a certificate, where no search could follow it
_AMPLE_BOUND = 1 + 1e-3  # times the goal, as the checker may confirm less than the search believes
_QUICKLY_PARTITIONED = 12  # points
_PARTITIONS = "branch and bound on partitions"


def proved_centers(problem: Problem, start: Centers, run: Run, eps: float) -> Solution:
    """Centres within a factor 1 + eps of the optimum, unless time runs out; with a radius, the fewest."""
    if is_on_a_line(problem):
        return solve_on_a_line(problem, start, run)
    if problem.radius is not None:
        centers, is_fewest = smallest_cover(problem, Auto(1).solve(problem, start, run).centers, run)
        return Solution(problem.assign(centers), "optimal" if is_fewest else "done")
    found = Auto(1 if problem.objective.is_sum else _RADIUS_EFFORT).solve(problem, start, run)
    best, budget = Incumbent(problem, found.assignment, eps), run.budget
    if guarantee := guarantee_for(problem, found.evidence):
        best.prove(best.cost / guarantee.factor, guarantee.theorem)
    if problem.k == len(problem.fixed):
        best.prove(best.cost, "every centre is fixed")
    if not best.is_settled and _wants_certificate(problem, eps, budget):
        is_last_resort = eps > 0 and not can_search(problem, has_time_limit=False)
        seconds = min(budget.remaining / 2, _LAST_RESORT_SECONDS if is_last_resort else _CERTIFICATE_SECONDS)
        best.prove(_certified(problem, best.assignment.centers, seconds, best.goal, run), "a certificate")
    if not best.is_settled and not budget.expired():
        _search(best, run)
    fill(problem, best.assignment, run)
    return best.solution()


def proved_labels(problem: Problem, labels: Labels, run: Run) -> tuple[Labels, str, Guarantee | None]:
    """The best labels under an objective without centres, why the search stopped, and what it proved."""
    space, objective, weights = problem.space, problem.objective, problem.weights
    lower = cost = cost_of_labels(space, objective, weights, labels)
    theorem = "there is nothing to choose"
    if cost and problem.k >= len(labels):
        labels = np.arange(len(labels), dtype=np.int32)
        lower = cost = 0.0
    elif cost and problem.k > 1:
        certified = 0.0
        if run.budget.time_limit < np.inf:
            certified = _certified(problem, labels, run.budget.remaining / 4, cost, run)
        labels, searched = best_partition(problem, labels, 0, run)
        lower, theorem = max((certified, "a certificate"), (searched, _PARTITIONS))
        cost = cost_of_labels(space, objective, weights, labels)
    return labels, *verdict(cost, lower, 0, True, theorem)


def _wants_certificate(problem: Problem, eps: float, budget: Budget) -> bool:
    """A certificate may spare the search, or be all that is proved when time is up."""
    if problem.objective.is_sum and not problem.is_free:  # that search begins with the same bound
        return False
    if problem.is_free and not problem.objective.is_sum:  # it would prove no more than Gonzalez does
        return False
    may_stop_early = eps > 0 or budget.time_limit < np.inf
    return may_stop_early and problem.k > 1 and len(problem.space) > _QUICKLY_PARTITIONED


def _certified(problem: Problem, solution: Centers, seconds: float, goal: float, run: Run) -> float:
    # Most exact searches need no certificate, and are spared importing them.
    from foci.certificates.check.witnesses import proved_bound
    from foci.certificates.search.plan import best_witness

    run.begin(Step("seek a certificate for a lower bound"))
    return proved_bound(problem, best_witness(problem, solution, Budget(seconds), enough=goal * _AMPLE_BOUND))


def _search(best: Incumbent, run: Run) -> None:
    problem, is_sum = best.problem, best.problem.objective.is_sum
    has_time_limit = run.budget.time_limit < np.inf
    # With a time limit more points may be partitioned, but where the PTAS can search boxes, those do better.
    prefers_boxes = best.eps > 0 and can_search(problem, has_time_limit=False)
    if not problem.is_free and is_sum:
        least_sum(best, run)
    elif not problem.is_free:
        least_radius(best, run)
    elif is_geometric(problem) and not is_sum:
        search_cores(best, run)
    elif problem.k == 1:
        _one_center(best, run)
    elif is_tiny(problem, has_time_limit and not prefers_boxes):
        _by_partitions(best, run)
    elif can_search(problem, has_time_limit):
        search_boxes(best, run)
    else:
        proved = f"only the factor {best.cost / best.lower:.4g}" if best.lower else "nothing"
        raise ValueError(
            f"PTAS({best.eps:g}) cannot finish here: a certificate proves {proved}. {search_limits(problem)}"
        )


def _one_center(best: Incumbent, run: Run) -> None:
    run.begin(Step("find the best centre of one cluster"))
    problem = best.problem
    best.offer(best_centers(problem, best.assignment.labels, 1))
    lower = best.cost
    if problem.objective.name == "kmedian" and problem.space.metric == "euclidean":
        rows = problem.space.coordinates(problem.sites)
        lower = median_floor(rows, problem.weights, int(best.assignment.distances.argmin()))
    best.prove(lower, "the best centre of one cluster")


def _by_partitions(best: Incumbent, run: Run) -> None:
    problem = best.problem
    labels, lower = best_partition(problem, best.assignment.labels, best.eps, run)
    centers = problem.fixed
    rows = np.flatnonzero(labels >= len(problem.fixed))
    if len(rows):
        used, own = np.unique(labels[rows], return_inverse=True)
        placed = best_centers(problem.on_rows(rows, problem.weights[rows]), own.astype(np.int32), len(used))
        centers = np.concatenate([centers, placed])
    best.offer(centers)
    best.prove(lower, _PARTITIONS)
