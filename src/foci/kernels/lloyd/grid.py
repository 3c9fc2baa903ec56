"""Narrow Euclidean rows, rounded to one grid of int16, on which squared distances are exact and very cheap.

Rounding moves a row by at most its *quantisation error*, so a distance on the grid is within two such errors of the
true one. A grid's table has a column for each row: its coordinates, two to a word, and then half its squared length,
rounded down. Distances here are the roots of half squares.
"""

from typing import Any

import numpy as np

from foci._support.arrays import Array, Floats, Ints, Labels
from foci.kernels.compile import kernel, step
from foci.kernels.instructions import compress, dot_pairs, expand
from foci.kernels.lloyd.means import charge_drift
from foci.kernels.simd import (
    LANES,
    WIDE,
    bits,
    convert,
    count_bits,
    fma,
    greatest,
    least,
    load,
    load_wide,
    lowest_bit,
    maximum,
    minimum,
    rint,
    scratch,
    splat,
    splat_wide,
    sqrt,
    store,
    where,
)

RADIUS = 32_000.0
"""Of the ball that holds every row, so that half a squared distance fits 31 bits."""
MOST_COLUMNS, MOST_CENTERS = 64, 2048
STAGED = 512 + WIDE + LANES
"""Columns of scratch for the points that are looked at together."""

_PANEL_SIZE = MOST_COLUMNS * LANES
_VECTORS_AT_ONCE = 256
_FAR = np.int32(2**31 - 1)
_TERMS = 64  # added in float32 before a sum is widened
_FOUND_SIZE = _TERMS * WIDE
_ROUNDING = 1 + 2.0**-16  # of this many terms
_GAP_ROUNDING = 0.02  # steps of the grid: more than float32 loses of a bound gap in one round


@kernel
def round_rows(
    values: Array, rows: Array, origin: Floats, scale: float, begin: int, end: int, table: Array
) -> tuple[float, float]:
    """Fill columns begin … end − 1, in whole vectors. Returns the largest squared length and squared error.

    The table means nothing unless the length is within `RADIUS`. The columns past the rows are infinitely far.
    """
    width, stride, panel = values.shape[1], table.shape[1], scratch(_PANEL_SIZE, np.float64)
    longest = worst_error = zero = splat(0.0)
    for first in range(begin, end, LANES):
        for lane in range(LANES):
            row = values[rows[np.uint64(min(first + lane, len(rows) - 1))]]
            for column in range(width):
                panel[np.uint64(column * LANES + lane)] = row[column]
        square, lost, half_square = zero, zero, splat(np.int32(0))
        low = word = half_square
        for column in range(width):
            exact = (load(panel, column * LANES) - origin[column]) * scale
            rounded = rint(minimum(maximum(exact, splat(-RADIUS)), splat(RADIUS)))
            square, lost = fma(exact, exact, square), fma(exact - rounded, exact - rounded, lost)
            word = low | convert(rounded, np.int32) * 65536 if column & 1 else convert(rounded, np.int32) & 65535
            low = word
            if column & 1 or column == width - 1:
                store(table, (column >> 1) * stride + first, word)
                half_square = dot_pairs(word, word, half_square)
        store(table, (len(table) - 1) * stride + first, half_square >> 1)
        longest, worst_error = maximum(longest, square), maximum(worst_error, lost)
    if end >= len(rows):
        for spare in range(len(rows), stride):
            for word_number in range(len(table)):
                table[word_number, spare] = _FAR if word_number == len(table) - 1 else 0
    return greatest(longest), greatest(worst_error)


@step
def _half_squares(lanes: Array, first: int, start: Any, mirrored: Array, a: int, b: int) -> tuple[Any, Any]:
    """From some columns of `lanes` to two of a table of negated rows, if `start` is the former's own half squares."""
    words, at, row = len(lanes) - 1, first, np.uint64(0)
    to_a, to_b = start + mirrored[words, a], start + mirrored[words, b]
    while True:  # in this form LLVM does not unroll it, which would spill registers
        x = load_wide(lanes, at)
        to_a = dot_pairs(x, splat_wide(mirrored[row, a]), to_a)
        to_b = dot_pairs(x, splat_wide(mirrored[row, b]), to_b)
        at, row = at + lanes.shape[1], row + np.uint64(1)
        if at >= words * lanes.shape[1]:
            break
    return to_a, to_b


@step
def _root(half_squares: Any, shift: float) -> Any:
    return sqrt(maximum(convert(half_squares, np.float32) + shift, splat_wide(np.float32(0))))


@step
def _two_nearest(staged: Array, first: int, centers: Array, k: int, tags: int) -> tuple[Any, Any]:
    """Labels, and how much farther the second centre is at least. A label rides in the lowest bits of its score."""
    best = second = splat_wide(_FAR)
    for center in range(0, k, 2):
        a, b = _half_squares(staged, first, splat_wide(np.int32(0)), centers, np.uint32(center), np.uint32(center + 1))
        a, b = a & ~tags | center, b & ~tags | center + 1
        lower = minimum(a, b)
        best, second = minimum(best, lower), minimum(minimum(second, maximum(a, b)), maximum(best, lower))
    own = load_wide(staged, (len(staged) - 1) * staged.shape[1] + first)
    return best & tags, _root(second + own, -tags) - _root(best + own, tags + 1)


