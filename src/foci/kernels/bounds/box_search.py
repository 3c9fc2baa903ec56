"""The search behind the box bound: growing a tree of boxes, and the gains of a finite set of trial centres."""

import numpy as np

from foci._support.arrays import Array, Floats
from foci.kernels.bounds.box_walk import (
    FINISHED,
    LEAF,
    MAX_DEPTH,
    WORK_PER_BOX,
    WORK_PER_CALL,
    Walk,
    bound_box,
    next_box,
)
from foci.kernels.compile import kernel, step
from foci.kernels.lists import Neighbors

_LOOSENESS = 0.5  # a centre far above the level need not be placed finely
BLOCK = 32  # points


@step
def _gain_at_peak(walk: Walk, depth: int) -> float:
    d = len(walk.peak)
    settled, low = walk.settled[depth], walk.low[depth]
    gain = settled[d + 1]
    for axis in range(d):
        gain += (2 * settled[axis] - settled[d] * walk.peak[axis]) * walk.peak[axis]
    for row in range(walk.undecided[depth]):
        surplus = walk.table[row, d + 1]
        for axis in range(d):
            offset = walk.table[row, axis] - low[axis] - walk.peak[axis]
            surplus -= offset * offset
        gain += walk.table[row, d] * max(surplus, 0.0)
    return gain


@step
def _widest_axis(low: Floats, high: Floats) -> int:
    """LEAF if the box is too small to halve."""
    widest = 0
    for axis in range(1, len(low)):
        if high[axis] - low[axis] > high[widest] - low[widest]:
            widest = axis
    return widest if low[widest] < (low[widest] + high[widest]) / 2 < high[widest] else LEAF


@kernel
def grow_tree(
    walk: Walk, depth: int, level: float, slack: float, collect: bool, splits: Array, peaks: Floats
) -> tuple[int, float, float, int, int]:
    """Visit some more boxes, splitting those whose bound is over `slack` above `level`.

    To prove a bound, the level rises to the highest gain seen. To `collect`, it stays, and each leaf that gains more
    adds its centre and gain to `peaks`. Returns the depth, the level, the highest bound of a leaf, and the numbers of
    splits and peaks written.
    """
    d = len(walk.peak)
    work = boxes = found = 0
    highest = 0.0
    while depth != FINISHED and work < WORK_PER_CALL and boxes < len(splits):
        work += walk.undecided[depth - 1] + WORK_PER_BOX
        bound = bound_box(walk, depth)
        split = LEAF
        if bound > level:
            gain = _gain_at_peak(walk, depth)
            if not collect:
                level = max(level, gain)
            if bound > max(level, gain + _LOOSENESS * (gain - level)) + slack and depth < MAX_DEPTH:
                split = _widest_axis(walk.low[depth], walk.high[depth])
            if gain > level and split == LEAF:
                for axis in range(d):
                    peaks[found, axis] = walk.low[depth, axis] + walk.peak[axis]
                peaks[found, d] = gain
                found += 1
        if split == LEAF:
            highest = max(highest, bound)
        splits[boxes] = split
        boxes += 1
        depth = next_box(walk, depth, split)
    return depth, level, highest, boxes, found


@kernel
def list_gainers(
    points: Floats, limits: Floats, low: Floats, high: Floats, block_limits: Floats, trials: Floats, lists: Neighbors
) -> int:
    """List the pairs whose squared distance is under the point's limit, for as many centres as surely fit.

    Each BLOCK of points comes with its bounding box and its largest limit. Returns the number of centres listed.
    """
    size = 0
    for center in range(len(trials)):
        if size + len(points) > len(lists.points):
            return center
        for block in range(len(block_limits)):
            near = 0.0
            for axis in range(points.shape[1]):
                gap = max(max(low[block, axis] - trials[center, axis], trials[center, axis] - high[block, axis]), 0.0)
                near += gap * gap
            if near >= block_limits[block]:
                continue
            for point in range(block * BLOCK, min((block + 1) * BLOCK, len(points))):
                square = 0.0
                for axis in range(points.shape[1]):
                    offset = points[point, axis] - trials[center, axis]
                    square += offset * offset
                lists.points[size], lists.values[size] = point, square
                size += square < limits[point]
        lists.starts[center + 1] = size
    return len(trials)


@kernel
def trial_gains(lists: Neighbors, weights: Floats, multipliers: Floats, gains: Floats) -> None:
    for center in range(len(gains)):
        listed = slice(lists.starts[center], lists.starts[center + 1])
        points, squares = lists.points[listed], lists.values[listed]
        gain = 0.0
        for pair in range(len(points)):
            point = np.uint32(points[pair])  # an unsigned index spares the test for a negative one
            gain += weights[point] * max(multipliers[point] - squares[pair], 0.0)
        gains[center] = gain


@kernel
def spread_to_gainers(lists: Neighbors, multipliers: Floats, amounts: Floats, totals: Floats) -> None:
    """Add each centre's amount to the total of every point that gains from it."""
    for center in range(len(amounts)):
        amount = amounts[center]
        if amount != 0:
            listed = slice(lists.starts[center], lists.starts[center + 1])
            points, squares = lists.points[listed], lists.values[listed]
            for pair in range(len(points)):
                point = np.uint32(points[pair])
                totals[point] += amount * (squares[pair] < multipliers[point])
