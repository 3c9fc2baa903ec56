"""What a witness proves about Euclidean k-means with free centres. Nothing here trusts the search.

Give each point a price, no higher than its squared distance to a fixed centre, and call Σ w·(price − |x − c|²) over a
cluster its gain. Every clustering then costs at least Σ w·price less the gains of its free clusters. A witness holds
the prices, and the means to bound those gains: a tree of boxes, or for each part of the rows a matrix.

Optima of disjoint sets of rows add up to at most the optimum of all, so rows may be split up or left out.
The proofs, the margins for rounding and the witnesses' arrays are in docs/free-kmeans-bounds.md.
"""

import itertools
import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Array, Floats, Ints, read_only
from foci._support.threads import run_tasks
from foci.certificates.check.blas import one_blas_thread
from foci.certificates.check.reading import Arrays
from foci.certificates.check.rows import ArrayRows, Rows, rows_per_tile, tiles
from foci.kernels.bounds.box_walk import FINISHED, LEAF, MAX_DEPTH, ROOT, follow_tree, start_walk
from foci.kernels.bounds.plain_geometry import find_nearest, project

Witness = dict[str, Array]

EPSILON = float(np.finfo(np.float64).eps)
MAX_AXES = 6
MAX_SPECTRAL_DIMENSION = 1024


def check(points: Rows, weights: Floats, k: int, fixed: Floats, arrays: Arrays) -> float:
    """A lower bound on the cost of any k centres that include the `fixed` ones. An empty witness proves 0."""
    witness = dict(arrays)
    if not witness:
        return 0.0
    if set(witness) == {"rows", "origin", "axes", "step", "prices", "splits"}:
        method = _check_boxes
    elif set(witness) == {"rows", "sizes", "prices", "floors", "scales"}:
        method = _check_parts
    else:
        raise ValueError(f"The arrays {sorted(witness)} are not a witness for k-means with free centres.")
    rows = _read(witness, "rows", np.int64, (None,), least=0)
    if not len(rows) or rows.max() >= len(points) or np.bincount(rows).max() > 1:
        raise ValueError(f"The witness's rows must be one or more of the data's {len(points):,}, with none repeated.")
    with one_blas_thread(), np.errstate(over="ignore", invalid="ignore"):
        return above_underflow(method(points, weights, k, fixed, rows, witness), weights)


def above_underflow(bound: float, weights: Floats) -> float:
    """The margins are relative, which rounding is not among the very smallest numbers. There, claim nothing."""
    return float(bound) if 1e-250 * (1 + weights.sum()) < bound < math.inf else 0.0


def _read(witness: Witness, name: str, dtype: type, shape: tuple[int | None, ...], least: float = -math.inf) -> Array:
    array = witness[name]
    if not isinstance(array, np.ndarray) or array.dtype != dtype:
        raise ValueError(f"The witness's {name} must be an array of {np.dtype(dtype)}.")
    if array.ndim != len(shape) or any(want not in (None, got) for want, got in zip(shape, array.shape, strict=True)):
        raise ValueError(f"The witness's {name} cannot have the shape {array.shape} for this data.")
    if not np.isfinite(array).all() or (least > -math.inf and (array < least).any()):
        raise ValueError(f"The witness's {name} must be finite{f' and at least {least}' * (least > -math.inf)}.")
    return array


def multiplier_caps(points: Rows, rows: Ints, fixed: Floats) -> Floats:
    """Each row's squared distance to the nearest fixed centre, from below."""
    if not len(fixed):
        return np.full(len(rows), np.inf)
    return nearest(points, rows, fixed)[1] * (1 - (points.dimension + 4) * EPSILON)