@kernel
def relabel(
    table: Array,
    centers: Array,
    drift: Floats,
    scale: float,
    error: float,
    begin: int,
    end: int,
    labels: Labels,
    bound_gap: Array,
    staged: Array,
    doubtful: Array,
) -> tuple[int, int]:
    """Narrow the bound gaps of points begin … end − 1, and relabel those whose gap closes. `centers` are negated.

    Returns how many those are, and how many of them are listed as `doubtful`, since `error` could change their label.
    """
    k, zero = len(drift), np.float32(0)
    n_active = n_doubtful = 0
    tags = 1  # a mask of the bits that hold a label
    while tags < k:
        tags = 2 * tags + 1
    loss, charged = scratch(MOST_CENTERS, np.float32), scratch(LANES, np.float32)
    found, new_gaps = scratch(STAGED, np.int32), scratch(STAGED, np.float32)
    charge_drift(drift, scale, _GAP_ROUNDING, loss)
    while begin < end:
        count, stop = 0, begin
        while stop < min(end, begin + _VECTORS_AT_ONCE * LANES) and count <= STAGED - WIDE - 2 * LANES:
            for lane in range(LANES):
                charged[lane] = loss[np.uint32(labels[np.uint64(stop + lane)])]
            left = load(bound_gap, stop) - load(charged, 0)
            store(bound_gap, stop, left)
            active = bits(left <= zero)
            for word in range(len(table)):
                store(staged, word * STAGED + count, compress(load(table, word * table.shape[1] + stop), active))
            count, stop = count + count_bits(active), stop + LANES
        for first in range(0, count, WIDE):
            nearest, margins = _two_nearest(staged, first, centers, k, tags)
            store(found, first, nearest)
            store(new_gaps, first, margins - 2 * error)
        n_active += count
        count = 0
        for first in range(begin, stop, LANES):
            left = load(bound_gap, first)
            active = bits(left <= zero)
            store(labels, first, where(left <= zero, expand(load(found, count), active), load(labels, first)))
            left = where(left <= zero, expand(load(new_gaps, count), active), left)
            store(bound_gap, first, left)
            count += count_bits(active)
            unproved = bits(left <= zero)
            while unproved:
                doubtful[np.uint64(n_doubtful)] = first + lowest_bit(unproved)
                n_doubtful += 1
                unproved &= unproved - 1
        begin = stop
    return n_active, n_doubtful


@kernel
def swap_gains(
    sites: Array,
    points: Array,
    centers: Array,
    starts: Ints,
    service: Array,
    limits: Array,
    removal_loss: Floats,
    is_squared: bool,
    begin: int,
    end: int,
    gains: Floats,
) -> None:
    """For sites begin … end − 1, at least what the best swap gains. `points` and `centers` are negated.

    The points of cluster j are starts[j] … starts[j + 1] − 1, those that reach farthest first. `service` has their
    weights, their two lowest costs and their reach, all overstated by as much as the grid may err. A half square above
    a point's limit costs more than its second centre.
    """
    weights, nearest, second, reach = service[0], service[1], service[2], service[3]
    zero, cheapest = splat_wide(np.float32(0)), np.inf
    found, hits = scratch(_FOUND_SIZE, np.int32), scratch(_TERMS, np.uint32)
    for loss in removal_loss:
        cheapest = min(cheapest, loss)
    for first in range(begin, end, WIDE):
        own = load_wide(sites, (len(sites) - 1) * sites.shape[1] + first)
        total, best = splat_wide(0.0), splat_wide(-cheapest)
        for center in range(len(removal_loss)):
            gap = np.sqrt(np.float32(max(least(_half_squares(sites, first, own, centers, center, center)[0]), 0)))
            at, stop = starts[center], starts[center + 1]
            net = splat_wide(-removal_loss[center])
            while at < stop and reach[at] >= gap:
                # Apart, the two loops have short chains of instructions, and many turns of each overlap.
                last, n_hits = min(at + _TERMS, stop) - 1, 0
                while at <= last and reach[np.uint64(at)] >= gap:
                    i, j = np.uint64(at), np.uint64(min(at + 1, last))
                    a, b = _half_squares(sites, first, own, points, i, j)
                    store(found, n_hits * WIDE, a)
                    hits[np.uint64(n_hits)] = i
                    n_hits += bits(a <= limits[i]) != 0
                    store(found, n_hits * WIDE, b)
                    hits[np.uint64(n_hits)] = j
                    n_hits += (bits(b <= limits[j]) != 0) & (at < last)
                    at += 2
                gain = relief = zero
                for hit in range(n_hits):
                    cost, point = convert(load_wide(found, hit * WIDE), np.float32), hits[hit]
                    cost = cost if is_squared else sqrt(maximum(cost, zero))
                    weight = splat_wide(weights[point])
                    gain = fma(maximum(splat_wide(nearest[point]) - cost, zero), weight, gain)
                    relief = fma(maximum(splat_wide(second[point]) - cost, zero), weight, relief)
                gained = convert(gain, np.float64) * _ROUNDING
                total, net = total + gained, net + convert(relief, np.float64) * _ROUNDING - gained
            best = maximum(best, net)
        store(gains, first, total + best)
