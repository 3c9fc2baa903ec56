"""Tatti's ang(D): how wide the hull of the data opens at its points."""

import math
from typing import Any

import numpy as np

from foci._support.arrays import Floats
from foci.theory.inputs import distinct_points, euclidean_space

_ROUNDING = 1e-12
_MOST_DIRECTIONS = 2048  # whose pairs are compared at one point
_MOST_VALUES = 10**7  # of the data that are looked at as floats
_MOST_WORK = 3e9  # rough nanoseconds, counted and not timed, so that the answer is repeatable


def hull_angle(data: Any) -> tuple[float, float]:
    """Bounds on ang(D), the largest −cos of an angle x–t–y with t a point and x, y in the hull.

    The two agree when ang(D) ≤ 0, in the plane, and when some point is not a vertex of the hull, which makes it 1. Past
    a few hundred distinct points the search may stop first, and leave them apart. Even then `upper` is at most 0 if
    each column takes at most two values.

    Args:
        data: An array, a frame, a sparse matrix, or Euclidean `Vectors` or `Bits`.

    Returns:
        (lower, upper). Factors must use `upper`.

    Example:
        >>> foci.theory.hull_angle([[0, 0], [0, 1], [1, 0], [1, 1]])
        (0.0, 0.0)
    """
    space = euclidean_space(data)
    stride = math.ceil(len(space) * space.table.width / _MOST_VALUES)
    lower, upper = angle_bounds(distinct_points(space, stride), _MOST_WORK)
    if stride > 1:  # a sample has a smaller hull, which bounds the angle from below only
        upper = 0.0 if space.is_two_valued else 1.0
    return lower, upper


def angle_bounds(points: Floats, most_work: float) -> tuple[float, float]:
    """`hull_angle` of distinct points, within a given amount of work."""
    count, width = points.shape
    if count <= 2:
        return -1.0, -1.0
    is_two_valued = ((points == points.min(axis=0)) | (points == points.max(axis=0))).all()
    ceiling = 0.0 if is_two_valued else 1.0
    # Central points come first, as the likeliest to reach the ceiling.
    corners = np.argsort(np.abs(points - points.mean(axis=0)).sum(axis=1))
    corners = corners[: max(1, int(most_work / _work_at_one_point(count, width)))]
    lower = -1.0
    upper = -1.0 if len(corners) == count else ceiling
    for corner in corners:
        directions = _unit(np.delete(points, corner, axis=0) - points[corner])
        low, high = _bounds_from_pairs(directions)
        if high > ceiling:
            high = ceiling
        elif high > low:
            cone_low, high = _bounds_from_cone(directions)
            low = max(low, cone_low)
        lower, upper = max(lower, low), max(upper, high)
        if lower >= ceiling - _ROUNDING:
            return ceiling, ceiling
    return (upper if upper - lower <= _ROUNDING else lower), upper


def _work_at_one_point(count: int, width: int) -> float:
    """Rough nanoseconds: Python's part, finding the directions, and comparing their pairs."""
    return 1e5 + 20 * count * width + min(count, _MOST_DIRECTIONS) ** 2 * (1 + width / 30)


def _unit(vectors: Floats) -> Floats:
    scaled = vectors / np.abs(vectors).max(axis=-1, keepdims=True)  # squares must not overflow or vanish
    return scaled / np.linalg.norm(scaled, axis=-1, keepdims=True)


def _bounds_from_pairs(directions: Floats) -> tuple[float, float]:
    """Where no two directions are more than a right angle apart, no mixtures of them are farther apart than they."""
    some = directions[:: math.ceil(len(directions) / _MOST_DIRECTIONS)]
    widest = float(np.clip(-(some @ some.T).min(), -1, 1))
    if widest <= _ROUNDING and len(some) == len(directions):
        return widest, widest
    return widest, 1.0


def _bounds_from_cone(directions: Floats) -> tuple[float, float]:
    """Bounds from the narrowest round cone that holds the directions. Its axis is their shortest mixture."""
    from scipy.optimize import nnls

    system = np.vstack([directions.T, np.ones(len(directions))])
    shares, _ = nnls(system, np.append(np.zeros(directions.shape[1]), 1.0), maxiter=30 * len(directions))
    axis = shares @ directions
    main = shares.argmax()
    if np.abs(axis).max() <= _ROUNDING / 100:  # the directions cancel, so this point is no vertex
        return 1.0, 1.0
    others = axis - shares[main] * directions[main]
    low = -float(directions[main] @ _unit(others)) if others.any() else -1.0
    cosine = max(0.0, float((directions @ _unit(axis)).min()))
    return low, 1 - 2 * cosine**2
