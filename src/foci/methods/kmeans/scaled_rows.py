"""A float32 copy of the points, for Hartigan's method."""

import copy
from typing import Any, Self

import numpy as np

from foci._support.arrays import Array, Floats, Ints
from foci._support.threads import run_slices
from foci.kernels.search.hartigan import DenseEntries, SparseEntries, gather_dense, gather_sparse
from foci.spaces.tiled.bit_table import BitTable
from foci.spaces.tiled.tables import DenseTable

_LEAST_WEIGHT = 1e-20  # of the mean, so that none is 0 in float32
_ROWS_FOR_ORIGIN = 31  # it is their median


class ScaledRows:
    """A space's points in `order`, shifted and scaled so that float32 loses least. Weights average 1."""

    def __init__(self, space: Any, weights: Floats, order: Ints) -> None:
        table = space.table
        self.order = order
        self.width = table.width
        self.is_dense = isinstance(table, DenseTable)
        self.is_spherical = space.metric == "cosine"
        self.origin = np.zeros(self.width)
        self.unit = 1.0
        self.weights = (weights[order] / weights.mean()).clip(_LEAST_WEIGHT).astype(np.float32)
        self.squares = np.zeros(len(space), np.float32)
        rows = space.rows[order]
        self.entries = self._dense(table, rows) if self.is_dense else self._sparse(table, rows)

    def __len__(self) -> int:
        return len(self.weights)

    def first(self, count: int) -> Self:
        """The first few of these rows, without a copy."""
        few = copy.copy(self)
        few.weights = self.weights[:count]
        return few

    def _dense(self, table: DenseTable, rows: Array) -> DenseEntries:
        if not self.is_spherical:
            sample = table.coordinates(rows[:: max(1, len(rows) // _ROWS_FOR_ORIGIN)])
            self.origin = np.sort(sample, axis=0)[len(sample) // 2]
            self.unit = table.largest or 1.0
        values = np.empty((len(rows), self.width), np.float32)

        def gather(part: slice) -> None:
            gather_dense(table.values, rows[part], self.origin, 1 / self.unit, values[part])

        run_slices(gather, len(rows), self.width / 2)
        return DenseEntries(values)

    def _sparse(self, table: Any, rows: Array) -> SparseEntries:
        if isinstance(table, BitTable):
            starts, columns = table.lists
            values = np.empty(0)
        else:
            points = table.points(is_native=False)
            starts, columns, values = points.starts, points.columns, points.values
        if len(values) and not self.is_spherical:
            self.unit = float(max(values.max(), -values.min()))
        ends = np.concatenate([[0], np.cumsum(starts[rows + 1] - starts[rows])])
        entries = SparseEntries(ends, np.empty(ends[-1], np.uint32), np.empty(ends[-1], np.float32))
        gather_sparse(starts, columns, values, rows, self.unit, entries, self.squares)
        return entries
