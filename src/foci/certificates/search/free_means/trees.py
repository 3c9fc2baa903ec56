"""Growing a tree of boxes over given multipliers, to bound the highest gain and to find centres that gain much."""

from typing import NamedTuple

import numpy as np

from foci._support.arrays import Array, Floats
from foci.certificates.search.proofs import Clock
from foci.certificates.search.tuning import TUNING
from foci.kernels.bounds.box_search import grow_tree
from foci.kernels.bounds.box_walk import FINISHED, ROOT, Walk

_BOXES_PER_CALL = 8192
_CALLS_PER_THINNING = 64


class Tree(NamedTuple):
    splits: Array
    highest: float
    """No centre gains more."""
    peaks: Floats
    """If collected, centres that gain more than the level."""


def grow(walk: Walk, level: float, slack: float, clock: Clock, seconds: float, peaks_wanted: int = 0) -> Tree:
    """A whole tree in about `seconds`. When they run short the slack widens, so the rest is coarse but still true."""
    dimension = len(walk.peak)
    splits, found = np.empty(_BOXES_PER_CALL, np.int8), np.empty((_BOXES_PER_CALL, dimension + 1))
    chunks, peaks = [], [found[:0]]
    # As shares of its time: when the tree next accepts looser boxes so as to finish, and when it is late.
    next_widening, overdue = TUNING.tree_time
    start = clock.now
    depth = ROOT
    highest = 0.0
    n_boxes = 0
    while depth != FINISHED:
        depth, level, bound, boxes, count = grow_tree(walk, depth, level, slack, peaks_wanted > 0, splits, found)
        chunks.append(splits[:boxes].copy())
        peaks.append(found[:count].copy())
        highest = max(highest, bound)
        n_boxes += boxes
        if len(peaks) > _CALLS_PER_THINNING:
            peaks = [_thinned(peaks, peaks_wanted)]
        used = max((clock.now - start) / max(seconds, 1e-9), n_boxes / TUNING.most_boxes)
        if used >= overdue:
            slack = np.inf
        while next_widening < used < overdue:
            slack *= 2
            next_widening += (overdue - next_widening) / 4
    return Tree(np.concatenate(chunks), highest, _thinned(peaks, peaks_wanted)[:, :dimension])


def _thinned(peaks: list[Floats], count: int) -> Floats:
    """The highest peak from each of `count` stretches of the walk, so that no region crowds out the others."""
    together = np.concatenate(peaks)
    if len(together) <= count:
        return together
    stretches = np.arange(len(together)) * count // len(together)
    ranked = np.lexsort((-together[:, -1], stretches))
    return together[ranked[np.searchsorted(stretches, np.arange(count))]]