def nearest(points: Rows, rows: Ints, centers: Floats) -> tuple[Ints, Floats]:
    labels, squares = np.empty(len(rows), np.int64), np.empty(len(rows))
    for tile in tiles(len(rows), points.dimension * (1 + len(centers) // 64)):
        find_nearest(_for_kernel(points.dense(rows[tile])), _for_kernel(centers), labels[tile], squares[tile])
    return labels, squares


def _for_kernel(array: Floats) -> Floats:
    return read_only(np.ascontiguousarray(array, np.float64))


# Boxes: the gain of any one cluster is at most the highest bound on a leaf of the tree.


class Sites(NamedTuple):
    """A problem of low dimension that stands in for the data's: √optimum ≥ √(its optimum − variance) − drift."""

    points: Floats
    weights: Floats
    fixed: Floats
    variance: float
    drift: float
    """The root of Σ w·(how far rounding may have moved a point or a fixed centre)²."""


def _check_boxes(points: Rows, weights: Floats, k: int, fixed: Floats, rows: Ints, witness: Witness) -> float:
    origin = _read(witness, "origin", np.float64, (points.dimension,))
    axes = _read(witness, "axes", np.float64, (points.dimension, None))
    if not 1 <= axes.shape[1] <= MAX_AXES or np.linalg.norm(axes, 2) > 1 - axes_margin(points.dimension):
        raise ValueError(f"The witness needs 1 to {MAX_AXES} axes, and projecting on them must shorten every distance.")
    step = float(_read(witness, "step", np.float64, (1,))[0])
    if math.frexp(step)[0] not in (0, 0.5):
        raise ValueError("The witness's step must be 0 or a power of two.")
    splits = _read(witness, "splits", np.int8, (None,), least=LEAF).copy()
    if splits.max(initial=LEAF) >= axes.shape[1]:
        raise ValueError("The witness's splits name an axis that it does not have.")

    sites = on_grid(projected(points, weights, fixed, rows, origin, axes), step)
    multipliers = np.minimum(_read(witness, "prices", np.float64, sites.weights.shape, least=0), site_caps(sites))
    walk = start_walk(sites.points, sites.weights, multipliers)
    depth, box, highest = ROOT, 0, 0.0
    while depth >= ROOT:
        depth, box, highest = follow_tree(walk, splits, depth, box, highest)
    if depth != FINISHED or box != len(splits):
        raise ValueError(f"The witness's splits must be one whole tree, at most {MAX_DEPTH} deep, of finite gains.")
    return box_bound(sites, multipliers, k - len(fixed), highest)


def axes_margin(dimension: int) -> float:
    return 8 * (dimension + MAX_AXES) * EPSILON


def projected(points: Rows, weights: Floats, fixed: Floats, rows: Ints, origin: Floats, axes: Floats) -> Sites:
    """No distance grows, so neither does the optimum."""
    along, lengths = coordinates(points, rows, origin, axes)
    fixed_along, fixed_lengths = coordinates(ArrayRows(fixed), np.arange(len(fixed)), origin, axes)
    weights, rounding = weights[rows], (points.dimension + 2) * math.sqrt(axes.shape[1]) * EPSILON
    errors = rounding * (lengths + fixed_lengths.max(initial=0))
    drift = math.sqrt(weights @ errors**2)
    if not math.isfinite(drift):
        raise ValueError("The witness's origin is so far from the data that distances overflow.")
    return Sites(along, weights, fixed_along, 0.0, drift)


def coordinates(points: Rows, rows: Ints, origin: Floats, axes: Floats) -> tuple[Floats, Floats]:
    """The rows' coordinates along the axes, and their distances from the origin."""
    along, lengths = np.empty((len(rows), axes.shape[1])), np.empty(len(rows))
    frame = _for_kernel(np.vstack([origin, axes.T]))
    for tile in tiles(len(rows), points.dimension):
        project(_for_kernel(points.dense(rows[tile])), frame, along[tile], lengths[tile])
    return along, lengths


def on_grid(sites: Sites, step: float) -> Sites:
    """Share each point's weight among the corners of its cell, keeping its mean. Points in thin cells stay.

    The cost at x, less |x|², is concave in x. So for any centres the cost rises by no more than the variance added.
    """
    if not step:
        return sites
    points, weights, dimension = sites.points, sites.weights, sites.points.shape[1]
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

    fractions, corners, shares = scaled - lows, [], []
    for is_high in itertools.product([False, True], repeat=dimension):
        factors = (fraction if high else 1 - fraction for fraction, high in zip(fractions, is_high, strict=True))
        corners.append(cells + strides @ is_high)
        shares.append(np.bincount(cell_of, math.prod(factors, start=moving), len(cells)))
    distinct, corner_of = np.unique(np.concatenate(corners), return_inverse=True)

    rounding = (len(points) + 2**dimension + 16) * EPSILON
    points = np.vstack([(distinct[:, None] // strides % (2 * reach + 1) - reach) * step, points[staying > 0]])
    weights = np.concatenate([np.bincount(corner_of, np.concatenate(shares)) * (1 - rounding), staying[staying > 0]])
    variance = ((fractions * (1 - fractions)) @ moving).sum() * step * step * (1 + rounding)
    drift = sites.drift + math.sqrt(moving.sum() * dimension) * step * EPSILON
    return Sites(points[weights > 0], weights[weights > 0], sites.fixed, sites.variance + float(variance), drift)


def site_caps(sites: Sites) -> Floats:
    return multiplier_caps(ArrayRows(sites.points), np.arange(len(sites.points)), sites.fixed)


def box_bound(sites: Sites, multipliers: Floats, n_free: int, highest_gain: float) -> float:
    total = float(sites.weights @ multipliers)
    margin = 16 * (len(multipliers) + 4 * MAX_DEPTH) * EPSILON * total * (n_free + 1)
    bound = total - n_free * highest_gain - margin - sites.variance
    return max(math.sqrt(max(bound, 0)) - sites.drift, 0) ** 2


# Parts: within each, the gains of the free clusters add up to at most as many eigenvalues.


def _check_parts(points: Rows, weights: Floats, k: int, fixed: Floats, rows: Ints, witness: Witness) -> float:
    sizes = _read(witness, "sizes", np.int64, (None,), least=1).tolist()
    if sum(sizes) > len(rows):
        raise ValueError("The witness's parts hold more rows than it lists.")
    pairs = [size * (size - 1) // 2 for size in sizes]
    multipliers = _read(witness, "prices", np.float64, (sum(sizes),), least=0)
    floors = _read(witness, "floors", np.float16, (sum(pairs),))
    scales = _read(witness, "scales", np.float64, (len(sizes),), least=0)
    row_starts, pair_starts = np.cumsum([0, *sizes]), np.cumsum([0, *pairs])

    def check_part(part: int) -> float:
        span = slice(row_starts[part], row_starts[part + 1])
        capped = np.minimum(multipliers[span], multiplier_caps(points, rows[span], fixed))
        own_floors = floors[pair_starts[part] : pair_starts[part + 1]]
        squares = squared_distances(points, rows[span])
        return peng_wei_bound(squares, weights[rows[span]], k - len(fixed), capped, own_floors, scales[part])

    bounds = run_tasks(check_part, range(len(sizes)))
    return math.fsum([*bounds, plain_bound(points, weights, k, fixed, rows[sum(sizes) :])])


def squared_distances(points: Rows, rows: Ints) -> Floats:
    """Between all pairs of these rows, from below. Columns in which they are all 0 are skipped."""
    row_tiles = [rows[tile] for tile in tiles(len(rows), points.dimension)]
    columns = np.flatnonzero(reduce(np.logical_or, (points.dense(tile).any(axis=0) for tile in row_tiles)))
    products = np.zeros((len(rows), len(rows)))
    for some in tiles(len(columns), len(rows)):
        offsets = np.concatenate([points.dense(tile).take(columns[some], axis=1) for tile in row_tiles])
        sample = np.sort(offsets[:: 1 + len(rows) // 16], axis=0)
        offsets -= sample[len(sample) // 2]  # a median, which an outlier cannot drag away
        products += offsets @ offsets.T
    norms = products.diagonal() * (1 - 2 * (points.dimension + 16) * EPSILON)
    return np.maximum(norms[:, None] + norms - 2 * products, 0)


@np.errstate(over="ignore", invalid="ignore")
def peng_wei_bound(
    squares: Floats, weights: Floats, n_free: int, multipliers: Floats, floors: Array, scale: float
) -> float:
    """A cluster's gain is z·M·z, for a unit vector z ≥ 0 on its rows. Raising entries of M cannot lower that."""
    roots = np.sqrt(weights)
    gains = np.tril((multipliers[:, None] + multipliers - squares) / 2 * roots[:, None] * roots)
    below_diagonal = np.tri(len(multipliers), k=-1, dtype=bool)
    gains[below_diagonal] = np.maximum(gains[below_diagonal], floors.astype(np.float64) * scale)
    total, norm = weights @ multipliers, len(multipliers) * np.abs(gains).max()
    if not math.isfinite(total + norm):
        raise ValueError("The witness's prices or floors are so large that its gains overflow.")
    eigenvalues = np.linalg.eigvalsh(gains, "L")
    margin = 8 * (len(multipliers) + 4) * EPSILON * (total + n_free * np.abs(eigenvalues).max())
    return max(0.0, float(total - eigenvalues[::-1][:n_free].clip(0).sum() - margin))


def plain_bound(points: Rows, weights: Floats, k: int, fixed: Floats, rows: Ints) -> float:
    """The bound that needs no prices. It is the optimum itself if k is 1 or every centre is fixed.

    Else it is the spectral bound: k centres lie in a flat of k − 1 dimensions, and the scatter across that remains.
    """
    dimension = points.dimension
    rounding = 4 * (len(rows) + dimension + 4) * EPSILON
    if k == len(fixed):
        return float(weights[rows] @ multiplier_caps(points, rows, fixed)) * (1 - rounding)
    if not len(rows) or k > dimension or (k > 1 and dimension > MAX_SPECTRAL_DIMENSION):
        return 0.0
    first = rows[: rows_per_tile(dimension)]
    origin = np.average(points.dense(first), axis=0, weights=weights[first])
    moment, trace = np.zeros(dimension), 0.0
    scatter = np.zeros((dimension, dimension) if k > 1 else (0, 0))
    for tile in tiles(len(rows), dimension):
        roots = np.sqrt(weights[rows[tile]])
        scaled = (points.dense(rows[tile]) - origin) * roots[:, None]
        moment += roots @ scaled
        trace += float(np.vdot(scaled, scaled))
        if k > 1:
            scatter += scaled.T @ scaled
    moment /= math.sqrt(weights[rows].sum())
    explained = np.linalg.eigvalsh(scatter - np.outer(moment, moment))[1 - k :].sum() if k > 1 else 0.0
    return max(0.0, float(trace - moment @ moment - explained - 2 * k * rounding * trace))
