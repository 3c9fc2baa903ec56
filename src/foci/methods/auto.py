"""The default method. It only picks the folder whose plan suits the problem."""

from dataclasses import dataclass

from foci._support.arrays import Centers
from foci._support.checks import check_amount
from foci.methods.base import Method, Run, Solution
from foci.methods.line import is_on_a_line, solve_on_a_line
from foci.methods.plan import Step
from foci.problem.problem import Problem

MOST_EFFORT = 100_000


@dataclass(frozen=True)
class Auto(Method):
    """The default: a search that is planned for the objective, and for the size and shape of the data.

    On one column it finds the optimum. The result's `plan` lists the stages that ran.

    Args:
        effort: How much to search. Below 1 the call is quicker. Above 1 the answer tends to be better, and that of
            `cluster` is never worse than at 1 with the same seed. Work is counted, not timed, so a seed repeats it.

    Example:
        >>> points = [[0, 0], [0, 1], [0, 2], [9, 0], [9, 1], [9, 2]]
        >>> foci.cluster(points, 2, "kmedian", method=foci.Auto(effort=4)).cost
        4.0
    """

    effort: float = 1

    def __post_init__(self) -> None:
        check_amount("effort", self.effort, may_be_zero=False)
        object.__setattr__(self, "effort", min(self.effort, MOST_EFFORT))  # schedules are sized by it

    def solve(self, problem: Problem, start: Centers, run: Run) -> Solution:
        if is_on_a_line(problem):
            return solve_on_a_line(problem, start, run)
        # Each folder is imported when it is first needed, to keep start-up short.
        if not problem.objective.is_sum:
            from foci.methods.kcenter.default import default_kcenter

            return default_kcenter(problem, start, run, self.effort)
        if problem.is_free and problem.objective.name == "kmeans":
            from foci.methods.kmeans.default import default_means

            return default_means(problem, start, run, self.effort)
        from foci.methods.kmedian.default import default_kmedian

        return default_kmedian(problem, start, run, self.effort)


def second_search(method: Method) -> Step | None:
    """A longer search takes another path, and may end worse. So it follows the default's, and the better is kept."""
    if isinstance(method, Auto) and method.effort > 1:
        return Step(f"search again with an effort of {method.effort:g}, and keep the better answer")
    return None
