"""One round of a search for multipliers: cap them, list the pairs that cost less than the caps, ascend, move the caps.

The default k-median and the certificates differ in which sites they list, and in what they do between rounds.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Floats
from foci.kernels.lists import Neighbors
from foci.lagrangian.ascent import AscentStep, ascend

WHOLE_SLACK = 0.99
"""Where costs are whole numbers, a bound this far below a cost is rounded up to it."""
_PRESSED_MOVES = 3  # how many times as far a cap moves if its multiplier has reached it
_MISSING_SECOND_COST = 3  # in mean costs above the nearest
_FIRST_LOOK = 64  # costs


class TrustRegion(NamedTuple):
    """Where a round starts, and how far it may go."""

    multipliers: Floats
    caps: Floats
    """The pairs that cost more than a point's cap are not listed, so its multiplier may not pass it."""
    first_step: float

    def ascend(self, lists: Neighbors, k: int, steps: int, seconds: float) -> Iterator[AscentStep]:
        return ascend(lists, self.multipliers, self.caps, k, self.first_step, steps, seconds)

    def moved_to(self, multipliers: Floats, ceilings: Floats, rise: float, step: float, near: float) -> "TrustRegion":
        """With caps the share `rise` above these multipliers, or more where they passed `near` times their cap."""
        rises = rise * np.where(multipliers > near * self.caps, _PRESSED_MOVES, 1)
        return TrustRegion(multipliers, np.minimum(multipliers * (1 + rises), ceilings), step)


def second_costs(nearest: Floats, second: Floats, is_usable: np.ndarray, weights: Floats) -> Floats:
    """Each point's cost at its second centre, with a guess where that is 0 or out of reach."""
    typical = nearest.sum() * (weights / weights.sum())
    return np.where(is_usable & (second > 0), second, nearest + _MISSING_SECOND_COST * typical)


def first_multipliers(nearest: Floats, second: Floats) -> Floats:
    """If the centres are optimal and the relaxation is tight, a point's multiplier is between its two lowest costs."""
    return (2 * nearest + second) / 3


def are_whole(costs: Floats, tolerance: float) -> bool:
    """Whether these finite costs are whole numbers, to a relative tolerance. The first few usually show if not."""
    for some in (costs.flat[:_FIRST_LOOK], costs):
        rounded = np.rint(some)
        if not np.all(np.abs(some - rounded) <= tolerance * rounded):
            return False
    return True
