"""The Voronoi iteration (Lloyd, 1957): assign points to their nearest centre, recentre each cluster, repeat.

With centres on points or sites it is the k-medoids iteration. The cost never rises, but no factor is guaranteed.
An iteration takes O(nk) distances at most, and O(n²/k) more for medoids.
"""

import math
from dataclasses import dataclass

from foci._support.arrays import Centers
from foci._support.checks import check_amount, check_count
from foci._support.text import counted
from foci.methods.base import Method, Run, Solution
from foci.methods.centers.recentering import Recenter, recentering
from foci.methods.feasibility import reaching_all
from foci.methods.plan import Stage
from foci.methods.seeding import SEEDING, fill, seeded
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment

_DEFAULT_MAX_ITER = 300
_DEFAULT_TOL = 1e-4


@dataclass(frozen=True)
class LloydIterations(Stage):
    max_iter: int = _DEFAULT_MAX_ITER
    tol: float = 0

    def __str__(self) -> str:
        return f"refine by Lloyd's method, for at most {counted(self.max_iter, 'iteration')}"

    def refine(self, problem: Problem, assignment: Assignment, run: Run, recenter: Recenter | None = None) -> str:
        """Note this stage, and `iterate`."""
        run.begin(self)
        return iterate(problem, assignment, run, self.max_iter, self.tol, recenter)


@dataclass(frozen=True)
class Lloyd(Method):
    """Lloyd's method: assign each point to its nearest centre, move each centre to the middle of its cluster, repeat.

    It starts from `init`, or else from greedy k-means++. With centres on points it is the k-medoids iteration.
    The cost never rises, but no factor is guaranteed.

    Args:
        max_iter: The most times that the centres move. An assignment follows the last.
        tol: Free centres stop once their squared shifts add up to at most this times the data's mean variance, as in
            scikit-learn. Centres on points, and under other distances than Euclidean and cosine, stop when none moves.

    Returns:
        A `method` for `foci.cluster` and `foci.sweep`.

    Example:
        >>> X = np.array([[0.0, 0.0], [0.0, 2.0], [10.0, 0.0], [10.0, 2.0]])
        >>> result = foci.cluster(X, 2, method=foci.Lloyd(max_iter=10), init=[0, 2])
        >>> result.centers.tolist()
        [[0.0, 1.0], [10.0, 1.0]]
        >>> result.stop
        'converged'
    """

    max_iter: int = _DEFAULT_MAX_ITER
    tol: float = _DEFAULT_TOL

    def __post_init__(self) -> None:
        check_count("max_iter", self.max_iter, least=0)
        check_amount("tol", self.tol)

    def check(self, problem: Problem, has_time_limit: bool) -> None:
        if self.tol in (0, _DEFAULT_TOL):
            return
        if not problem.is_free:
            raise ValueError("`tol` is for free centres: those on points stop when none moves. Use `max_iter`.")
        if problem.space.metric not in ("euclidean", "cosine"):
            raise ValueError(f"Under {problem.space.metric}, centres stop when none moves: use `max_iter`, not `tol`.")

    def solve(self, problem: Problem, start: Centers, run: Run) -> Solution:
        if len(start) < problem.k:
            run.begin(SEEDING)
        assignment = reaching_all(problem, seeded(problem, start, run), run)
        stop = LloydIterations(self.max_iter, self.tol).refine(problem, assignment, run)
        return Solution(assignment, stop)


def iterate(
    problem: Problem,
    assignment: Assignment,
    run: Run,
    max_iter: int = _DEFAULT_MAX_ITER,
    tol: float = 0,
    recenter: Recenter | None = None,
) -> str:
    """Improve the assignment in place, and say why it stopped."""
    recenter = recenter or recentering(problem, run)
    cost_at_repair = math.inf
    for iteration in range(max_iter):
        if run.budget.expired():
            break
        run.budget.report("iterating", iteration)
        centers = recenter(assignment)
        centers[: len(problem.fixed)] = problem.fixed
        if not assignment.move(centers):
            return "converged"
        if fill(problem, assignment, run):
            # The mean of equal rows may miss them by a rounding, and then the same repair comes round for ever.
            cost = assignment.cost
            if not 0 < cost < cost_at_repair:
                return "converged"
            cost_at_repair = cost
        elif tol and assignment.moved_little(tol):
            return "converged"
    return "max_iter"
