"""Swap gains on the grid are upper bounds, and close ones."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import foci
from foci.spaces.objectives import KMEANS, KMEDIAN
from foci.spaces.tiled.grid_gains import gains_on_grid


def plain_gains(costs, to_centers, n_fixed):
    rests = (
        np.delete(to_centers, closed, 1).min(axis=1, keepdims=True) for closed in range(n_fixed, to_centers.shape[1])
    )
    return to_centers.min(axis=1).sum() - np.min([np.minimum(rest, costs).sum(axis=0) for rest in rests], axis=0)


@pytest.mark.parametrize(("width", "k"), [(1, 2), (2, 30), (7, 3), (64, 9)])
@pytest.mark.parametrize("problem", ["kmedian", "kmeans", "cosine", "free", "sites", "copies", "offset"])
def test_gains_are_close_upper_bounds(width, k, problem):
    rng, metric = np.random.default_rng(width), "cosine" if problem == "cosine" else "euclidean"
    width = max(width, 2) if problem == "cosine" else width
    X = 2 * rng.normal(size=(8, width))[rng.integers(8, size=701)] + rng.normal(size=(701, width))
    X = X[rng.integers(90, size=701)] if problem == "copies" else X + 1e12 * (problem == "offset")
    Y, space = X, foci.Vectors(X, metric)
    if problem == "sites":
        space = space.with_sites(foci.Vectors(Y := 2 * X[:300] + 1))
    objective, weights = KMEANS if problem in ("kmeans", "free") else KMEDIAN, rng.lognormal(0, 2, 701)
    centers = X[:k] + 0.1 if problem == "free" else np.arange(k)
    sites, n_fixed = np.argsort(Y[:, 0]), k // 3
    costs, to_centers = (
        weights[:, None] * cdist(X, rows, metric).clip(0) ** objective.power
        for rows in (Y[sites], centers if problem == "free" else Y[centers])
    )
    gains, _ = gains_on_grid(space, sites, space.assign(centers, objective, weights, 2), n_fixed)
    excess = (gains - plain_gains(costs, to_centers, n_fixed)) / to_centers.min(axis=1).sum()
    assert excess.min() >= 0 and excess.max() < 0.03


def test_a_grid_too_coarse_is_not_used():
    X = np.random.default_rng(0).random((500, 2))
    for far in (X + 1e6 * (np.arange(500) % 2)[:, None], np.r_[X, [[1e9, 0]]]):
        space = foci.Vectors(far)
        assert (
            gains_on_grid(space, np.arange(500), space.assign(np.arange(9), KMEDIAN, np.ones(len(far)), 2), 0) is None
        )


@pytest.mark.parametrize("has_copies", [False, True])
def test_swap_ends_stable(has_copies):
    X = np.random.default_rng(1).normal(size=(1500, 4))
    X = np.round(X) if has_copies else X
    result, table = foci.cluster(X, 12, "kmedian", method=foci.Swap()), cdist(X, X)
    assert plain_gains(table, table[:, result.center_indices], 0).max() < 1e-9
