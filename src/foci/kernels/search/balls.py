"""The smallest ball around a few points, from their squared distances alone, so in any dimension and any layout.

It is a dual active-set method (Goldfarb and Idnani, 1983). The centre is Σ share·point over a *support* of affinely
independent points, all equally far from it. The farthest point is given more and more share until it is on the rim
too; a point whose share runs out on the way leaves the support.
"""

import math
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Floats, Ints
from foci.kernels.compile import kernel

ON_THE_RIM = 1 + 1e-12
"""A squared distance up to this many squared radii counts as inside."""

_LEAST_PROJECTION = 1e-13  # a smaller one is rounding
_MOST_STEPS_PER_POINT = 8  # rounding could make the method cycle


class BallSupport(NamedTuple):
    shares: Floats
    """For each point. They add up to 1."""
    support: Ints
    factor: Floats
    """Cholesky's factor of the support's Gram matrix about its first point, in rows and columns from 1."""
    projection: Floats
    """The newcomer's nearest point in the support's affine hull, in affine coordinates."""


def new_ball(n_points: int) -> BallSupport:
    size = n_points + 1
    return BallSupport(np.empty(n_points), np.empty(size, np.int64), np.empty((size, size)), np.empty(size))


@kernel
def _factor_row(squares: Floats, ball: BallSupport, row: int) -> None:
    """Its last entry is the distance from that point to the affine hull of the earlier ones."""
    origin, point = ball.support[0], ball.support[row]
    for column in range(1, row + 1):
        other = ball.support[column]
        entry = (squares[point, origin] + squares[other, origin] - squares[point, other]) / 2
        for earlier in range(1, column):
            entry -= ball.factor[row, earlier] * ball.factor[column, earlier]
        ball.factor[row, column] = entry / ball.factor[column, column] if column < row else math.sqrt(max(entry, 0.0))


@kernel
def _admit(squares: Floats, ball: BallSupport, size: int, excess: float) -> int:
    """Bring support[size], whose squared distance is `excess` too long, to the rim. Returns the support's new size."""
    shares, support, factor, projection = ball
    while size:
        _factor_row(squares, ball, size)
        projection[0] = 1.0
        for row in range(size - 1, 0, -1):
            entry = factor[size, row]
            for later in range(row + 1, size):
                entry -= factor[later, row] * projection[later]
            projection[row] = entry / factor[row, row]
            projection[0] -= projection[row]
        rate = 2 * factor[size, size] ** 2
        amount = excess / rate if rate else math.inf
        leaver = -1
        for row in range(size):
            if projection[row] > _LEAST_PROJECTION and shares[support[row]] < amount * projection[row]:
                amount, leaver = shares[support[row]] / projection[row], row
        for row in range(size):
            shares[support[row]] = 0.0 if row == leaver else max(shares[support[row]] - amount * projection[row], 0.0)
        shares[support[size]] += amount
        if leaver < 0:
            break
        excess = max(excess - amount * rate, 0.0)
        size -= 1
        for row in range(leaver, size + 1):
            support[row] = support[row + 1]
            _factor_row(squares, ball, row)
    return size + 1


@kernel
def smallest_ball(squares: Floats, count: int, ball: BallSupport) -> float:
    """Set the shares of the first `count` points, and return their variance under those shares.

    Whatever the shares, no ball around the points has a smaller squared radius than that.
    """
    shares, support = ball.shares, ball.support
    steps_left = _MOST_STEPS_PER_POINT * count
    for point in range(count):
        shares[point] = point == 0
    support[0] = 0
    size = 1
    while True:
        variance = 0.0
        farthest, most = 0, 0.0
        for point in range(count):
            mean_square = 0.0
            for row in range(size):
                mean_square += shares[support[row]] * squares[point, support[row]]
            variance += shares[point] * mean_square / 2
            if mean_square > most:
                farthest, most = point, mean_square
        # A point's mean square is its squared distance to the centre, plus the variance.
        if most - variance <= variance * ON_THE_RIM or shares[farthest] or not steps_left:
            return variance
        support[size] = farthest
        steps_left -= 1
        size = _admit(squares, ball, size, most - 2 * variance)
