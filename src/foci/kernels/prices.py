"""The two sums of the price ascent, over lists that hold each site's points and their costs."""

import numpy as np

from foci.arrays import Floats, Ints, Labels
from foci.kernels.compile import kernel


@kernel
def sum_gains(starts: Ints, points: Labels, costs: Floats, prices: Floats, gains: Floats) -> None:
    """For each site, the total by which its points' prices exceed their costs there."""
    for site in range(len(gains)):
        total = 0.0
        # Unsigned indices spare the test for negative ones.
        for pair in range(np.uint64(starts[site]), np.uint64(starts[site + 1])):
            total += max(prices[np.uint32(points[pair])] - costs[pair], 0.0)
        gains[site] = total


@kernel
def count_shortfall(
    starts: Ints, points: Labels, costs: Floats, prices: Floats, opened: Ints, shortfall: Floats
) -> None:
    """For each point, one less the number of opened sites that it would pay for: the bound's slope in its price."""
    for point in range(len(shortfall)):
        shortfall[point] = 1.0
    for site in opened:
        for pair in range(np.uint64(starts[site]), np.uint64(starts[site + 1])):
            payer = np.uint32(points[pair])
            shortfall[payer] -= prices[payer] > costs[pair]
