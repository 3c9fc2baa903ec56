"""The checker for free k-means by boxes: no cluster gains more than the highest bound on a leaf of the tree."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Floats, Ints
from foci._support.tolerances import EPSILON
from foci.certificates.check.reading import Arrays, read_array
from foci.certificates.check.rows import ArrayReader, RowReader, for_kernel, multiplier_caps, tiles
from foci.kernels.bounds.box_walk import FINISHED, LEAF, MAX_DEPTH, ROOT, follow_tree, start_walk
from foci.kernels.bounds.plain_geometry import project

MAX_AXES = 6


class StandIn(NamedTuple):
    """A problem of low dimension that stands in for the data's: √optimum ≥ √(its optimum − variance) − drift."""

    points: Floats
    weights: Floats
    fixed: Floats
    variance: float
    drift: float
    """The root of Σ w·(how far rounding may have moved a point or a fixed centre)²."""

    def multiplier_caps(self) -> Floats:
        return multiplier_caps(ArrayReader(self.points), np.arange(len(self.points)), self.fixed)


def check_boxes(points: RowReader, weights: Floats, k: int, fixed: Floats, rows: Ints, arrays: Arrays) -> float:
    origin = read_array(arrays, "origin", np.float64, (points.dimension,), least=-math.inf)
    axes = read_array(arrays, "axes", np.float64, (points.dimension, None), least=-math.inf)
    if not 1 <= axes.shape[1] <= MAX_AXES or np.linalg.norm(axes, 2) > 1 - axes_margin(points.dimension):
        raise ValueError(f"The witness needs 1 to {MAX_AXES} axes, and projecting on them must shorten every distance.")
    step = float(read_array(arrays, "step", np.float64, (1,))[0])
    if math.frexp(step)[0] not in (0, 0.5):
        raise ValueError("The witness's step must be 0 or a power of two.")
    splits = read_array(arrays, "splits", np.int8, (None,), least=LEAF).copy()
    if splits.max(initial=LEAF) >= axes.shape[1]:
        raise ValueError("The witness's splits name an axis that it does not have.")

    stand_in = on_grid(projected(points, weights, fixed, rows, origin, axes), step)
    multipliers = read_array(arrays, "prices", np.float64, stand_in.weights.shape)  # their name in saved files
    multipliers = np.minimum(multipliers, stand_in.multiplier_caps())
    walk = start_walk(stand_in.points, stand_in.weights, multipliers)
    depth, box, highest = ROOT, 0, 0.0
    while depth >= ROOT:
        depth, box, highest = follow_tree(walk, splits, depth, box, highest)
    if depth != FINISHED or box != len(splits):
        raise ValueError(f"The witness's splits must be one whole tree, at most {MAX_DEPTH} deep, of finite gains.")
    return tree_bound(stand_in, multipliers, k - len(fixed), highest)


def axes_margin(dimension: int) -> float:
    return 8 * (dimension + MAX_AXES) * EPSILON


def projected(points: RowReader, weights: Floats, fixed: Floats, rows: Ints, origin: Floats, axes: Floats) -> StandIn:
    """No distance grows, so neither does the optimum."""
    along, lengths = coordinates(points, rows, origin, axes)
    fixed_along, fixed_lengths = coordinates(ArrayReader(fixed), np.arange(len(fixed)), origin, axes)
    weights = weights[rows]
    rounding = (points.dimension + 2) * math.sqrt(axes.shape[1]) * EPSILON
    errors = rounding * (lengths + fixed_lengths.max(initial=0))
    drift = math.sqrt(weights @ errors**2)
    if not math.isfinite(drift):
        raise ValueError("The witness's origin is so far from the data that distances overflow.")
    return StandIn(along, weights, fixed_along, 0.0, drift)


def coordinates(points: RowReader, rows: Ints, origin: Floats, axes: Floats) -> tuple[Floats, Floats]:
    """The rows' coordinates along the axes, and their distances from the origin."""
    along, lengths = np.empty((len(rows), axes.shape[1])), np.empty(len(rows))
    frame = for_kernel(np.vstack([origin, axes.T]))
    for tile in tiles(len(rows), points.dimension):
        project(for_kernel(points.dense(rows[tile])), frame, along[tile], lengths[tile])
    return along, lengths


def on_grid(stand_in: StandIn, step: float) -> StandIn:
    """Share each point's weight among the corners of its cell, keeping its mean. Points in thin cells stay.

    The cost at x, less |x|², is concave in x. So for any centres the cost rises by no more than the variance added.
    """
    if not step:
        return stand_in
    points, weights, dimension = stand_in.points, stand_in.weights, stand_in.points.shape[1]
    reach = 2 ** (min(60 // dimension, 40) - 1)  # so that a corner's number fits an integer
    strides = (2 * reach + 1) ** np.arange(dimension, dtype=np.int64)
    scaled = np.ascontiguousarray(points.T) / step
    within = np.flatnonzero((np.abs(scaled) < reach).all(axis=0))
    scaled = scaled.take(within, axis=1)
    lows = np.floor(scaled)
    numbers = sum((low.astype(np.int64) + reach) * stride for low, stride in zip(lows, strides, strict=True))
    cells, cell_of, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    staying = weights.copy()
    moving = weights[within] * (counts > dimension)[cell_of]
    staying[within] -= moving

    fractions = scaled - lows
    corners, shares = [], []
    for is_high in itertools.product([False, True], repeat=dimension):
        factors = (fraction if high else 1 - fraction for fraction, high in zip(fractions, is_high, strict=True))
        corners.append(cells + strides @ is_high)
        shares.append(np.bincount(cell_of, math.prod(factors, start=moving), len(cells)))
    distinct, corner_of = np.unique(np.concatenate(corners), return_inverse=True)

    rounding = (len(points) + 2**dimension + 16) * EPSILON
    points = np.vstack([(distinct[:, None] // strides % (2 * reach + 1) - reach) * step, points[staying > 0]])
    weights = np.concatenate([np.bincount(corner_of, np.concatenate(shares)) * (1 - rounding), staying[staying > 0]])
    variance = ((fractions * (1 - fractions)) @ moving).sum() * step * step * (1 + rounding)
    drift = stand_in.drift + math.sqrt(moving.sum() * dimension) * step * EPSILON
    return StandIn(
        points[weights > 0], weights[weights > 0], stand_in.fixed, stand_in.variance + float(variance), drift
    )


def tree_bound(stand_in: StandIn, multipliers: Floats, n_free: int, highest_gain: float) -> float:
    total = float(stand_in.weights @ multipliers)
    margin = 16 * (len(multipliers) + 4 * MAX_DEPTH) * EPSILON * total * (n_free + 1)
    bound = total - n_free * highest_gain - margin - stand_in.variance
    return max(math.sqrt(max(bound, 0)) - stand_in.drift, 0) ** 2
