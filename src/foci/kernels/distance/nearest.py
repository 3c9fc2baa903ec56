"""Reductions over tiles that find near centres, and the farthest points."""

from typing import Any

import numpy as np

from foci._support.arrays import Array, Floats, Ints, Labels
from foci.kernels.compile import kernel, step
from foci.kernels.distance.tiles import TILE_ROWS, TILE_SIZE, fetch_row, fold, four_rows, tile
from foci.kernels.simd import (
    LANES,
    bits,
    fma,
    greatest,
    least,
    load,
    lowest_bit,
    maximum,
    minimum,
    scratch,
    splat,
    store,
    where,
)

SPAN = 2048
"""Rows that meet one panel before the next, so that both stay in cache."""

FEW_COLUMNS = 4

_PREFETCHED_WIDTH = 32  # columns, above which a row is worth fetching ahead
_PANEL_SIZE = FEW_COLUMNS * LANES
_LANE_NUMBERS = np.arange(LANES, dtype=np.float64)


@step
def insert(labels: Labels, keys: Floats, point: int, label: int, key: float) -> None:
    """Put a centre into a point's sorted list, after its equals. The farthest drops out."""
    has_passed = False
    for rank in range(keys.shape[1]):
        old_key, old_label = keys[point, rank], labels[point, rank]
        has_passed |= key < old_key
        keys[point, rank], key = (key, old_key) if has_passed else (old_key, key)
        labels[point, rank], label = (label, old_label) if has_passed else (old_label, label)


@kernel
def merge_nearest(
    points: Any, rows: Array, panels: Array, first: int, count: int, gaps: Floats, labels: Labels, keys: Floats
) -> None:
    """Merge `count` centres, labelled from `first`, into each row's list of its nearest.

    Unless `gaps` is empty, a row skips panel p when the last key in its list is below gaps[p, its nearest centre].
    """
    last = keys.shape[1] - 1
    block, hits = scratch(TILE_SIZE, np.float64), scratch(TILE_ROWS, np.uint32)
    chosen, slots = scratch(SPAN, np.uint32), scratch(SPAN, np.uint32)
    numbers, infinity = load(_LANE_NUMBERS, 0), splat(np.inf)
    for begin in range(0, len(rows), SPAN):
        size = 0
        for p in range(len(panels)):
            if len(gaps) or p == 0:
                size = 0
                for i in range(begin, min(begin + SPAN, len(rows))):
                    slot = np.uint32(i)
                    chosen[size], slots[size] = rows[slot], slot
                    size += len(gaps) == 0 or gaps[p, np.uint32(max(labels[slot, 0], 0))] <= keys[slot, last]
            padding = where(numbers < count - p * LANES, splat(0.0), infinity)
            for start in range(0, size, TILE_ROWS):
                height = min(TILE_ROWS, size - start)
                tile(points, chosen[start : start + height], panels[p], block)
                # Rows that still have a nearer centre are kept in a list, since a branch on each would be mispredicted.
                waiting = 0
                for r in range(height):
                    hits[waiting] = r
                    waiting += bits(load(block, r * LANES) + padding < keys[slots[start + r], last]) != 0
                while waiting:
                    remaining, waiting = waiting, 0
                    for h in range(remaining):
                        r = hits[h]
                        slot, row_keys = slots[start + r], load(block, r * LANES) + padding
                        key = least(row_keys)
                        lane = lowest_bit(bits(row_keys == key))
                        insert(labels, keys, slot, np.int32(first + p * LANES + lane), key)
                        if last:
                            row_keys = where(numbers == lane, infinity, row_keys)
                            store(block, r * LANES, row_keys)
                            hits[waiting] = r
                            waiting += bits(row_keys < keys[slot, last]) != 0


@kernel
def merge_across(points: Any, rows: Array, centers: Floats, first: int, labels: Labels, keys: Floats) -> None:
    """As `merge_nearest` for the one nearest. Dense rows of up to `FEW_COLUMNS` stay in registers, as the lanes."""
    values, panel = points.values, scratch(_PANEL_SIZE, np.float64)
    width, zero = values.shape[1], splat(0.0)
    for begin in range(0, len(rows), LANES):
        count = min(LANES, len(rows) - begin)
        for column in range(width):
            for lane in range(LANES):
                panel[column * LANES + lane] = values[rows[np.uint64(begin + min(lane, count - 1))], column]
        x, y, z, t = load(panel, 0), load(panel, LANES), load(panel, 2 * LANES), load(panel, 3 * LANES)
        best, nearest = splat(np.inf), splat(np.int32(0))
        for j in range(len(centers)):
            key = fold(points, zero, x, splat(centers[j, 0]))
            key = fold(points, key, y, splat(centers[j, 1])) if width > 1 else key
            key = fold(points, key, z, splat(centers[j, 2])) if width > 2 else key
            key = fold(points, key, t, splat(centers[j, 3])) if width > 3 else key
            best, nearest = minimum(key, best), where(key < best, splat(np.int32(first + j)), nearest)
        if count == LANES:
            store(labels, begin, where(best < load(keys, begin), nearest, load(labels, begin)))
            store(keys, begin, minimum(best, load(keys, begin)))
            continue
        store(panel, 0, best)
        store(panel, LANES, nearest)
        for lane in range(count):
            if panel[lane] < keys[begin + lane]:
                keys[begin + lane], labels[begin + lane] = panel[lane], np.int32(panel[LANES + lane])


