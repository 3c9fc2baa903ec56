"""Subgradient ascent on L(λ) = Σλ − the k largest gains, with momentum and a shrinking step.

The multipliers λ move by factors, so dense and sparse regions, and light and heavy points, settle at the same pace.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Floats, Ints
from foci._support.budget import Budget
from foci.kernels.bounds.multipliers import AscentHistory, Position, take_steps
from foci.kernels.lists import Neighbors
from foci.lagrangian.lists import gains_at

_PAIRS_PER_STRIDE = 600_000
_LONGEST_STRIDE = 16  # steps
_STEPS_PER_POINT, _STEPS_IN_ANY_CASE = 20, 300  # more would be wasted on a tiny input


class AscentStep(NamedTuple):
    """The best of a few steps."""

    multipliers: Floats
    value: float
    """L at these multipliers, over the listed sites only."""
    opened: Ints
    gains: Floats
    """Of all the listed sites."""
    progress: float
    """From near 0 at the first step to 1 at the last."""
    subgradient: Floats
    """For each point, one less the number of opened sites that serve it."""
    is_optimal: bool
    """Whether they serve every point exactly once, so that no multipliers do better."""
    usage: Floats
    """How much each listed site has been opened, late steps counting most. All steps share this one array."""


def largest(gains: Floats, count: int) -> Ints:
    """The positions of the `count` largest gains, or of all if there are no more."""
    rest = len(gains) - count
    return np.argpartition(gains, rest - 1)[rest:] if rest > 0 else np.arange(len(gains))


def ascend(
    lists: Neighbors,
    multipliers: Floats,
    caps: Floats,
    k: int,
    first_step: float,
    steps: int,
    seconds: float,
    stride: int = 0,
) -> Iterator[AscentStep]:
    """Take at most `steps` steps from positive multipliers. They shrink faster if `seconds` would not be enough.

    They come `stride` at a time; by default more where the lists are short.
    """
    stopwatch = Budget()
    n, k = len(multipliers), min(k, lists.n_sites)
    steps = min(steps, max(_STEPS_PER_POINT * n, _STEPS_IN_ANY_CASE))
    stride = stride or min(1 + _PAIRS_PER_STRIDE // (len(lists.points) + n), _LONGEST_STRIDE)
    multipliers, caps = np.array(multipliers, np.float64), np.array(caps, np.float64)
    opened, subgradient = np.arange(k), np.empty(n)
    history = AscentHistory(np.zeros(n), np.arange(lists.n_sites) < k, np.zeros(lists.n_sites))
    for taken in range(0, steps, stride):
        progresses = np.arange(taken + 1, min(taken + stride, steps) + 1) / steps
        progresses = np.maximum(progresses, min(stopwatch.elapsed / max(seconds, 1e-9), 1))
        now = Position(multipliers, opened, gains_at(lists, multipliers), subgradient)
        best = Position._make(map(np.empty_like, now))
        value, is_optimal = take_steps(*lists, caps, first_step, progresses, now, history, best)
        progress = float(progresses[-1])
        yield AscentStep(
            best.multipliers, value, best.opened, best.gains, progress, best.subgradient, is_optimal, history.usage
        )
        if progress >= 1 or is_optimal:
            return


def best_step(steps: Iterator[AscentStep], goal: float) -> AscentStep:
    """The best step of an ascent, which is left once it reaches the goal."""
    best = next(steps)
    while best.value < goal and (step := next(steps, None)):
        if step.value > best.value or step.is_optimal:
            best = step
    return best


def most_used(usage: Floats, count: int) -> Ints:
    """The positions of at most `count` sites that were opened, the most used first."""
    return np.argsort(-usage, kind="stable")[: min(np.count_nonzero(usage), count)]
