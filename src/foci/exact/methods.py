"""`Exact` and `PTAS`. Every call imports this module, so their searches are imported only when they run."""

from dataclasses import dataclass

from foci._support.arrays import Centers, Labels
from foci._support.checks import check_amount
from foci.exact.limits import check_conditions, check_exact_size, check_ptas_size
from foci.methods.base import Guarantee, Method, Run, Solution
from foci.problem.problem import Problem

_EXACT_CONDITIONS = ("fixed", "radius")
_PTAS_CONDITIONS = ("fixed",)


@dataclass(frozen=True)
class Exact(Method):
    """The optimum, proved to nine digits, by branch and bound from `Auto`'s answer.

    It takes no arguments. Time is exponential at worst, and a problem that is plainly too large is a ValueError.
    With a `time_limit`, the result has the best answer and the factor proved by then.

    Example:
        >>> result = foci.cluster([[0, 0], [0, 1], [0, 2], [9, 0], [9, 3]], 2, "kmedian", method=foci.Exact())
        >>> result.cost, result.stop
        (5.0, 'optimal')
    """

    def check(self, problem: Problem, has_time_limit: bool) -> None:
        check_conditions("Exact", problem, *_EXACT_CONDITIONS)
        check_exact_size(problem, has_time_limit)

    def solve(self, problem: Problem, start: Centers, run: Run) -> Solution:
        from foci.exact.proving import proved_centers

        check_conditions("Exact", problem, *_EXACT_CONDITIONS)
        return proved_centers(problem, start, run, 0)

    def partition(self, problem: Problem, labels: Labels, run: Run) -> tuple[Labels, str, Guarantee | None]:
        """For the objectives without centres: the best labels, starting from these, and what is proved of them."""
        from foci.exact.proving import proved_labels

        check_conditions("Exact", problem)
        return proved_labels(problem, labels, run)


@dataclass(frozen=True)
class PTAS(Method):
    """Euclidean k-means, k-median or k-center with free centres, proved within a factor 1 + `eps` of the optimum.

    A certificate usually proves it. If not, the search is exponential in k·d for the sums, and in k/eps for k-center.

    Args:
        eps: The share by which the cost may exceed the optimum. It must be above 0.

    Example:
        >>> result = foci.cluster([[0, 0], [0, 2], [9, 0], [9, 2]], 2, method=foci.PTAS(0.1))
        >>> result.cost, result.guarantee.factor <= 1.1
        (4.0, True)
    """

    eps: float

    def __post_init__(self) -> None:
        check_amount("eps", self.eps, may_be_zero=False)

    def check(self, problem: Problem, has_time_limit: bool) -> None:
        check_conditions("PTAS", problem, *_PTAS_CONDITIONS)
        check_ptas_size(problem, self.eps, has_time_limit)

    def solve(self, problem: Problem, start: Centers, run: Run) -> Solution:
        from foci.exact.proving import proved_centers

        check_conditions("PTAS", problem, *_PTAS_CONDITIONS)
        return proved_centers(problem, start, run, self.eps)
