"""How the bounds for free k-means read their data: a few rows at a time."""

from typing import Protocol

import numpy as np

from foci._support.arrays import Floats, Ints, read_only
from foci._support.tolerances import EPSILON
from foci.kernels.bounds.plain_geometry import find_nearest
from foci.spaces.rows import RowSpace

_TILE_ENTRIES = 2**21
_LEAST_WIDTH = 32  # columns: narrower rows count as this wide


class RowReader(Protocol):
    """Points in Euclidean space, which may be too many or too wide to hold as one dense array."""

    def __len__(self) -> int: ...

    @property
    def dimension(self) -> int: ...

    def dense(self, rows: Ints) -> Floats:
        """These points, one to a row. The result is never written to, and threads may ask at the same time."""


class SpaceReader:
    """A space's points. Under cosine and haversine they are unit vectors."""

    def __init__(self, space: RowSpace) -> None:
        self._space = space
        self.dimension = space.table.width

    def __len__(self) -> int:
        return len(self._space)

    def dense(self, rows: Ints) -> Floats:
        return self._space.table.coordinates(self._space.rows[rows].astype(np.int64))


class ArrayReader:
    def __init__(self, array: Floats) -> None:
        self._array = array
        self.dimension = array.shape[1]

    def __len__(self) -> int:
        return len(self._array)

    def dense(self, rows: Ints) -> Floats:
        return self._array[rows]


def rows_per_tile(width: int) -> int:
    return max(1, _TILE_ENTRIES // max(width, _LEAST_WIDTH))


def tiles(count: int, width: int) -> list[slice]:
    """Slices of range(count) so short that a table of that many rows and this width is small."""
    size = rows_per_tile(width)
    return [slice(start, start + size) for start in range(0, count, size)]


def multiplier_caps(points: RowReader, rows: Ints, fixed: Floats) -> Floats:
    """Each row's squared distance to the nearest fixed centre, from below."""
    if not len(fixed):
        return np.full(len(rows), np.inf)
    return nearest(points, rows, fixed)[1] * (1 - (points.dimension + 4) * EPSILON)


def nearest(points: RowReader, rows: Ints, centers: Floats) -> tuple[Ints, Floats]:
    labels, squares = np.empty(len(rows), np.int64), np.empty(len(rows))
    for tile in tiles(len(rows), points.dimension * (1 + len(centers) // 64)):
        find_nearest(for_kernel(points.dense(rows[tile])), for_kernel(centers), labels[tile], squares[tile])
    return labels, squares


def for_kernel(array: Floats) -> Floats:
    return read_only(np.ascontiguousarray(array, np.float64))
