"""How the bounds read their data: a few rows at a time."""

from typing import Protocol

from foci._support.arrays import Floats, Ints

_TILE_ENTRIES = 2**21


class Rows(Protocol):
    """Points in Euclidean space, which may be too many or too wide to hold as one dense array."""

    def __len__(self) -> int: ...

    @property
    def dimension(self) -> int: ...

    def dense(self, rows: Ints) -> Floats:
        """These points, one to a row. The result is never written to, and threads may ask at the same time."""


class ArrayRows:
    def __init__(self, array: Floats) -> None:
        self._array = array

    def __len__(self) -> int:
        return len(self._array)

    @property
    def dimension(self) -> int:
        return self._array.shape[1]

    def dense(self, rows: Ints) -> Floats:
        return self._array[rows]


def rows_per_tile(width: int) -> int:
    return max(1, _TILE_ENTRIES // max(width, 32))


def tiles(count: int, width: int) -> list[slice]:
    """Slices of range(count) so short that a table of that many rows and this width is small."""
    size = rows_per_tile(width)
    return [slice(start, start + size) for start in range(0, count, size)]
