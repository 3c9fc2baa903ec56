import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

import foci
from foci.spaces.path_trees import tree_medians, tree_middles


@pytest.mark.parametrize("seed", range(20))
def test_on_a_tree_they_are_the_best_centres(seed):
    rng, n = np.random.default_rng(seed), 40
    children = np.arange(1, n)
    parents = np.maximum(children - rng.integers(1, 6, n - 1), 0)
    edges = coo_array((rng.uniform(1, 5, n - 1), (children, parents)), shape=(n, n)).tocsr()
    rows = np.sort(rng.choice(n, 25, replace=False))
    graph, table = foci.Graph(edges).take(rows), dijkstra(edges, directed=False)[rows]
    start, weights = rng.integers(n, size=1), rng.lognormal(size=25)
    sums, radii = weights @ table, table.max(axis=0)
    assert sums[tree_medians(graph, start, weights)] == pytest.approx([sums.min()])
    assert radii[tree_middles(graph, start, np.ones(n, bool))] == pytest.approx([radii.min()])
    assert tree_middles(graph, start, np.zeros(n, bool)) == start
