"""The time that a search may spend, which is its budget less what checking its best witness will take."""

import math
from typing import NamedTuple

from foci._support.budget import Budget
from foci.certificates.check.free_means import Witness


class Proof(NamedTuple):
    bound: float
    witness: Witness
    check_seconds: float


class Clock:
    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.best = Proof(0.0, {}, 0.0)
        self._stage_end = math.inf

    @property
    def now(self) -> float:
        return self.budget.elapsed

    def start_stage(self, share: float) -> None:
        """Let what follows use this share of the time left."""
        self._stage_end = self.now + share * self.budget.remaining

    def spare(self, check_seconds: float = 0.0) -> float:
        """Seconds left to search, given that the witness being sought will take this long to check."""
        reserve = 1.15 * max(check_seconds, self.best.check_seconds)
        return min(self.budget.remaining - reserve, self._stage_end - self.now)
