"""One pass over a square matrix that checks it and tests its symmetry."""

import numpy as np

from foci.arrays import Array
from foci.kernels.compile import kernel
from foci.kernels.simd import LANES, bits, load, prefetch, scratch, transpose

BAND = 8 * LANES
_SQUARE = LANES * LANES


@kernel
def is_band_symmetric(entries: Array, size: int, begin: int, end: int) -> bool:
    """Whether rows begin … end − 1, left of the diagonal, mirror their columns, and hold no NaN or negative entry."""
    starts, mirrored = scratch(LANES, np.int64), scratch(_SQUARE, entries.dtype)
    whole, sound = begin + (end - begin) // LANES * LANES, 2**LANES - 1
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
        if sound != 2**LANES - 1:
            return False
    for row in range(whole, end):
        for column in range(row + 1):
            if not entries[row * size + column] == entries[column * size + row] >= 0:
                return False
    return True
