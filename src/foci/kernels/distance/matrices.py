"""Passes over a whole matrix: to check it and test its symmetry, and to lay it out by columns."""

from typing import Any

import numpy as np

from foci._support.arrays import Array
from foci.kernels.compile import kernel
from foci.kernels.distance.tiles import TILE_SIZE, tile
from foci.kernels.simd import LANES, bits, load, prefetch, scratch, store, transpose

BAND = 8 * LANES
_SQUARE = LANES * LANES
_PANELS_AT_ONCE = 16


@kernel
def is_band_symmetric(entries: Array, size: int, largest: float, begin: int, end: int) -> bool:
    """Whether rows begin … end − 1, left of the diagonal, mirror their columns, and hold only 0 … largest or inf."""
    starts, mirrored = scratch(LANES, np.int64), scratch(_SQUARE, entries.dtype)
    whole = begin + (end - begin) // LANES * LANES
    sound = 2**LANES - 1  # a bit for each lane
    for column in range(0, whole, LANES):
        for lane in range(LANES):
            starts[lane] = (column + lane) * size
        for row in range(max(begin, column), whole, LANES):
            transpose(entries, starts, row, mirrored, 0, LANES)
            for r in range(LANES):
                prefetch(entries, (row + r) * size + column + 2 * LANES)
                prefetch(entries, (column + LANES + r) * size + row)
                values = load(entries, (row + r) * size + column)
                sound &= bits(values == load(mirrored, r * LANES)) & ~bits(values < 0)
                if entries.itemsize == 8:
                    sound &= bits(values <= largest) | bits(values == np.inf)
        if sound != 2**LANES - 1:
            return False
    for row in range(whole, end):
        for column in range(row + 1):
            value = entries[row * size + column]
            if not value == entries[column * size + row] >= 0 or largest < value < np.inf:
                return False
    return True


@kernel
def store_by_columns(
    points: Any, rows: Array, panels: Array, is_symmetric: bool, begin: int, end: int, out: Array
) -> None:
    """Write rows begin … end − 1 to out[site, row]. If symmetric, only the upper triangle is read, and goes to both."""
    block, starts, stride = scratch(TILE_SIZE, np.float64), scratch(LANES, np.int64), out.shape[1]
    for lane in range(LANES):
        starts[lane] = lane * LANES
    for first in range(begin // LANES if is_symmetric else 0, len(panels), _PANELS_AT_ONCE):
        for row in range(begin, end, LANES):
            for p in range(first, min(first + _PANELS_AT_ONCE, len(panels))):
                tile(points, rows[row : row + LANES], panels[p], block)
                transpose(block, starts, 0, out, p * LANES * stride + row, stride)
                if is_symmetric:
                    for r in range(LANES):
                        store(out, (row + r) * stride + p * LANES, load(block, r * LANES))
