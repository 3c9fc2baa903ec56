"""An integer screen for the nearest centre under the Euclidean distance.

QuantizedRows and centres are shifted to a common origin, scaled, and rounded to int16 or to bytes. Each remembers its
*quantisation error*, the length of what rounding lost, so by Cauchy–Schwarz an integer dot product bounds the true one
from both sides. A label is proved when its upper bound is below all other lower bounds. Otherwise the few centres still
in doubt are measured.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from foci._support.arrays import Array, Floats, Ints, Labels
from foci.kernels.compile import kernel, step, summing_step
from foci.kernels.distance.tiles import fetch_row
from foci.kernels.instructions import dot_words
from foci.kernels.simd import (
    LANES,
    absolute,
    bits,
    convert,
    fma,
    greatest,
    lane_sum,
    least,
    load,
    load_as,
    load_first,
    lowest_bit,
    maximum,
    minimum,
    prefetch,
    reinterpret,
    rint,
    scratch,
    splat,
    sqrt,
    store,
    store_first,
    transpose,
    where,
)

BLOCK = 2 * LANES
"""Rows that are screened together, one in each lane."""
MAX_COLUMNS = 1 << 15
TRAILER = 3
"""After a row's integers come three float32: its scale, its squared length and its quantisation error."""

_LENGTH = 32_000.0  # of a row of int16, so that dot products fit 31 bits
_ROUNDING = np.float32(2.0**-19)  # covers the float32 arithmetic below, relative to the two squared lengths
_SHRINK = np.float32(1 - _ROUNDING)
_UNDERFLOW = np.float32(1e-30)
_REACH = 2.2  # a centre more than twice as far from a group's as any of its points cannot take one
_SETTLED_WIDTH = 24  # columns, from which a doubtful row is quicker measured here than by the tiles
_MEASURED_SHARE, _MEASURED_EXTRA = 8, 24  # a row is measured against about one centre in 8, and 24 more
_SHORT_ROW = 6  # words; such rows, if in order, need no prefetching
_PREFETCHED, _CACHE_LINE = 128, 16  # words


class QuantizedRows(NamedTuple):
    table: Array
    element: Array
    """Empty. Its type says what the table's words hold: int16, or uint8 with 128 added."""
    values: Array
    numbers: Array
    """The row of `values` for each row of the table."""
    unit: float


class QuantizedCenters(NamedTuple):
    """The centres, and one more that is infinitely far."""

    table: Array
    biases: Array
    scales: Array
    lengths: Array
    squares: Array
    error: float
    """The largest quantisation error, relative to the centre's length."""
    coordinates: Floats
    gaps: Array
    """For each group of points, in rows padded to whole vectors; or empty. Without `drift` a group is a cluster, and
    these are lower bounds on the distances from its centre to the others. With it a group has at most `BLOCK` points,
    and they are how much farther than its own centre each centre is from every point in it, at least."""
    drift: Array


class Bounds(NamedTuple):
    """Hamerly's bounds on each point's distances."""

    labels: Labels
    upper: Floats
    """On the distance to the point's centre."""
    gap: Floats
    """The bound gap, from the upper bound to the lower: how much farther any other centre is, at least."""


@step
def _offsets(row: Array, origin: Floats, first: int) -> Any:
    return convert(load_first(row, first, len(row) - first), np.float64) - load_first(origin, first, len(row) - first)


@step
def _quantize_row(row: Array, origin: Floats, per_unit: float, bias: int, out: Array) -> tuple[float, float, float]:
    squares = sizes = errors = splat(0.0)
    for first in range(0, len(row), LANES):
        offsets = _offsets(row, origin, first) * per_unit
        squares, sizes = fma(offsets, offsets, squares), maximum(sizes, absolute(offsets))
    square = lane_sum(squares)
    scale = max(greatest(sizes) / 127 if out.itemsize == 1 else math.sqrt(square) / _LENGTH, 1e-30)
    for first in range(0, len(row), LANES):
        exact = _offsets(row, origin, first) * (per_unit / scale)
        lost = exact - rint(exact)
        store_first(out, first, len(row) - first, convert(rint(exact), np.int32) + bias)
        errors = fma(lost, lost, errors)
    return scale, square, math.sqrt(lane_sum(errors)) * scale


