"""The default: a recipe for each kind of problem, chosen by its size and shape."""

from dataclasses import dataclass, replace

from foci.arrays import Centers
from foci.methods.base import Method, Run, Solution
from foci.methods.covering import fewest_centers, shrink_radius
from foci.methods.feasibility import reaching_all
from foci.methods.gonzalez import Gonzalez
from foci.methods.lloyd import iterate
from foci.methods.sampled_medoids import sampled_medoids
from foci.methods.seeding import seeded
from foci.methods.swap import DEPTH, stabilize
from foci.problem import Problem
from foci.settings import check_amount
from foci.theory.guarantees import Evidence

_PASS_WORK = 1.5e9  # nanoseconds that one pass over all candidates may take


@dataclass(frozen=True)
class Auto(Method):
    """The best recipe for the problem. More `effort` buys more search, and a seed repeats it."""

    effort: float = 1

    def __post_init__(self) -> None:
        check_amount("effort", self.effort, may_be_zero=False)

    def solve(self, problem: Problem, start: Centers, run: Run) -> Solution:
        if problem.radius is not None:
            return Solution(fewest_centers(problem, start, run, self._cover_work(problem)), "done")
        if not problem.objective.is_sum:
            first = Gonzalez().solve(problem, start, run)
            assignment = reaching_all(problem, first.assignment, run)
            return replace(first, assignment=shrink_radius(problem, assignment, run, self._cover_work(problem)))
        return (self._means if problem.is_free else self._medoids)(problem, start, run)

    def _cover_work(self, problem: Problem) -> float:
        return self.effort * min(1e9, 2000.0 * len(problem.space) * len(problem.sites))

    def _means(self, problem: Problem, start: Centers, run: Run) -> Solution:
        assignment = seeded(problem, start, run)
        return Solution(assignment, iterate(problem, assignment, run, tol=1e-5))

    def _medoids(self, problem: Problem, start: Centers, run: Run) -> Solution:
        if len(problem.sites) * problem.space.listing_work(problem.k) <= _PASS_WORK * self.effort:
            assignment = reaching_all(problem, seeded(problem, start, run, DEPTH), run)
            assignment = stabilize(problem, assignment, 1, run)
            return Solution(assignment, "stable", Evidence(stable=0 if run.budget.cut_short else 1))
        return Solution(sampled_medoids(problem, start, run, self.effort), "done")
