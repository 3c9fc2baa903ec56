"""Points as rows of numbers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from foci._support.arrays import Ints
from foci.spaces.blocks.space import LargeDataInBlocks
from foci.spaces.inputs.frames import degrees_under_other_names, frame_columns
from foci.spaces.inputs.large import refuse_large
from foci.spaces.inputs.names import in_columns, is_frame, row_names
from foci.spaces.inputs.numbers import LARGEST, as_rows, canonical_csr, finite_range, is_sparse, numeric_array
from foci.spaces.inputs.roles import latitude_and_longitude
from foci.spaces.metrics import METRICS, VECTOR_METRICS
from foci.spaces.rows import RowSpace, stacked
from foci.spaces.tiled.bit_table import BitTable, bit_table, is_zero_one
from foci.spaces.tiled.tables import DenseTable, SparseTable, TileTable
from foci.spaces.unit_rows import checked_degrees, sparse_directions

_ROWS_AT_ONCE = 256
_SMALL = 1 << 19  # values; up to here float32 is widened, which is faster and saves compiling a second set of kernels


class Vectors(LargeDataInBlocks, RowSpace):
    """Points as rows of numbers.

    Args:
        X: An array, a data frame, a memory map or a SciPy sparse matrix. 1-D data is points on a line.
        metric: "euclidean", "manhattan", "chebyshev", "cosine" (1 − cos) or "haversine" (latitude and longitude in
            degrees, distances in km; a frame's column names may put the longitude first).
        ids: The rows' names. By default a pandas index.

    Example:
        >>> points = foci.Vectors([[0, 0], [1, 1], [2, 2], [9, 9]], "manhattan")
        >>> foci.cluster(points, 2, "kmedian").cost
        4.0
    """

    _stands_alone = True
    longitude_first = False

    def __init__(self, X: Any, metric: str = "euclidean", *, ids: Any = None) -> None:
        if not isinstance(metric, str) or metric not in VECTOR_METRICS:
            raise ValueError(
                f"Unknown metric {metric!r}. Vectors take {', '.join(VECTOR_METRICS)}. "
                "For hamming or tanimoto use foci.Bits, and for a function foci.Items."
            )
        self.metric = metric
        self.is_metric, self.curve = METRICS[metric].is_metric, METRICS[metric].curve
        self.columns = list(X.columns) if is_frame(X) else None
        self.values = canonical_csr(X) if is_sparse(X) else as_rows(numeric_array(X))
        if metric == "haversine" and self._stands_alone and self.columns:
            self.longitude_first = latitude_and_longitude(frame_columns(X)) == [1, 0]
        self._hold(self._table())
        self.ids = self.site_ids = row_names(X, ids, len(self))

    def _table(self) -> TileTable:
        values, metric = self.values, METRICS[self.metric]
        if metric.norm in (1, 2) and is_zero_one(values):  # the key is then the number of differing bits
            return bit_table(values, self.metric)
        low, high = finite_range(values, self.columns)
        if self._stands_alone and 0 < max(-low, high) < 1 / LARGEST:
            raise ValueError(f"Every value in the data is below {1 / LARGEST:g}, where squares vanish. Rescale it.")
        if is_sparse(values):
            return self._sparse_table()
        if self.metric == "haversine":
            values = checked_degrees(values, self.columns, self.longitude_first)
        if metric.to_unit_rows:
            return DenseTable(metric.to_unit_rows(values), metric.layout, largest=1.0)
        is_narrow = values.size > _SMALL and np.can_cast(values.dtype, np.float32)
        values = np.require(values, np.float32 if is_narrow else np.float64, ["C", "A"])
        return DenseTable(values, metric.layout, largest=max(-low, high))

    def _sparse_table(self) -> TileTable:
        matrix, metric = self.values, METRICS[self.metric]
        if not metric.takes_sparse:
            *others, last = (name for name in METRICS if METRICS[name].takes_sparse)
            raise ValueError(f"Sparse rows take {', '.join(others)} or {last}. For {self.metric}, pass a dense array.")
        entries = sparse_directions(matrix) if metric.to_unit_rows else np.ascontiguousarray(matrix.data, np.float64)
        return SparseTable(matrix, entries, is_squared=metric.is_euclidean_inside)

    @property
    def is_two_valued(self) -> bool:
        if not isinstance(self.table, DenseTable):
            return isinstance(self.table, BitTable)
        first = self.table.values[self.rows[0]]
        other = first
        for start in range(0, len(self), _ROWS_AT_ONCE):
            block = self.table.values[self.rows[start : start + _ROWS_AT_ONCE]]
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
