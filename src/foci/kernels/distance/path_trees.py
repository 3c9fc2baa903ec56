"""The trees of shortest paths, from each node to its centre."""

import numpy as np

from foci._support.arrays import Floats, Ints, Labels
from foci.kernels.compile import kernel
from foci.kernels.lists import Neighbors


@kernel
def find_tree_medians(
    outgoing: Neighbors, nodes: Ints, labels: Labels, distances: Floats, loads: Floats, halves: Floats, medians: Ints
) -> None:
    """Pass each node's load on toward its centre. The first to carry over half of its cluster's is the tree's median.

    `nodes` come farthest first, and all reach a centre. `medians` begins as -1.
    """
    for node in nodes:
        label = labels[node]
        if medians[label] < 0 and loads[node] > halves[label]:
            medians[label] = node
        parent, shortest = node, np.inf
        for e in range(outgoing.starts[node], outgoing.starts[node + 1]):
            head = outgoing.points[e]
            length = outgoing.values[e] + distances[head]
            if labels[head] == label and distances[head] < distances[node] and length < shortest:
                parent, shortest = head, length
        if parent != node:
            loads[parent] += loads[node]
