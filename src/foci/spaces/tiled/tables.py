"""Rows laid out for the tile kernels, and how each layout packs centres into panels."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from foci._support.arrays import Array, Centers, Floats, Ints, aligned, read_only, totals_by
from foci._support.threads import run_slices
from foci.kernels.distance.tiles import TILE_ROWS, SparseRows
from foci.kernels.lloyd.means import pack_wide
from foci.kernels.simd import LANES

MOST_COLUMNS = 1 << 32
"""Kernels number the columns of sparse rows in 32 bits."""
NO_GAPS = np.empty((0, 0))
"""For a kernel that could skip points by the gaps between sites and centres, and is to skip none."""
MOST_GAPS = 1 << 22

_NOMINAL_LANES = 16
_SMALL_PANEL, _LARGE_PANEL = 1 << 11, 1 << 15  # float64 for each centre
_ENTRIES_A_COLUMN = 8  # with this many, reading the rows outweighs reading the panel


def check_columns(width: int) -> None:
    if width > MOST_COLUMNS:
        raise ValueError(
            f"The data has {width:,} columns; the limit is {MOST_COLUMNS:,}. "
            "Drop the empty columns, or hash the features into fewer."
        )


def fill_lanes(centers: Array) -> Array:
    """Whole panels' worth of centres: the last one stands in for those missing."""
    spare = -len(centers) % LANES
    return centers.take(np.arange(len(centers) + spare), axis=0, mode="clip") if spare else centers


