"""The inner loops of the exact p-swap search, over lists of the (site, point) pairs that are cheap enough to matter."""

import numpy as np

from foci._support.arrays import Floats, Ints, Labels
from foci.kernels.compile import kernel

_ENTRIES_AT_ONCE = 20_000_000


@kernel
def add_orphan_gains(
    starts: Ints, sites: Labels, costs: Floats, orphans: Ints, paid_before: Floats, paid: Floats, gains: Floats
) -> None:
    """Raise every site's gain by what it saves of the rise in the orphans' costs, given each point's list of sites."""
    for point in orphans:
        for pair in range(starts[point], starts[point + 1]):
            gains[sites[pair]] += max(paid[point] - max(costs[pair], paid_before[point]), 0.0)


@kernel
def next_pair(
    starts: Ints,
    points: Labels,
    costs: Floats,
    paid: Floats,
    sites: Ints,
    gains: Floats,
    needed: float,
    cursor: Ints,
    scratch: Floats,
) -> bool:
    """Advance `cursor`, two positions in `sites`, to the next pair that together saves more than `needed`.

    `gains` are the savings of `sites` alone, descending, and `scratch` is a copy of `paid`. False means that the cursor
    is past the end, or has paused so that the caller can look at the clock.
    """
    first, start = cursor[0], cursor[1] + 1
    work = 0
    while first + 1 < len(sites) and gains[first] + gains[first + 1] > needed:
        if work > _ENTRIES_AT_ONCE:
            cursor[0], cursor[1] = first, first
            return False
        served = range(starts[sites[first]], starts[sites[first] + 1])
        for pair in served:
            scratch[points[pair]] = min(paid[points[pair]], costs[pair])
        missing = needed - gains[first]
        for second in range(start, len(sites)):
            if gains[second] <= missing:
                break
            begin, end = starts[sites[second]], starts[sites[second] + 1]
            gain = 0.0
            for entry in range(np.uint64(begin), np.uint64(end)):  # unsigned, to spare the test for negative indices
                gain += max(scratch[np.uint32(points[entry])] - costs[entry], 0.0)
            if gain > missing:
                cursor[0], cursor[1] = first, second
                return True
            work += 1 + end - begin
        for pair in served:
            scratch[points[pair]] = paid[points[pair]]
        first, start = first + 1, first + 2
    cursor[0] = len(sites)
    return False


@kernel
def copy_lists(
    starts: Ints,
    points: Labels,
    costs: Floats,
    sites: Ints,
    paid: Floats,
    new_starts: Ints,
    new_points: Labels,
    new_costs: Floats,
) -> None:
    """Copy the lists of `sites`, without the pairs that would save their point nothing."""
    filled = new_starts[0] = 0
    for position, site in enumerate(sites):
        for pair in range(starts[site], starts[site + 1]):
            new_points[filled], new_costs[filled] = points[pair], costs[pair]
            filled += costs[pair] < paid[points[pair]]
        new_starts[position + 1] = filled
