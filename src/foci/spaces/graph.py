"""Nodes under the length of the shortest path."""

from __future__ import annotations

import threading
from typing import Any

import numpy as np

from foci.arrays import Centers, Floats, Ints, Labels
from foci.kernels.lists import Neighbors, joined
from foci.kernels.paths import Heap, nearest_sources, new_heap, search_within, spread_radii
from foci.kernels.pool import checkpoint, run_slices
from foci.spaces.assignment import Anchors
from foci.spaces.base import Predictor, Space, TooManyNeighbors
from foci.spaces.edges import Edges, from_arrays, from_networkx, from_sparse
from foci.spaces.listed import ListedSpace
from foci.spaces.matrix import Computed
from foci.spaces.names import as_names, listing, row_names
from foci.spaces.numbers import is_sparse

SMALL_GRAPH = 2048
"""Up to this many nodes, searches work on a table of all paths (32 MB)."""


class Graph(ListedSpace):
    """The distance from a node to a centre is that of the shortest path from the one to the other.

    `adjacency` is a SciPy sparse matrix, whose stored entries are the edges' lengths, or a NetworkX graph, with `weight`
    naming the attribute that holds them (None counts hops). A NetworkX graph is as directed as it says, by default.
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
            edges, directed = from_networkx(adjacency, weight), adjacency.is_directed() and directed is not False
        else:
            raise TypeError(
                "A Graph takes a SciPy sparse matrix or a NetworkX graph. "
                "For arrays of edges use Graph.from_edges, and for a table of all distances foci.Matrix."
            )
        self._outgoing, self._incoming = edges.adjacency(bool(directed))
        self.directed, self.is_metric, self.n_sites = bool(directed), not directed, edges.n_nodes
        self.rows = self.own_sites = np.arange(edges.n_nodes)
        self.ids = self.site_ids = row_names(None, edges.names if ids is None else ids, edges.n_nodes)
        self.pair_work = 25 + 2 * len(self._incoming.points) / edges.n_nodes

    @classmethod
    def from_edges(
        cls, sources: Any, targets: Any, lengths: Any = None, directed: bool = False, *, nodes: Any = None
    ) -> Graph:
        """Nodes keep their names, and are numbered in sorted order or in that of `nodes`. Lengths default to 1."""
        return cls(from_arrays(sources, targets, lengths, nodes), directed)

    def listing_work(self, k: int) -> float:
        return self.n_sites * self.pair_work * min(1, 2.5 / k)

    def for_search(self) -> Space:
        return Computed(self) if self.n_sites <= SMALL_GRAPH else self

    def _heap(self, depth: int = 1) -> Heap:
        return new_heap(depth * (len(self._incoming.points) + self.n_sites))

    def nearest_keys(self, centers: Centers, depth: int) -> tuple[Labels, Floats]:
        room = depth
        while True:
            checkpoint()
            labels, distances = np.full((self.n_sites, depth), -1, np.int32), np.full((self.n_sites, depth), np.inf)
            heap = new_heap(room * (len(self._incoming.points) + len(centers)))
            if nearest_sources(self._incoming, np.array(centers), labels, distances, heap):
                return labels.take(self.rows, axis=0), distances.take(self.rows, axis=0)
            room *= 2

    def neighbors(
        self, sites: Ints, radii: Floats, *, limit: int | None = None, near: Anchors | None = None
    ) -> Neighbors:
        bounds, point_at = np.full(self.n_sites, -1.0), np.full(self.n_sites, -1, np.int32)
        bounds[self.rows], point_at[self.rows] = radii, np.arange(len(self))
        if np.all(radii == np.inf):
            bounds.fill(np.inf)
        else:
            # Slack on each edge keeps rounding from spreading; no path has more edges than there are nodes.
            slack = 1e-14 * np.max(radii, where=radii < np.inf, initial=0)
            spread_radii(self._outgoing, bounds, slack, self._heap(2))
            with np.errstate(over="ignore"):
                bounds += 2 * slack * self.n_sites
        sites, radii = np.array(sites, np.int64), np.array(radii, np.float64)
        lock, listed = threading.Lock(), 0

        def search(part: slice) -> Neighbors:
            nonlocal listed
            sources, parts, room = sites[part], [], len(self) + min(len(sites[part]) * len(self), 1 << 20)
            work = np.full(self.n_sites, np.inf), np.empty(self.n_sites + 1, np.uint32), self._heap()
            while len(sources):
                checkpoint()
                lists = Neighbors(np.zeros(len(sources) + 1, np.int64), np.empty(room, np.int32), np.empty(room))
                done = search_within(self._incoming, sources, bounds, radii, point_at, *work, lists)
                size, sources = lists.starts[done], sources[done:]
                parts.append(Neighbors(lists.starts[: done + 1], lists.points[:size], lists.distances[:size]))
                with lock:
                    listed += size
                if limit is not None and listed > limit:
                    raise TooManyNeighbors
            return joined(parts)

        return joined(run_slices(search, len(sites), self.listing_work(len(near.centers) if near else 16)))

    def distances(self, centers: Centers, rows: Ints | None = None) -> Floats:
        nodes, places = np.unique(self.rows if rows is None else self.rows[rows], return_inverse=True)
        targets, block = self._at(nodes), np.full((len(centers), len(nodes)), np.inf)
        step = max(8, (1 << 22) // max(len(nodes), 1))
        for start in range(0, len(centers), step):
            lists = targets.neighbors(centers[start : start + step], np.full(len(nodes), np.inf))
            block[start + lists.owners(), lists.points] = lists.distances
        return block.T[places]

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
        return Predictor(self._read, None, centers, holds_data=True)
