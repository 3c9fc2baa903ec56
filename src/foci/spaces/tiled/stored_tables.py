"""Distances that are stored, laid out for the tile kernels. A panel only says where its sites' columns are."""

from __future__ import annotations

from typing import Any

import numpy as np

from foci._support.arrays import Array, Centers, Ints, aligned, read_only
from foci._support.threads import run_tasks
from foci.kernels.distance.matrices import BAND, store_by_columns
from foci.kernels.distance.tiles import CondensedRows, StoredRows
from foci.kernels.simd import LANES
from foci.spaces.tiled.tables import ScanShape, TileTable, fill_lanes


class StoredTable(TileTable):
    row_work = 3.0

    def __init__(self, matrix: Array) -> None:
        self.size, self.width = matrix.shape
        self.entries = read_only(matrix.ravel("K"))
        self.is_by_column = matrix.flags.f_contiguous and not matrix.flags.c_contiguous
        self._points: Any = StoredRows(self.entries, 1 if self.is_by_column else self.width)
        if not self.is_by_column:
            self.scan_shape = ScanShape(panels=32, rows=16)

    def points(self, is_native: bool = True) -> Any:
        return self._points

    def is_native(self, sites: TileTable, centers: Centers) -> bool:
        return True

    def pack_sites(self, sites: Any, numbers: Ints) -> Array:
        stride = self.size if self.is_by_column else 1
        return (fill_lanes(numbers) * stride).reshape(-1, 1, LANES)

    def panel_bytes(self, is_native: bool) -> int:
        return LANES * 8

    def copy_by_columns(self, n_sites: int, is_symmetric: bool) -> StoredTable:
        """The same distances with each site's together, padded to whole vectors both ways."""
        panels, rows = self.pack(self, np.arange(n_sites)), np.arange(self.size, dtype=np.uint32)
        columns = aligned((len(panels) * LANES, self.size + -self.size % LANES), self.entries.dtype)

        def copy_band(begin: int) -> None:
            store_by_columns(self._points, rows, panels, is_symmetric, begin, min(begin + BAND, self.size), columns)

        run_tasks(copy_band, range(0, self.size, BAND))
        return StoredTable(columns.T)


class CondensedTable(StoredTable):
    row_work = 20.0
    scan_shape = ScanShape(panels=16, rows=64)
    is_by_column = False

    def __init__(self, entries: Array, size: int, is_lower: bool = False) -> None:
        self.size = self.width = size
        self.entries = read_only(entries)
        self._points = CondensedRows(self.entries, size, is_lower)
