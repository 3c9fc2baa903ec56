"""Bounds on the gain ρ(c) = Σ max(0, λ_i − w_i·‖x_i − c‖) of a centre c anywhere in a box, in three dimensions."""

import math

from foci._support.arrays import Floats
from foci.kernels.compile import kernel, step

MANHATTAN, EUCLIDEAN, CHEBYSHEV = range(3)
_ROUNDING = 2.0**-48  # sixteen roundings of float64


@step
def _length(norm: int, x: float, y: float, z: float) -> float:
    if norm == EUCLIDEAN:
        return math.sqrt(x * x + y * y + z * z)
    return abs(x) + abs(y) + abs(z) if norm == MANHATTAN else max(abs(x), abs(y), abs(z))


@step
def _slope(norm: int, x: float, y: float, z: float, length: float) -> tuple[float, float, float]:
    """A subgradient of the norm at (x, y, z)."""
    if norm == EUCLIDEAN:
        scale = 1 / length if length > 1e-150 else 0.0
        return x * scale, y * scale, z * scale
    along_x, along_y, along_z = math.copysign(1.0, x), math.copysign(1.0, y), math.copysign(1.0, z)
    if norm == MANHATTAN:
        return along_x, along_y, along_z
    if abs(x) == length:
        return along_x, 0.0, 0.0
    return (0.0, along_y, 0.0) if abs(y) == length else (0.0, 0.0, along_z)


@kernel
def bound_box(norm: int, points: Floats, box: Floats, kept: Floats, corners: Floats) -> tuple[int, float, float]:
    """Copy to `kept` the points that can gain in the box. Return their count, ρ at its middle, and a bound on ρ.

    A point is a row (x, y, z, w, λ); the box's rows are its low corner, its middle and its high corner. A norm lies
    above its tangent plane at the middle. With planes for distances ρ is convex, so it is largest at a corner.
    """
    low, middle, high = box[0], box[1], box[2]
    below_x, below_y, below_z = low[0] - middle[0], low[1] - middle[1], low[2] - middle[2]
    above_x, above_y, above_z = high[0] - middle[0], high[1] - middle[1], high[2] - middle[2]
    extent = above_x - below_x + above_y - below_y + above_z - below_z
    count, at_middle, at_nearest = 0, 0.0, 0.0
    for corner in range(8):
        corners[corner] = 0.0
    for row in range(len(points)):
        x, y, z, weight, multiplier = points[row, 0], points[row, 1], points[row, 2], points[row, 3], points[row, 4]
        outside_x, outside_y = max(low[0] - x, x - high[0], 0.0), max(low[1] - y, y - high[1], 0.0)
        most = multiplier - weight * _length(norm, outside_x, outside_y, max(low[2] - z, z - high[2], 0.0))
        if most <= 0:
            continue
        for column in range(5):
            kept[count, column] = points[row, column]
        count += 1
        at_nearest += most
        x, y, z = middle[0] - x, middle[1] - y, middle[2] - z
        length = _length(norm, x, y, z)
        at_middle += max(multiplier - weight * length, 0.0)
        slope_x, slope_y, slope_z = _slope(norm, x, y, z, length)
        level = length - _ROUNDING * (length + extent)
        for corner in range(8):
            plane = (
                level
                + slope_x * (above_x if corner & 1 else below_x)
                + slope_y * (above_y if corner & 2 else below_y)
                + slope_z * (above_z if corner & 4 else below_z)
            )
            corners[corner] += max(multiplier - weight * plane, 0.0)
    at_corner = 0.0
    for corner in range(8):
        at_corner = max(at_corner, corners[corner])
    return count, at_middle, min(at_corner, at_nearest)
