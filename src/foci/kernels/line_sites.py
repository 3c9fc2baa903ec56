"""The greedy cover of a line on which some values are only sites, and need no covering."""

from foci.arrays import Floats, Ints
from foci.kernels.compile import kernel
from foci.kernels.line import _last_within


@kernel
def cover_from_sites(values: Floats, next_point: Ints, radius: float, cuts: Ints, middles: Ints) -> int:
    """As `line.cover`. `next_point[j]` is the first value from j on that needs covering, or the number of values."""
    count = 0
    cuts[0] = next_point[0]
    while cuts[count] < len(values) and count < len(middles):
        middles[count] = _last_within(values, cuts[count], radius, False)
        cuts[count + 1] = next_point[1 + _last_within(values, middles[count], radius, False)]
        count += 1
    return count
