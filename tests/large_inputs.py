"""Inputs and a plain oracle for the tests of data that is read in blocks."""

import numpy as np
from scipy.spatial.distance import cdist

SCIPY_NAMES = {"manhattan": "cityblock", "hamming": "cityblock", "tanimoto": "jaccard"}


def blobs(n=6000, width=3, count=6, seed=0):
    """Sorted by blob, so that no block resembles the whole."""
    rng = np.random.default_rng(seed)
    return 10 * rng.normal(size=(count, width))[np.sort(rng.integers(count, size=n))] + rng.normal(size=(n, width))


def bits(n=6000, width=43):
    rng = np.random.default_rng(1)
    return (rng.random((6, width)) < 0.4)[rng.integers(6, size=n)] ^ (rng.random((n, width)) < 0.1)


def distances(rows, centers, metric):
    rows, centers = np.asarray(rows, float), np.asarray(centers, float)
    if metric != "haversine":
        return cdist(rows, centers, SCIPY_NAMES.get(metric, metric))
    (lat, lon), (center_lat, center_lon) = np.radians(rows).T[:, :, None], np.radians(centers).T
    half = np.sin((lat - center_lat) / 2) ** 2 + np.cos(lat) * np.cos(center_lat) * np.sin((lon - center_lon) / 2) ** 2
    return 2 * 6371.0088 * np.arcsin(np.sqrt(half))


def check_result(result, rows, weights=None):
    """Labels, distances, cost and table are those of all rows, from the centres alone."""
    weights = np.ones(len(rows)) if weights is None else weights
    table, labels = distances(rows, result.centers, result.metric), np.asarray(result.labels)
    nearest = table.min(axis=1)
    np.testing.assert_allclose(np.asarray(result.distances), nearest, atol=1e-9)
    np.testing.assert_allclose(table[np.arange(len(rows)), labels], nearest, atol=1e-9)
    power = 2 if result.objective == "kmeans" and result.metric != "cosine" else 1
    cost = nearest[weights > 0].max() if result.objective == "kcenter" else weights @ nearest**power
    np.testing.assert_allclose(result.cost, cost, rtol=1e-10, atol=1e-9)
    np.testing.assert_array_equal(result.sizes, np.bincount(labels, minlength=result.k))
    np.testing.assert_allclose(result.table()["weight"], np.bincount(labels, weights, result.k))
    assert result.table()["weight"][result.n_fixed :].all()
    if result.center_indices is not None:
        chosen = result.center_indices[result.n_fixed :]
        np.testing.assert_array_equal(result.centers[result.n_fixed :], rows[chosen])
