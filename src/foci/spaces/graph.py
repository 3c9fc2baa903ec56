"""Nodes under the length of the shortest path."""

from __future__ import annotations

import math
import threading
from typing import Any

import numpy as np

from foci._support.arrays import Centers, Floats, Ints, Labels, totals_by
from foci._support.threads import checkpoint, run_slices
from foci.kernels.distance.paths import (
    Heap,
    nearest_sources,
    new_heap,
    pick_farthest_nodes,
    search_within,
    spread_radii,
)
from foci.kernels.lists import Neighbors
from foci.spaces.assignment import Anchors
from foci.spaces.base import Predictor, Space, TooManyNeighbors
from foci.spaces.inputs.edges import Edges, from_arrays, from_networkx, from_sparse
from foci.spaces.inputs.names import as_names, listing, row_names
from foci.spaces.inputs.numbers import is_sparse
from foci.spaces.listed import ListedSpace
from foci.spaces.matrix import Computed

SMALL_GRAPH = 2048
"""Up to this many nodes, searches work on a table of all paths (32 MB)."""

_CLUSTERS_SEARCHED = 2.5  # a search for the points that a site would take covers about this many clusters
_FEW_NEW_CENTERS = 4  # with this many old centres for each new one, the new are searched from one by one
_POPS_AT_ONCE = 1 << 18  # from the heap of one search, between looks at the clock
_PICKS_AT_ONCE = 4096
_PICKING_EDGES = 1 << 22  # that farthest-first follows in one call
_PICKING_PASSES = 4  # over all edges in one call, if that is more
_LISTED_AT_ONCE = 1 << 20  # pairs
_SEARCHES_AT_ONCE = 4096
_DISTANCES_AT_ONCE, _LEAST_CENTERS_AT_ONCE = 1 << 22, 8


