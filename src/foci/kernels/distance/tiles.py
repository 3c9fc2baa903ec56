"""Tiles: the one place where each kind of data computes distances.

A *panel* holds `LANES` centres side by side, in a layout that suits the data. A *tile* is the float64 keys from some
rows to one panel. A *key* rises with the distance and is cheaper, such as its square; `curves` turns one into the
other. Every reduction is written once over `tile`, which Numba picks by the named tuple that holds the rows.

Dense rows share one tile. A distance on them is a named tuple like `ManhattanRows`, whose `fold` takes one more column
into the key, and a row in `foci.spaces.metrics`.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload

from foci._support.arrays import Array
from foci.kernels.compile import BARE, step
from foci.kernels.simd import (
    IN_ORDER,
    LANES,
    absolute,
    bits,
    convert,
    fma,
    load,
    load_as,
    lowest_bit,
    maximum,
    popcount,
    prefetch,
    splat,
    store,
    transpose,
)

TILE_ROWS = 128
TILE_SIZE = (TILE_ROWS + LANES) * LANES  # tiles work in groups of rows, and may write past the last

_CACHE_LINE = 64  # bytes
_CANCELLED = 1e-4  # of a centre's key from the origin; a sparse key below it has lost too many digits
_ALL_LANES = 2**LANES - 1
_OFFSETS_IN_ORDER = np.arange(LANES, dtype=np.int64)


class SquaredRows(NamedTuple):
    """Dense rows whose key is the squared Euclidean distance. A panel of dense rows is (columns, LANES)."""

    values: Array

    def fold(self, key: Any, x: Any, y: Any) -> Any:
        return fma(x - y, x - y, key)


class ManhattanRows(NamedTuple):
    values: Array

    def fold(self, key: Any, x: Any, y: Any) -> Any:
        return key + absolute(x - y)


class ChebyshevRows(NamedTuple):
    values: Array

    def fold(self, key: Any, x: Any, y: Any) -> Any:
        return maximum(key, absolute(x - y))


class SparseRows(NamedTuple):
    """CSR rows. A panel is dense, then a row of each centre's key from the origin and a row of its non-zero count."""

    starts: Array
    columns: Array
    values: Array
    is_squared: bool


class PackedBits(NamedTuple):
    """64-bit words. A panel is words and then bit counts or, for real centres, a table of each nibble's share."""

    words: Array
    counts: Array
    is_tanimoto: bool


class ListedBits(NamedTuple):
    """The positions of the set bits.

    A panel is the centres' bits as bytes, then eight rows that hold their counts as float64. For real centres it is
    what each bit adds to the key, then the empty row's key.
    """

    starts: Array
    columns: Array
    is_tanimoto: bool


class StoredRows(NamedTuple):
    """A matrix in either memory order. A panel is the offsets of its columns."""

    entries: Array
    row_stride: int


class CondensedRows(NamedTuple):
    """The upper or the lower triangle of a symmetric matrix, row by row. A panel is its columns."""

    entries: Array
    size: int
    is_lower: bool


def tile(points: Any, rows: Array, panel: Array, keys: Array) -> None:
    """Write the key from point rows[r] to each lane's centre at keys[r * LANES + lane]."""
    raise NotImplementedError("only compiled code calls this")


def fold(points: Any, key: Any, x: Any, y: Any) -> Any:
    """Take one more column into a key, which starts at 0. All three are float64 vectors of `simd`."""
    raise NotImplementedError("only compiled code calls this")


@overload(fold, jit_options={**BARE, "forceinline": True}, strict=False)
def _choose_fold(points: Any, key: Any, x: Any, y: Any) -> Any:
    return points.instance_class.fold


