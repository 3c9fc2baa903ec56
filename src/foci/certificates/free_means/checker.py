"""What a witness proves about Euclidean k-means with free centres. Nothing here trusts the search.

Give each point a price, no higher than its squared distance to a fixed centre, and call Σ w·(price − |x − c|²) over a
cluster its gain. Every clustering then costs at least Σ w·price less the gains of its free clusters. A witness holds
the prices, and the means to bound those gains: a tree of boxes, or for each part of the rows a matrix.

Optima of disjoint sets of rows add up to at most the optimum of all, so rows may be split up or left out.
The proofs, the margins for rounding and the witnesses' arrays are in docs/free-kmeans-bounds.md.
"""

import math

import numpy as np
from threadpoolctl import threadpool_limits

from foci.arrays import Array, Floats, Ints
from foci.certificates.free_means.rows import Rows, tiles
from foci.kernels.box_walk import FINISHED, LEAF, MAX_DEPTH, ROOT, follow_tree, start_walk
from foci.kernels.pool import run_tasks

Witness = dict[str, Array]

EPSILON = float(np.finfo(np.float64).eps)
MAX_AXES = 8
MAX_SPECTRAL_DIMENSION = 1024


def check(points: Rows, weights: Floats, k: int, fixed: Floats, witness: Witness) -> float:
    """A lower bound on the cost of any k centres that include the `fixed` ones. An empty witness proves 0."""
    if not witness:
        return 0.0
    if set(witness) == {"rows", "origin", "axes", "prices", "splits"}:
        method = _check_boxes
    elif set(witness) == {"rows", "sizes", "prices", "floors", "scales"}:
        method = _check_parts
    else:
        raise ValueError(f"The arrays {sorted(witness)} are not a witness for k-means with free centres.")
    rows = _read(witness, "rows", np.int64, (None,), least=0)
    if not len(rows) or rows.max() >= len(points) or np.bincount(rows).max() > 1:
        raise ValueError(f"The witness's rows must be one or more of the data's {len(points):,}, with none repeated.")
    with threadpool_limits(1):  # so that rounding is the same at any thread count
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


def price_caps(points: Rows, rows: Ints, fixed: Floats) -> Floats:
    """Each row's squared distance to the nearest fixed centre, from below."""
    caps = np.full(len(rows), np.inf)
    if len(fixed):
        from scipy.spatial.distance import cdist

        for tile in tiles(len(rows), max(points.dimension, len(fixed))):
            caps[tile] = cdist(points.dense(rows[tile]), fixed, "sqeuclidean").min(axis=1)
    return caps * (1 - (points.dimension + 4) * EPSILON)


# Boxes: the gain of any one cluster is at most the highest bound on a leaf of the tree.


def _check_boxes(points: Rows, weights: Floats, k: int, fixed: Floats, rows: Ints, witness: Witness) -> float:
    origin = _read(witness, "origin", np.float64, (points.dimension,))
    axes = _read(witness, "axes", np.float64, (points.dimension, None))
    prices = _read(witness, "prices", np.float64, rows.shape, least=0)
    splits = _read(witness, "splits", np.int8, (None,), least=LEAF).copy()
    if not 1 <= axes.shape[1] <= MAX_AXES or np.linalg.norm(axes, 2) > 1 - axes_margin(points.dimension):
        raise ValueError(f"The witness needs 1 to {MAX_AXES} axes, and projecting on them must shorten every distance.")
    if splits.max(initial=LEAF) >= axes.shape[1]:
        raise ValueError("The witness's splits name an axis that it does not have.")
    prices = np.minimum(prices, price_caps(points, rows, fixed))
    projected, errors = project(points, rows, origin, axes)
    walk = start_walk(projected, weights[rows], padded(prices, errors))
    depth, box, highest = ROOT, 0, 0.0
    while depth >= ROOT:
        depth, box, highest = follow_tree(walk, splits, depth, box, highest)
    if depth != FINISHED or box != len(splits):
        raise ValueError(f"The witness's splits must be one whole tree, at most {MAX_DEPTH} deep, of finite gains.")
    return box_bound(weights[rows], prices, errors, k - len(fixed), highest)


def axes_margin(dimension: int) -> float:
    return 8 * (dimension + MAX_AXES) * EPSILON


def project(points: Rows, rows: Ints, origin: Floats, axes: Floats) -> tuple[Floats, Floats]:
    """The rows' coordinates along the axes, and how far rounding may have moved each point."""
    projected, lengths = np.empty((len(rows), axes.shape[1])), np.empty(len(rows))
    for tile in tiles(len(rows), points.dimension):
        offsets = points.dense(rows[tile]) - origin
        projected[tile] = offsets @ axes
        lengths[tile] = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
    return projected, lengths * ((points.dimension + 2) * math.sqrt(axes.shape[1]) * EPSILON)


