"""One search of a graph from many centres at once."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from foci._support.arrays import Centers, Floats, Ints, Labels
from foci._support.threads import checkpoint
from foci.kernels.compile import Compiled
from foci.kernels.distance.paths import (
    new_frontier,
    open_centers,
    pick_farthest_nodes,
    pick_uncovered_nodes,
    spread_centers,
)

if TYPE_CHECKING:
    from foci.spaces.graph import Graph

EDGES_AT_ONCE = 1 << 20  # that a search follows between looks at the clock
_PASSES_AT_ONCE = 4  # over all the edges of a small graph, since a step needs room for all that it follows


class CenterSearch:
    """Opens centres, and brings them into every node's list of the nearest. It looks at the clock as it goes."""

    def __init__(self, graph: Graph, labels: Labels, distances: Floats) -> None:
        self._graph, self._labels, self._distances = graph, labels, distances
        self._step = min(EDGES_AT_ONCE, _PASSES_AT_ONCE * (len(graph._incoming.points) + graph.n_sites))
        self._frontier = new_frontier(0)

    def open(self, centers: Centers, first: int) -> None:
        """Open centers[first:]."""
        self._make_room(len(centers) - first)
        open_centers(self._labels, self._distances, self._frontier, np.array(centers, np.int64), first)
        self._finish()

    def open_farthest(self, first_label: int, count: int, radius: float, work: int) -> Ints:
        """Open up to `count` of the farthest points beyond the radius: those of one step, and more while work lasts."""
        nodes = self._graph.rows
        tops, picks = np.full(math.isqrt(len(nodes)), np.inf), np.empty(count, np.int64)
        done = 0
        while done < count and work >= 0:
            found = self._run(pick_farthest_nodes, nodes, tops, radius, first_label + done, picks[done:])
            if not found:
                break
            done += found
            work -= self._step + self._finish()
        return picks[:done]

    def open_uncovered(self, first_label: int, nodes: Ints, radius: float) -> Ints:
        """Open each of these nodes in turn, if it is still beyond the radius."""
        picks = np.empty(len(nodes), np.int64)
        done = 0
        while len(nodes):
            found, passed = self._run(pick_uncovered_nodes, nodes, radius, first_label + done, picks[done:])
            done += found
            nodes = nodes[passed:]
            self._finish()
        return picks[:done]

    def _finish(self) -> int:
        """Empty the frontier, and return the work that it took."""
        work = 0
        while not self._frontier.is_empty:
            work += self._step - self._run(spread_centers)
        return work

    def _run(self, kernel: Compiled, *arguments: Any) -> Any:
        checkpoint()
        self._make_room(1)
        return kernel(self._graph._incoming, self._labels, self._distances, self._frontier, *arguments, self._step)

    def _make_room(self, n_opened: int) -> None:
        """For these centres, and for one step, which ends only after all the edges of a node."""
        self._frontier = self._frontier.with_room(n_opened + self._step + self._graph._most_edges)
