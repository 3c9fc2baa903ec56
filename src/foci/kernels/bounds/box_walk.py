"""A walk over a tree of boxes, which bounds the gain g(c) = Σ w·max(0, λ − |x − c|²) over all of space.

In a box, a point's term is zero throughout, or positive throughout, or else lies below its chord, taken as a function
of |x − c|². What is left is a concave quadratic in c, whose peak in the box is at a clamped mean.

Coordinates are taken from the box's low corner, so no term exceeds a small multiple of the point's w·λ. That is
what keeps rounding within the checker's margin, however far the data lies from the origin.
"""

from typing import NamedTuple

import numpy as np

from foci._support.arrays import Array, Floats, Ints
from foci.kernels.compile import kernel, step

MAX_DEPTH = 512
ROOT = 1  # depth 0 stands for the root's parent
FINISHED = 0
BROKEN = -1
LEAF = -1  # a tree lists its boxes depth first, each as LEAF or as the axis along which it is halved
WORK_PER_CALL = 200_000  # points visited before returning to Python
WORK_PER_BOX = 10  # in points visited


class Walk(NamedTuple):
    """The boxes on the path from the root, one for each depth."""

    table: Floats
    """A row for each point: its coordinates, weight and multiplier. Walking reorders the rows."""
    low: Floats
    high: Floats
    cut_axis: Ints
    is_upper_half: Array
    undecided: Ints
    """How many rows, at the top of the table, gain in only some of the box."""
    settled: Floats
    """The sum over points that gain in all of the box, as (s, W, a): a + 2·s·t − W·|t|² at c = low + t."""
    quadratic: Floats
    """The same with the chords added, for the current box."""
    peak: Floats
    """The t at which that is largest."""


def start_walk(points: Floats, weights: Floats, multipliers: Floats) -> Walk:
    """Stand at the points' bounding box. Outside it no gain is higher, as clamping c brings it nearer every point."""
    depths, dimension = MAX_DEPTH + 1, points.shape[1]
    return Walk(
        table=np.ascontiguousarray(np.column_stack([points, weights, multipliers])),
        low=np.tile([column.min() for column in points.T], (depths, 1)),
        high=np.tile([column.max() for column in points.T], (depths, 1)),
        cut_axis=np.zeros(depths, np.int64),
        is_upper_half=np.zeros(depths, bool),
        undecided=np.full(depths, len(points), np.int64),
        settled=np.zeros((depths, dimension + 2)),
        quadratic=np.zeros(dimension + 2),
        peak=np.zeros(dimension),
    )


@step
def _inherit_settled(walk: Walk, depth: int) -> None:
    d = len(walk.peak)
    weight, constant = walk.settled[depth - 1, d], walk.settled[depth - 1, d + 1]
    for axis in range(d):
        shift = walk.low[depth, axis] - walk.low[depth - 1, axis]
        moment = walk.settled[depth - 1, axis]
        constant += (2 * moment - weight * shift) * shift
        walk.settled[depth, axis] = moment - weight * shift
    walk.settled[depth, d], walk.settled[depth, d + 1] = weight, constant


@step
def _add_term(quadratic: Floats, point: Floats, low: Floats, weight: float, height: float) -> None:
    """Add weight·(height − |point − c|²)."""
    d = len(low)
    for axis in range(d):
        offset = point[axis] - low[axis]
        quadratic[axis] += weight * offset
        height -= offset * offset
    quadratic[d] += weight
    quadratic[d + 1] += weight * height


@step
def bound_box(walk: Walk, depth: int) -> float:
    """An upper bound on the gain within the box at this depth."""
    d = len(walk.peak)
    table, low, high, quadratic = walk.table, walk.low[depth], walk.high[depth], walk.quadratic
    _inherit_settled(walk, depth)
    for term in range(d + 2):
        quadratic[term] = 0.0
    undecided = 0
    for row in range(walk.undecided[depth - 1]):
        near = far = 0.0
        for axis in range(d):
            below, above = low[axis] - table[row, axis], table[row, axis] - high[axis]
            gap, span = max(max(below, above), 0.0), min(below, above)
            near += gap * gap
            far += span * span
        weight, multiplier = table[row, d], table[row, d + 1]
        if far <= multiplier:
            _add_term(walk.settled[depth], table[row], low, weight, multiplier)
        elif near < multiplier:
            _add_term(quadratic, table[row], low, weight * ((multiplier - near) / (far - near)), far)
            for column in range(d + 2):
                table[row, column], table[undecided, column] = table[undecided, column], table[row, column]
            undecided += 1
    walk.undecided[depth] = undecided

    for term in range(d + 2):
        quadratic[term] += walk.settled[depth, term]
    weight, bound = quadratic[d], quadratic[d + 1]
    for axis in range(d):
        t = min(max(quadratic[axis] / weight, 0.0), high[axis] - low[axis]) if weight > 0 else 0.0
        walk.peak[axis] = t
        bound += (2 * quadratic[axis] - weight * t) * t
    return bound


@step
def next_box(walk: Walk, depth: int, split: int) -> int:
    """Halve the box along axis `split` and enter the lower half; from a LEAF, go to the next upper half.

    Returns the new depth.
    """
    if split != LEAF:
        depth += 1
        walk.cut_axis[depth] = split
    else:
        while walk.is_upper_half[depth]:
            depth -= 1
        if depth == ROOT:
            return FINISHED
    walk.is_upper_half[depth] = split == LEAF
    low, high = walk.low[depth], walk.high[depth]
    for axis in range(len(low)):
        low[axis], high[axis] = walk.low[depth - 1, axis], walk.high[depth - 1, axis]
    axis = walk.cut_axis[depth]
    (low if walk.is_upper_half[depth] else high)[axis] = (low[axis] + high[axis]) / 2
    return depth


@kernel
def follow_tree(walk: Walk, splits: Array, depth: int, box: int, highest: float) -> tuple[int, int, float]:
    """Visit some more boxes, keeping the highest bound of any leaf. Returns the last three arguments, updated."""
    work = 0
    while depth != FINISHED and work < WORK_PER_CALL:
        if box == len(splits) or (splits[box] != LEAF and depth == MAX_DEPTH):
            return BROKEN, box, highest
        work += walk.undecided[depth - 1] + WORK_PER_BOX
        bound = bound_box(walk, depth)
        if not abs(bound) < np.inf:
            return BROKEN, box, highest
        if splits[box] == LEAF:
            highest = max(highest, bound)
        depth = next_box(walk, depth, splits[box])
        box += 1
    return depth, box, highest
