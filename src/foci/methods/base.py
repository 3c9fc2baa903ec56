"""What every method is given, and what it gives back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np

from foci.arrays import Centers
from foci.budget import Budget
from foci.problem import Problem
from foci.spaces.assignment import Assignment
from foci.theory.guarantees import Evidence, Guarantee


@dataclass(frozen=True)
class Run:
    """The state of one call, apart from the method's settings."""

    rng: np.random.Generator
    budget: Budget


@dataclass(frozen=True)
class Solution:
    assignment: Assignment
    stop: str
    evidence: Evidence = field(default_factory=Evidence)
    guarantee: Guarantee | None = None
    """A factor that the method has proved for this very input."""

    @property
    def centers(self) -> Centers:
        return self.assignment.centers


class Method(ABC):
    def check(self, problem: Problem, has_time_limit: bool) -> None:  # noqa: B027
        """Refuse, before any work, what these settings cannot do."""

    @abstractmethod
    def solve(self, problem: Problem, start: Centers, run: Run) -> Solution:
        """`start` holds the fixed centres and then any that the caller gave: at most k, perhaps none."""
