"""The bookkeeping of Lloyd's iteration with free centres: which points to look at again, and the clusters' sums."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from foci._support.arrays import Array, Floats, Ints, Labels
from foci.kernels.compile import BARE, kernel, step, summing_step
from foci.kernels.distance.tiles import ListedBits, PackedBits, SparseRows, SquaredRows, fetch_row
from foci.kernels.instructions import compress
from foci.kernels.lloyd.screen import Bounds, squared_distance
from foci.kernels.simd import (
    IN_ORDER,
    LANES,
    absolute,
    bits,
    convert,
    count_bits,
    fma,
    load,
    load_first,
    lowest_bit,
    scratch,
    splat,
    store,
    store_first,
    transpose,
    where,
)

SLACK = 1e-6
"""Of a distance: far above the rounding in any tile."""

_MOVES_AT_ONCE = 128
_NO_DIRECTION = 1e-12  # the length below which a mean of unit rows is only rounding


@kernel
def measure_drift(before: Floats, after: Floats, drift: Floats) -> None:
    for center in range(len(drift)):
        drift[center] = math.sqrt(squared_distance(before[center], after[center]))


@step
def charge_drift(drift: Floats, scale: float, extra: float, loss: Array) -> None:
    """How far each cluster's bound gaps may have narrowed: by its centre's drift, and the largest other."""
    largest = runner_up = 0.0
    for own in drift:
        largest, runner_up = max(largest, own), max(runner_up, min(largest, own))
    for center in range(len(drift)):
        loss[center] = (drift[center] + (runner_up if drift[center] == largest else largest)) * scale + extra


@kernel
def loosen_bounds(bounds: Bounds, drift: Floats, loss: Floats, begin: int, end: int, active: Array) -> int:
    """Loosen the bounds by the centres' drift, and list the points whose bound gap has closed. `loss` is scratch."""
    count = 0
    charge_drift(drift, 1.0, 0.0, loss)
    for position in range(begin, end):
        i = np.uint32(position)
        label = np.uint32(bounds.labels[i])
        left = bounds.gap[i] - loss[label]
        bounds.gap[i], bounds.upper[i] = left, bounds.upper[i] + drift[label]
        active[np.uint32(count)] = i
        count += not left > 0
    return count


@kernel
def set_bounds(bounds: Bounds, points: Array, labels: Labels, keys: Floats, absolute_error: float) -> None:
    """From some points' exact keys to their two nearest centres."""
    for r in range(len(points)):
        i, upper = points[r], math.sqrt(keys[r, 0]) * (1 + SLACK) + absolute_error
        bounds.labels[i] = labels[r, 0]
        bounds.upper[i], bounds.gap[i] = upper, math.sqrt(keys[r, 1]) - upper


def _add_row(points: Any, row: int, weight: float, reference: Floats, total: Floats) -> None:
    """Add a weighted row. Dense rows are taken relative to `reference`, so that a large offset loses no digits."""
    raise NotImplementedError("only compiled code calls this")


def _add_dense(points: Any, row: int, weight: float, reference: Floats, total: Floats) -> None:
    values, width = points.values[row], len(total)
    if width <= 4:  # a loop would spend longer deciding whether to use vectors
        for column in (0, 1, 2, 3):
            if column < width:
                total[column] += weight * (values[column] - reference[column])
        return
    for first in range(0, width, LANES):
        count = width - first
        offsets = convert(load_first(values, first, count), np.float64) - load_first(reference, first, count)
        store_first(total, first, count, fma(offsets, splat(weight), load_first(total, first, count)))


def _add_sparse(points: Any, row: int, weight: float, reference: Floats, total: Floats) -> None:
    for e in range(points.starts[row], points.starts[row + 1]):
        total[points.columns[e]] += weight * points.values[e]


def _add_listed_bits(points: Any, row: int, weight: float, reference: Floats, total: Floats) -> None:
    for e in range(points.starts[row], points.starts[row + 1]):
        total[points.columns[e]] += weight


def _add_packed_bits(points: Any, row: int, weight: float, reference: Floats, total: Floats) -> None:
    for w in range(points.words.shape[1]):
        word = points.words[row, w]
        while word:
            total[w * 64 + lowest_bit(word)] += weight
            word &= word - 1


@overload(_add_row, jit_options={**BARE, "forceinline": True})
def _choose_add_row(points: Any, row: int, weight: float, reference: Floats, total: Floats) -> Any:
    return {
        SquaredRows: _add_dense,
        SparseRows: _add_sparse,
        ListedBits: _add_listed_bits,
        PackedBits: _add_packed_bits,
    }[points.instance_class]


def _fetch(points: Any, row: int) -> None:
    raise NotImplementedError("only compiled code calls this")


