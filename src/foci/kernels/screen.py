"""An int16 screen for the nearest centre under the Euclidean distance. It proves most labels and leaves the rest.

Rows and centres are shifted to a common origin, and each is scaled to the length `_LENGTH` and rounded. Rounding moves
an integer dot product by at most `dot_error`, whatever the data. That gives every squared distance a lower and an upper
bound, and a label is proved when its upper bound is below all other lower bounds.
"""

import math

import numpy as np

from foci.arrays import Array, Floats, Labels
from foci.kernels.compile import kernel, step
from foci.kernels.simd import (
    LANES,
    convert,
    dot_pairs,
    fma,
    load,
    maximum,
    minimum,
    prefetch,
    reinterpret,
    scratch,
    splat,
    sqrt,
    store,
    transpose,
    where,
)

CENTERS_AT_ONCE = 4
ROWS_AT_ONCE = 2 * LANES
MAX_COLUMNS = 1 << 16

_LENGTH = 32_000.0
_ROUNDING = np.float32(2.0**-19)  # covers the float32 arithmetic below, relative to the two squared lengths
_UNDERFLOW = np.float32(1e-30)


def words_per_row(columns: int) -> int:
    """Pairs of int16, then two float32: the scale and the squared length."""
    return (columns + 1) // 2 + 2


def dot_error(columns: int) -> int:
    slip = 0.501 * math.sqrt(columns)
    return math.ceil(2 * _LENGTH * slip + slip * slip)


@kernel
def quantize(values: Array, rows: Array, origin: Floats, unit: float, halves: Array, floats: Array) -> None:
    """Fill the rows of one table, seen as int16 and as float32. Lengths are measured in `unit`s."""
    columns, sums, per_unit = values.shape[1], scratch(LANES, np.float64), 1 / unit
    whole = columns - columns % LANES
    for r in range(len(rows)):
        row, square = values[rows[r]], 0.0
        if whole:
            total = splat(0.0)
            for column in range(0, whole, LANES):
                offset = (convert(load(row, column), np.float64) - load(origin, column)) * per_unit
                total = fma(offset, offset, total)
            store(sums, 0, total)
            for lane in range(LANES):
                square += sums[lane]
        for column in range(whole, columns):
            square += ((row[column] - origin[column]) * per_unit) ** 2
        length = math.sqrt(square) if square > 1e-60 else 0.0
        stretch = _LENGTH * per_unit / length if length else 0.0
        out = halves[r]
        for column in range(columns):
            out[column] = np.int32(np.rint((row[column] - origin[column]) * stretch))
        if columns % 2:
            out[columns] = 0
        floats[r, floats.shape[1] - 2], floats[r, floats.shape[1] - 1] = length / _LENGTH, square


@step
def _keep(state: tuple, dots: object, center_scale: float, center_square: float, label: int) -> tuple:
    """Fold one centre into the least and second least of |c|² − 2x·c, which are lower bounds."""
    scales, best, second, labels = state
    lower = fma(convert(dots, np.float32) * center_scale, scales, splat(center_square))
    second = minimum(second, maximum(best, lower))
    return scales, minimum(best, lower), second, where(lower < best, splat(np.int32(label)), labels)


@kernel
def screen(
    table: Array,
    centers: Array,
    scales: Array,
    squares: Array,
    error: int,
    unit: float,
    active: Array,
    staged: Array,
    labels: Labels,
    leeway: Floats,
) -> int:
    """Label the `active` rows, and set how much nearer their centre is than any other, at least.

    The rows whose label is not proved are moved to the front of `active`, and counted.
    """
    width, pairs, unproved = table.shape[1], table.shape[1] - 2, 0
    starts, found = scratch(ROWS_AT_ONCE, np.int64), scratch(ROWS_AT_ONCE, np.int32)
    margins, own = scratch(ROWS_AT_ONCE, np.float32), scratch(ROWS_AT_ONCE, np.float32)
    own_squares, far, shrink = scratch(ROWS_AT_ONCE, np.float32), splat(np.float32(np.inf)), np.float32(1 - _ROUNDING)
    for begin in range(0, len(active), ROWS_AT_ONCE):
        last = len(active) - 1
        for r in range(ROWS_AT_ONCE):
            starts[r] = active[np.uint64(min(begin + r, last))] * width
        for word in range(0, width, LANES):
            for half in range(0, ROWS_AT_ONCE, LANES):
                transpose(table, starts[half:], word, staged, word * ROWS_AT_ONCE + half, ROWS_AT_ONCE)
        for r in range(begin + ROWS_AT_ONCE, min(begin + 2 * ROWS_AT_ONCE, last) if width > 4 else 0):
            for word in range(0, min(width, 128), 16):
                prefetch(table, active[np.uint64(r)] * width + word)

        at, zero = pairs * ROWS_AT_ONCE, splat(np.int32(0))
        low = reinterpret(load(staged, at), np.float32) * -2, far, far, zero
        high = reinterpret(load(staged, at + LANES), np.float32) * -2, far, far, zero
        for j in range(0, len(centers), CENTERS_AT_ONCE):
            low_a = low_b = low_c = low_d = high_a = high_b = high_c = high_d = splat(np.int32(error))
            a, b, c, d = centers[j], centers[j + 1], centers[j + 2], centers[j + 3]
            for pair in range(pairs):
                x_low, x_high = load(staged, pair * ROWS_AT_ONCE), load(staged, pair * ROWS_AT_ONCE + LANES)
                low_a, high_a = dot_pairs(x_low, splat(a[pair]), low_a), dot_pairs(x_high, splat(a[pair]), high_a)
                low_b, high_b = dot_pairs(x_low, splat(b[pair]), low_b), dot_pairs(x_high, splat(b[pair]), high_b)
                low_c, high_c = dot_pairs(x_low, splat(c[pair]), low_c), dot_pairs(x_high, splat(c[pair]), high_c)
                low_d, high_d = dot_pairs(x_low, splat(d[pair]), low_d), dot_pairs(x_high, splat(d[pair]), high_d)
            for offset, low_dots, high_dots in (
                (0, low_a, high_a),
                (1, low_b, high_b),
                (2, low_c, high_c),
                (3, low_d, high_d),
            ):
                label = np.uint32(j + offset)
                low = _keep(low, low_dots, scales[label], squares[label] * shrink, label)
                high = _keep(high, high_dots, scales[label], squares[label] * shrink, label)

        store(found, 0, low[3])
        store(found, LANES, high[3])
        for r in range(ROWS_AT_ONCE):
            own[r], own_squares[r] = scales[np.uint32(found[r])], squares[np.uint32(found[r])]
        for half in range(0, ROWS_AT_ONCE, LANES):
            row_scales, best, second, _ = high if half else low
            square = reinterpret(load(staged, at + ROWS_AT_ONCE + half), np.float32)
            slack = (square + load(own_squares, half) * 2) * _ROUNDING + _UNDERFLOW
            upper = best + square + slack - row_scales * load(own, half) * (2 * error)
            lower = maximum(second + square * shrink - _UNDERFLOW, splat(np.float32(0)))
            store(margins, half, sqrt(lower) * shrink - sqrt(upper))
        for r in range(min(ROWS_AT_ONCE, len(active) - begin)):
            row = active[np.uint64(begin + r)]
            labels[row], leeway[row], active[np.uint64(unproved)] = found[r], margins[r] * unit, row
            unproved += not margins[r] > 0
    return unproved