class Graph(ListedSpace):
    """Nodes, where the distance from a node to a centre is that of the shortest path from the one to the other.

    Args:
        adjacency: A SciPy sparse matrix, whose stored entries are the edges' lengths, or a NetworkX graph.
        directed: Whether edges run one way. By default a NetworkX graph is as it says, and a matrix is undirected.
        weight: The attribute of a NetworkX graph that holds the lengths. None counts hops.
        ids: The nodes' names. By default a NetworkX graph's own.

    Example:
        >>> from scipy.sparse import csr_array
        >>> road = foci.Graph(csr_array([[0, 2, 0], [0, 0, 5], [0, 0, 0]]))
        >>> foci.cluster(road, 1, "kcenter").cost
        5.0
    """

    metric = "path"
    measures_by_search = True
    centers_at_once = 8

    def __init__(
        self, adjacency: Any, directed: bool | None = None, *, weight: str | None = "weight", ids: Any = None
    ) -> None:
        if isinstance(adjacency, Edges):
            edges = adjacency
        elif is_sparse(adjacency):
            if weight not in ("weight", None):
                raise ValueError(
                    "`weight` names an attribute of a NetworkX graph. A sparse matrix holds the lengths itself."
                )
            edges = from_sparse(adjacency, bool(directed))
            edges = edges if weight else edges._replace(lengths=np.ones(len(edges.lengths)))
        elif hasattr(adjacency, "is_directed"):
            edges = from_networkx(adjacency, weight)
            directed = adjacency.is_directed() and directed is not False
        else:
            raise TypeError(
                "A Graph takes a SciPy sparse matrix or a NetworkX graph. "
                "For arrays of edges use Graph.from_edges, and for a table of all distances foci.Matrix."
            )
        self._outgoing, self._incoming = edges.adjacency(bool(directed))
        self.directed, self.is_metric = bool(directed), not directed
        self.n_sites = edges.n_nodes
        self._nodes = self.rows = self.own_sites = np.arange(edges.n_nodes)
        self.ids = self.site_ids = row_names(None, edges.names if ids is None else ids, edges.n_nodes)
        self.pair_work = 25 + 2 * len(self._incoming.points) / edges.n_nodes

    @classmethod
    def from_edges(
        cls, sources: Any, targets: Any, lengths: Any = None, directed: bool = False, *, nodes: Any = None
    ) -> Graph:
        """From a list of edges.

        Args:
            sources: Where each edge starts, by the node's name.
            targets: Where each edge ends.
            lengths: Each edge's length. By default 1.
            directed: Whether edges run only from source to target.
            nodes: All the nodes' names, in the order in which to number them. By default those of the edges, sorted.

        Returns:
            A `Graph` whose `ids` are the nodes' names.

        Example:
            >>> road = foci.Graph.from_edges(["Ayr", "Bath"], ["Bath", "Cork"], [2, 5])
            >>> foci.cluster(road, 1, "kmedian").center_ids.tolist()
            ['Bath']
        """
        return cls(from_arrays(sources, targets, lengths, nodes), directed)

    def listing_work(self, k: int) -> float:
        return self.n_sites * self.pair_work * min(1, _CLUSTERS_SEARCHED / k)

    def for_search(self) -> Space:
        return Computed(self) if self.n_sites <= SMALL_GRAPH else self

    def _heap(self, depth: int = 1) -> Heap:
        return new_heap(depth * (len(self._incoming.points) + self.n_sites))

    @property
    def _is_whole(self) -> bool:
        """Whether the points are all the nodes, in order."""
        return self.rows is self._nodes

    def nearest_keys(self, centers: Centers, depth: int) -> tuple[Labels, Floats]:
        labels, distances = np.full((self.n_sites, depth), -1, np.int32), np.full((self.n_sites, depth), np.inf)
        pushes = depth
        while not self._merge_at_nodes(centers, 0, labels, distances, pushes):
            labels[:], distances[:] = -1, np.inf
            pushes *= 2
        return (labels, distances) if self._is_whole else (labels[self.rows], distances[self.rows])

    def _merge_at_nodes(self, centers: Centers, first: int, labels: Labels, distances: Floats, pushes: int) -> bool:
        """False if the heap, which holds so many pushes for each edge, ran full."""
        heap = new_heap(pushes * (len(self._incoming.points) + len(centers)))
        sources = np.array(centers)
        size = nearest_sources(self._incoming, sources, first, labels, distances, heap, 0, _POPS_AT_ONCE)
        while size > 0:
            checkpoint()
            size = nearest_sources(self._incoming, sources, len(sources), labels, distances, heap, size, _POPS_AT_ONCE)
        return size == 0

    def merge(self, centers: Centers, first: int, labels: Labels, keys: Floats) -> None:
        if (
            not self._is_whole
            and first
            and len(centers) - first <= min(self.centers_at_once, first // _FEW_NEW_CENTERS)
        ):
            super().merge(centers, first, labels, keys)
        elif not (self._is_whole and self._merge_at_nodes(centers, first, labels, keys, labels.shape[1])):
            labels[:], keys[:] = self.nearest_keys(centers, labels.shape[1])

    def farthest_first(self, keys: Floats, count: int, stop_key: float) -> Ints:
        # A node that is no point gets a bound, past which a search through it would bring no point nearer.
        distances = np.array(keys) if self._is_whole else self._bounds(keys)
        distances[self.rows] = keys
        tops, picks = np.full(math.isqrt(len(self)), np.inf), np.empty(min(count, _PICKS_AT_ONCE), np.int64)
        work = max(_PICKING_EDGES, _PICKING_PASSES * len(self._incoming.points))
        found = pick_farthest_nodes(self._incoming, self.rows, distances, stop_key, tops, self._heap(), picks, work)
        return picks[:found]

    def _bounds(self, radii: Floats) -> Floats:
        """For each node, a distance past which no path through it reaches a point within that point's radius."""
        if np.all(radii == np.inf):
            return np.full(self.n_sites, np.inf)
        bounds = np.full(self.n_sites, -1.0)
        bounds[self.rows] = radii
        # Slack on each edge keeps rounding from spreading; no path has more edges than there are nodes.
        slack = 1e-14 * np.max(radii, where=radii < np.inf, initial=0)
        spread_radii(self._outgoing, self.rows, bounds, slack, self._heap(2))
        with np.errstate(over="ignore"):
            return bounds + 2 * slack * self.n_sites

    def neighbor_batches(
        self, sites: Ints, radii: Floats, *, limit: int | None = None, near: Anchors | None = None
    ) -> list[Neighbors]:
        bounds, point_at = self._bounds(radii), np.full(self.n_sites, -1, np.int32)
        point_at[self.rows] = np.arange(len(self))
        sites, radii = np.array(sites, np.int64), np.array(radii, np.float64)
        lock, own = threading.Lock(), threading.local()
        listed = 0

        def search(sources: Ints) -> list[Neighbors]:
            nonlocal listed
            if not hasattr(own, "scratch"):  # as large as the graph, so each thread makes it once
                capacity = len(self) + min(len(sites) * len(self), _LISTED_AT_ONCE)
                own.scratch = np.full(self.n_sites, np.inf), np.empty(self.n_sites + 1, np.uint32), self._heap()
                own.pairs = np.empty(capacity, np.int32), np.empty(capacity)
            parts = []
            while len(sources):
                checkpoint()
                starts = np.zeros(len(sources) + 1, np.int64)
                points, distances = own.pairs
                lists = Neighbors(starts, points, distances)
                done = search_within(self._incoming, sources, bounds, radii, point_at, *own.scratch, lists)
                size, sources = int(starts[done]), sources[done:]
                parts.append(Neighbors(starts[: done + 1].copy(), points[:size].copy(), distances[:size].copy()))
                with lock:
                    listed += size
                if limit is not None and listed > limit:
                    raise TooManyNeighbors
            return parts

        # The first list tells how far a search goes.
        first, rest = search(sites[:1]), sites[1:]
        work = self.pair_work * (listed + 1) * self.n_sites / max(len(self), 1)
        shares = run_slices(lambda part: search(rest[part]), len(rest), work, longest=_SEARCHES_AT_ONCE)
        return first + [lists for share in shares for lists in share]

    def distances(self, centers: Centers, rows: Ints | None = None) -> Floats:
        nodes, places = np.unique(self.rows if rows is None else self.rows[rows], return_inverse=True)
        targets, block = self._at(nodes), np.full((len(centers), len(nodes)), np.inf)
        step = max(_LEAST_CENTERS_AT_ONCE, _DISTANCES_AT_ONCE // max(len(nodes), 1))
        for start in range(0, len(centers), step):
            lists = targets.neighbors(centers[start : start + step], np.full(len(nodes), np.inf))
            block[start + lists.owners(), lists.points] = lists.values
        return block.T[places]

    def distances_from(self, rows: Ints, centers: Centers) -> Floats:
        if len(centers) <= len(rows):
            return super().distances_from(rows, centers)
        return self._reversed(centers).distances(self.rows[rows]).T

    def _reversed(self, nodes: Ints) -> Graph:
        targets = self._at(nodes)
        targets._incoming, targets._outgoing = self._outgoing, self._incoming
        return targets

    def sites_within(self, sites: Ints, radius: float, limit: int) -> Neighbors:
        """For each point, which of these sites are near it. Paths are added up from its end, so rounding may differ."""
        return self._reversed(sites).neighbors(self.rows, np.full(len(sites), radius), limit=limit)

    def in_degrees(self) -> Ints:
        """For each node, how many edges lead to it."""
        return np.diff(self._incoming.starts)

    def adjacent_weights(self, weights: Floats) -> Floats:
        """For each node, the weight of the points that have an edge to it."""
        at_nodes = totals_by(self.rows, weights, self.n_sites)
        return totals_by(self._incoming.owners(), at_nodes[self._incoming.points], self.n_sites)

    def islands(self) -> Ints:
        """For each point, the number of its connected component. The directions of edges are ignored."""
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import connected_components

        starts, ends, _ = self._incoming
        links = csr_array((np.ones(len(ends)), ends, starts), shape=(self.n_sites, self.n_sites), copy=True)
        return connected_components(links, directed=False)[1][self.rows]

    def contracted(self, landmarks: Ints) -> tuple[Graph, Labels, Floats]:
        """The graph with every node merged into its nearest landmark; and each point's landmark and distance."""
        labels, distances = self._at(self._nodes).nearest_keys(landmarks, 1)
        cells, offsets = labels[:, 0], distances[:, 0]
        heads, tails, lengths = self._incoming.owners(), self._incoming.points, self._incoming.values
        crosses = (cells[tails] != cells[heads]) & (cells[heads] >= 0)
        heads, tails = heads[crosses], tails[crosses]
        pairs = cells[tails].astype(np.int64) * len(landmarks) + cells[heads]
        pairs, places = np.unique(pairs, return_inverse=True)
        shortest = np.full(len(pairs), np.inf)
        np.minimum.at(shortest, places, offsets[tails] + lengths[crosses] + offsets[heads])
        edges = Edges(pairs // len(landmarks), pairs % len(landmarks), shortest, len(landmarks), None)
        coarse = Graph(edges, directed=True)
        return coarse, cells[self.rows], offsets[self.rows]

    def _at(self, nodes: Ints) -> Graph:
        part = self.take(np.empty(0, np.int64))
        part.rows = part.own_sites = nodes
        part.ids = None if self.site_ids is None else self.site_ids[nodes]
        return part

    def like(self, rows: Any) -> Space:
        raise ValueError("Nodes are given as positions or as a mask. For names, use graph.index_of(names).")

    def _read(self, new: Any) -> Graph:
        if isinstance(new, Graph):
            if new.n_sites != self.n_sites:
                raise ValueError(f"This graph has {new.n_sites:,} nodes, but the clustered one has {self.n_sites:,}.")
            return new
        if isinstance(new, str) or not hasattr(new, "__len__") or is_sparse(new):
            raise TypeError("For a graph, pass a list of nodes: their positions, or names that are not integers.")
        nodes = as_names(new)
        if nodes.dtype.kind not in "iu":
            return self._at(self.index_of(nodes))
        if len(outside := nodes[(nodes < 0) | (nodes >= self.n_sites)]):
            raise ValueError(f"There is no node at position {listing(outside)}. For names, use graph.index_of(names).")
        return self._at(nodes.astype(np.int64))

    def predictor(self, centers: Centers) -> Predictor:
        return Predictor(self._read, None, centers)
