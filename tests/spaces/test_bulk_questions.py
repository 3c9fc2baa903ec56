"""Every space's answers, pruned and not, against a plain table of distances."""

import numpy as np
import pytest
from enumeration import SPACES
from scipy.sparse import random_array
from scipy.spatial.distance import cdist, squareform

import foci
from foci.spaces.base import TooManyNeighbors
from foci.spaces.objectives import KMEANS, KMEDIAN


def _matrix(arrange):
    def make(rng, n):
        table = rng.random((n, n)).astype(np.float32)
        np.fill_diagonal(table, 0)
        return arrange(table)

    return make


def _thin_bits(rng, n):
    rows = random_array((n, 3000), density=0.004, rng=rng, format="csr") > 0
    return foci.Bits(rows, "tanimoto"), cdist(rows.toarray(), rows.toarray(), "jaccard")


def _sparse_manhattan(rng, n):
    rows = random_array((n, 30), density=0.2, rng=rng, format="csr")
    return foci.Vectors(rows, "manhattan"), cdist(rows.toarray(), rows.toarray(), "cityblock")


ALL = {
    **{name: make for name, make in SPACES.items() if name != "gaps"},
    "by rows": _matrix(lambda table: (foci.Matrix(table), table)),
    "by columns": _matrix(lambda table: (foci.Matrix(table.T), table.T)),
    "condensed": _matrix(lambda table: (foci.Matrix(squareform(table + table.T)), table + table.T)),
    "thin bits": _thin_bits,
    "sparse manhattan": _sparse_manhattan,
}


@pytest.fixture(params=ALL)
def case(request):
    rng = np.random.default_rng(0)
    space, table = ALL[request.param](rng, 301)
    rows = np.sort(rng.choice(301, 290, replace=False))
    return space.take(rows), table[rows].astype(np.float64), rng.choice(301, 19, replace=False), rng


def test_blocks_and_nearest(case):
    space, table, centers, _ = case
    np.testing.assert_allclose(space.distances(centers, np.array([5, 3, 5])), table[[5, 3, 5]][:, centers], atol=1e-9)
    labels, distances = space.nearest(centers, 3)
    np.testing.assert_allclose(distances, np.sort(table[:, centers])[:, :3], atol=1e-9)
    np.testing.assert_array_equal(labels, np.argsort(space.distances(centers), kind="stable")[:, :3])
    grown = space.assign(centers[:4], KMEDIAN, np.ones(len(space)), 3)
    grown.add(centers[4:18])
    grown.add(centers[18:])
    np.testing.assert_array_equal(grown.labels, labels[:, 0])
    np.testing.assert_array_equal(grown.distances_at(2), distances[:, 2])


def test_no_site_is_nearest_among_none(case):
    space, _, centers, _ = case
    assert space.nearest_sites(np.array([4, 2]), centers[:0]).tolist() == [-1, -1]


def test_neighbors(case):
    space, _, centers, rng = case
    sites, assignment = rng.permutation(301), space.assign(centers, KMEDIAN, np.ones(len(space)), 2)
    block = space.distances(sites)
    radii = np.where(rng.random(len(space)) < 0.9, assignment.distances_at(1), block[:, 0])
    for near in (None, assignment.anchors):
        lists, found = space.neighbors(sites, radii, near=near), np.full(block.shape, np.inf)
        found[lists.points, lists.owners()] = lists.values
        np.testing.assert_array_equal(found, np.where(block <= radii[:, None], block, np.inf))
    with pytest.raises(TooManyNeighbors):
        space.neighbors(sites, radii, limit=len(lists.points) - 1)


@pytest.mark.parametrize("objective", [KMEDIAN, KMEANS])
def test_swap_gains(case, objective):
    space, table, centers, rng = case
    weights, sites = rng.random(len(space)) + 0.1, np.setdiff1d(np.arange(301), centers)
    costs = weights[:, None] * table**objective.power
    cost = costs[:, centers].min(axis=1).sum()
    without = [costs[:, np.delete(centers, closed)].min(axis=1, keepdims=True) for closed in range(2, 19)]
    expected = cost - np.min([np.minimum(rest, costs[:, sites]).sum(axis=0) for rest in without], axis=0)
    gains = space.swap_gains(sites, space.assign(centers, objective, weights, 3), 2)
    np.testing.assert_allclose(gains, expected, atol=1e-9 * cost)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
@pytest.mark.parametrize("width", [2, 5])
def test_pruning_among_many_centers_keeps_ties_to_the_lowest(metric, width):
    X = np.random.default_rng(0).integers(0, 40, (4000, width))
    block = cdist(X, X[:200], metric.replace("manhattan", "cityblock"))
    for depth in (1, 2):
        labels, _ = foci.Vectors(X, metric).nearest(np.arange(200), depth)
        np.testing.assert_array_equal(labels, np.argsort(block, kind="stable")[:, :depth])


@pytest.mark.parametrize("depth", [2, 3])
def test_moving_a_few_of_many_centers(depth):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 6, (3500, 5))
    centers = np.arange(200)
    assignment = foci.Vectors(X).assign(centers, KMEDIAN, np.ones(len(X)), depth)
    for _ in range(6):
        centers = np.where(rng.random(200) < 0.03, rng.integers(len(X), size=200), centers)
        assignment.move(centers)
        block = cdist(X, X[centers])
        np.testing.assert_array_equal(assignment.labels, block.argmin(axis=1))
        np.testing.assert_allclose(assignment.distances_at(depth - 1), np.sort(block)[:, depth - 1])
