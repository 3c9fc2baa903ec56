"""Neighbour lists for any number of sites, a few sites at a time, so that memory stays linear."""

from collections.abc import Iterator

from foci.arrays import Floats, Ints
from foci.budget import Budget
from foci.spaces.base import Neighbors, Space, TooManyNeighbors

_PAIRS_AT_ONCE = 1 << 20
_SECONDS_AT_ONCE = 0.1


def neighbor_batches(space: Space, sites: Ints, radii: Floats) -> Iterator[Neighbors]:
    """`space.neighbors(sites, radii)` in consecutive pieces, each small and quick."""
    limit = max(_PAIRS_AT_ONCE, 4 * len(space))
    done, count = 0, 1
    while done < len(sites):
        clock = Budget()
        try:
            batch = space.neighbors(sites[done : done + count], radii, limit=limit)
        except TooManyNeighbors:
            count = max(count // 4, 1)
            continue
        done += count
        room = min(limit / (2 * len(batch.points) + 1), _SECONDS_AT_ONCE / (clock.elapsed + 1e-9), 8)
        count = max(int(count * room), 1)
        yield batch