@step
def fetch_row(values: Array, row: int) -> None:
    """Have a dense row on its way to the cache."""
    for column in range(0, values.shape[1], _CACHE_LINE // values.itemsize):
        prefetch(values[row], column)
    prefetch(values[row], values.shape[1] - 1)


@step
def four_rows(rows: Array, r: int) -> tuple[int, int, int, int]:
    """Four rows at a time share each load of the panel. Past the end, the last row stands in."""
    last = len(rows) - 1
    return rows[r], rows[min(r + 1, last)], rows[min(r + 2, last)], rows[min(r + 3, last)]


def _dense_tile(points: Any, rows: Array, panel: Array, keys: Array) -> None:
    values = points.values
    for r in range(0, len(rows), 4):
        a, b, c, d = four_rows(rows, r)
        total_a = total_b = total_c = total_d = splat(0.0)
        for column in range(values.shape[1]):
            centers = load(panel, column * LANES)
            total_a = fold(points, total_a, centers, splat(np.float64(values[a, column])))
            total_b = fold(points, total_b, centers, splat(np.float64(values[b, column])))
            total_c = fold(points, total_c, centers, splat(np.float64(values[c, column])))
            total_d = fold(points, total_d, centers, splat(np.float64(values[d, column])))
        store(keys, r * LANES, total_a)
        store(keys, (r + 1) * LANES, total_b)
        store(keys, (r + 2) * LANES, total_c)
        store(keys, (r + 3) * LANES, total_d)


@step
def _sparse_key_by_differences(points: SparseRows, row: int, panel: Array, lane: int) -> float:
    width = len(panel) - 2
    entry, end = points.starts[row], points.starts[row + 1]
    key, unmatched = 0.0, panel[width + 1, lane]
    for e in range(entry, end):
        center = panel[points.columns[e], lane]
        difference = abs(center - points.values[e])
        key += difference * difference if points.is_squared else difference
        unmatched -= center != 0
    if not unmatched:  # the row has every column that the centre has
        return key
    for column in range(width):
        if entry < end and points.columns[entry] == column:
            entry += 1
        else:
            center = abs(panel[column, lane])
            key += center * center if points.is_squared else center
    return key


def _sparse_tile(points: Any, rows: Array, panel: Array, keys: Array) -> None:
    from_origin = load(panel, (len(panel) - 2) * LANES)
    for r in range(len(rows)):
        row, total = rows[r], from_origin
        for e in range(points.starts[row], points.starts[row + 1]):
            centers, value = load(panel, np.int64(points.columns[e]) * LANES), splat(points.values[e])
            if points.is_squared:
                total = fma(fma(centers, splat(-2.0), value), value, total)
            else:
                total = total + (absolute(centers - value) - absolute(centers))
        store(keys, r * LANES, total)
        cancelled = bits(total < from_origin * _CANCELLED)
        while cancelled:
            lane = lowest_bit(cancelled)
            keys[r * LANES + lane] = _sparse_key_by_differences(points, row, panel, lane)
            cancelled &= cancelled - 1


@step
def _bit_key(is_tanimoto: bool, hamming: Any, both_counts: Any) -> Any:
    # One division of exact integers, so that 3 bits of 10 give the float nearest 0.3.
    return (hamming + hamming) / maximum(both_counts + hamming, splat(1.0)) if is_tanimoto else hamming


def _popcount_tile(points: Any, rows: Array, panel: Array, keys: Array) -> None:
    words, counts = points.words, points.counts
    center_counts = convert(load(panel, words.shape[1] * LANES), np.float64)
    for r in range(0, len(rows), 4):
        a, b, c, d = four_rows(rows, r)
        total_a = total_b = total_c = total_d = splat(0)
        for word in range(words.shape[1]):
            centers = load(panel, word * LANES)
            total_a = total_a + popcount(centers ^ words[a, word])
            total_b = total_b + popcount(centers ^ words[b, word])
            total_c = total_c + popcount(centers ^ words[c, word])
            total_d = total_d + popcount(centers ^ words[d, word])
        store(keys, r * LANES, total_a)
        store(keys, (r + 1) * LANES, total_b)
        store(keys, (r + 2) * LANES, total_c)
        store(keys, (r + 3) * LANES, total_d)
    if points.is_tanimoto:
        for r in range(len(rows)):
            store(keys, r * LANES, _bit_key(True, load(keys, r * LANES), center_counts + counts[rows[r]]))


def _nibble_tile(points: Any, rows: Array, panel: Array, keys: Array) -> None:
    for r in range(len(rows)):
        store(keys, r * LANES, splat(0.0))
    for word in range(points.words.shape[1]):  # outermost, as one word's tables fill the first-level cache
        for r in range(len(rows)):
            value = points.words[rows[r], word]
            low, high = load(keys, r * LANES), splat(0.0)
            for nibble in range(0, 16, 2):
                table = (word * 16 + nibble) * 16
                low = low + load(panel, (table + (value >> 4 * nibble & 15)) * LANES)
                high = high + load(panel, (table + 16 + (value >> 4 * nibble + 4 & 15)) * LANES)
            store(keys, r * LANES, low + high)


def _shares_tile(points: Any, rows: Array, panel: Array, keys: Array) -> None:
    from_origin = load(panel, (len(panel) - 1) * LANES)
    for r in range(len(rows)):
        total = from_origin
        for e in range(points.starts[rows[r]], points.starts[rows[r] + 1]):
            total = total + load(panel, np.int64(points.columns[np.uint64(e)]) * LANES)
        store(keys, r * LANES, maximum(total, splat(0.0)))


def _common_bits_tile(points: Any, rows: Array, panel: Array, keys: Array) -> None:
    center_counts = load_as(panel, (len(panel) - 8) * LANES, np.float64)
    for r in range(len(rows)):
        begin, end = points.starts[rows[r]], points.starts[rows[r] + 1]
        common = splat(0.0)
        for start in range(begin, end, 255):  # no byte can overflow
            total = splat(np.uint8(0))
            for e in range(start, min(start + 255, end)):
                total = total + load(panel, np.int64(points.columns[np.uint64(e)]) * LANES)
            common = common + convert(total, np.float64)
        both_counts = center_counts + (end - begin)
        store(keys, r * LANES, _bit_key(points.is_tanimoto, both_counts - common - common, both_counts))


def _stored_tile(points: Any, rows: Array, panel: Array, keys: Array) -> None:
    entries, offsets = points.entries, panel[0]
    if bits(load(panel, 0) - load(_OFFSETS_IN_ORDER, 0) == offsets[0]) == _ALL_LANES:
        for r in range(len(rows)):
            start = rows[r] * points.row_stride + offsets[0]
            prefetch(entries, start + 4 * LANES)
            store(keys, r * LANES, load(entries, start))
        return
    done = 0
    if points.row_stride == 1:
        for r in range(0, len(rows) - LANES + 1, LANES):
            if bits(load(rows, r) - load(IN_ORDER, 0) == rows[r]) != _ALL_LANES:
                break
            for lane in range(LANES):
                prefetch(entries, offsets[lane] + rows[r] + 8 * LANES)
            transpose(entries, offsets, rows[r], keys, r * LANES, LANES)
            done = r + LANES
    for r in range(done, len(rows)):
        for lane in range(LANES):
            keys[r * LANES + lane] = entries[np.uint64(rows[r] * points.row_stride + offsets[lane])]


@step
def _condensed_place(points: Any, row: int, column: int) -> int:
    low, high = min(row, column), max(row, column)
    if points.is_lower:
        return (high * (high - 1) >> 1) + low
    return (low * (2 * points.size - low - 3) >> 1) + high - 1


def _condensed_tile(points: Any, rows: Array, panel: Array, keys: Array) -> None:
    is_in_order = bits(load(panel, 0) - load(_OFFSETS_IN_ORDER, 0) == panel[0, 0]) == _ALL_LANES
    for r in range(len(rows)):
        row = np.int64(rows[r])
        is_within_row = row > panel[0, LANES - 1] if points.is_lower else row < panel[0, 0]
        if is_in_order and is_within_row:
            at = _condensed_place(points, row, panel[0, 0])
            prefetch(points.entries, at + 4 * LANES)
            store(keys, r * LANES, load(points.entries, at))
            continue
        for lane in range(LANES):
            column = panel[0, lane]
            keys[r * LANES + lane] = points.entries[_condensed_place(points, row, column)] if row != column else 0.0


_TILES = {
    SparseRows: _sparse_tile,
    PackedBits: _popcount_tile,
    ListedBits: _common_bits_tile,
    StoredRows: _stored_tile,
    CondensedRows: _condensed_tile,
}


@overload(tile, jit_options=BARE, strict=False)
def _choose_tile(points: Any, rows: Array, panel: Any, keys: Array) -> Any:
    layout = points.instance_class
    if hasattr(layout, "fold"):
        return _dense_tile
    if layout in (PackedBits, ListedBits) and panel.dtype == types.float64:  # the centres are real
        return _nibble_tile if layout is PackedBits else _shares_tile
    return _TILES[layout]
