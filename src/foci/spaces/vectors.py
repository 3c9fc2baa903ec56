"""Points as rows of numbers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from foci._support.arrays import Array, Floats, Ints
from foci._support.threads import run_slices
from foci.kernels.distance.curves import ARC, LINEAR, ROOT, Curve
from foci.kernels.distance.tiles import ChebyshevRows, ManhattanRows, SquaredRows
from foci.spaces.blocks.space import LargeDataInBlocks
from foci.spaces.inputs.frames import degrees_under_other_names, frame_columns
from foci.spaces.inputs.large import refuse_large
from foci.spaces.inputs.names import in_columns, is_frame, row_names
from foci.spaces.inputs.numbers import (
    LARGEST,
    as_rows,
    canonical_csr,
    finite_range,
    is_sparse,
    numeric_array,
    refuse_cell,
)
from foci.spaces.inputs.roles import latitude_and_longitude
from foci.spaces.rows import RowSpace, stacked
from foci.spaces.tiled.bit_table import BitTable, bit_table, is_zero_one
from foci.spaces.tiled.tables import DenseTable, SparseTable, Table

EARTH_RADIUS_KM = 6371.0088

# Under cosine and haversine the rows are unit vectors, and the key is their squared chord.
_LAYOUTS = {
    "euclidean": (SquaredRows, Curve(ROOT)),
    "manhattan": (ManhattanRows, Curve()),
    "chebyshev": (ChebyshevRows, Curve()),
    "cosine": (SquaredRows, Curve(LINEAR, 0.5)),
    "haversine": (SquaredRows, Curve(ARC, EARTH_RADIUS_KM)),
}
METRICS = tuple(_LAYOUTS)

_SMALL = 1 << 19  # values; up to here float32 is widened, which is faster and saves compiling a second set of kernels


class Vectors(LargeDataInBlocks, RowSpace):
    """Rows of numbers: an array, a data frame, a memory map or a SciPy sparse matrix. 1-D data is points on a line.

    `metric` is euclidean, manhattan, chebyshev, cosine (1 − cos) or haversine (latitude and longitude in degrees,
    distances in km; a frame's column names may put the longitude first). `ids` names the rows; a pandas index does
    so by default.
    """

    _stands_alone = True
    longitude_first = False

    def __init__(self, X: Any, metric: str = "euclidean", *, ids: Any = None) -> None:
        if not isinstance(metric, str) or metric not in METRICS:
            raise ValueError(
                f"Unknown metric {metric!r}. Vectors take {', '.join(METRICS)}. "
                "For hamming or tanimoto use foci.Bits, and for a function foci.Items."
            )
        self.metric, self.is_metric, self.curve = metric, metric != "cosine", _LAYOUTS[metric][1]
        self.columns = list(X.columns) if is_frame(X) else None
        self.values = canonical_csr(X) if is_sparse(X) else as_rows(numeric_array(X))
        if metric == "haversine" and self._stands_alone and self.columns:
            self.longitude_first = latitude_and_longitude(frame_columns(X)) == [1, 0]
        self._hold(self._table())
        self.ids = self.site_ids = row_names(X, ids, len(self))

    def _table(self) -> Table:
        values, metric = self.values, self.metric
        if metric in ("euclidean", "manhattan") and is_zero_one(values):
            return bit_table(values, metric)
        low, high = finite_range(values, self.columns)
        if self._stands_alone and 0 < max(-low, high) < 1 / LARGEST:
            raise ValueError(f"Every value in the data is below {1 / LARGEST:g}, where squares vanish. Rescale it.")
        if is_sparse(values):
            if metric in ("chebyshev", "haversine"):
                raise ValueError(f"Sparse rows take euclidean, manhattan or cosine. For {metric}, pass a dense array.")
            entries = (
                _sparse_directions(values) if metric == "cosine" else np.ascontiguousarray(values.data, np.float64)
            )
            return SparseTable(values, entries, metric != "manhattan")
        if metric in ("cosine", "haversine"):
            unit_rows = (
                _directions(values) if metric == "cosine" else _on_globe(values, self.columns, self.longitude_first)
            )
            return DenseTable(unit_rows, SquaredRows, 1.0)
        is_narrow = values.size > _SMALL and np.can_cast(values.dtype, np.float32)
        values = np.require(values, np.float32 if is_narrow else np.float64, ["C", "A"])
        return DenseTable(values, _LAYOUTS[metric][0], max(-low, high))

    @property
    def is_two_valued(self) -> bool:
        if not isinstance(self.table, DenseTable):
            return isinstance(self.table, BitTable)
        first = self.table.values[self.rows[0]]
        other = first
        for start in range(0, len(self), 256):
            block = self.table.values[self.rows[start : start + 256]]
            differs = block != first
            other = np.where(other == first, block[differs.argmax(axis=0), np.arange(len(first))], other)
            if np.any(differs & (block != other)):
                return False
        return True

    def _reader(self) -> Callable[[Any], RowSpace]:
        width = self.values.shape[1]
        return partial(
            read_like, metric=self.metric, columns=self.columns, width=width, longitude_first=self.longitude_first
        )

    def _rows_at(self, numbers: Ints) -> Any:
        return self.values[numbers]

    def _followed_by(self, other: RowSpace) -> RowSpace:
        assert isinstance(other, Vectors)
        return Beside(stacked(self.values, other.values), self.metric, self.longitude_first)


class Beside(Vectors):
    """Rows that are measured against other data, and so may all lie next to the origin."""

    _stands_alone = False

    def __init__(self, X: Any, metric: str, longitude_first: bool = False, *, ids: Any = None) -> None:
        self.longitude_first = longitude_first
        super().__init__(X, metric, ids=ids)


def read_like(rows: Any, metric: str, columns: list[Any] | None, width: int, longitude_first: bool = False) -> Vectors:
    refuse_large(rows)
    if isinstance(rows, Vectors) and rows.metric != metric:
        raise ValueError(f"These rows are under the {rows.metric} distance, but the data is under {metric}.")
    if isinstance(rows, Vectors):
        space = rows
    elif metric == "haversine" and (degrees := degrees_under_other_names(rows, columns)):
        space = Beside(rows[degrees], metric)
    else:
        space = Beside(in_columns(rows, columns), metric, longitude_first)
    if space.longitude_first != longitude_first:
        space = Beside(space.values[:, ::-1], metric, longitude_first, ids=space.ids)
    if space.values.shape[1] != width:
        hint = " Give a single row as [row]." if space.values.shape == (width, 1) else ""
        raise ValueError(f"These rows have {space.values.shape[1]:,} columns, but the data has {width:,}.{hint}")
    return space


def _refuse_zero_rows(lengths: Array) -> None:
    if not lengths.all():
        row = int(np.argmin(lengths))
        raise ValueError(f"Row {row} is all zeros, so it has no direction under the cosine distance. Drop it.")


def _directions(values: Array) -> Floats:
    unit_rows, row_lengths = np.empty(values.shape), np.empty(len(values))

    def normalize(part: slice) -> None:
        block = unit_rows[part]
        block[:] = values[part]
        lengths = np.sqrt(np.einsum("ij,ij->i", block, block))
        for row in np.flatnonzero(lengths < 1e-140):  # its squares vanish
            if block[row].any():
                block[row] /= np.abs(block[row]).max()
                lengths[row] = np.linalg.norm(block[row])
        row_lengths[part] = lengths
        # A unit row stays as it is, so that a centre given back is recognised.
        block /= np.where((lengths > 0) & (np.abs(lengths - 1) > 1e-14), lengths, 1)[:, None]

    run_slices(normalize, len(values), 2.0 * values.shape[1], longest=max(1, (1 << 17) // values.shape[1]))
    _refuse_zero_rows(row_lengths)
    return unit_rows


def _sparse_directions(matrix: Any) -> Floats:
    counts, starts = np.diff(matrix.indptr), matrix.indptr[:-1]
    _refuse_zero_rows(counts)
    entries = matrix.data.astype(np.float64, copy=False)
    lengths = np.sqrt(np.add.reduceat(entries * entries, starts))
    if lengths.min() < 1e-140:  # a row's squares vanish
        entries = entries / np.repeat(np.maximum.reduceat(np.abs(entries), starts), counts)
        lengths = np.sqrt(np.add.reduceat(entries * entries, starts))
    return entries / np.repeat(lengths, counts)


def _on_globe(degrees: Array, columns: list[Any] | None, longitude_first: bool) -> Floats:
    if degrees.shape[1] != 2:
        raise ValueError(f"haversine takes two columns, latitude and longitude, not {degrees.shape[1]}.")
    degrees = degrees.astype(np.float64, copy=False)
    north, east = (1, 0) if longitude_first else (0, 1)
    order = "Longitude" if longitude_first else "Latitude"
    for column, limit, advice in (
        (north, 90, f"A latitude is within ±90: are the columns swapped? {order} comes first."),
        (east, 360, "A longitude is within ±360."),
    ):
        if len(outside := np.flatnonzero(np.abs(degrees[:, column]) > limit)):
            refuse_cell((outside[0], column), f"{degrees[outside[0], column]:g}", advice, columns)
    unit_rows = np.empty((len(degrees), 3))

    def place(part: slice) -> None:
        latitude, longitude = degrees[part, north], degrees[part, east]
        # One place gets one vector, whichever way its longitude is written.
        longitude = np.radians(longitude + (360.0 * (longitude < -180) - 360.0 * (longitude >= 180)))
        ring = np.where(np.abs(latitude) == 90, 0, np.cos(np.radians(latitude)))
        unit_rows[part].T[:] = ring * np.cos(longitude), ring * np.sin(longitude), np.sin(np.radians(latitude))

    run_slices(place, len(degrees), 50, longest=1 << 14)
    return unit_rows
