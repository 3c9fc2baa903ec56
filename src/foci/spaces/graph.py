"""Nodes under the length of the shortest path."""

from __future__ import annotations

import math
import threading
from contextvars import copy_context
from functools import cached_property
from typing import Any

import numpy as np

from foci._support.arrays import Centers, Floats, Ints, Labels, by_label, is_among, totals_by
from foci._support.threads import checkpoint, run_slices
from foci.kernels.distance.paths import (
    new_ball,
    new_heap,
    search_within,
    spread_radii,
)
from foci.kernels.lists import Neighbors, joined
from foci.spaces.assignment import Anchors, Assignment
from foci.spaces.base import Predictor, Space, TooManyNeighbors
from foci.spaces.center_search import EDGES_AT_ONCE, CenterSearch
from foci.spaces.inputs.edges import Edges, from_arrays, from_networkx, from_sparse
from foci.spaces.inputs.names import as_names, listing, row_names
from foci.spaces.inputs.numbers import is_sparse
from foci.spaces.listed import ListedSpace
from foci.spaces.matrix import Computed
from foci.spaces.objectives import Objective
from foci.spaces.path_assignment import PathAssignment

SMALL_GRAPH = 2048
"""Up to this many nodes, searches work on a table of all paths (32 MB)."""

_CLUSTERS_SEARCHED = 2.5  # a search for the points that a site would take covers about this many clusters
_FEW_NEW_CENTERS = 4  # with this many old centres for each new one, the new are searched from one by one
_EDGE_WORK = 8  # rough nanoseconds for a search to pass an edge or a node
_PICKING_PASSES = 4  # over all edges, that farthest-first makes between merges where some nodes are no points
_EXACT_SUMS = 2.0**53  # whole numbers add up without rounding below this
_LISTED_AT_ONCE = 1 << 20  # pairs
_SEARCHES_AT_ONCE = 4096
_MOST_SHARED_WORK = 1e10  # searches look at the clock themselves, so more work needs no more tasks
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

    @property
    def _is_whole(self) -> bool:
        """Whether the points are all the nodes, in order."""
        return self.rows is self._nodes

    @cached_property
    def _most_edges(self) -> int:
        """That lead to one node, or from one."""
        return int(max(np.diff(edges.starts).max() for edges in (self._incoming, self._outgoing)))

    @cached_property
    def _adds_exactly(self) -> bool:
        """Whether no path's length is rounded."""
        lengths = self._incoming.values
        return bool(lengths.max(initial=0) < _EXACT_SUMS / self.n_sites and np.all(lengths == np.floor(lengths)))

    def assign(self, centers: Centers, objective: Objective, weights: Floats, depth: int = 1) -> Assignment:
        return PathAssignment(self, centers, objective, weights, depth)

    def nearest_keys(self, centers: Centers, depth: int) -> tuple[Labels, Floats]:
        labels, distances = np.full((self.n_sites, depth), -1, np.int32), np.full((self.n_sites, depth), np.inf)
        CenterSearch(self, labels, distances).open(centers, 0)
        return (labels, distances) if self._is_whole else (labels[self.rows], distances[self.rows])

    def merge(self, centers: Centers, first: int, labels: Labels, keys: Floats) -> None:
        if self._is_whole:
            CenterSearch(self, labels, keys).open(centers, first)
        elif first and len(centers) - first <= min(self.centers_at_once, first // _FEW_NEW_CENTERS):
            super().merge(centers, first, labels, keys)
        else:
            labels[:], keys[:] = self.nearest_keys(centers, labels.shape[1])

    def add_farthest(self, centers: Ints, labels: Labels, keys: Floats, count: int, stop_key: float) -> Ints:
        stop_key = min(stop_key, np.nextafter(keys[:, 0].max(), 0))  # one pick is owed
        if self._is_whole:
            picks = CenterSearch(self, labels, keys).open_farthest(len(centers), count, stop_key, 0)
            return np.concatenate([centers, picks])
        # The bounds and the merge each take a search, so more picks are made between them.
        work = _PICKING_PASSES * len(self._incoming.points)
        picks = self._search_within(keys[:, 0]).open_farthest(0, count, stop_key, work)
        centers = np.concatenate([centers, picks])
        self.merge(centers, len(centers) - len(picks), labels, keys)
        return centers

    def add_uncovered(self, centers: Ints, labels: Labels, keys: Floats, radius: float) -> Ints:
        """As `add_farthest` until all is within the radius, but by falling degree, and with no search going beyond."""
        order = self.nodes_by_degree[is_among(self.nodes_by_degree, self.rows, self.n_sites)]
        # Even the least number beyond the radius keeps a search out.
        np.minimum(keys, np.nextafter(radius, np.inf), out=keys)
        if self._is_whole:
            return np.concatenate(
                [centers, CenterSearch(self, labels, keys).open_uncovered(len(centers), order, radius)]
            )
        centers = np.concatenate([centers, self._search_within(keys[:, 0]).open_uncovered(0, order, radius)])
        labels[:], keys[:] = self.nearest_keys(centers, 1)
        return centers

    def _search_within(self, radii: Floats) -> CenterSearch:
        """A node that is no point gets a bound, past which a search through it would bring no point nearer."""
        distances = self._bounds(radii)
        distances[self.rows] = radii
        return CenterSearch(self, np.full((self.n_sites, 1), -1, np.int32), distances[:, None])

    def _bounds(self, radii: Floats) -> Floats:
        """For each node, a distance past which no path through it reaches a point within that point's radius."""
        if np.all(radii == np.inf):
            return np.full(self.n_sites, np.inf)
        bounds = np.full(self.n_sites, -1.0)
        bounds[self.rows] = radii
        # Slack on each edge keeps rounding from spreading; no path has more edges than there are nodes.
        slack = 1e-14 * np.max(radii, where=radii < np.inf, initial=0)
        heap = new_heap(2 * (len(self._outgoing.points) + self.n_sites))
        size = spread = 0
        while size or spread < len(self):
            checkpoint()
            size, spread = spread_radii(self._outgoing, self.rows, bounds, slack, heap, size, spread, EDGES_AT_ONCE)
        with np.errstate(over="ignore"):
            return bounds + 2 * slack * self.n_sites

    def neighbor_batches(
        self, sites: Ints, radii: Floats, *, limit: int | None = None, near: Anchors | None = None
    ) -> list[Neighbors]:
        return self._searched(sites, radii, limit, math.inf)[0]

    def within(self, sites: Ints, radius: float, limit: int, most_work: float) -> tuple[Neighbors, float]:
        """As `neighbors`, and the work that it took. Around hubs no formula foresees that, so it is limited too."""
        batches, work = self._searched(sites, np.full(len(self), radius), limit, most_work)
        return joined(batches), work

    def _searched(
        self, sites: Ints, radii: Floats, limit: int | None, most_work: float
    ) -> tuple[list[Neighbors], float]:
        bounds, point_at = self._bounds(radii), np.full(self.n_sites, -1, np.int32)
        point_at[self.rows] = np.arange(len(self))
        sites, radii = np.array(sites, np.int64), np.array(radii, np.float64)
        lock, own = threading.Lock(), threading.local()
        caller, has_failed = copy_context(), threading.Event()
        listed = spent = 0

        def search(sources: Ints) -> list[Neighbors]:
            """One search can take seconds, so every thread looks at the caller's clock, and stops if another has."""
            try:
                return lists_from(sources)
            except BaseException:
                has_failed.set()
                raise

        def lists_from(sources: Ints) -> list[Neighbors]:
            nonlocal listed, spent
            if not hasattr(own, "ball"):  # as large as the graph, so each thread makes it once
                capacity = len(self) + min(len(sites) * len(self), _LISTED_AT_ONCE)
                own.ball = new_ball(self.n_sites, len(self._incoming.points))
                own.pairs = np.empty(capacity, np.int32), np.empty(capacity)
            parts: list[Neighbors] = []
            while len(sources):
                starts, points, distances = lists = Neighbors(np.zeros(len(sources) + 1, np.int64), *own.pairs)
                done = 0
                while not done or own.ball.is_unfinished:
                    if has_failed.is_set():
                        return []
                    caller.copy().run(checkpoint)
                    done = search_within(
                        self._incoming, sources, done, bounds, radii, point_at, own.ball, EDGES_AT_ONCE, lists
                    )
                    with lock:
                        spent += _EDGE_WORK * int(own.ball.work[0])
                    if spent > most_work:
                        raise TooManyNeighbors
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
        work = min(work, _MOST_SHARED_WORK / len(sites)) if len(rest) else 0
        shares = run_slices(lambda part: search(rest[part]), len(rest), work, longest=_SEARCHES_AT_ONCE)
        return first + [lists for share in shares for lists in share], spent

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

    def sites_within(self, sites: Ints, radius: float, limit: int, most_work: float) -> tuple[Neighbors, float]:
        """For each point, which of these sites are near it. Paths are added up from its end, so rounding may differ."""
        return self._reversed(sites).within(self.rows, radius, limit, most_work)

    @cached_property
    def nodes_by_degree(self) -> Ints:
        """Those with the most edges in come first, and equals are in order."""
        degrees = np.diff(self._incoming.starts)
        ranks = np.cumsum(np.bincount(degrees) > 0)  # distinct degrees are few, so their ranks sort by radix
        return by_label(ranks[-1] - ranks[degrees], ranks[-1])

    @cached_property
    def hubs(self) -> Ints:
        """The nodes with more edges in than the median, in the same order."""
        degrees = np.diff(self._incoming.starts)
        return self.nodes_by_degree[: np.count_nonzero(degrees > np.median(degrees))]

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

    def contracted(self, landmarks: Ints) -> tuple[Graph, Labels]:
        """The graph with every node merged into its nearest landmark; and each point's landmark."""
        labels, distances = self._at(self._nodes).nearest_keys(landmarks, 1)
        cells, offsets = labels[:, 0], distances[:, 0]
        cells[landmarks] = np.arange(len(landmarks))  # an edge of length 0 must not leave one without a node
        # Taken cell by cell, nearly all the edges between two cells fall into the same part, and become one.
        nodes = by_label(cells + 1, len(landmarks) + 1)[np.count_nonzero(cells < 0) :]
        parts = np.array_split(nodes, len(self._incoming.points) // EDGES_AT_ONCE + 1)
        links = [self._shortest_links(part, cells, offsets) for part in parts]
        tails, heads, lengths = map(np.concatenate, zip(*links, strict=True))
        checkpoint()
        coarse = Graph(Edges(tails, heads, lengths, len(landmarks), None), directed=True)
        return coarse, cells[self.rows]

    def _shortest_links(self, nodes: Ints, cells: Labels, offsets: Floats) -> tuple[Ints, Ints, Floats]:
        """The pairs of cells that the edges into these nodes join, and the shortest way between their landmarks."""
        checkpoint()
        edges = self._incoming.subset(nodes)
        heads, tails = nodes[edges.owners()], edges.points
        crosses = cells[tails] != cells[heads]
        heads, tails = heads[crosses], tails[crosses]
        pairs, places = np.unique(cells[tails].astype(np.int64) * self.n_sites + cells[heads], return_inverse=True)
        shortest = np.full(len(pairs), np.inf)
        np.minimum.at(shortest, places, offsets[tails] + edges.values[crosses] + offsets[heads])
        return pairs // self.n_sites, pairs % self.n_sites, shortest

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
