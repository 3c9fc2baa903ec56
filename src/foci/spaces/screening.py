"""When and how dense Euclidean rows use the int16 screen of `kernels.screen`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from foci.arrays import Array, Floats, Labels, read_only
from foci.kernels.pool import run_slices
from foci.kernels.screen import CENTERS_AT_ONCE, MAX_COLUMNS, ROWS_AT_ONCE, dot_error, quantize, screen, words_per_row
from foci.kernels.simd import LANES
from foci.spaces.tables import DenseTable

if TYPE_CHECKING:
    from foci.spaces.tiled import TiledSpace

_LEAST_ROWS = 512


def screen_for(space: TiledSpace, work_done: float) -> Screen | None:
    """A screen, once exact distances would have cost each point (`work_done` nanoseconds) as much as building one."""
    table = space.table
    if isinstance(table, DenseTable) and table.width <= MAX_COLUMNS and len(space) >= _LEAST_ROWS:
        return Screen(table, space.rows) if work_done > 20 + 2 * table.width else None
    return None


class Screen:
    def __init__(self, table: DenseTable, rows: Array) -> None:
        sample = table.coordinates(rows[:: max(1, len(rows) // 255)])
        self._origin = np.partition(sample, len(sample) // 2, axis=0)[len(sample) // 2].copy()
        self._unit = (table.largest + np.abs(self._origin).max()) * 2.0**-30 or 1.0
        self._table = self._quantized(table.values, rows)

    def _quantized(self, values: Array, rows: Array) -> Array:
        width = words_per_row(values.shape[1])
        # The kernel reads whole vectors, so the last row needs room after it.
        table = np.empty(len(rows) * width + LANES, np.int32)[:-LANES].reshape(len(rows), width)

        def fill(part: slice) -> None:
            quantize(
                values, rows[part], self._origin, self._unit, table[part].view(np.int16), table[part].view(np.float32)
            )

        run_slices(fill, len(rows), 8 + width)
        return table

    def against(self, centers: Floats) -> Callable[[Array, Labels, Floats], int] | None:
        """The screen for these centres, unless they are so far out that float32 would overflow."""
        if np.abs(centers).max() > self._unit * 2.0**45:
            return None
        k, error = len(centers), dot_error(centers.shape[1])
        rows = np.minimum(np.arange(k + -k % CENTERS_AT_ONCE, dtype=np.uint32), k - 1)
        quantized = self._quantized(read_only(np.ascontiguousarray(centers)), rows)
        scales, squares = np.array(quantized[:, -2:].view(np.float32).T, order="C")
        squares[k:] = np.inf

        def run(active: Array, labels: Labels, leeway: Floats) -> int:
            staged = np.empty((quantized.shape[1] + LANES + 1) * ROWS_AT_ONCE, np.int32)
            staged = staged[-staged.ctypes.data % 64 // 4 :]
            return int(
                screen(self._table, quantized, scales, squares, error, self._unit, active, staged, labels, leeway)
            )

        return run
