"""The state of a search that proves: the best centres so far, and a cost that no centres can beat."""

from foci._support.arrays import Centers
from foci._support.tolerances import GOAL_ERROR, OPTIMAL_GAP
from foci.methods.base import Guarantee, Optimum, Solution
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment


def goal_for(cost: float, eps: float) -> float:
    """The lower bound that puts this cost within a factor 1 + eps, with a margin for rounding."""
    return cost / (1 + max(eps, OPTIMAL_GAP / 10)) * (1 + GOAL_ERROR)


def verdict(cost: float, lower: float, eps: float, is_free: bool, theorem: str) -> tuple[str, Guarantee | None]:
    """Why a search that has proved `lower` stopped, unless time ran out, and the factor that it has earned."""
    against: Optimum = "free" if is_free else "candidates"
    if cost <= lower * (1 + OPTIMAL_GAP):
        return "optimal", Guarantee(1.0, against, theorem)
    if lower > 0:
        factor = float(cost / lower)
        return "within_eps" if factor <= 1 + eps else "done", Guarantee(factor, against, theorem)
    return "done", None


class Incumbent:
    def __init__(self, problem: Problem, assignment: Assignment, eps: float = 0) -> None:
        self.problem, self.assignment, self.eps = problem, assignment, eps
        self.cost = assignment.cost
        self.lower, self.theorem = 0.0, "no cost is below 0"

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
