import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import shortest_path

import foci

ISLANDS = np.repeat(np.arange(13), [60] + [3] * 12)


def archipelago(kind):
    sources = np.flatnonzero(ISLANDS[1:] == ISLANDS[:-1])
    lengths = np.random.default_rng(0).random(len(sources)) + 0.1
    adjacency = sparse.csr_array((lengths, (sources, sources + 1)), shape=(len(ISLANDS),) * 2)
    paths = shortest_path(adjacency, directed=False)
    if kind == "matrix":
        return foci.Matrix(paths), paths
    return foci.Graph(adjacency + adjacency.T, directed=kind == "directed"), paths


@pytest.fixture(params=["matrix", "graph", "directed"])
def space_and_paths(request, monkeypatch):
    monkeypatch.setattr("foci.spaces.graph.SMALL_GRAPH", 0)
    return archipelago(request.param)


@pytest.mark.parametrize("objective", ["kmedian", "kcenter"])
@pytest.mark.parametrize("k", [13, 16])
@pytest.mark.parametrize("options", [{}, {"candidates": np.arange(0, 96, 2)}, {"fixed": [61], "init": range(10)}])
def test_every_island_is_served_however_short_the_time(space_and_paths, objective, k, options):
    space, paths = space_and_paths
    result = foci.cluster(space, k, objective, time_limit=0, **options)
    assert result.k == k
    assert set(ISLANDS[result.center_indices]) == set(ISLANDS)
    assert result.center_indices[: result.n_fixed].tolist() == options.get("fixed", [])
    np.testing.assert_allclose(result.distances, paths[:, result.center_indices].min(axis=1))


def test_too_few_centres_are_refused(space_and_paths):
    with pytest.raises(ValueError, match="Left unreachable"):
        foci.cluster(space_and_paths[0], 12, time_limit=0)


def test_sites_whose_reach_overlaps_are_covered_however_short_the_time():
    table = np.where(np.eye(6, 8), 1, np.inf)
    table[:3, 6] = table[3:, 7] = 9
    assert foci.cluster(foci.Matrix(table), 2, time_limit=0).cost == 54
