"""The entrywise half of an ADMM step on the Peng–Wei relaxation, in float32."""

from typing import NamedTuple

import numpy as np

from foci._support.arrays import Array
from foci.kernels.compile import kernel

_RELAXATION = np.float32(1.6)
_ZERO = np.float32(0)


class Iterate(NamedTuple):
    """Distances, multipliers and gains are in units of the penalty; the first two are also halved."""

    squares: Array
    roots: Array
    """The square roots of the weights."""
    multipliers: Array
    gains: Array
    """The dual matrix, M."""
    shifted: Array
    """Z + M, where Z is the non-negative primal matrix."""
    target: Array
    """The matrix whose nearest non-negative neighbour, once the multipliers are added, is the next Z."""
    coverage: Array
    slopes: Array


@kernel
def relax(state: Iterate) -> None:
    """Turn `target` from the spectral projection P into T = αP + (1 − α)Z − M."""
    for i in range(len(state.roots)):
        target, shifted, gains = state.target[i], state.shifted[i], state.gains[i]
        for j in range(len(target)):
            primal = shifted[j] - gains[j]
            target[j] = primal + _RELAXATION * (target[j] - primal) - gains[j]


@kernel
def measure_coverage(state: Iterate) -> None:
    """Z·roots at the current multipliers, and the weight that each point is paired with.

    Z is symmetric, so these are summed down the columns, which vectorises without reordering any sum.
    """
    roots, multipliers, coverage, slopes = state.roots, state.multipliers, state.coverage, state.slopes
    for j in range(len(roots)):
        coverage[j] = slopes[j] = 0
    for i in range(len(roots)):
        target, squares, root, multiplier = state.target[i], state.squares[i], roots[i], multipliers[i]
        for j in range(len(roots)):
            primal = target[j] + root * roots[j] * (multiplier + multipliers[j] - squares[j])
            coverage[j] += root * max(primal, _ZERO)
            slopes[j] += root * root if primal > 0 else _ZERO


@kernel
def update_gains(state: Iterate) -> None:
    """M = Z − T, which is the gain at the multipliers where Z is positive and −T elsewhere."""
    roots, multipliers = state.roots, state.multipliers
    for i in range(len(roots)):
        target, squares, root, multiplier = state.target[i], state.squares[i], roots[i], multipliers[i]
        gains, shifted = state.gains[i], state.shifted[i]
        for j in range(len(roots)):
            gain = max(root * roots[j] * (multiplier + multipliers[j] - squares[j]), -target[j])
            gains[j], shifted[j] = gain, gain + (gain + target[j])
