"""A plan says what a search will do before it starts: a list of stages, each with its sizes.

Each objective's folder has a pure `plan(features, effort, tuning)`. It never depends on the processor or the clock, so
a seed repeats its answer. Stages take numbers and hold none: those are in the folder's `Tuning`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass


@dataclass(frozen=True)
class Stage(ABC):
    """One step of a search. Its fields are its sizes."""

    @abstractmethod
    def __str__(self) -> str:
        """What it does, for a user: "draw a coreset of 30,000 points"."""


@dataclass(frozen=True)
class Step(Stage):
    """A stage that has no sizes to choose."""

    words: str

    def __str__(self) -> str:
        return self.words


Plan = tuple[Stage, ...]
