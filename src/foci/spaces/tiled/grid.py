"""Narrow Euclidean rows on the one grid of `kernels.lloyd.grid`, and the screen for Lloyd that uses it."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple, TypeGuard

import numpy as np

from foci._support.arrays import Array, Floats, aligned, read_only
from foci._support.threads import run_slices
from foci.kernels.distance.tiles import SquaredRows
from foci.kernels.lloyd import grid
from foci.kernels.lloyd.grid import MOST_CENTERS, MOST_COLUMNS, RADIUS, STAGED
from foci.kernels.simd import LANES, WIDE
from foci.spaces.tiled.cluster_sums import relabel_in_slices
from foci.spaces.tiled.screens import CenterMove
from foci.spaces.tiled.tables import DenseTable, TileTable

if TYPE_CHECKING:
    from foci.spaces.tiled.space import TiledSpace

_ROUNDING = 0.05  # steps of the grid: well above what float32 loses of a distance up to twice the radius
_HEADROOM = 1.4  # beyond the farthest row of a sample
_MOST_STRETCH = 50  # the radius, over the distance from the middle that a quarter of the rows exceed
_LEAST_ROWS = 2048
_SAMPLE = 128  # rows
_WIDENING = 1.01  # beyond the farthest row, once one is found outside
_MOST_DOUBTFUL, _MOST_POOR_ROUNDS = 0.15, 1  # the share of the points, which so many rounds in a row may exceed
# Above this width, the rows' own screen is quicker once the centres have so many coordinates in all.
_NARROW, _MOST_COORDINATES = 24, 16_384


def pair_work_on_grid(width: int) -> float:
    """Rough nanoseconds for one distance, the same on every processor."""
    return 0.025 + 0.003 * width


def suits_grid(table: TileTable) -> TypeGuard[DenseTable]:
    return isinstance(table, DenseTable) and table.layout is SquaredRows and table.width <= MOST_COLUMNS


class SignedRows(NamedTuple):
    """Some rows of `values`, to be rounded as they are or negated."""

    values: Array
    numbers: Array
    sign: int = 1


def negated(centers: Floats) -> SignedRows:
    """As the kernels want centres."""
    return SignedRows(read_only(centers), np.arange(len(centers), dtype=np.uint32), -1)


class RoundedRows(NamedTuple):
    table: Array
    radius: float
    """The farthest row's distance from the origin, in the data's units."""
    error: float
    """The largest quantisation error, in the grid's distances."""


class IntegerGrid:
    """A ball around some rows, ruled as finely as int16 allows."""

    def __init__(self, rows: SignedRows) -> None:
        sample = rows.values.take(rows.numbers[:: len(rows.numbers) // _SAMPLE + 1], axis=0)
        sample = sample.astype(np.float64, copy=False)
        self._origin = np.sort(sample, axis=0)[len(sample) // 2]
        distances = np.sqrt(np.sort(np.square(sample - self._origin).sum(axis=1)))
        self._radius = distances[-1] * _HEADROOM
        self._widest = distances[len(sample) * 3 // 4] * _MOST_STRETCH

    @property
    def scale(self) -> float:
        """From the data's distances to the grid's."""
        return RADIUS / self._radius / math.sqrt(2)

    def fitted_to(self, *parts: SignedRows) -> list[RoundedRows] | None:
        """Widen the ball until it holds them. None if outliers would leave too few steps for the other rows."""
        while 1e-100 < self._radius <= self._widest:
            tables = [self.rounded(rows) for rows in parts]
            if all(map(self.holds, tables)):
                return tables
            self._radius = _WIDENING * max(table.radius for table in tables)
        return None

    def holds(self, rows: RoundedRows) -> bool:
        return rows.radius <= self._radius

    def rounded(self, rows: SignedRows) -> RoundedRows:
        values, numbers, sign = rows
        scale = RADIUS / self._radius
        stride = -(-len(numbers) // WIDE) * WIDE + LANES  # an odd number of vectors, to spread over the cache
        table = aligned((-(-values.shape[1] // 2) + 1, stride), np.int32)

        def fill(part: slice) -> tuple[float, float]:
            return grid.round_rows(values, numbers, self._origin, sign * scale, part.start, part.stop, table)

        square, squared_error = map(max, zip(*run_slices(fill, len(numbers), 1 + values.shape[1], LANES), strict=True))
        return RoundedRows(table, math.sqrt(square) / scale, math.sqrt(squared_error / 2) + _ROUNDING)


class GridScreen:
    """A `Screen` for rows so narrow that whole vectors of points are best taken together."""

    def __init__(self, ball: IntegerGrid, points: RoundedRows, size: int) -> None:
        self._grid, self._points, self._size = ball, points, size
        self._bound_gaps = aligned((size + -size % LANES,), np.float32)
        self._poor_rounds = 0
        self.forget()

    @classmethod
    def of(cls, space: TiledSpace, k: int) -> GridScreen | None:
        """None where `RowScreen` does better: in many columns it spares most of many centres."""
        table = space.table
        are_many = k > MOST_CENTERS or (table.width > _NARROW and k * table.width > _MOST_COORDINATES)
        if not suits_grid(table) or len(space) < _LEAST_ROWS or are_many:
            return None
        rows = SignedRows(table.values, space.rows)
        ball = IntegerGrid(rows)
        tables = ball.fitted_to(rows)
        return cls(ball, tables[0], len(space)) if tables else None

    def forget(self) -> None:
        self._bound_gaps[: self._size] = 0
        self._bound_gaps[self._size :] = np.inf

    def relabel(self, move: CenterMove) -> float | None:
        points, centers = self._points, self._grid.rounded(negated(move.centers))
        k, width = move.centers.shape
        if not self._grid.holds(centers) or self._poor_rounds > _MOST_POOR_ROUNDS or not 2 <= k <= MOST_CENTERS:
            return None
        labels, error = move.padded_labels, points.error + centers.error

        def task(part: slice) -> tuple[int, int]:
            staged = aligned((len(points.table), STAGED), np.int32)
            doubtful = np.empty(part.stop - part.start, np.uint32)
            n_active, n_doubtful = grid.relabel(
                points.table, centers.table, move.drift, self._grid.scale, error, part.start, part.stop, labels,
                self._bound_gaps, staged, doubtful,
            )  # fmt: skip
            if n_doubtful:
                doubtful = doubtful[:n_doubtful]
                labels[doubtful] = move.nearest(doubtful, 1)[0][:, 0]
            return n_active, n_doubtful

        work = 1 + 0.05 * len(points.table) + move.active_share * k * pair_work_on_grid(width)
        counts = relabel_in_slices(task, labels[: self._size], work, move.sums)
        n_active, n_doubtful = map(sum, zip(*counts, strict=True))
        self._poor_rounds = self._poor_rounds + 1 if n_doubtful > _MOST_DOUBTFUL * self._size else 0
        return n_active / self._size
