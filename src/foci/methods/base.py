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
    """A worst-case promise: cost ≤ `factor` × the optimum. See docs/guarantees.md.

    Attributes:
        factor: At least 1.
        against: Which optimum: "free", with centres anywhere, or "candidates", with centres on the candidates.
        theorem: What proves it.
        has_centers: False for the objectives without centres, which have only one optimum.

    Example:
        >>> rows = np.array([[0, 0], [0, 2], [10, 0], [10, 2]])
        >>> print(foci.cluster(rows, 2, "kcenter", method=foci.Gonzalez()).guarantee)
        at most 2 times the optimum with free centres (Gonzalez)
    """

    factor: float
    against: Optimum
    theorem: str
    has_centers: bool = True

    def __str__(self) -> str:
        digits = 6 if self.factor > 1.001 else 11  # enough to tell a factor from 1
        claim = "the optimum" if self.factor == 1 else f"at most {self.factor:.{digits}g} times the optimum"
        if self.has_centers:
            claim += " with free centres" if self.against == "free" else " with centres on the candidates"
        return f"{claim} ({self.theorem})"

    def adds_to(self, certificate: "Certificate | None") -> bool:
        """Whether it is worth saying beside this certificate: only if its factor is smaller than the one proved.

        A larger factor against free centres does not follow from a bound on the candidates, but it would be read as
        doubt about that bound.

        Args:
            certificate: That of the same result, or None if it has none.

        Returns:
            True if a summary should show this guarantee.

        Example:
            >>> result = foci.cluster(np.array([[0, 0], [0, 2], [10, 0]]), 2, "kcenter", method=foci.Gonzalez())
            >>> result.guarantee.adds_to(None), result.guarantee.adds_to(result.certify())
            (True, False)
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

    @property
    def plan(self) -> tuple[str, ...]:
        """The stages in words."""
        words = tuple(map(str, self.stages))
        if self.budget.cut_short:
            return (*words, "stop at the time limit, which cut some of these stages short or left them undone")
        return words

    def unlisted(self) -> "Run":
        """The same draws and budget, for a search inside a stage whose own stages are not to be noted."""
        return Run(self.rng, self.budget)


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
