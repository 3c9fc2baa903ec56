"""Moves and exchanges of points between clusters that are costed by their pairs."""

import numpy as np

from foci._support.arrays import Array, Floats, Ints, Labels
from foci.kernels.compile import kernel, step
from foci.kernels.search.draws import next_draw

_MOST_PASSES_PER_POINT = 16  # rounding could make a descent cycle
_TIE_BITS = 20  # of a score, which are random
_MOST_RANDOM_TENURE = 10  # steps; TabuCol adds three fifths of the points in a clash
_STEP_WORK = 20  # nanoseconds, beside its loops


@kernel
def shift_sums(costs: Floats, weights: Floats, left: Labels, joined: Labels, sums: Floats) -> None:
    """sums[i, c] is what point i pays to the members of cluster c. Move some points, whose costs are the columns."""
    for point in range(len(sums)):
        for mover in range(len(weights)):
            amount = weights[mover] * costs[point, mover]
            sums[point, np.uint32(left[mover])] -= amount
            sums[point, np.uint32(joined[mover])] += amount


@step
def _move(costs: Floats, weights: Floats, sums: Floats, labels: Labels, point: int, cluster: int) -> float:
    """Here sums[c, i] lies cluster by cluster. Returns the change in cost."""
    left, joined = sums[labels[point]], sums[cluster]
    row, weight = costs[point], weights[point]
    change = weight * (joined[point] - left[point])
    for other in range(len(row)):
        left[other] -= weight * row[other]
    for other in range(len(row)):
        joined[other] += weight * row[other]
    labels[point] = cluster
    return change


@kernel
def descend(costs: Floats, weights: Floats, sums: Floats, labels: Labels, wanted: Labels, least: float) -> float:
    """Take the `wanted` labels; then move or exchange points while that gains over `least`. Returns the change."""
    count = len(labels)
    change = 0.0
    for point in range(count):
        if wanted[point] != labels[point]:
            change += _move(costs, weights, sums, labels, point, wanted[point])
    for _ in range(_MOST_PASSES_PER_POINT * count):
        before = change
        for point in range(count):
            best = labels[point]
            for cluster in range(len(sums)):
                if sums[cluster, point] < sums[best, point]:
                    best = np.int32(cluster)
            if weights[point] * (sums[labels[point], point] - sums[best, point]) > least:
                change += _move(costs, weights, sums, labels, point, best)
        if change != before:  # exchanges are tried only when no move helps
            continue
        for point in range(count):
            for other in range(point):
                own, theirs = labels[point], labels[other]
                loss = weights[point] * (sums[theirs, point] - sums[own, point])
                loss += weights[other] * (sums[own, other] - sums[theirs, other])
                # Each has counted the other in its new cluster.
                if 2 * weights[point] * weights[other] * costs[point, other] - loss > least and own != theirs:
                    change += _move(costs, weights, sums, labels, point, theirs)
                    change += _move(costs, weights, sums, labels, other, own)
        if change == before:
            break
    return change


@kernel
def recolor(clashes: Array, labels: Labels, counts: Labels, barred: Ints, draw: int, work: int) -> int:
    """Move points until no two that clash share a cluster, or the work is spent. Returns the work left.

    Each step makes the best move of a point in a clash, even a bad one, and bars its way back for a while (TabuCol;
    Hertz and de Werra, 1987). counts[c, i] and barred[c, i] start at 0.
    """
    k, size = counts.shape
    for point in range(size):
        joined, row = counts[labels[point]], clashes[point]
        for other in range(size):
            joined[other] += row[other]
    now = 0
    while work > 0:
        now += 1
        clashing = 0
        mover, target, best = -1, 0, 1 << 62
        for point in range(size):
            own = labels[point]
            if counts[own, point]:
                clashing += 1
                for cluster in range(k):
                    draw = next_draw(draw)
                    tie_break = draw >> 44 & ((1 << _TIE_BITS) - 1)
                    score = (counts[cluster, point] - counts[own, point]) * (1 << _TIE_BITS) + tie_break
                    if score < best and cluster != own and barred[cluster, point] < now:
                        mover, target, best = point, cluster, score
        if not clashing:
            break
        if mover >= 0:
            left, joined, row = counts[labels[mover]], counts[target], clashes[mover]
            for other in range(size):
                left[other] -= row[other]
                joined[other] += row[other]
            barred[labels[mover], mover] = now + (draw >> 33 & 0xFFFF) % _MOST_RANDOM_TENURE + 3 * clashing // 5
            labels[mover] = target
        work -= _STEP_WORK + size + 2 * clashing * k
    return work
