"""The state of a search that proves: the best centres so far, and a cost that no centres can beat."""

from foci._support.arrays import Centers
from foci.methods.base import Guarantee, Solution
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment

OPTIMAL = 1e-9
"""An answer is called optimal if it is proved within this share of the optimum."""


def goal_for(cost: float, eps: float) -> float:
    """The lower bound that puts this cost within a factor 1 + eps, with a margin for rounding."""
    return cost / (1 + max(eps, OPTIMAL / 10)) * (1 + 1e-13)


def verdict(cost: float, lower: float, eps: float, is_free: bool, theorem: str) -> tuple[str, Guarantee | None]:
    """Why a search that has proved `lower` stopped, unless time ran out, and the factor that it has earned."""
    against = "free" if is_free else "candidates"
    if cost <= lower * (1 + OPTIMAL):
        return "optimal", Guarantee(1.0, against, theorem)  # type: ignore[arg-type]
    guarantee = Guarantee(float(cost / lower), against, theorem) if lower > 0 else None  # type: ignore[arg-type]
    return "within_eps" if guarantee and guarantee.factor <= 1 + eps else "done", guarantee


class Incumbent:
    def __init__(self, problem: Problem, assignment: Assignment, eps: float = 0) -> None:
        self.problem, self.assignment, self.eps = problem, assignment, eps
        self.cost, self.lower, self.theorem = assignment.cost, 0.0, "no cost is below 0"

    @property
    def goal(self) -> float:
        """Centres that cost at least this much need not be looked at. It only falls."""
        return goal_for(self.cost, self.eps)

    @property
    def is_settled(self) -> bool:
        return self.lower >= self.goal

    def offer(self, centers: Centers) -> None:
        """Keep these centres, the fixed ones first, if they cost less."""
        self.keep(self.problem.assign(centers))

    def keep(self, assignment: Assignment) -> None:
        if assignment.cost < self.cost:
            self.assignment, self.cost = assignment, assignment.cost

    def prove(self, lower: float, theorem: str) -> None:
        if lower > self.lower:
            self.lower, self.theorem = lower, theorem

    def solution(self) -> Solution:
        stop, guarantee = verdict(self.assignment.cost, self.lower, self.eps, self.problem.is_free, self.theorem)
        return Solution(self.assignment, stop, guarantee=guarantee)
