"""What a witness proves about Euclidean k-means with free centres. Nothing here trusts the search.

Give each point a multiplier λ, no higher than its squared distance to a fixed centre, and call Σ w·(λ − |x − c|²) over
a cluster its gain. Every clustering then costs at least Σ w·λ less the gains of its free clusters. A witness holds the
multipliers, and the means to bound those gains: a tree of boxes, or for each part of the rows a matrix.

Optima of disjoint sets of rows add up to at most the optimum of all, so rows may be split up or left out.
The proofs, the margins for rounding and the witnesses' arrays are in docs/free-kmeans-bounds.md.
"""

import math

import numpy as np

from foci._support.arrays import Floats
from foci._support.tolerances import LEAST_BOUND
from foci.certificates.check.blas import one_blas_thread
from foci.certificates.check.mean_boxes import check_boxes
from foci.certificates.check.mean_parts import check_parts
from foci.certificates.check.reading import Arrays, read_rows
from foci.certificates.check.rows import RowReader


def check(points: RowReader, weights: Floats, k: int, fixed: Floats, arrays: Arrays) -> float:
    """A lower bound on the cost of any k centres that include the `fixed` ones. An empty witness proves 0."""
    if not arrays:
        return 0.0
    if set(arrays) == {"rows", "origin", "axes", "step", "prices", "splits"}:
        checker = check_boxes
    elif set(arrays) == {"rows", "sizes", "prices", "floors", "scales"}:
        checker = check_parts
    else:
        raise ValueError(f"The arrays {sorted(arrays)} are not a witness for k-means with free centres.")
    rows = read_rows(arrays, len(points))
    with one_blas_thread(), np.errstate(over="ignore", invalid="ignore"):
        return above_underflow(checker(points, weights, k, fixed, rows, arrays), weights)


def above_underflow(bound: float, weights: Floats) -> float:
    """Near underflow, rounding errors are absolute, and our relative margins do not cover them. Claim nothing there."""
    return float(bound) if LEAST_BOUND * (1 + weights.sum()) < bound < math.inf else 0.0
