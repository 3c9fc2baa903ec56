"""What every method is given, and what it gives back."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np

from foci._support.arrays import Centers
from foci._support.budget import Budget
from foci.methods.plan import Stage
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment

if TYPE_CHECKING:
    from foci.certificates.certificate import Certificate


Optimum = Literal["free", "candidates"]


@dataclass(frozen=True)
class Guarantee:
    """cost ≤ `factor` × the optimum, with centres anywhere ("free") or on the candidates ("candidates")."""

    factor: float
    against: Optimum
    theorem: str
    has_centers: bool = True

    def __str__(self) -> str:
        centers = "free centres" if self.against == "free" else "centres on the candidates"
        factor = f"{self.factor:.{6 if self.factor > 1.001 else 11}g}"
        claim = "the optimum" if self.factor == 1 else f"at most {factor} times the optimum"
        return f"{claim}{f' with {centers}' * self.has_centers} ({self.theorem})"

    def adds_to(self, certificate: "Certificate | None") -> bool:
        """Whether it is worth saying beside this certificate: only if its factor is smaller than the one proved.

        A larger factor against free centres does not follow from a bound on the candidates, but it would be read as
        doubt about that bound.
        """
        if certificate is None:
            return True
        return not certificate.optimal and self.factor * certificate.lower_bound < certificate.cost


@dataclass(frozen=True)
class Evidence:
    """What a method established, about the centres that it returns or about costlier ones before them."""

    farthest_first: bool = False
    """They came from a complete Gonzalez run, begun at one point, at its nearest site, or at just the fixed centres."""
    stable: int = 0
    """No swap of at most this many of them for `problem.sites` helps. If free, they lie in the hull of the points."""


def strongest(*guarantees: Guarantee | None) -> Guarantee | None:
    return min(filter(None, guarantees), key=lambda guarantee: guarantee.factor, default=None)


@dataclass(frozen=True)
class Run:
    """The state of one call, apart from the method's settings."""

    rng: np.random.Generator
    budget: Budget
    stages: list[Stage] = field(default_factory=list)
    """Those that have run so far, in order, for `Result.plan`."""

    def begin(self, stage: Stage) -> None:
        """Note a stage that is about to run. One that comes round again is noted once."""
        if stage not in self.stages:
            self.stages.append(stage)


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
