"""Farthest-first for dense rows of few columns, sorted along a space-filling curve into buckets.

A new centre meets a bucket only if it is nearer to the bucket's bounding box than the bucket's farthest point is to its
own centre. That needs a key that grows with the difference in each column, as under a norm.
"""

from typing import Any, NamedTuple

import numpy as np

from foci._support.arrays import Array, Floats, Ints, Labels
from foci.kernels.compile import kernel, step
from foci.kernels.distance.tiles import fold
from foci.kernels.simd import LANES, bits, greatest, least, load, lowest_bit, maximum, minimum, splat, store, where

BUCKET = 128  # rows
_BOXES_A_VISIT = 128  # testing this many bounding boxes takes as long as meeting one bucket


class Buckets(NamedTuple):
    coordinates: Floats
    """(buckets, columns, BUCKET)."""
    keys: Floats
    labels: Labels
    lows: Floats
    """(columns, buckets), as is `highs`."""
    highs: Floats
    tops: Floats
    """Each bucket's largest key. Padded with -1 to whole vectors."""


@kernel
def find_cells(values: Array, rows: Array, lows: Floats, scales: Floats, codes: Array, cells: Array) -> None:
    """Each column's value falls in a bin, and `codes` has that bin's bits of the cell's number."""
    last = codes.shape[1] - 1.0
    for r in range(len(rows)):
        cell = 0
        for column in range(len(lows)):
            position = min(max((values[rows[r], column] - lows[column]) * scales[column], 0.0), last)
            cell |= codes[column, np.uint32(position)]
        cells[r] = cell


@kernel
def find_places(cells: Array, starts: Array, places: Array) -> None:
    """A counting sort: where each row goes. `starts` begins as zeros, one more than there are cells."""
    for cell in cells:
        starts[np.uint32(cell + 1)] += 1
    for cell in range(1, len(starts)):
        starts[cell] += starts[cell - 1]
    for r in range(len(cells)):
        places[r] = starts[cells[r]]
        starts[cells[r]] += 1


@kernel
def scatter(values: Array, rows: Array, keys: Floats, places: Array, buckets: Buckets) -> None:
    for r in range(len(rows)):
        bucket, at = np.uint32(places[r] // BUCKET), np.uint32(places[r] % BUCKET)
        buckets.keys[places[r]] = keys[r]
        for column in range(values.shape[1]):
            buckets.coordinates[bucket, column, at] = values[rows[r], column]


@kernel
def gather(buckets: Buckets, places: Array, labels: Labels, keys: Floats) -> None:
    for r in range(len(places)):
        label = buckets.labels[places[r]]
        labels[r] = label if label >= 0 else labels[r]
        keys[r] = buckets.keys[places[r]]


@step
def _extremes(values: Floats, start: int) -> tuple[float, float]:
    low = high = load(values, start)
    for at in range(start + LANES, start + BUCKET, LANES):
        low, high = minimum(low, load(values, at)), maximum(high, load(values, at))
    return least(low), greatest(high)


@kernel
def measure_boxes(buckets: Buckets, first: int, stop: int) -> None:
    for bucket in range(first, stop):
        buckets.tops[bucket] = _extremes(buckets.keys, bucket * BUCKET)[1]
        for column in range(len(buckets.lows)):
            box = _extremes(buckets.coordinates[bucket], column * BUCKET)
            buckets.lows[column, bucket], buckets.highs[column, bucket] = box


@step
def _first_equal(values: Floats, start: int, value: float) -> int:
    while not bits(load(values, start) == value):
        start += LANES
    return start + lowest_bit(bits(load(values, start) == value))


@step
def _serve(points: Any, buckets: Buckets, bucket: int, center: Floats, label: int) -> None:
    tops, coordinates = splat(-1.0), buckets.coordinates[bucket]
    for start in range(0, BUCKET, LANES):
        key, at = splat(0.0), bucket * BUCKET + start
        for column in range(len(center)):
            key = fold(points, key, load(coordinates, column * BUCKET + start), splat(center[column]))
        old = load(buckets.keys, at)
        store(buckets.labels, at, where(key < old, splat(np.int32(label)), load(buckets.labels, at)))
        store(buckets.keys, at, minimum(key, old))
        tops = maximum(tops, minimum(key, old))
    buckets.tops[bucket] = greatest(tops)


@kernel
def pick_in_buckets(points: Any, buckets: Buckets, first: int, stop_key: float, visits: int, picks: Ints) -> int:
    """Pick places until the largest key is down to `stop_key`, or so many buckets have been met. Returns how many."""
    for count in range(len(picks)):
        tops = splat(-1.0)
        for start in range(0, len(buckets.tops), LANES):
            tops = maximum(tops, load(buckets.tops, start))
        top = greatest(tops)
        if top <= stop_key or visits < 0:
            return count
        picks[count] = _first_equal(buckets.keys, _first_equal(buckets.tops, 0, top) * BUCKET, top)
        center = buckets.coordinates[picks[count] // BUCKET, :, picks[count] % BUCKET]
        for start in range(0, len(buckets.tops), LANES):
            gap = splat(0.0)
            for column in range(len(center)):
                x = splat(center[column])
                low, high = load(buckets.lows[column], start), load(buckets.highs[column], start)
                gap = fold(points, gap, minimum(maximum(x, low), high), x)
            lanes = bits(gap < load(buckets.tops, start))
            while lanes:
                _serve(points, buckets, start + lowest_bit(lanes), center, first + count)
                lanes &= lanes - 1
                visits -= 1
        visits -= len(buckets.tops) // _BOXES_A_VISIT
    return len(picks)