@kernel
def quantize(
    values: Array, rows: Array, origin: Floats, unit: float, bias: int, integers: Array, floats: Array
) -> None:
    """Fill the rows of one table, seen as integers and as float32. Lengths are measured in `unit`s."""
    end = floats.shape[1] - TRAILER
    for r in range(len(rows)):
        floats[r, end - 1] = 0
        fetch_row(values, rows[min(r + 2, len(rows) - 1)])
        trailer = _quantize_row(values[rows[r]], origin, 1 / unit, bias, integers[r])
        floats[r, end], floats[r, end + 1], floats[r, end + 2] = trailer


@kernel
def group_by_label(active: Array, bounds: Bounds, starts: Ints, reach: Floats, grouped: Array) -> None:
    """Sort points by label, and find each group's largest distance to its centre. `starts` has two spare entries."""
    for i in active:
        label = np.uint32(bounds.labels[i])
        starts[label + 2] += 1
        reach[label] = max(reach[label], bounds.upper[i])
    for group in range(2, len(starts)):
        starts[group] += starts[group - 1]
    for i in active:
        cursor = np.uint32(bounds.labels[i] + 1)
        grouped[np.uint64(starts[cursor])] = i
        starts[cursor] += 1


@step
def _list_near(centers: QuantizedCenters, group: int, limit: float, near: Array) -> int:
    """List the centres within `limit` of this one, or all without gaps, padded to a multiple of four."""
    k, count = len(centers.coordinates), 0
    if not len(centers.gaps):
        for count in range(k):
            near[count] = count
        count = k
    else:
        for start in range(0, k, LANES):
            lanes = bits(load(centers.gaps[group], start) <= limit)
            while lanes:
                near[count] = min(start + lowest_bit(lanes), k)
                count += 1
                lanes &= lanes - 1
    while count % 4:
        near[count] = k
        count += 1
    return count


@step
def _keep(state: Any, dots: Any, centers: QuantizedCenters, label: int, lowers: Array, at: int) -> Any:
    """Fold one centre into the least and second least lower bound on |c|² − 2x·c."""
    scales, errors, best, second, labels = state
    offset = fma(errors, splat(centers.lengths[label]), splat(centers.squares[label]))
    lower = fma(convert(dots, np.float32) * centers.scales[label], scales, offset)
    store(lowers, at, lower)
    second = minimum(second, maximum(best, lower))
    return scales, errors, minimum(best, lower), second, where(lower < best, splat(np.int32(label)), labels)


@step
def _fresh_state(staged: Array, at: int, center_error: float) -> Any:
    scales, squares = reinterpret(load(staged, at), np.float32), reinterpret(load(staged, at + BLOCK), np.float32)
    errors, far = reinterpret(load(staged, at + 2 * BLOCK), np.float32), splat(np.float32(np.inf))
    return scales * -2, (errors + (sqrt(squares) + errors) * center_error) * -2, far, far, splat(np.int32(0))


@step
def _scan(rows: QuantizedRows, centers: QuantizedCenters, near: Array, staged: Array, lowers: Array) -> Any:
    """Every lower bound for a block of rows. Two vectors of rows meet four centres at a time, in registers."""
    words, element = rows.table.shape[1] - TRAILER, rows.element
    low = _fresh_state(staged, words * BLOCK, centers.error)
    high = _fresh_state(staged, words * BLOCK + LANES, centers.error)
    for j in range(0, len(near), 4):
        a, b, c, d = near[j], near[j + 1], near[j + 2], near[j + 3]
        low_a = high_a = splat(centers.biases[a])
        low_b = high_b = splat(centers.biases[b])
        low_c = high_c = splat(centers.biases[c])
        low_d = high_d = splat(centers.biases[d])
        for word in range(words):
            x, y = load(staged, word * BLOCK), load(staged, word * BLOCK + LANES)
            center = splat(centers.table[a, word])
            low_a, high_a = dot_words(x, center, low_a, element), dot_words(y, center, high_a, element)
            center = splat(centers.table[b, word])
            low_b, high_b = dot_words(x, center, low_b, element), dot_words(y, center, high_b, element)
            center = splat(centers.table[c, word])
            low_c, high_c = dot_words(x, center, low_c, element), dot_words(y, center, high_c, element)
            center = splat(centers.table[d, word])
            low_d, high_d = dot_words(x, center, low_d, element), dot_words(y, center, high_d, element)
        at = j * BLOCK
        for label, low_dots, high_dots in (
            (a, low_a, high_a),
            (b, low_b, high_b),
            (c, low_c, high_c),
            (d, low_d, high_d),
        ):
            low = _keep(low, low_dots, centers, label, lowers, at)
            high = _keep(high, high_dots, centers, label, lowers, at + LANES)
            at += BLOCK
    return low, high


