"""What every search yields, and the clock that keeps back the time to check the best of it."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from foci._support.budget import Budget
from foci.certificates.check.witnesses import NO_WITNESS, Witness
from foci.certificates.search.tuning import TUNING


class Proof(NamedTuple):
    bound: float
    """What the search believes. Only the checker's word counts."""
    witness: Witness
    check_seconds: float = 0.0
    """How long the checker will take, where the search leaves it to the `Clock` to keep that time back."""


def witness_of(kind: str, **arrays: Any) -> Witness:
    return Witness(kind, {name: np.asarray(array) for name, array in arrays.items()})


class Clock:
    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.best = Proof(0.0, NO_WITNESS)
        self._stage_end = math.inf

    @property
    def now(self) -> float:
        return self.budget.elapsed

    def improving(self, proofs: Iterator[Proof]) -> Iterator[Proof]:
        """Those that beat all before them. Each becomes `best` before its search goes on."""
        for proof in proofs:
            if proof.bound > self.best.bound:
                self.best = proof
                yield proof

    def start_stage(self, share: float) -> None:
        """Let what follows use this share of the time left."""
        self._stage_end = self.now + share * self.budget.remaining

    def spare(self, check_seconds: float = 0.0) -> float:
        """Seconds left to search, given that the witness being sought will take this long to check."""
        reserve = TUNING.check_reserve * max(check_seconds, self.best.check_seconds)
        return min(self.budget.remaining - reserve, self._stage_end - self.now)