def padded(prices: Floats, errors: Floats) -> Floats:
    """Prices at which a point that was moved by its error gains no less than it would have in its true place."""
    return (np.sqrt(prices) + errors) ** 2


def box_bound(weights: Floats, prices: Floats, errors: Floats, n_free: int, highest_gain: float) -> float:
    margin = 16 * (len(prices) + 4 * MAX_DEPTH) * EPSILON * (weights @ padded(prices, errors))
    return float(weights @ prices - n_free * highest_gain - (n_free + 1) * margin)


# Parts: within each, the gains of the free clusters add up to at most as many eigenvalues.


def _check_parts(points: Rows, weights: Floats, k: int, fixed: Floats, rows: Ints, witness: Witness) -> float:
    sizes = _read(witness, "sizes", np.int64, (None,), least=1).tolist()
    if sum(sizes) > len(rows):
        raise ValueError("The witness's parts hold more rows than it lists.")
    pairs = [size * (size - 1) // 2 for size in sizes]
    prices = _read(witness, "prices", np.float64, (sum(sizes),), least=0)
    floors = _read(witness, "floors", np.float16, (sum(pairs),))
    scales = _read(witness, "scales", np.float64, (len(sizes),), least=0)
    row_starts, pair_starts = np.cumsum([0, *sizes]), np.cumsum([0, *pairs])

    def check_part(part: int) -> float:
        span = slice(row_starts[part], row_starts[part + 1])
        capped = np.minimum(prices[span], price_caps(points, rows[span], fixed))
        own_floors = floors[pair_starts[part] : pair_starts[part + 1]]
        squares = squared_distances(points, rows[span])
        return peng_wei_bound(squares, weights[rows[span]], k - len(fixed), capped, own_floors, scales[part])

    bounds = run_tasks(check_part, range(len(sizes)))
    return math.fsum([*bounds, plain_bound(points, weights, k, fixed, rows[sum(sizes) :])])


def squared_distances(points: Rows, rows: Ints) -> Floats:
    """Between all pairs of these rows, from below."""
    blocks = tiles(len(rows), points.dimension)
    sample = points.dense(rows[blocks[0]][:31])
    origin = np.sort(sample, axis=0)[len(sample) // 2]  # a median, which an outlier cannot drag away
    products = np.empty((len(rows), len(rows)))
    for position, block in enumerate(blocks):
        offsets = points.dense(rows[block]) - origin
        products[block, block] = offsets @ offsets.T
        for earlier in blocks[:position]:
            products[block, earlier] = offsets @ (points.dense(rows[earlier]) - origin).T
            products[earlier, block] = products[block, earlier].T
    norms = products.diagonal() * (1 - 2 * (points.dimension + 16) * EPSILON)
    return np.maximum(norms[:, None] + norms - 2 * products, 0)


@np.errstate(over="ignore", invalid="ignore")
def peng_wei_bound(squares: Floats, weights: Floats, n_free: int, prices: Floats, floors: Array, scale: float) -> float:
    """A cluster's gain is z·M·z, for a unit vector z ≥ 0 on its rows. Raising entries of M cannot lower that."""
    roots = np.sqrt(weights)
    gains = np.tril((prices[:, None] + prices - squares) / 2 * roots[:, None] * roots)
    below_diagonal = np.tri(len(prices), k=-1, dtype=bool)
    gains[below_diagonal] = np.maximum(gains[below_diagonal], floors.astype(np.float64) * scale)
    total, norm = weights @ prices, len(prices) * np.abs(gains).max()
    if not math.isfinite(total + norm):
        raise ValueError("The witness's prices or floors are so large that its gains overflow.")
    eigenvalues = np.linalg.eigvalsh(gains, "L")
    margin = 8 * (len(prices) + 4) * EPSILON * (total + n_free * np.abs(eigenvalues).max())
    return max(0.0, float(total - eigenvalues[::-1][:n_free].clip(0).sum() - margin))


def plain_bound(points: Rows, weights: Floats, k: int, fixed: Floats, rows: Ints) -> float:
    """The bound that needs no prices. It is the optimum itself if k is 1 or every centre is fixed.

    Else it is the spectral bound: k centres lie in a flat of k − 1 dimensions, and the scatter across that remains.
    """
    dimension = points.dimension
    rounding = 4 * (len(rows) + dimension + 4) * EPSILON
    if k == len(fixed):
        return float(weights[rows] @ price_caps(points, rows, fixed)) * (1 - rounding)
    if not len(rows) or k > dimension or (k > 1 and dimension > MAX_SPECTRAL_DIMENSION):
        return 0.0
    origin = points.dense(rows[[weights[rows].argmax()]])[0]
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
