"""Every candidate's neighbour list, kept so that later passes of a swap search measure nothing."""

import numpy as np

from foci._support.arrays import Floats, Ints
from foci._support.threads import run_slices
from foci.kernels.lists import Neighbors, joined
from foci.kernels.search.local_search import listed_swap_gains, new_swap_tally
from foci.spaces.assignment import Assignment

MOST_KEPT = 16_000_000
"""Pairs, at 12 bytes each."""


class CandidateLists:
    """A point is listed for the sites that were then nearer than its last known centre. Raises `TooManyNeighbors`."""

    def __init__(self, assignment: Assignment, sites: Ints) -> None:
        self._sites = sites
        rank = assignment.depth - 1
        self._batches = assignment.cost_batches(sites, rank, MOST_KEPT)
        self._starts = np.cumsum([0] + [lists.n_sites for lists in self._batches])
        self._unlisted_costs = assignment.objective.costs(assignment.distances_at(rank), assignment.weights)

    def swap_gains(self, assignment: Assignment, n_fixed: int) -> Floats:
        """At least the gain of each site's best swap: an unlisted pair is taken to cost the least that it could."""
        served, gains = assignment.served(self._unlisted_costs), np.empty(len(self._sites))

        def score(part: slice) -> None:
            for lists, first, stop in zip(self._batches, self._starts, self._starts[1:], strict=False):
                begin, end = max(first, part.start), min(stop, part.stop)
                if begin < end:
                    some = lists._replace(starts=lists.starts[begin - first :])
                    listed_swap_gains(some, served, n_fixed, new_swap_tally(len(assignment)), gains[begin:end])

        run_slices(score, len(gains), 3 * sum(len(lists.points) for lists in self._batches) / len(gains))
        return gains + np.maximum(assignment.costs - self._unlisted_costs, 0).sum()

    def of(self, sites: Ints) -> Neighbors:
        """The lists of some of the sites, which must be ascending."""
        places = np.searchsorted(self._sites, sites)
        runs = np.split(places, np.searchsorted(places, self._starts[1:-1]))
        return joined(
            [lists.subset(run - first) for lists, run, first in zip(self._batches, runs, self._starts, strict=False)]
        )
