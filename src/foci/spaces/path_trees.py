"""Each cluster's best centre, if its paths could use only the edges that they use now.

On a tree one pass finds it: for sums by Goldman (1971), and for the radius by Handler (1973).
"""

import numpy as np

from foci._support.arrays import Array, Floats, Ints, totals_by
from foci._support.threads import checkpoint
from foci.kernels.distance.path_trees import PathTrees, find_medians, find_middles, find_parents
from foci.spaces.graph import Graph


def tree_medians(graph: Graph, centers: Ints, weights: Floats) -> Ints:
    trees = _trees(graph, centers)
    loads = totals_by(graph.rows, weights, graph.n_sites)
    halves = totals_by(trees.labels + 1, loads, len(centers) + 1)[1:] / 2
    medians = np.full(len(centers), -1)
    find_medians(trees, loads, halves, medians)
    return medians[medians >= 0]


def tree_middles(graph: Graph, centers: Ints, is_allowed: Array) -> Ints:
    """A cluster that has no allowed node on the way to its farthest point keeps its centre."""
    trees = _trees(graph, centers)
    deepest = np.full(graph.n_sites, -np.inf)
    deepest[graph.rows] = trees.distances[graph.rows]
    nearest_first = trees.nodes[deepest[trees.nodes] >= 0][::-1]
    middles = np.full(len(centers), -1)
    middles[trees.labels[nearest_first]] = nearest_first  # the last of each cluster stays
    checkpoint()
    find_middles(trees, deepest, np.full(graph.n_sites, -np.inf), is_allowed, middles)
    return np.where(middles >= 0, middles, centers)


def _trees(graph: Graph, centers: Ints) -> PathTrees:
    nearest, keys = graph._at(graph._nodes).nearest_keys(centers, 1)
    labels, distances = nearest.ravel(), keys.ravel()
    nodes = np.argsort(-distances, kind="stable")[np.count_nonzero(labels < 0) :]
    checkpoint()
    trees = PathTrees(nodes, labels, distances, np.empty(graph.n_sites, np.int64))
    find_parents(graph._outgoing, trees)
    return trees
