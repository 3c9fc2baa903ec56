"""Every candidate's neighbour list, kept so that later passes of a swap search measure nothing."""

import numpy as np

from foci.arrays import Floats, Ints
from foci.kernels.lists import Neighbors
from foci.kernels.local_search import listed_swap_gains, new_tally
from foci.kernels.pool import run_slices
from foci.spaces.assignment import Assignment

MOST_KEPT = 16_000_000
"""Pairs, at 12 bytes each."""


class CandidateLists:
    """Each point is listed for the sites that were then as near as its last known centre. Raises `TooManyNeighbors`."""

    def __init__(self, assignment: Assignment, sites: Ints) -> None:
        self._sites, rank = sites, assignment.depth - 1
        self._lists = assignment.cost_lists(sites, rank, MOST_KEPT)
        self._unlisted_costs = assignment.objective.costs(assignment.distances_at(rank), assignment.weights)

    def swap_gains(self, assignment: Assignment, n_fixed: int) -> Floats:
        """At least the gain of each site's best swap: an unlisted pair is taken to cost the least that it could."""
        served, gains, lists = assignment.served(self._unlisted_costs), np.empty(len(self._sites)), self._lists

        def score(part: slice) -> None:
            listed_swap_gains(
                lists._replace(starts=lists.starts[part.start :]),
                served,
                n_fixed,
                new_tally(len(assignment)),
                gains[part],
            )

        run_slices(score, len(gains), 2 * len(lists.points) / len(gains))
        return gains + np.maximum(assignment.costs - self._unlisted_costs, 0).sum()

    def of(self, sites: Ints) -> Neighbors:
        return self._lists.subset(np.searchsorted(self._sites, sites))