@kernel
def merge_list(points: Labels, found: Floats, label: int, labels: Labels, keys: Floats) -> None:
    """Merge one centre, whose keys to some points were found elsewhere."""
    for e in range(len(points)):
        insert(labels, keys, points[e], np.int32(label), found[e])


@kernel
def least_keys(points: Any, rows: Array, panels: Array, shift: int, out: Floats) -> None:
    """The keys from rows to centres. Each row of `out` is the least over 2**shift consecutive rows."""
    block = scratch(TILE_SIZE, np.float64)
    for start in range(0, len(rows), TILE_ROWS):
        height = min(TILE_ROWS, len(rows) - start)
        for p in range(len(panels)):
            tile(points, rows[start : start + height], panels[p], block)
            keys = splat(np.inf)
            for r in range(height):
                found = load(block, r * LANES)
                keys = minimum(keys, found) if r >> shift << shift != r else found
                store(out, (start + r >> shift) * (out.strides[0] >> 3) + p * LANES, keys)


@kernel
def own_keys(points: Any, rows: Array, panels: Array, labels: Labels, heads: Labels, keys: Floats) -> None:
    """Each row's key to the centre of its label. `heads` is scratch: one number a panel."""
    block, following = scratch(TILE_SIZE, np.float64), scratch(SPAN, np.int32)
    chosen, slots = scratch(TILE_ROWS, np.uint32), scratch(TILE_ROWS, np.uint32)
    for begin in range(0, len(rows), SPAN):
        for p in range(len(panels)):
            heads[p] = -1
        for i in range(min(SPAN, len(rows) - begin) - 1, -1, -1):
            home = np.uint32(labels[begin + i]) // LANES
            following[i], heads[home] = heads[home], i
        for p in range(len(panels)):
            i = heads[p]
            while i >= 0:
                height = 0
                while i >= 0 and height < TILE_ROWS:
                    chosen[height], slots[height] = rows[begin + i], begin + i
                    i = following[np.uint32(i)]
                    height += 1
                tile(points, chosen[:height], panels[p], block)
                for r in range(height):
                    keys[slots[r]] = block[r * LANES + labels[slots[r]] - p * LANES]


@kernel
def own_squares(values: Array, rows: Array, centers: Floats, labels: Labels, keys: Floats) -> None:
    """As `own_keys` for `SquaredRows`, to the last bit, without the other centres of a panel."""
    last = len(rows) - 1
    for r in range(0, len(rows), 4):
        a, b, c, d = four_rows(rows, r)
        p, q, s, t = four_rows(labels, r)
        if values.shape[1] > _PREFETCHED_WIDTH:
            for ahead in range(r + 4, min(r + 8, len(rows))):
                fetch_row(values, rows[ahead])
        key_a = key_b = key_c = key_d = 0.0
        for column in range(values.shape[1]):
            off_a = centers[np.uint32(p), column] - values[a, column]
            off_b = centers[np.uint32(q), column] - values[b, column]
            off_c = centers[np.uint32(s), column] - values[c, column]
            off_d = centers[np.uint32(t), column] - values[d, column]
            key_a, key_b = fma(off_a, off_a, key_a), fma(off_b, off_b, key_b)
            key_c, key_d = fma(off_c, off_c, key_c), fma(off_d, off_d, key_d)
        keys[r], keys[min(r + 1, last)], keys[min(r + 2, last)], keys[min(r + 3, last)] = key_a, key_b, key_c, key_d


@kernel
def pick_farthest(points: Any, rows: Array, panels: Array, keys: Floats, floor: float, ties: int, picks: Ints) -> int:
    """Farthest-first among rows that `panels` holds too, for as long as no row left out could be farther.

    Those left out have keys up to `floor`, and come after the first `ties` rows. Returns the number of picks.
    """
    block = scratch(TILE_SIZE, np.float64)
    for count in range(len(picks)):
        tops = splat(0.0)
        for p in range(len(panels)):
            lanes = load(keys, p * LANES)
            if count:
                tile(points, rows[picks[count - 1] : picks[count - 1] + 1], panels[p], block)
                lanes = minimum(lanes, load(block, 0))
                store(keys, p * LANES, lanes)
            tops = maximum(tops, lanes)
        top = greatest(tops)
        if top <= 0 or top < floor:
            return count
        start = 0
        while not bits(load(keys, start) == top):
            start += LANES
        picks[count] = start + lowest_bit(bits(load(keys, start) == top))
        if top == floor and picks[count] >= ties:
            return count
    return len(picks)
