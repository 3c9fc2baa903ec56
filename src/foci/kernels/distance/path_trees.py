"""The trees of shortest paths, from each node to its centre."""

from typing import NamedTuple

import numpy as np

from foci._support.arrays import Array, Floats, Ints, Labels
from foci.kernels.compile import kernel
from foci.kernels.lists import Neighbors


class PathTrees(NamedTuple):
    nodes: Ints
    """Those that reach a centre, the farthest first."""
    labels: Labels
    distances: Floats
    parents: Ints
    """The next node on the way; -1 at a centre, or where only an edge of length 0 leads on."""


@kernel
def find_parents(outgoing: Neighbors, trees: PathTrees) -> None:
    _, labels, distances, parents = trees
    for node in range(len(parents)):
        parents[node], shortest = -1, np.inf
        for e in range(outgoing.starts[node], outgoing.starts[node + 1]):
            head = outgoing.points[e]
            length = outgoing.values[e] + distances[head]
            if labels[head] == labels[node] and distances[head] < distances[node] and length < shortest:
                parents[node], shortest = head, length


@kernel
def find_medians(trees: PathTrees, loads: Floats, halves: Floats, medians: Ints) -> None:
    """Pass each node's load on to its parent. The first to carry over half of its cluster's is the tree's median.

    `medians` begins as -1.
    """
    for node in trees.nodes:
        label = trees.labels[node]
        if medians[label] < 0 and loads[node] > halves[label]:
            medians[label] = node
        if trees.parents[node] >= 0:
            loads[trees.parents[node]] += loads[node]


@kernel
def find_middles(trees: PathTrees, deepest: Floats, next_deepest: Floats, is_allowed: Array, middles: Ints) -> None:
    """For each tree, the allowed node nearest to the middle of its longest path, which starts at its farthest point.

    `middles` begins as those points, or -1. `deepest` begins as the distances of the points, and `next_deepest` as
    -inf. They become, for each node, the largest distances in the two deepest branches that hang from it.
    """
    distances, parents = trees.distances, trees.parents
    for child in trees.nodes:
        parent = parents[child]
        if parent >= 0:
            next_deepest[parent] = max(next_deepest[parent], min(deepest[parent], deepest[child]))
            deepest[parent] = max(deepest[parent], deepest[child])
    for label in range(len(middles)):
        farthest = node = middles[label]
        beyond = -np.inf  # the longest path's length, less the farthest point's distance
        while node >= 0:
            beyond = max(beyond, next_deepest[node] - 2 * distances[node])
            node = parents[node]
        middles[label], node, least = -1, farthest, np.inf
        while node >= 0:
            radius = max(distances[farthest] - distances[node], distances[node] + beyond)
            if is_allowed[node] and radius <= least:
                middles[label], least = node, radius
            node = parents[node]
