"""The inner loops of the exact p-swap search, over lists of the (site, point) pairs that are cheap enough to matter."""

from typing import NamedTuple

from foci.arrays import Floats, Ints, Labels
from foci.kernels.compile import kernel, step


class CostLists(NamedTuple):
    """A sparse table of costs: row r has the entries starts[r]:starts[r + 1]."""

    starts: Ints
    columns: Labels
    costs: Floats


@step
def _gain(by_site: CostLists, paid: Floats, site: int) -> float:
    gain = 0.0
    for entry in range(by_site.starts[site], by_site.starts[site + 1]):
        gain += max(paid[by_site.columns[entry]] - by_site.costs[entry], 0.0)
    return gain


@kernel
def single_gains(by_site: CostLists, paid: Floats, sites: Ints, gains: Floats) -> None:
    """What opening each of `sites` alone would save, where point i now pays paid[i]."""
    for position in range(len(sites)):
        gains[position] = _gain(by_site, paid, sites[position])


@kernel
def add_orphan_gains(by_point: CostLists, orphans: Ints, paid_before: Floats, paid: Floats, gains: Floats) -> None:
    """Raise every site's gain by what it saves of the rise in the orphans' costs."""
    for point in orphans:
        for entry in range(by_point.starts[point], by_point.starts[point + 1]):
            gains[by_point.columns[entry]] += max(paid[point] - max(by_point.costs[entry], paid_before[point]), 0.0)


@kernel
def next_pair(
    by_site: CostLists, paid: Floats, sites: Ints, gains: Floats, needed: float, cursor: Ints, scratch: Floats
) -> bool:
    """Advance `cursor`, two positions in `sites`, to the next pair that saves more than `needed`.

    `gains` are the single gains, descending, and `scratch` is a copy of `paid`. False means that the cursor has stopped
    for a rest, or past the end.
    """
    first, second = cursor[0], cursor[1]
    work = 0
    while first + 1 < len(sites) and gains[first] + gains[first + 1] > needed:
        if work > 20_000_000:
            cursor[0], cursor[1] = first, first
            return False
        entries = range(by_site.starts[sites[first]], by_site.starts[sites[first] + 1])
        for entry in entries:
            scratch[by_site.columns[entry]] = min(paid[by_site.columns[entry]], by_site.costs[entry])
        missing = needed - gains[first]
        for second in range(second + 1, len(sites)):  # noqa: B020
            if gains[second] <= missing:
                break
            if _gain(by_site, scratch, sites[second]) > missing:
                cursor[0], cursor[1] = first, second
                return True
            work += by_site.starts[sites[second] + 1] - by_site.starts[sites[second]]
        for entry in entries:
            scratch[by_site.columns[entry]] = paid[by_site.columns[entry]]
        first = second = first + 1
    cursor[0] = len(sites)
    return False
