"""Lower bounds on Euclidean k-means and k-median when each centre is known to lie in its own box."""

import math

import numpy as np

from foci._support.arrays import Floats
from foci.kernels.compile import kernel, step

SCRATCH_PER_POINT = 9
_ROUNDING = 1e-15  # a few roundings of float64, for each term of a sum


@step
def _rank_boxes(columns: Floats, caps: Floats, middles: Floats, halves: Floats, scratch: Floats) -> None:
    """Squared distances: to each point's nearest box, its far corner and its middle, the next box, and any middle."""
    near, far, middle, second, owner, served = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4], scratch[5]
    box_near, box_far, box_middle = scratch[6], scratch[7], scratch[8]
    for i in range(len(caps)):
        near[i], second[i], served[i] = np.inf, caps[i], caps[i]
    for box in range(len(middles)):
        for i in range(len(caps)):
            box_near[i] = box_far[i] = box_middle[i] = 0.0
        for column in range(len(columns)):
            values, at, half = columns[column], middles[box, column], halves[box, column]
            for i in range(len(caps)):
                offset = abs(values[i] - at)
                box_near[i] += max(offset - half, 0.0) ** 2
                box_far[i] += (offset + half) ** 2
                box_middle[i] += offset * offset
        for i in range(len(caps)):
            second[i], served[i] = min(second[i], max(near[i], box_near[i])), min(served[i], box_middle[i])
        for i in range(len(caps)):
            if box_near[i] < near[i]:
                near[i], far[i], middle[i], owner[i] = box_near[i], box_far[i], box_middle[i], box


@kernel
def bound_tuples(
    columns: Floats,
    weights: Floats,
    caps: Floats,
    is_squared: bool,
    middles: Floats,
    halves: Floats,
    scratch: Floats,
    moments: Floats,
    found: Floats,
) -> None:
    """For each tuple of boxes, a lower bound, and the cost at their middles.

    `caps` are the squared distances to the nearest fixed centre.
    A point pays at least the lesser of its cost at the centre in its nearest box and its cost at the next box. That is
    concave in the squared distance, so it is above its chord; and the sum of a box's chords is least at a clamped mean.
    """
    width = len(columns)
    for node in range(len(middles)):
        _rank_boxes(columns, caps, middles[node], halves[node], scratch)
        for box in range(len(moments)):
            for column in range(width + 1):
                moments[box, column] = 0.0
        bound = cost = size = 0.0
        for i in range(len(weights)):
            near, far, served, box = scratch[0, i], scratch[1, i], scratch[5, i], int(scratch[4, i])
            least, most = min(near, scratch[3, i]), min(far, scratch[3, i])
            if not is_squared:
                least, most, served = math.sqrt(least), math.sqrt(most), math.sqrt(served)
            slope = weights[i] * (most - least) / (far - near) if far > near else 0.0
            bound += weights[i] * least + slope * (scratch[2, i] - near)
            cost += weights[i] * served
            size += weights[i] * most + slope * far
            moments[box, width] += slope
            for column in range(width):
                moments[box, column] += slope * (columns[column, i] - middles[node, box, column])
        for box in range(len(moments)):
            for column in range(width if moments[box, width] else 0):
                half, pull, mass = halves[node, box, column], moments[box, column], moments[box, width]
                shift = min(max(pull / mass, -half), half)
                bound += shift * (mass * shift - 2 * pull)
        found[node, 0], found[node, 1] = bound - _ROUNDING * (len(weights) + 16 * width) * size, cost
