"""What every method is given, and what it gives back."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

import numpy as np

from foci.arrays import Centers
from foci.budget import Budget
from foci.problem import Problem
from foci.spaces.assignment import Assignment
from foci.theory.guarantees import Evidence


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

    @property
    def centers(self) -> Centers:
        return self.assignment.centers


class Method(ABC):
    def check(self, problem: Problem, has_time_limit: bool) -> None:  # noqa: B027
        """Refuse, before any work, what these settings cannot do."""

    @abstractmethod
    def solve(self, problem: Problem, start: Centers, run: Run) -> Solution:
        """`start` holds the fixed centres and then any that the caller gave: at most k, perhaps none."""


def check_count(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise (ValueError if isinstance(value, float) else TypeError)(f"{name} must be a whole number, not {value!r}.")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}.")
    return int(value)


def check_amount(name: str, value: Any, *, may_be_zero: bool = True, may_be_infinite: bool = False) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    amount = float(value)
    if not (amount > 0 or (may_be_zero and amount == 0)) or (math.isinf(amount) and not may_be_infinite):
        bound = "0 or more" if may_be_zero else "above 0"
        raise ValueError(f"{name} must be {'a' if may_be_infinite else 'a finite'} number, {bound}, not {value}.")
    return amount
