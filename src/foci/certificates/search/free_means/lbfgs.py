"""Projected L-BFGS. SciPy's takes longer to import than a whole bound takes to find on a thousand points."""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from foci._support.arrays import Floats

_MEMORY = 6  # moves
_MOST_BACKTRACKS = 10
_LEAST_CURVATURE = 1e-10  # a move with less would spoil the estimate of the Hessian


def descend(function: Callable[[Floats], tuple[float, Floats]], low: Floats, high: Floats) -> Iterator[Floats]:
    """Ever lower points of a convex function between `low` and `high`, from 0. `function` gives value and slope."""
    point = np.zeros(len(low))
    value, slope = function(point)
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
    while True:
        is_free = np.where(slope > 0, point > low, point < high)
        direction = -_times_inverse_curvature(slope * is_free, history) * is_free
        for _ in range(_MOST_BACKTRACKS):
            trial = np.minimum(np.maximum(point + direction, low), high)
            trial_value, trial_slope = function(trial)
            if trial_value < value:
                break
            direction /= 4
        else:
            return
        move, change = trial - point, (trial_slope - slope) * is_free
        if move @ change > _LEAST_CURVATURE * (change @ change) > 0:
            history.append((move, change, float(move @ change)))
        point, value, slope = trial, trial_value, trial_slope
        yield point


def _times_inverse_curvature(vector: Floats, history: deque[tuple[Floats, Floats, float]]) -> Floats:
    amounts = []
    for move, change, product in reversed(history):
        amounts.append(move @ vector / product)
        vector = vector - amounts[-1] * change
    if history:
        _, change, product = history[-1]
        vector = vector * (product / (change @ change))
    for move, change, product in history:
        vector = vector + (amounts.pop() - change @ vector / product) * move
    return vector
