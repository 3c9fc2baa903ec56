"""Tiny inputs in every space, each with a table of distances computed apart from foci, and brute force over them."""

from itertools import combinations

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

import foci


def _vectors(metric, scipy_name):
    def make(rng, n):
        rows = rng.normal(size=(n, 3)) * rng.lognormal(size=(n, 1))
        return foci.Vectors(rows, metric), cdist(rows, rows, scipy_name)

    return make


def _bits(metric, distances):
    def make(rng, n):
        rows = rng.random((n, 12)) < 0.35
        rows[:, 0] = True
        return foci.Bits(rows, metric), distances(rows)

    return make


def _sparse(rng, n):
    rows = rng.normal(size=(n, 6)) * (rng.random((n, 6)) < 0.6)
    return foci.Vectors(csr_array(rows)), cdist(rows, rows)


def _haversine(rng, n):
    radians = rng.uniform(-1.4, 1.4, (n, 2))
    latitude, longitude = radians[:, :1], radians[:, 1:]
    half = np.sin((latitude - latitude.T) / 2) ** 2
    half += np.cos(latitude) * np.cos(latitude.T) * np.sin((longitude - longitude.T) / 2) ** 2
    return foci.Vectors(np.degrees(radians), "haversine"), 2 * 6371.0088 * np.arcsin(np.sqrt(half))


def _roads(rng, n):
    lengths = rng.integers(1, 9, (n, n)) * ((rng.random((n, n)) < 0.15) | np.eye(n, k=1, dtype=bool))
    return csr_array(np.triu(lengths, 1) + np.triu(lengths, 1).T)


def _metric_matrix(rng, n):
    table = shortest_path(_roads(rng, n))
    return foci.Matrix(table, is_metric=True), table


def _graph(rng, n):
    roads = _roads(rng, n)
    return foci.Graph(roads), shortest_path(roads)


def _items(rng, n):
    items = rng.integers(0, 60, n)
    return foci.Items(items.tolist(), lambda a, b: abs(a - b), is_metric=True), abs(items[:, None] - items) * 1.0


def _costs_with_gaps(rng, n):
    table = np.where(rng.random((2 * n, n)) < 0.3, np.inf, rng.integers(0, 20, (2 * n, n)))
    table[np.arange(2 * n), rng.integers(0, 2, 2 * n)] = 25
    return foci.Matrix(table), table


METRIC_SPACES = {
    "euclidean": _vectors("euclidean", "euclidean"),
    "manhattan": _vectors("manhattan", "cityblock"),
    "chebyshev": _vectors("chebyshev", "chebyshev"),
    "haversine": _haversine,
    "sparse": _sparse,
    "bits": _bits("euclidean", lambda rows: cdist(rows, rows)),
    "hamming": _bits("hamming", lambda rows: cdist(rows, rows, "cityblock")),
    "tanimoto": _bits("tanimoto", lambda rows: cdist(rows, rows, "jaccard")),
    "matrix": _metric_matrix,
    "graph": _graph,
    "items": _items,
}
SPACES = {**METRIC_SPACES, "cosine": _vectors("cosine", "cosine"), "gaps": _costs_with_gaps}


def costs_of(table, center_sets, objective, weights):
    """The cost of each row of `center_sets`, which holds columns of `table`."""
    nearest = table[:, np.asarray(center_sets)].min(axis=2)
    return weights @ nearest**objective.power if objective.is_sum else nearest[weights > 0].max(axis=0)


def swaps_of(centers, sites, p, n_fixed=0):
    """`centers`, and every set that a swap of at most p of them gives."""
    yield list(centers)
    for size in range(1, p + 1):
        for removed in combinations(range(n_fixed, len(centers)), size):
            kept = [center for place, center in enumerate(centers) if place not in removed]
            yield from (kept + list(added) for added in combinations(sites, size))


def can_improve(table, centers, sites, p, objective, weights, n_fixed=0):
    costs = costs_of(table, list(swaps_of(centers, sites, p, n_fixed)), objective, weights)
    return bool(costs.min() < costs[0] * (1 - 1e-11))
