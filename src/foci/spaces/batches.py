"""Neighbour lists for any number of sites, a few sites at a time, so that memory stays linear."""

from collections.abc import Iterator

import numpy as np

from foci._support.arrays import Floats, Ints
from foci._support.budget import Budget
from foci.kernels.lists import Neighbors, grouped
from foci.spaces.base import Space, TooManyNeighbors
from foci.spaces.graph import Graph

_PAIRS_AT_ONCE = 1 << 20
_LISTS_AT_ONCE = 4  # however many the points, the limit holds this many full lists
_SECONDS_AT_ONCE = 0.1
_FIRST_WORK = 3e6  # nanoseconds
_MOST_GROWTH, _SHRINKING = 8, 4  # of the number of sites, from one batch to the next


def neighbor_batches(space: Space, sites: Ints, radii: Floats) -> Iterator[Neighbors]:
    """`space.neighbors(sites, radii)` in consecutive pieces, each small and quick."""
    limit = max(_PAIRS_AT_ONCE, _LISTS_AT_ONCE * len(space))
    done, count = 0, limit // len(space)
    if not _is_quicker_from_points(space, count, radii):
        count = max(1, min(count, int(_FIRST_WORK / space.listing_work(1))))
    while done < len(sites):
        clock = Budget()
        try:
            batch = _neighbors(space, sites[done : done + count], radii, limit)
        except TooManyNeighbors:
            count = max(count // _SHRINKING, 1)
            continue
        done += count
        growth = min(limit / (2 * len(batch.points) + 1), _SECONDS_AT_ONCE / (clock.elapsed + 1e-9), _MOST_GROWTH)
        count = max(int(count * growth), 1)
        yield batch


def _is_quicker_from_points(space: Space, n_sites: int, radii: Floats) -> bool:
    """Undirected paths are as long one way as the other, so a few points can search for many sites."""
    return isinstance(space, Graph) and not space.directed and len(space) < n_sites and bool(np.all(radii == radii[0]))


def _neighbors(space: Space, sites: Ints, radii: Floats, limit: int) -> Neighbors:
    if not (isinstance(space, Graph) and _is_quicker_from_points(space, len(sites), radii)):
        return space.neighbors(sites, radii, limit=limit)
    near = space._at(sites).neighbors(space.rows, np.full(len(sites), radii[0]), limit=limit)
    return grouped(near.points, near.owners().astype(np.int32), near.values, len(sites))
