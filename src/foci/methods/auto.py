"""The default: a recipe for each kind of problem, chosen by its size and shape."""

from dataclasses import dataclass, replace

import numpy as np

from foci._support.arrays import Centers
from foci._support.checks import check_amount
from foci.methods.base import Method, Run, Solution
from foci.methods.gonzalez import Gonzalez
from foci.methods.kcenter.covering import fewest_centers, shrink_radius
from foci.methods.kmeans.default import default_means
from foci.methods.kmedian.free_medians import free_medians
from foci.methods.kmedian.lagrangian_search import lagrangian_search
from foci.methods.kmedian.sampled_medoids import sampled_medoids
from foci.methods.line import is_on_a_line, solve_on_a_line
from foci.methods.seeding import fill
from foci.methods.swap.balls import fewest_balls, smallest_balls
from foci.methods.swap.search import stable_solution
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment
from foci.spaces.base import Space
from foci.spaces.matrix import Matrix

MOST_EFFORT = 100_000

_PASS_WORK = 1e9  # nanoseconds that one pass over all candidates may take
_FEW_SITES_A_CENTER = 12  # with no more, a pass takes about as long as seeding does
_LARGEST_TABLE = 1 << 24  # distances


@dataclass(frozen=True)
class Auto(Method):
    """The best recipe for the problem. More `effort` buys more search, and a seed repeats it."""

    effort: float = 1

    def __post_init__(self) -> None:
        check_amount("effort", self.effort, may_be_zero=False)
        object.__setattr__(self, "effort", min(self.effort, MOST_EFFORT))  # schedules are sized by it

    def solve(self, problem: Problem, start: Centers, run: Run) -> Solution:
        if is_on_a_line(problem):
            return solve_on_a_line(problem, start, run)
        if problem.is_free and problem.objective.name == "kmedian":
            return free_medians(problem, start, run, self.effort)
        if problem.is_free and problem.objective.name == "kcenter":
            search = smallest_balls if problem.radius is None else fewest_balls
            return search(problem, start, run, self.effort, self.solve)
        if problem.radius is not None:
            return Solution(fewest_centers(problem, start, run, self.effort), "done")
        if not problem.objective.is_sum:
            first = Gonzalez().solve(problem, start, run)
            return replace(first, assignment=shrink_radius(problem, first.assignment, run, self.effort))
        return (self._means if problem.is_free else self._medoids)(problem, start, run)

    def _means(self, problem: Problem, start: Centers, run: Run) -> Solution:
        return default_means(problem, start, run, self.effort)

    def _medoids(self, problem: Problem, start: Centers, run: Run) -> Solution:
        pass_work = len(problem.sites) * problem.space.listing_work(problem.k)
        wants_table = _is_worth_a_table(problem, min(pass_work, _PASS_WORK * self.effort))
        if wants_table and (table := _table_of(problem.space, run)) is not None:
            return self._medoids_by_table(problem, table, start, run)
        if pass_work > _PASS_WORK * self.effort and len(problem.sites) > _FEW_SITES_A_CENTER * problem.k:
            return Solution(sampled_medoids(problem, start, run, self.effort), "done")

        def improve(quick: Problem, assignment: Assignment) -> Assignment:
            return lagrangian_search(quick, assignment, run, self.effort * _search_share(quick))

        return stable_solution(problem, start, 1, run, improve)

    def _medoids_by_table(self, problem: Problem, table: Matrix, start: Centers, run: Run) -> Solution:
        found = self._medoids(replace(problem, space=table), start, run)
        assignment = problem.assign(found.centers)
        fill(problem, assignment, run)
        return replace(found, assignment=assignment)


def _table_of(space: Space, run: Run) -> Matrix | None:
    """The distances from every point to every site; None if time runs out."""
    with run.budget.interruptible():
        return Matrix(space.distances_from(np.arange(len(space)), np.arange(space.n_sites)))
    return None


def _is_worth_a_table(problem: Problem, most_work: float) -> bool:
    """On a graph with few points, one search from each of them is less work than a pass over the sites."""
    space = problem.space
    size = len(space) * space.n_sites
    has_few_points = space.measures_by_search and len(space) < len(problem.sites)
    return has_few_points and size <= _LARGEST_TABLE and size * space.pair_work < most_work


def _search_share(problem: Problem) -> float:
    """More search costs a small input little, and a large one little beside the pass, unless its distances are dear.

    Up to a few hundred points get what fits in about two milliseconds.
    """
    space, n = problem.space, len(problem.space)
    most = 3 if space.measures_by_search else min(max(0.5 * n / space.scoring_work(problem.k), 0.3), 3)
    return max(min((n / 3000) ** 2, most), min((1200 / n) ** 2, max(n / 200, min(110 / n, 1.9)), 3))
