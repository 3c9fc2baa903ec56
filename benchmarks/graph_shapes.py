"""Graphs of awkward shapes, each with good centres that are known: the planted ones, or the highest degrees."""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

import foci


class PlantedGraph(NamedTuple):
    data: foci.Graph
    k: int
    centers: np.ndarray

    @property
    def weights(self) -> None:
        return None


_N_GROUPS = 50  # stars or islands, where the graph is large enough


def graph_of(sources, targets, n, lengths=None, directed=False) -> foci.Graph:
    lengths = np.ones(len(sources)) if lengths is None else lengths
    return foci.Graph(coo_array((lengths, (sources, targets)), shape=(n, n)).tocsr(), directed)


def _star_edges(n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From each leaf to its hub, and from each hub to the next around a ring; and the hubs."""
    nodes = rng.permutation(n)
    hubs, leaves = np.split(nodes, [min(_N_GROUPS, n // 10)])
    return np.append(leaves, hubs), np.append(np.resize(hubs, len(leaves)), np.roll(hubs, 1)), hubs


def linked_stars(n: int, rng: np.random.Generator) -> PlantedGraph:
    sources, targets, hubs = _star_edges(n, rng)
    return PlantedGraph(graph_of(sources, targets, n), len(hubs), hubs)


def one_way_stars(n: int, rng: np.random.Generator) -> PlantedGraph:
    """Edges of uneven lengths run to the hubs, and much longer ones run back."""
    sources, targets, hubs = _star_edges(n, rng)
    lengths = rng.uniform(1, 2, n)
    graph = graph_of(np.append(sources, targets), np.append(targets, sources), n, np.append(lengths, 5 * lengths), True)
    return PlantedGraph(graph, len(hubs), hubs)


def preferential_attachment(n: int, rng: np.random.Generator) -> PlantedGraph:
    """Barabási and Albert's graph: each new node links to two others, drawn in proportion to their degrees."""
    ends = [0, 1]
    for node, shares in enumerate(rng.random((n - 2, 2)).tolist(), start=2):
        for other in {ends[int(share * len(ends))] for share in shares}:
            ends += [node, other]
    k = min(20, n // 10)
    return PlantedGraph(graph_of(ends[::2], ends[1::2], n), k, np.argsort(-np.bincount(ends), kind="stable")[:k])


def grid_and_islands(n: int, rng: np.random.Generator) -> PlantedGraph:
    """A square grid of about n nodes with nine centres, and paths of three nodes with one each."""
    side = math.isqrt(n)
    grid = np.arange(side * side).reshape(side, side)
    middles = grid.size + 1 + 3 * np.arange(min(_N_GROUPS, n // 10))
    sources = np.concatenate([grid[1:].ravel(), grid[:, 1:].ravel(), middles, middles])
    targets = np.concatenate([grid[:-1].ravel(), grid[:, :-1].ravel(), middles - 1, middles + 1])
    lines = side * np.array([1, 3, 5]) // 6
    centers = np.append(grid[np.ix_(lines, lines)], middles)
    nodes = rng.permutation(grid.size + 3 * len(middles))
    return PlantedGraph(graph_of(nodes[sources], nodes[targets], len(nodes)), len(centers), nodes[centers])


GRAPH_SHAPES = [linked_stars, one_way_stars, preferential_attachment, grid_and_islands]
