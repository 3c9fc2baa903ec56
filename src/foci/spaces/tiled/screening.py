"""When and how dense Euclidean rows use the integer screen of `kernels.screen`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from foci._support.arrays import Array, Floats, Ints, Labels, aligned, read_only
from foci._support.buffers import recycled
from foci._support.threads import run_slices
from foci.kernels.distance.nearest import least_keys
from foci.kernels.distance.tiles import SquaredRows
from foci.kernels.instructions import HAS_BYTE_DOT
from foci.kernels.lists import grouped
from foci.kernels.lloyd.means import spend_leeway
from foci.kernels.lloyd.screen import (
    BLOCK,
    MAX_COLUMNS,
    TRAILER,
    Bounds,
    Rows,
    Targets,
    group_by_label,
    quantize,
    screen,
)
from foci.kernels.simd import LANES
from foci.spaces.tiled.cluster_sums import ClusterSums, Measure, relabel_in_slices
from foci.spaces.tiled.tables import DenseTable, side_by_side

if TYPE_CHECKING:
    from foci.spaces.tiled.space import TiledSpace

_LEAST_ROWS = 512
_NO_GAPS = np.empty((0, 0), np.float32)
_NO_DRIFT = np.empty(0, np.float32)
_GROUPING_WORK = 5  # nanoseconds a point
_MOST_GROUPS = 4096
_MOST_BLOCK_GAPS = 1 << 26


def screen_for(space: TiledSpace, k: int, work_done: float) -> Screen | None:
    """A screen, once exact distances would have cost each point (`work_done` nanoseconds) as much as building one."""
    table = space.table
    if isinstance(table, DenseTable) and table.width <= MAX_COLUMNS and len(space) >= _LEAST_ROWS:
        return Screen(table, space.rows, k) if work_done > 20 + 0.7 * table.width else None
    return None


class Screen:
    def __init__(self, table: DenseTable, rows: Array, k: int) -> None:
        sample = table.coordinates(rows[:: max(1, len(rows) // 63)])
        self._origin = np.partition(sample, len(sample) // 2, axis=0)[len(sample) // 2].copy()
        self._unit = (table.largest + np.abs(self._origin).max()) * 2.0**-30 or 1.0
        # Bytes halve the arithmetic but leave more to measure, which pays only with many columns and centres.
        self._uses_bytes = HAS_BYTE_DOT and table.width >= 128 and k >= 256
        element = np.empty(0, np.uint8 if self._uses_bytes else np.int16)
        self._element, self._words = element, -(-table.width * element.itemsize // 4)
        quantized = self._quantized(table.values, rows, 128 * self._uses_bytes)
        self._rows = Rows(quantized, element, table.values, rows, self._unit)
        self.pair_work = 0.045 + 0.011 * self._words
        self._calls, self._near_share = 0, 1.0
        self._blocks: _Blocks | None = None

    def _quantized(self, values: Array, rows: Array, bias: int) -> Array:
        width = self._words + TRAILER
        # The kernel reads whole vectors, so the last row needs room after it.
        table = recycled(len(rows) * width + LANES, np.int32)[:-LANES].reshape(len(rows), width)

        def fill(part: slice) -> None:
            integers, floats = table[part].view(self._element.dtype), table[part].view(np.float32)
            quantize(values, rows[part], self._origin, self._unit, bias, integers, floats)

        run_slices(fill, len(rows), 8 + values.shape[1] / 2)
        return table

    def _targets(self, centers: Floats, gaps: Array, drift: Array = _NO_DRIFT) -> Targets:
        k = len(centers)
        table = self._quantized(centers, np.minimum(np.arange(k + 1, dtype=np.uint32), k - 1), 0)
        scales, squares, slips = np.array(table[:, -TRAILER:].view(np.float32).T, order="C")
        lengths = np.maximum(np.sqrt(squares), np.maximum(slips, np.float32(1e-18)))
        biases = np.zeros(k + 1, np.int32)
        if self._uses_bytes:
            biases -= 128 * table[:, :-TRAILER].view(np.int8).sum(axis=1, dtype=np.int32)
        squares *= np.float32(1 - 2.0**-19)
        squares[k] = np.inf
        return Targets(table, biases, scales, lengths, squares, (slips / lengths).max(), centers, gaps, drift)

    def _gaps(self, centers: Floats, bounds: Bounds, n_active: float) -> Array:
        """The distances between centres, if screening each cluster against those near it alone would pay."""
        k = len(centers)
        gap_work = k * k * (1.5 + 0.03 * centers.shape[1])

        def pays(near_share: float) -> bool:
            saved = n_active * ((1 - near_share) * k * self.pair_work - _GROUPING_WORK)
            return saved > 2 * gap_work + 2 * BLOCK * k * k * near_share * self.pair_work

        is_time_to_look = self._calls > 1 and self._calls.bit_count() == 1
        if k > _MOST_GROUPS or self._suits_blocks(k) or not pays(0.1 if is_time_to_look else self._near_share):
            return _NO_GAPS
        panels, numbers, points = side_by_side(centers), np.arange(k, dtype=np.uint32), SquaredRows(centers)
        keys = np.empty((k, len(panels) * LANES))
        run_slices(lambda part: least_keys(points, numbers[part], panels, 0, keys[part]), k, gap_work / k)
        gaps = (np.sqrt(keys) * ((1 - 1e-6) / self._unit)).astype(np.float32)
        gaps[:, k:] = np.inf
        if is_time_to_look:
            sample = slice(None, None, len(bounds.labels) // 64)
            self._near_share = float(
                np.mean(gaps[bounds.labels[sample]] < bounds.upper[sample, None] * (3 / self._unit))
            )
        return gaps if pays(self._near_share) else _NO_GAPS

    def _suits_blocks(self, k: int) -> bool:
        n, width = len(self._rows.numbers), self._rows.values.shape[1]
        return width >= 48 and 32 <= k <= n // 24 and (n // BLOCK + k) * k <= _MOST_BLOCK_GAPS

    def forget(self) -> None:
        """The next centres have nothing to do with the last."""
        self._blocks, self._calls = None, 0

    def relabel(
        self,
        centers: Floats,
        bounds: Bounds,
        drift: Floats,
        active_share: float,
        measure: Measure,
        sums: ClusterSums | None,
    ) -> float | None:
        """Bring the bounds up to date, leaving to `measure` the points whose label is not proved.

        Returns the share of the points that were looked at; None, with nothing done, if float32 would overflow.
        """
        if max(centers.max(), -centers.min()) > self._unit * 2.0**45:
            self.forget()
            return None
        centers, n, k, self._calls = read_only(centers), len(bounds.labels), len(centers), self._calls + 1
        if not self._blocks and self._calls in (2, 24) and active_share > 0.5 and self._suits_blocks(k):
            self._blocks = _Blocks.by_label(bounds.labels, k)
        if self._blocks:
            self._relabel_blocks(self._blocks, centers, bounds, drift, measure)
            return 1.0
        targets = self._targets(centers, self._gaps(centers, bounds, active_share * n))

        def relabel(active: Array) -> None:
            starts, reach, order = np.array([0, len(active)]), np.zeros(1), active
            if len(targets.gaps):
                starts, reach, order = np.zeros(k + 2, np.int64), np.zeros(k), np.empty_like(active)
                group_by_label(active, bounds, starts, reach, order)
            self._screen(targets, order, starts, reach, bounds, measure)

        return on_points_without_leeway(relabel, bounds, drift, active_share * (4 + k * self.pair_work), sums)

    def _relabel_blocks(
        self, blocks: _Blocks, centers: Floats, bounds: Bounds, drift: Floats, measure: Measure
    ) -> None:
        k, steps = len(centers), np.zeros(blocks.gaps.shape[1], np.float32)
        steps[:k] = np.minimum(drift * ((1 + 1e-6) / self._unit), 1e30) + 1e-30
        targets = self._targets(centers, blocks.gaps, steps)

        def relabel(part: slice) -> int:
            starts = blocks.starts[part.start : part.stop + 1]
            points, some = blocks.points[starts[0] : starts[-1]], targets._replace(gaps=blocks.gaps[part])
            return self._screen(some, points, starts - starts[0], np.zeros(len(starts) - 1), bounds, measure)

        met = sum(run_slices(relabel, len(blocks.gaps), BLOCK * k * self.pair_work)) * BLOCK / len(bounds.labels)
        # Go back to leeway once it would spare more: when the centres hardly move, or if the gaps spare nothing.
        would_be_active = np.mean(bounds.leeway[:: len(bounds.leeway) // 512] < 3 * drift.max())
        blocks.rounds += 1
        if blocks.rounds >= 4 and 1.15 * met + 8 > would_be_active * k:
            self._blocks = None
        bounds.leeway.fill(0)

    def _screen(
        self, targets: Targets, points: Array, starts: Ints, reach: Floats, bounds: Bounds, measure: Measure
    ) -> int:
        near, unproved = np.empty(len(targets.coordinates) + LANES + 4, np.uint32), np.empty(len(points) + 1, np.uint32)
        staged = aligned(((self._words + TRAILER + LANES) * BLOCK,), np.int32)
        lowers = aligned((len(near) * BLOCK,), np.float32)
        count, met = screen(self._rows, targets, points, starts, reach, near, staged, lowers, bounds, unproved)
        measure(unproved[:count])
        return int(met)


@dataclass
class _Blocks:
    """Points in small lasting groups, each with a gap to every centre. With many columns these spare far more than
    the triangle inequality does, since they are measured rather than inferred."""

    points: Array
    starts: Ints
    gaps: Array
    rounds: int = 0

    @classmethod
    def by_label(cls, labels: Labels, k: int) -> _Blocks:
        n = len(labels)
        clusters = grouped(labels, np.arange(n, dtype=np.int32), np.empty(n), k)
        places = np.arange(n) - clusters.starts[clusters.owners()]
        starts = np.append(np.flatnonzero(places % BLOCK == 0), n)
        gaps = np.zeros((len(starts) - 1, k + -k % LANES), np.float32)
        gaps[:, k:] = np.inf
        return cls(clusters.points.view(np.uint32), starts, gaps)


def on_points_without_leeway(
    relabel: Measure, bounds: Bounds, drift: Floats, work_each: float, sums: ClusterSums | None
) -> float:
    """Spend the points' leeway, and relabel those that have none left. Returns their share."""

    def task(part: slice) -> int:
        active: Array = np.empty(part.stop - part.start + 1, np.uint32)
        count = spend_leeway(bounds, drift, np.empty(len(drift)), part.start, part.stop, active)
        relabel(active[:count])
        return int(count)

    longest = max(1 << 17, 256 * len(drift))
    return sum(relabel_in_slices(task, bounds.labels, 2 + work_each, sums, longest)) / len(bounds.labels)
