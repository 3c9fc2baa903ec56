"""Subgradient ascent on L(λ) = Σλ − the k largest gains, with momentum and a cooling step.

Prices move by factors, so dense and sparse regions, and light and heavy points, settle at the same pace.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Floats, Ints
from foci._support.budget import Budget
from foci.kernels.bounds.multipliers import AscentHistory, Position, take_steps
from foci.kernels.lists import Neighbors
from foci.lagrangian.lists import gains_at

_PAIRS_A_STRIDE = 600_000
_LONGEST_STRIDE = 16
_STEPS_FOR_EACH_POINT = 20  # more would be wasted on a tiny input


class Step(NamedTuple):
    """The best of a few steps."""

    multipliers: Floats
    value: float
    """L at these prices, over the listed sites only."""
    opened: Ints
    gains: Floats
    """Of all the listed sites."""
    progress: float
    """From near 0 at the first step to 1 at the last."""
    shortfall: Floats
    """For each point, one less the number of opened sites that serve it."""
    is_optimal: bool
    """Whether they serve every point exactly once, so that no prices do better."""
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
) -> Iterator[Step]:
    """Take at most `steps` steps from positive prices, cooling faster if `seconds` would not be enough.

    They come `stride` at a time; by default more where the lists are short.
    """
    clock, n, k = Budget(), len(multipliers), min(k, lists.n_sites)
    steps, caps = min(steps, max(_STEPS_FOR_EACH_POINT * n, 300)), np.array(caps, np.float64)
    stride = stride or min(1 + _PAIRS_A_STRIDE // (len(lists.points) + n), _LONGEST_STRIDE)
    multipliers, opened, shortfall = np.array(multipliers, np.float64), np.arange(k), np.empty(n)
    history = AscentHistory(np.zeros(n), np.arange(lists.n_sites) < k, np.zeros(lists.n_sites))
    for taken in range(0, steps, stride):
        progresses = np.arange(taken + 1, min(taken + stride, steps) + 1) / steps
        progresses = np.maximum(progresses, min(clock.elapsed / max(seconds, 1e-9), 1))
        now = Position(multipliers, opened, gains_at(lists, multipliers), shortfall)
        top = Position._make(map(np.empty_like, now))
        value, is_optimal = take_steps(*lists, caps, first_step, progresses, now, history, top)
        progress = float(progresses[-1])
        yield Step(top.multipliers, value, top.opened, top.gains, progress, top.shortfall, is_optimal, history.usage)
        if progress >= 1 or is_optimal:
            return


def best_step(steps: Iterator[Step], goal: float) -> Step:
    """The best step of a climb, which is left once it reaches the goal."""
    top = next(steps)
    while top.value < goal and (step := next(steps, None)):
        if step.value > top.value or step.is_optimal:
            top = step
    return top


def most_used(usage: Floats, count: int) -> Ints:
    """The positions of at most `count` sites that were opened, the most used first."""
    return np.argsort(-usage, kind="stable")[: min(np.count_nonzero(usage), count)]
