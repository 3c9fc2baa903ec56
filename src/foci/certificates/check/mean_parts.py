"""The checker for free k-means by parts: within each, the free clusters gain at most as many eigenvalues."""

import math
from functools import reduce

import numpy as np

from foci._support.arrays import Array, Floats, Ints
from foci._support.threads import run_tasks
from foci._support.tolerances import EPSILON
from foci.certificates.check.reading import Arrays, read_array
from foci.certificates.check.rows import RowReader, multiplier_caps, rows_per_tile, tiles

MAX_SPECTRAL_DIMENSION = 1024


def check_parts(points: RowReader, weights: Floats, k: int, fixed: Floats, rows: Ints, arrays: Arrays) -> float:
    sizes = read_array(arrays, "sizes", np.int64, (None,), least=1).tolist()
    if sum(sizes) > len(rows):
        raise ValueError("The witness's parts hold more rows than it lists.")
    pairs = [size * (size - 1) // 2 for size in sizes]
    multipliers = read_array(arrays, "prices", np.float64, (sum(sizes),))
    floors = read_array(arrays, "floors", np.float16, (sum(pairs),), least=-math.inf)
    scales = read_array(arrays, "scales", np.float64, (len(sizes),))
    row_starts, pair_starts = np.cumsum([0, *sizes]), np.cumsum([0, *pairs])

    def check_part(part: int) -> float:
        span = slice(row_starts[part], row_starts[part + 1])
        capped = np.minimum(multipliers[span], multiplier_caps(points, rows[span], fixed))
        own_floors = floors[pair_starts[part] : pair_starts[part + 1]]
        squares = squared_distances(points, rows[span])
        return peng_wei_bound(squares, weights[rows[span]], k - len(fixed), capped, own_floors, scales[part])

    bounds = run_tasks(check_part, range(len(sizes)))
    return math.fsum([*bounds, plain_bound(points, weights, k, fixed, rows[sum(sizes) :])])


def squared_distances(points: RowReader, rows: Ints) -> Floats:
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
    total = weights @ multipliers
    norm = len(multipliers) * np.abs(gains).max()
    if not math.isfinite(total + norm):
        raise ValueError("The witness's multipliers or floors are so large that its gains overflow.")
    eigenvalues = np.linalg.eigvalsh(gains, "L")
    margin = 8 * (len(multipliers) + 4) * EPSILON * (total + n_free * np.abs(eigenvalues).max())
    return max(0.0, float(total - eigenvalues[::-1][:n_free].clip(0).sum() - margin))


def plain_bound(points: RowReader, weights: Floats, k: int, fixed: Floats, rows: Ints) -> float:
    """The bound that needs no multipliers. It is the optimum itself if k is 1 or every centre is fixed.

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
    moment = np.zeros(dimension)
    trace = 0.0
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