@overload(_fetch, jit_options={**BARE, "forceinline": True})
def _choose_fetch(points: Any, row: int) -> Any:
    def dense(points: Any, row: int) -> None:
        fetch_row(points.values, row)

    def other(points: Any, row: int) -> None:
        pass

    return dense if points.instance_class is SquaredRows else other


class Totals(NamedTuple):
    """For each block of rows and each cluster."""

    sums: Floats
    masses: Floats
    sizes: Ints


@kernel
def transfer(
    points: Any,
    rows: Array,
    weights: Floats,
    sources: Labels,
    targets: Labels,
    block_size: int,
    first_block: int,
    stop_block: int,
    first: int,
    stop: int,
    references: Floats,
    totals: Totals,
) -> int:
    """Take the points of some blocks out of their source cluster (-1 for none) and into their target, if it differs.

    Only clusters first … stop − 1 are touched, so threads share nothing. Returns how many points moved.
    """
    moved, moved_rows = scratch(_MOVES_AT_ONCE, np.uint32), scratch(_MOVES_AT_ONCE, np.uint32)
    moved_weights, n_moved = scratch(_MOVES_AT_ONCE, np.float64), 0
    for block in range(first_block, stop_block):
        sums, masses, sizes = totals.sums[block], totals.masses[block], totals.sizes[block]
        at, end = block * block_size, min((block + 1) * block_size, len(rows))
        while at < end:
            count = 0
            while at < end and count <= _MOVES_AT_ONCE - LANES:
                differ = 0
                if at + LANES <= end:
                    differ = bits(load(sources, at) == load(targets, at)) ^ 2**LANES - 1
                else:
                    for i in range(at, end):
                        differ |= (sources[i] != targets[i]) << i - at
                store(moved, count, compress(load(IN_ORDER, 0) + at, differ))
                count, at = count + count_bits(differ), at + LANES
            n_moved += count
            for j in range(count):  # apart from the adding, so that many cache misses overlap
                moved_rows[j], moved_weights[j] = rows[moved[j]], weights[moved[j]]
                _fetch(points, moved_rows[j])
            for sign in (1, -1):
                clusters = targets if sign > 0 else sources
                for j in range(count):
                    if first <= clusters[moved[j]] < stop:
                        cluster, weight = np.uint32(clusters[moved[j]]), sign * moved_weights[j]
                        _add_row(points, moved_rows[j], weight, references[cluster], sums[cluster])
                        masses[cluster] += weight
                        sizes[cluster] += sign
    return n_moved


@summing_step
def squared_length(row: Floats) -> float:
    total = 0.0
    for column in range(len(row)):
        total += row[column] ** 2
    return total


@kernel
def finish_means(
    sums: Floats,
    masses: Floats,
    sizes: Ints,
    references: Floats,
    fallback: Floats,
    on_sphere: bool,
    first: int,
    stop: int,
    means: Floats,
) -> None:
    for center in range(first, stop):
        mean = means[center]
        for block in range(len(sums)):
            for column in range(len(mean)):
                mean[column] = sums[block, center, column] + (mean[column] if block else 0.0)
        for column in range(len(mean)):
            mean[column] /= masses[center]
        for column in range(references.shape[1]):
            mean[column] += references[center, column]
        length = math.sqrt(squared_length(mean)) if on_sphere and sizes[center] else 1.0
        if not sizes[center] or length < _NO_DIRECTION:
            for column in range(len(mean)):
                mean[column] = fallback[center, column]
        elif abs(length - 1) > 1e-15:  # a cluster of equal rows keeps exactly that row
            for column in range(len(mean)):
                mean[column] /= length


@kernel
def pack_wide(centers: Floats, first: int, is_squared: bool, as_shares: bool, panel: Floats) -> None:
    """One panel of real centres for sparse rows or, `as_shares`, for listed bits. See `tiles` for the layouts."""
    width, starts = centers.shape[1], scratch(LANES, np.int64)
    from_origin = nonzero = splat(0.0)
    for lane in range(LANES):
        starts[lane] = min(first + lane, len(centers) - 1) * width
    for start in range(0, width, LANES):
        if start + LANES <= width:
            transpose(centers, starts, start, panel, start * LANES, LANES)
        else:
            for column in range(start, width):
                for lane in range(LANES):
                    panel[column, lane] = centers[starts[lane] // width, column]
        for column in range(start, min(start + LANES, width)):
            values = load(panel, column * LANES)
            from_origin = fma(values, values, from_origin) if is_squared else from_origin + absolute(values)
            nonzero = where(values == 0, nonzero, nonzero + 1.0)
            if as_shares:
                share = splat(1.0) - values * 2.0 if is_squared else absolute(values - 1.0) - absolute(values)
                store(panel, column * LANES, share)
    store(panel, width * LANES, from_origin)
    if not as_shares:
        store(panel, (width + 1) * LANES, nonzero)