def side_by_side(rows: Array, dtype: Any = np.float64) -> Array:
    """Panels of shape (columns, LANES) from one row for each centre."""
    panels = aligned((-(-len(rows) // LANES), rows.shape[1], LANES), dtype)
    panels[:] = fill_lanes(rows).reshape(-1, LANES, rows.shape[1]).transpose(0, 2, 1)
    return panels


def wide_panels(centers: Floats, is_squared: bool, as_shares: bool) -> Floats:
    centers = np.ascontiguousarray(centers)
    panels = aligned((-(-len(centers) // LANES), centers.shape[1] + 2 - as_shares, LANES))

    def fill(part: slice) -> None:
        for p in range(part.start, part.stop):
            pack_wide(centers, p * LANES, is_squared, as_shares, panels[p])

    run_slices(fill, len(panels), centers.shape[1] * LANES)
    return panels


def pair_work_for(row_work: float) -> float:
    """Rough nanoseconds for one distance. Plans rest on it, so it assumes one processor whatever the host is."""
    return (1 + row_work) / _NOMINAL_LANES


class ScanShape(NamedTuple):
    """In a scan of sites, how many panels meet how many rows in turn."""

    panels: int
    rows: int


class TileTable(ABC):
    size: int
    width: int
    row_work: float
    """Rough nanoseconds for one row against one panel."""
    prunes = False
    """Whether panels are so cheap to pack that measuring between sites, to skip points, pays."""
    absolute_error = 0.0
    """How far off the root of a key to a real centre may be, beside its relative rounding."""
    scan_shape = ScanShape(1, TILE_ROWS)

    @abstractmethod
    def points(self, is_native: bool = True) -> Any:
        """The named tuple for tiles, against centres from a table of this kind or else against coordinates."""

    def is_native(self, sites: TileTable, centers: Centers) -> bool:
        """Whether the centres are rows of a table of this kind."""
        return centers.ndim == 1 and type(sites) is type(self)

    def pack(self, sites: TileTable, centers: Centers) -> Array:
        if self.is_native(sites, centers):
            return self.pack_sites(sites, centers)
        return self.pack_coordinates(centers if centers.ndim == 2 else sites.coordinates(centers))

    def pack_sites(self, sites: Any, numbers: Ints) -> Array:
        return self.pack_coordinates(sites.coordinates(numbers))

    def pack_coordinates(self, coordinates: Floats) -> Array:
        raise NotImplementedError

    def coordinates(self, numbers: Ints) -> Floats:
        raise NotImplementedError

    def panel_bytes(self, is_native: bool) -> int:
        return self.width * LANES * 8


class DenseTable(TileTable):
    prunes = True

    def __init__(self, values: Array, layout: Any, largest: float) -> None:
        self.values, self.layout, self.largest = read_only(values), layout, largest
        self.size, self.width = values.shape
        self.row_work = 1 + 0.35 * self.width

    def points(self, is_native: bool = True) -> Any:
        return self.layout(self.values)

    def pack_coordinates(self, coordinates: Floats) -> Array:
        return side_by_side(coordinates)

    def coordinates(self, numbers: Ints) -> Floats:
        return self.values.take(numbers, axis=0).astype(np.float64, copy=False)


def csr_entries(starts: Array, numbers: Ints) -> tuple[Ints, Ints]:
    """For every entry of some CSR rows: which of them it is in, and where it is stored."""
    lengths = starts[numbers + 1] - starts[numbers]
    owners = np.repeat(np.arange(len(numbers)), lengths)
    return owners, np.arange(len(owners)) + (starts[numbers] - (np.cumsum(lengths) - lengths))[owners]


def is_worth_narrowing(panel_height: int, entries: int) -> bool:
    """Whether a panel, of so many float64 for each centre, is large beside the cache and the rows that meet it."""
    return panel_height > min(max(_LARGE_PANEL, entries // _ENTRIES_A_COLUMN), max(_SMALL_PANEL, entries))


class SparseTable(TileTable):
    def __init__(self, matrix: Any, values: Floats, is_squared: bool) -> None:
        self.size, self.width = matrix.shape
        check_columns(self.width)
        self.row_work = 5 + 1.5 * matrix.nnz / self.size
        columns = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
        self._points = SparseRows(matrix.indptr.astype(np.int64), read_only(columns), read_only(values), is_squared)

    def points(self, is_native: bool = True) -> Any:
        return self._narrowed[1] if is_native and self._narrowed else self._points

    @cached_property
    def _narrowed(self) -> tuple[Array, SparseRows] | None:
        """Where most columns are empty, as with hashed features: those in use, and the rows over them alone."""
        if not is_worth_narrowing(self.width, len(self._points.columns)):
            return None
        used, columns = np.unique(self._points.columns, return_inverse=True)
        return used, self._points._replace(columns=read_only(columns.astype(np.uint32)))

    def panel_bytes(self, is_native: bool) -> int:
        return (len(self._narrowed[0]) + 1 if is_native and self._narrowed else self.width) * LANES * 8

    def pack_sites(self, sites: SparseTable, numbers: Ints) -> Array:
        numbers = fill_lanes(numbers)
        source, width = sites._points, self.width
        owners, entries = csr_entries(source.starts, numbers)
        values, columns = source.values[entries], source.columns[entries]
        shares = values * values if source.is_squared else np.abs(values)
        if self._narrowed:
            used = np.append(self._narrowed[0], width)
            places, width = np.searchsorted(used, columns), len(used)
            columns = np.where(used[places] == columns, places, width - 1)
        panels = aligned((len(numbers) // LANES, width + 2, LANES), zeroed=True)
        panels[owners // LANES, columns, owners % LANES] = values
        if self._narrowed:  # one last column stands for all those that no point has
            rest = totals_by(owners, shares * (columns == width - 1), len(numbers)).reshape(-1, LANES)
            panels[:, -3] = np.sqrt(rest) if source.is_squared else rest
        panels[:, -2] = totals_by(owners, shares, len(numbers)).reshape(-1, LANES)
        panels[:, -1] = totals_by(owners, values != 0, len(numbers)).reshape(-1, LANES)
        return panels

    def pack_coordinates(self, coordinates: Floats) -> Array:
        return wide_panels(coordinates, self._points.is_squared, as_shares=False)

    def coordinates(self, numbers: Ints) -> Floats:
        owners, entries = csr_entries(self._points.starts, numbers)
        rows = np.zeros((len(numbers), self.width))
        rows[owners, self._points.columns[entries]] = self._points.values[entries]
        return rows
