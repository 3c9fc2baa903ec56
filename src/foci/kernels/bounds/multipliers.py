"""The steps of the subgradient ascent, over lists that hold each site's points and their costs."""

from typing import NamedTuple

import numpy as np

from foci._support.arrays import Array, Floats, Ints, Labels
from foci.kernels.compile import kernel, step, summing_step

_MOMENTUM = 0.9
_LAST_STEP = 0.01  # the last step, as a share of the first
_STEEPEST_FALL = -4.0


class Position(NamedTuple):
    multipliers: Floats
    opened: Ints
    """The k sites that gain most at these multipliers."""
    gains: Floats
    """Of all the sites."""
    subgradient: Floats
    """For each point, one less the number of opened sites that it gains from."""


class AscentHistory(NamedTuple):
    direction: Floats
    is_open: Array
    usage: Floats
    """How much each site has been opened, late steps counting most."""


@kernel
def sum_gains(starts: Ints, points: Labels, costs: Floats, multipliers: Floats, gains: Floats) -> None:
    """For each site, the total by which its points' multipliers exceed their costs there."""
    for site in range(len(gains)):
        total = 0.0
        # Unsigned indices spare the test for negative ones.
        for pair in range(np.uint64(starts[site]), np.uint64(starts[site + 1])):
            total += max(multipliers[np.uint32(points[pair])] - costs[pair], 0.0)
        gains[site] = total


@summing_step
def _total(values: Floats) -> float:
    total = 0.0
    for at in range(len(values)):
        total += values[at]
    return total


@step
def _sift(heap: Ints, gains: Floats, at: int) -> None:
    site = heap[at]
    while 2 * at + 1 < len(heap):
        child = 2 * at + 1
        child += child + 1 < len(heap) and gains[heap[child + 1]] < gains[heap[child]]
        if gains[site] <= gains[heap[child]]:
            break
        heap[at], at = heap[child], child
    heap[at] = site


@step
def _open_the_best(opened: Ints, is_open: Array, gains: Floats) -> None:
    """Few sites change from one step to the next, so the last ones make a heap that most others cannot enter."""
    for at in range(len(opened) // 2 - 1, -1, -1):
        _sift(opened, gains, at)
    for site in range(len(gains) if len(opened) else 0):
        if gains[site] > gains[opened[0]] and not is_open[site]:
            is_open[opened[0]], is_open[site], opened[0] = False, True, site
            _sift(opened, gains, 0)


@step
def _copy(source: Array, target: Array) -> None:
    for at in range(len(source)):
        target[at] = source[at]


@kernel
def take_steps(
    starts: Ints,
    points: Labels,
    costs: Floats,
    caps: Floats,
    first_step: float,
    progresses: Floats,
    now: Position,
    history: AscentHistory,
    best: Position,
) -> tuple[float, bool]:
    """One step for each of `progresses`, which rise to 1. `now` comes with its gains; `best` gets the best position.

    Returns the bound there, and whether it serves every point exactly once.
    """
    multipliers, opened, gains, subgradient = now
    best_value = -np.inf
    for taken in range(len(progresses)):
        if taken:
            sum_gains(starts, points, costs, multipliers, gains)
        _open_the_best(opened, history.is_open, gains)
        value = 0.0
        for point in range(len(multipliers)):
            subgradient[point] = 1.0
        for site in opened:
            value -= gains[site]
            history.usage[site] += progresses[taken] ** 2
            for pair in range(np.uint64(starts[site]), np.uint64(starts[site + 1])):
                member = np.uint32(points[pair])
                subgradient[member] -= multipliers[member] > costs[pair]
        value += _total(multipliers)
        n_amiss = 0
        for point in range(len(multipliers)):
            n_amiss += subgradient[point] != 0
        if value > best_value or not taken or not n_amiss:
            best_value = value
            _copy(multipliers, best.multipliers)
            _copy(opened, best.opened)
            _copy(gains, best.gains)
            _copy(subgradient, best.subgradient)
        if not n_amiss:
            return best_value, True
        size = first_step * _LAST_STEP ** progresses[taken]
        for point in range(len(multipliers)):
            slope = _MOMENTUM * history.direction[point] + (1 - _MOMENTUM) * subgradient[point]
            history.direction[point] = slope
            move = size * max(slope, _STEEPEST_FALL)
            factor = 1 + abs(move) + move * move / 2  # nearly exp, which LLVM would not vectorise
            multipliers[point] = min(multipliers[point] * (factor if move > 0 else 1 / factor), caps[point])
    return best_value, False
