"""scikit-learn's distances, by its names and on its scales, as foci's spaces."""

from typing import Any

import numpy as np
from sklearn.metrics import pairwise_distances

from foci._support.arrays import Floats
from foci.spaces.base import Space
from foci.spaces.bits import Bits
from foci.spaces.inputs.numbers import dense, is_sparse
from foci.spaces.metrics import EARTH_RADIUS_KM
from foci.spaces.tiled.bit_table import is_zero_one
from foci.spaces.vectors import Vectors

NATIVE_NAMES = {
    **dict.fromkeys(["euclidean", "l2", "minkowski"], "euclidean"),
    **dict.fromkeys(["manhattan", "l1", "cityblock"], "manhattan"),
    "chebyshev": "chebyshev",
}
MOST_TABLED_ROWS = 30_000
"""A distance that foci lacks is worked out for all pairs, which at this size takes 7 GB."""


def native_space(X: Any, metric: Any) -> tuple[Space, float] | None:
    """The space, and what a distance of 1 in it is in scikit-learn. None if foci cannot measure these rows so."""
    if callable(metric):
        return None
    if metric in NATIVE_NAMES:
        return Vectors(X, NATIVE_NAMES[metric]), 1.0
    if metric == "cosine" and np.all((X != 0).sum(axis=1)):  # scikit-learn puts a row of zeros at 1 from all others
        return Vectors(X, metric), 1.0
    if metric == "haversine":
        return Vectors(np.degrees(dense(X), dtype=np.float64), metric), 1 / EARTH_RADIUS_KM
    if metric == "jaccard" and not np.isnan(X.data if is_sparse(X) else X).any():
        return Bits(X != 0, "tanimoto"), 1.0
    if metric == "hamming" and is_zero_one(X):
        return Bits(X, metric), 1 / X.shape[1]
    return None


def learned_settings(X: Any, metric: Any) -> dict[str, Floats]:
    """What a distance takes from the training rows, so that new rows are measured alike."""
    if metric == "seuclidean":
        return {"V": np.var(X, axis=0, ddof=1)}
    return {"VI": np.linalg.inv(np.atleast_2d(np.cov(X.T)))} if metric == "mahalanobis" else {}


def all_distances(X: Any, metric: str, settings: dict[str, Floats]) -> Floats:
    if X.shape[0] > MOST_TABLED_ROWS:
        cause = {"cosine": " with a row of zeros", "hamming": " beyond 0 and 1"}.get(metric, "")
        raise ValueError(
            f"metric={metric!r}{cause} takes a table of all distances, so at most {MOST_TABLED_ROWS:,} rows. "
            "Use euclidean, manhattan, chebyshev, cosine, haversine, jaccard, hamming on bits, or a function."
        )
    return pairwise_distances(X, metric=metric, **settings)