@summing_step
def squared_distance(row: Array, center: Floats) -> float:
    total = 0.0
    for column in range(len(row)):
        total += (row[column] - center[column]) ** 2
    return total


@step
def _settle(
    rows: QuantizedRows,
    centers: QuantizedCenters,
    near: Array,
    points: Array,
    doubtful: int,
    lowers: Array,
    half: int,
    ceilings: Any,
    squares: Any,
    found: Labels,
    uppers: Floats,
    seconds: Floats,
) -> None:
    """Measure the `doubtful` lanes against the centres whose lower bound is not above their ceiling."""
    rest, beyond = splat(np.float32(np.inf)), scratch(LANES, np.float64)
    allowance = (len(near) // _MEASURED_SHARE + _MEASURED_EXTRA) * LANES
    for lane in range(LANES):
        if doubtful >> lane & 1:
            uppers[half + lane] = seconds[half + lane] = np.inf
            fetch_row(rows.values, rows.numbers[points[half + lane]])
    for j in range(len(near)):
        lower = load(lowers, j * BLOCK + half)
        rest = where(lower <= ceilings, rest, minimum(rest, lower))
        lanes = bits(lower <= ceilings) & doubtful
        while lanes and allowance:
            r = half + lowest_bit(lanes)
            lanes &= lanes - 1
            allowance -= 1
            square = squared_distance(rows.values[rows.numbers[points[r]]], centers.coordinates[near[j]])
            found[r] = near[j] if square < uppers[r] else found[r]
            uppers[r], seconds[r] = min(uppers[r], square), min(seconds[r], max(uppers[r], square))
    store(beyond, 0, _least_distances(rest, squares))
    for lane in range(LANES):
        if doubtful >> lane & 1:
            # A tie to within rounding is left to the tiles, so that every path gives the same label.
            nearest, second = math.sqrt(uppers[half + lane]), math.sqrt(seconds[half + lane]) * (1 - 1e-10)
            uppers[half + lane] = nearest if allowance else np.inf
            seconds[half + lane] = min(second, beyond[lane] * rows.unit)


@step
def _least_distances(lower: Any, squares: Any) -> Any:
    return sqrt(maximum(lower + squares * _SHRINK - _UNDERFLOW, splat(np.float32(0)))) * _SHRINK


@step
def _narrow_gaps(centers: QuantizedCenters, group: int, points: Array, labels: Labels) -> None:
    own, gaps = np.float32(0), centers.gaps[group]
    for i in points:
        own = max(own, centers.drift[labels[i]])
    for start in range(0, len(gaps), LANES):
        store(gaps, start, load(gaps, start) * _SHRINK - (load(centers.drift, start) + own))


@step
def _renew_gaps(gaps: Array, near: Array, lowers: Array, squares: Array, uppers: Floats, unit: float) -> None:
    low_squares, high_squares = load_as(squares, 0, np.float32), load_as(squares, LANES, np.float32)
    low_own = convert(load(uppers, 0) * ((1 + 1e-6) / unit), np.float32)
    high_own = convert(load(uppers, LANES) * ((1 + 1e-6) / unit), np.float32)
    for j in range(len(near)):
        low = _least_distances(load(lowers, j * BLOCK), low_squares) - low_own
        high = _least_distances(load(lowers, j * BLOCK + LANES), high_squares) - high_own
        if lowers[j * BLOCK] < np.inf:  # not the centre that pads the list
            gaps[near[j]] = max(least(minimum(low, high)), np.float32(-1))


@kernel
def screen(
    rows: QuantizedRows,
    centers: QuantizedCenters,
    active: Array,
    starts: Ints,
    reach: Floats,
    near: Array,
    staged: Array,
    lowers: Array,
    bounds: Bounds,
    unproved: Array,
) -> tuple[int, int]:
    """Set the bounds of the `active` points, group by group, and list those whose label is not proved.

    Returns how many those are, and how many times a block met a centre. With `drift`, bound gaps are estimates.
    """
    width, has_own_gaps = rows.table.shape[1], len(centers.drift) > 0
    n_unproved = n_met = 0
    offsets, found = scratch(BLOCK, np.int64), scratch(BLOCK, np.int32)
    uppers, seconds, lengths = scratch(BLOCK, np.float64), scratch(BLOCK, np.float64), scratch(BLOCK, np.float32)
    for group in range(len(reach)):
        end = starts[group + 1]
        if starts[group] == end:
            continue
        limit = _REACH * reach[group] + 1e-15 * rows.unit
        if has_own_gaps:
            _narrow_gaps(centers, group, active[starts[group] : end], bounds.labels)
        chosen = near[: _list_near(centers, group, 0.0 if has_own_gaps else limit / rows.unit * (1 + 1e-6), near)]
        limit = limit if len(centers.gaps) and not has_own_gaps else np.inf
        for begin in range(starts[group], end, BLOCK):
            points = active[begin : min(begin + BLOCK, end)]
            for r in range(BLOCK):
                offsets[r] = active[np.uint64(min(begin + r, end - 1))] * width
            for word in range(0, width, LANES):
                for half in range(0, BLOCK, LANES):
                    transpose(rows.table, offsets[half:], word, staged, word * BLOCK + half, BLOCK)
            if width > _SHORT_ROW or len(reach) > 1:
                for r in range(begin + BLOCK, min(begin + 2 * BLOCK, len(active))):
                    for word in range(0, min(width, _PREFETCHED), _CACHE_LINE):
                        prefetch(rows.table, active[np.uint64(r)] * width + word)
            low, high = _scan(rows, centers, chosen, staged, lowers)
            store(found, 0, low[4])
            store(found, LANES, high[4])
            for r in range(BLOCK):
                lengths[r] = centers.lengths[np.uint32(found[r])]
            for half in range(0, BLOCK, LANES):
                _, errors, best, second, _ = high if half else low
                squares, own = reinterpret(load(staged, (width - 2) * BLOCK + half), np.float32), load(lengths, half)
                upper = best + squares + (squares + own * own * 2) * _ROUNDING + _UNDERFLOW - errors * own * 2
                nearest, runner_up = sqrt(upper), _least_distances(second, squares)
                store(uppers, half, convert(nearest, np.float64) * rows.unit)
                store(seconds, half, convert(runner_up, np.float64) * rows.unit)
                doubtful = bits(runner_up <= nearest) & (1 << max(len(points) - half, 0)) - 1
                if doubtful and rows.values.shape[1] >= _SETTLED_WIDTH:
                    ceilings = upper * (1 + 4 * _ROUNDING) - squares * (1 - 2 * _ROUNDING) + _UNDERFLOW * 2
                    _settle(
                        rows, centers, chosen, points, doubtful, lowers, half, ceilings, squares, found, uppers, seconds
                    )
            if has_own_gaps:
                _renew_gaps(centers.gaps[group], chosen, lowers, staged[(width - 2) * BLOCK :], uppers, rows.unit)
            n_met += len(chosen)
            for r in range(len(points)):
                i = points[r]
                second = min(seconds[r], limit - bounds.upper[i]) if limit < np.inf else seconds[r]
                bounds.labels[i], bounds.upper[i], bounds.gap[i] = found[r], uppers[r], second - uppers[r]
                unproved[np.uint64(n_unproved)] = i
                n_unproved += not second > uppers[r]
    return n_unproved, n_met
