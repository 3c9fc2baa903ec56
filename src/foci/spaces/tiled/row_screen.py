"""The screen in which each dense Euclidean row has its own scale. `kernels.lloyd.screen` has the proof."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from foci._support.arrays import Array, Floats, Ints, Labels, aligned, by_label, ranks_within, read_only
from foci._support.buffers import recycled
from foci._support.threads import run_slices
from foci.kernels.distance.nearest import least_keys
from foci.kernels.distance.tiles import SquaredRows
from foci.kernels.instructions import HAS_BYTE_DOT
from foci.kernels.lloyd.screen import (
    BLOCK,
    MAX_COLUMNS,
    TRAILER,
    Bounds,
    QuantizedCenters,
    QuantizedRows,
    group_by_label,
    quantize,
    screen,
)
from foci.kernels.simd import LANES
from foci.spaces.tiled.screens import CenterMove
from foci.spaces.tiled.tables import DenseTable, side_by_side

if TYPE_CHECKING:
    from foci.spaces.tiled.space import TiledSpace

_NO_GAPS = np.empty((0, 0), np.float32)
_NO_DRIFT = np.empty(0, np.float32)
_ROUNDING = 1e-6  # of a distance in float32
_LARGEST_CENTER = 2.0**45  # units; beyond it float32 would overflow

_LEAST_ROWS = 512
_ORIGIN_SAMPLE = 63  # rows
_BUILDING_WORK, _BUILDING_COLUMN_WORK = 20, 0.7  # nanoseconds a point, and more for each column
# Bytes halve the arithmetic but leave more to measure, which pays only with so many columns and centres.
_BYTES_WIDTH, _BYTES_CENTERS = 128, 256

# Gaps between centres, by which a cluster meets only the centres near it.
_MOST_GAPPED_CENTERS = 4096
_GROUPING_WORK = 5  # nanoseconds a point
_HOPED_NEAR_SHARE = 0.1  # of the centres, as assumed when deciding whether to measure it
_NEAR_RADII = 3  # a centre counts as near within this many times a point's distance to its own
_NEAR_SAMPLE = 64  # points

# Lasting groups. Without them, Lloyd on Fashion-MNIST takes over twice as long.
_GROUPS_WIDTH, _GROUPS_CENTERS, _GROUPS_CLUSTER_SIZE = 48, 32, 24  # the least columns, centres and points a centre
_MOST_GROUP_GAPS = 1 << 26
_GROUPING_ROUNDS = (2, 24)  # in which groups are formed, if more than this share of the points is active:
_GROUPING_SHARE = 0.5
_TRIAL_ROUNDS = 4  # before groups may be given up
_GROUP_OVERHEAD, _GROUP_UPKEEP = 1.15, 8  # a point's work in a group: so many times the centres met, and so many more
_CLOSING_DRIFTS = 3  # a bound gap below this many of the largest drifts is taken to close in the next round
_ACTIVE_SAMPLE = 512  # points


@dataclass
class _LastingGroups:
    """Points in small groups, each with a gap to every centre. With many columns these spare far more than the
    triangle inequality does, since they are measured rather than inferred."""

    points: Array
    starts: Ints
    gaps: Array
    rounds: int = 0

    @classmethod
    def within_clusters(cls, labels: Labels, k: int) -> _LastingGroups:
        points = by_label(labels, k)
        is_first = ranks_within(labels, k)[points] % BLOCK == 0
        starts = np.append(np.flatnonzero(is_first), len(labels))
        gaps = np.zeros((len(starts) - 1, k + -k % LANES), np.float32)
        gaps[:, k:] = np.inf
        return cls(points.astype(np.uint32), starts, gaps)


class RowScreen:
    """A `Screen`. Its choices rest on the host's instructions, which is harmless as no label depends on them."""

    def __init__(self, table: DenseTable, rows: Array, k: int) -> None:
        sample = table.coordinates(rows[:: max(1, len(rows) // _ORIGIN_SAMPLE)])
        self._origin = np.partition(sample, len(sample) // 2, axis=0)[len(sample) // 2].copy()
        self._unit = (table.largest + np.abs(self._origin).max()) * 2.0**-30 or 1.0
        self._uses_bytes = HAS_BYTE_DOT and table.width >= _BYTES_WIDTH and k >= _BYTES_CENTERS
        self._element = np.empty(0, np.uint8 if self._uses_bytes else np.int16)
        self._words = -(-table.width * self._element.itemsize // 4)
        quantized = self._quantized(table.values, rows, bias=128 if self._uses_bytes else 0)
        self._rows = QuantizedRows(quantized, self._element, table.values, rows, self._unit)
        self._pair_work = 0.045 + 0.011 * self._words
        self._near_share = 1.0
        self.forget()

    @classmethod
    def of(cls, space: TiledSpace, k: int, work_done: float) -> RowScreen | None:
        """A screen, once exact distances have cost each point (`work_done` nanoseconds) as much as building one."""
        table = space.table
        if not isinstance(table, DenseTable) or table.width > MAX_COLUMNS or len(space) < _LEAST_ROWS:
            return None
        return cls(table, space.rows, k) if work_done > _BUILDING_WORK + _BUILDING_COLUMN_WORK * table.width else None

    def forget(self) -> None:
        self._groups: _LastingGroups | None = None
        self._rounds = 0

    def relabel(self, move: CenterMove) -> float | None:
        if max(move.centers.max(), -move.centers.min()) > self._unit * _LARGEST_CENTER:
            self.forget()
            return None
        self._rounds += 1
        bounds, k = move.bounds(), len(move.centers)
        are_groups_due = self._rounds in _GROUPING_ROUNDS and move.active_share > _GROUPING_SHARE
        if not self._groups and are_groups_due and self._suits_groups(k):
            self._groups = _LastingGroups.within_clusters(bounds.labels, k)
        if self._groups:
            self._relabel_groups(self._groups, move)
            return 1.0
        gaps = self._center_gaps(read_only(move.centers), bounds, move.active_share * len(bounds.labels))
        centers = self._quantized_centers(read_only(move.centers), gaps)

        def relabel(active: Array) -> None:
            starts, reach, order = np.array([0, len(active)]), np.zeros(1), active
            if len(gaps):
                starts, reach, order = np.zeros(k + 2, np.int64), np.zeros(k), np.empty_like(active)
                group_by_label(active, bounds, starts, reach, order)
            self._screen(centers, order, starts, reach, move)

        return move.relabel_active(relabel, 4 + k * self._pair_work)

    def _quantized(self, values: Array, rows: Array, bias: int) -> Array:
        width = self._words + TRAILER
        # The kernel reads whole vectors, so the last row needs spare entries after it.
        table = recycled(len(rows) * width + LANES, np.int32)[:-LANES].reshape(len(rows), width)

        def fill(part: slice) -> None:
            integers, floats = table[part].view(self._element.dtype), table[part].view(np.float32)
            quantize(values, rows[part], self._origin, self._unit, bias, integers, floats)

        run_slices(fill, len(rows), 8 + values.shape[1] / 2)
        return table

    def _quantized_centers(self, centers: Floats, gaps: Array, drift: Array = _NO_DRIFT) -> QuantizedCenters:
        k = len(centers)
        table = self._quantized(centers, np.minimum(np.arange(k + 1, dtype=np.uint32), k - 1), bias=0)
        scales, squares, errors = np.array(table[:, -TRAILER:].view(np.float32).T, order="C")
        lengths = np.maximum(np.sqrt(squares), np.maximum(errors, np.float32(1e-18)))
        biases = np.zeros(k + 1, np.int32)
        if self._uses_bytes:
            biases -= 128 * table[:, :-TRAILER].view(np.int8).sum(axis=1, dtype=np.int32)
        squares *= np.float32(1 - 2.0**-19)
        squares[k] = np.inf
        return QuantizedCenters(table, biases, scales, lengths, squares, (errors / lengths).max(), centers, gaps, drift)

    def _center_gaps(self, centers: Floats, bounds: Bounds, n_active: float) -> Array:
        """The distances between centres, if screening each cluster against those near it alone would pay."""
        k = len(centers)
        gap_work = k * k * (1.5 + 0.03 * centers.shape[1])

        def pays(near_share: float) -> bool:
            saved = n_active * ((1 - near_share) * k * self._pair_work - _GROUPING_WORK)
            return saved > 2 * gap_work + 2 * BLOCK * k * k * near_share * self._pair_work

        is_time_to_look = self._rounds > 1 and self._rounds.bit_count() == 1
        near_share = _HOPED_NEAR_SHARE if is_time_to_look else self._near_share
        if k > _MOST_GAPPED_CENTERS or self._suits_groups(k) or not pays(near_share):
            return _NO_GAPS
        points, numbers = SquaredRows(centers), np.arange(k, dtype=np.uint32)
        panels = side_by_side(centers)
        keys = np.empty((k, len(panels) * LANES))
        run_slices(lambda part: least_keys(points, numbers[part], panels, 0, keys[part]), k, gap_work / k)
        gaps = (np.sqrt(keys) * ((1 - _ROUNDING) / self._unit)).astype(np.float32)
        gaps[:, k:] = np.inf
        if is_time_to_look:
            sample = slice(None, None, len(bounds.labels) // _NEAR_SAMPLE)
            is_near = gaps[bounds.labels[sample]] < bounds.upper[sample, None] * (_NEAR_RADII / self._unit)
            self._near_share = float(is_near.mean())
        return gaps if pays(self._near_share) else _NO_GAPS

    def _suits_groups(self, k: int) -> bool:
        n, width = len(self._rows.numbers), self._rows.values.shape[1]
        are_gaps_few = (n // BLOCK + k) * k <= _MOST_GROUP_GAPS
        return width >= _GROUPS_WIDTH and _GROUPS_CENTERS <= k <= n // _GROUPS_CLUSTER_SIZE and are_gaps_few

    def _relabel_groups(self, groups: _LastingGroups, move: CenterMove) -> None:
        k, bound_gaps = len(move.centers), move.bounds().gap
        drift = np.zeros(groups.gaps.shape[1], np.float32)
        drift[:k] = np.minimum(move.drift * ((1 + _ROUNDING) / self._unit), 1e30) + 1e-30
        centers = self._quantized_centers(read_only(move.centers), groups.gaps, drift)

        def relabel(part: slice) -> int:
            starts = groups.starts[part.start : part.stop + 1]
            points = groups.points[starts[0] : starts[-1]]
            with_own_gaps = centers._replace(gaps=groups.gaps[part])
            return self._screen(with_own_gaps, points, starts - starts[0], np.zeros(len(starts) - 1), move)

        met = sum(run_slices(relabel, len(groups.gaps), BLOCK * k * self._pair_work)) * BLOCK / len(bound_gaps)
        # Go back to Hamerly's bounds once they would spare more: the centres hardly move, or the gaps spare nothing.
        would_be_active = np.mean(bound_gaps[:: len(bound_gaps) // _ACTIVE_SAMPLE] < _CLOSING_DRIFTS * move.drift.max())
        groups.rounds += 1
        if groups.rounds >= _TRIAL_ROUNDS and _GROUP_OVERHEAD * met + _GROUP_UPKEEP > would_be_active * k:
            self._groups = None
        bound_gaps.fill(0)

    def _screen(self, centers: QuantizedCenters, points: Array, starts: Ints, reach: Floats, move: CenterMove) -> int:
        """Relabel some groups of points. Returns how many times a block of them met a centre."""
        near = np.empty(len(centers.coordinates) + LANES + 4, np.uint32)
        unproved = np.empty(len(points) + 1, np.uint32)
        staged = aligned(((self._words + TRAILER + LANES) * BLOCK,), np.int32)
        lowers = aligned((len(near) * BLOCK,), np.float32)
        count, met = screen(self._rows, centers, points, starts, reach, near, staged, lowers, move.bounds(), unproved)
        move.measure(unproved[:count])
        return int(met)
