"""Subgradient ascent on L(λ) = Σλ − the k largest gains, with momentum and a cooling step.

Prices move by factors, so dense and sparse regions, and light and heavy points, settle at the same pace.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from foci.arrays import Floats, Ints
from foci.budget import Budget
from foci.certificates.lists import Lists
from foci.kernels.prices import count_shortfall

_MOMENTUM = 0.9
_COOLING = 0.01  # the last step, as a share of the first
_STEEPEST_FALL = -4.0
_STEPS_FOR_EACH_POINT = 20  # more would be wasted on a tiny input


class Step(NamedTuple):
    prices: Floats
    value: float
    """L at these prices, over the listed sites only."""
    opened: Ints
    gains: Floats
    """Of the opened sites."""
    progress: float
    """From near 0 at the first step to 1 at the last."""
    shortfall: Floats
    """For each point, one less the number of opened sites that serve it."""
    is_summit: bool
    """Whether they serve every point exactly once, so that no prices do better."""


def largest(gains: Floats, count: int) -> Ints:
    """The positions of the `count` largest gains, or of all if there are no more."""
    rest = len(gains) - count
    return np.argpartition(gains, rest - 1)[rest:] if rest > 0 else np.arange(len(gains))


def climb(
    lists: Lists, prices: Floats, caps: Floats, k: int, first_step: float, steps: int, seconds: float
) -> Iterator[Step]:
    """Take at most `steps` steps from positive prices, cooling faster if `seconds` would not be enough."""
    clock = Budget()
    direction, steps = np.zeros(len(prices)), min(steps, max(_STEPS_FOR_EACH_POINT * len(prices), 300))
    for taken in range(1, steps + 1):
        progress = max(taken / steps, clock.elapsed / max(seconds, 1e-9))
        gains = lists.gains(prices)
        opened, shortfall = largest(gains, k), np.empty(len(prices))
        count_shortfall(*lists, prices, opened, shortfall)
        is_summit = not shortfall.any()
        yield Step(
            prices, float(prices.sum() - gains[opened].sum()), opened, gains[opened], progress, shortfall, is_summit
        )
        if progress >= 1 or is_summit:
            return
        direction *= _MOMENTUM
        direction += (1 - _MOMENTUM) * shortfall
        factors = np.exp(first_step * _COOLING**progress * np.maximum(direction, _STEEPEST_FALL))
        prices = np.minimum(prices * factors, caps)


def highest(steps: Iterator[Step], lists: Lists, goal: float) -> tuple[Step, Floats]:
    """The best step of a climb, and how much each listed site was opened, late steps counting most."""
    top, usage = next(steps), np.zeros(lists.n_sites)
    usage[top.opened] = 1e-9
    while top.value < goal and (step := next(steps, None)):
        usage[step.opened] += step.progress**2
        if step.value > top.value or step.is_summit:
            top = step
    return top, usage


def most_used(usage: Floats, count: int) -> Ints:
    """The positions of at most `count` sites that were opened, the most used first."""
    return np.argsort(-usage, kind="stable")[: min(np.count_nonzero(usage), count)]
