"""Many picks of farthest-first in one go, for spaces whose distances come from tiles."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

import foci.kernels.distance.buckets as kernels
from foci._support.arrays import Array, Floats, Ints, Labels, aligned
from foci._support.threads import run_slices
from foci.kernels.distance.nearest import pick_farthest
from foci.kernels.simd import LANES
from foci.spaces.tiled.tables import DenseTable

if TYPE_CHECKING:
    from foci.spaces.tiled.space import TiledSpace

_AHEAD_WORK = 1e8  # nanoseconds of running ahead in one go
_SAMPLED_FARTHEST = 64  # how many of the farthest points should fall in the sample that finds their least key
_SAMPLE, _TRIMMED = 1024, 4  # rows whose quantiles rule the cells, and how many at each end are left out
_BINS = 1024  # in each column
_CELL_BITS = 12
_VISITS = 4_000_000  # buckets met in one go: a third of a second


def among_the_farthest(space: TiledSpace, keys: Floats, size: int, count: int, stop_key: float) -> Ints:
    """Run ahead among about `size` of the farthest points alone, so that the rest meet many picks in one pass."""
    far, floor, ties = _farthest(keys, size)
    if floor <= stop_key:
        floor, ties = stop_key, 0
    picks = np.empty(min(count, int(_AHEAD_WORK / (len(far) * space.pair_work)) + 1), np.int64)
    points, rows, panels = space.toward_each_other(far)
    far_keys = np.zeros(len(panels) * LANES)
    far_keys[: len(far)] = keys[far]
    return far[picks[: pick_farthest(points, rows, panels, far_keys, floor, ties, picks)]]


def _farthest(keys: Floats, size: int) -> tuple[Ints, float, int]:
    """Some rows, ascending; a key that no other exceeds; and how many of them precede every other that equals it."""
    if len(keys) <= size:
        return np.arange(len(keys)), 0.0, 0
    sample = keys[:: max(1, size // _SAMPLED_FARTHEST)]
    rank = len(sample) - 1 - len(sample) * size // len(keys)
    floor = float(np.partition(sample, rank)[rank])
    far = np.flatnonzero(keys >= floor)
    if len(far) <= 2 * size:
        return far, floor, len(far)
    floor = float(np.partition(keys[far], -size)[-size])  # many tie, or the sample misled
    tied = far[keys[far] == floor][:size]
    far = np.union1d(far[keys[far] > floor], tied)
    return far, floor, int(np.searchsorted(far, tied[-1], "right"))


def in_buckets(
    table: DenseTable, rows: Array, labels: Labels, keys: Floats, first: int, count: int, stop_key: float
) -> Ints:
    """Up to `count` picks, labelled from `first`. `labels` and `keys` take them in."""
    places = _spatial_places(table, rows)
    buckets, picks = _filled(table, rows, keys, places), np.empty(count, np.int64)
    picks = picks[: kernels.pick_in_buckets(table.points(), buckets, first, stop_key, _VISITS, picks)]
    run_slices(lambda part: kernels.gather(buckets, places[part], labels[part], keys[part]), len(rows), 4)
    is_picked = np.zeros(len(rows), bool)
    is_picked[picks] = True
    found = np.flatnonzero(is_picked.take(places))
    return found[np.argsort(labels[found])]


def _spatial_places(table: DenseTable, rows: Array) -> Array:
    """Each row's place in Morton order, on a grid whose lines are quantiles of a sample."""
    sample = np.sort(table.coordinates(rows[:: len(rows) // _SAMPLE]), axis=0)
    lows, highs = sample[_TRIMMED], sample[-1 - _TRIMMED]
    depth = _CELL_BITS // table.width
    scales = _BINS / np.maximum(highs - lows, 1e-290 + table.largest * 1e-15)
    codes = np.zeros((table.width, _BINS), np.uint16)
    for column in range(table.width):
        ranks = np.searchsorted(sample[:, column], lows[column] + (np.arange(_BINS) + 0.5) / scales[column])
        steps = (ranks << depth) // (len(sample) + 1)
        codes[column] = sum((steps >> bit & 1) << (bit * table.width + column) for bit in range(depth))
    cells, places = np.empty(len(rows), np.uint16), np.empty(len(rows), np.uint32)
    run_slices(
        lambda part: kernels.find_cells(table.values, rows[part], lows, scales, codes, cells[part]), len(rows), 3
    )
    kernels.find_places(cells, np.zeros((1 << _CELL_BITS) + 1, np.uint32), places)
    return places


def _filled(table: DenseTable, rows: Array, keys: Floats, places: Array) -> kernels.Buckets:
    count = -(-len(rows) // kernels.BUCKET)
    used = (len(rows) - 1) % kernels.BUCKET + 1  # rows in the last bucket
    size, padded = count * kernels.BUCKET, count + -count % LANES
    lows, highs = np.zeros((2, table.width, padded))
    coordinates, labels = aligned((count, table.width, kernels.BUCKET)), np.full(size, -1, np.int32)
    buckets = kernels.Buckets(coordinates, aligned((size,)), labels, lows, highs, np.full(padded, -1.0))
    run_slices(lambda part: kernels.scatter(table.values, rows[part], keys[part], places[part], buckets), len(rows), 8)
    coordinates[-1, :, used:] = coordinates[-1, :, :1]
    buckets.keys[len(rows) :] = -1
    run_slices(lambda part: kernels.measure_boxes(buckets, part.start, part.stop), count, 200)
    return buckets
