"""Answers to the bulk questions for every space whose distances come from tiles."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from foci._support.arrays import Array, Centers, Floats, Ints, Labels, read_only
from foci._support.buffers import recycled
from foci._support.threads import run_slices
from foci.kernels.distance.medoids import site_costs
from foci.kernels.distance.nearest import FEW_COLUMNS, least_keys, merge_across, merge_nearest, own_keys, own_squares
from foci.kernels.distance.tiles import SquaredRows
from foci.kernels.lists import Neighbors
from foci.kernels.simd import LANES
from foci.spaces.assignment import Anchors, Assignment
from foci.spaces.base import Space
from foci.spaces.metrics import METRICS
from foci.spaces.objectives import Objective
from foci.spaces.tiled.farthest import among_the_farthest, in_buckets
from foci.spaces.tiled.grid_gains import may_score_on_grid, scoring_work_on_grid
from foci.spaces.tiled.site_scans import near_points, swap_gains
from foci.spaces.tiled.tables import MOST_GAPS, NO_GAPS, DenseTable, TileTable, pair_work_for

_PANEL_BYTES = 1 << 26  # the most that is packed at once
_COSTING_PART, _AHEAD_PART = 64, 8  # that is divided by these to cost sites, and to run ahead
_SLACK = 1 - 1e-9  # gaps are understated by far more than their rounding
_MOST_ACROSS = 1024  # centres that meet rows held in registers
_PRUNED_PANELS, _PRUNED_CLUSTER_SIZE = 4, 16  # the least with which skipping panels of centres pays
_NEAR_CLUSTERS = 3  # a site reaches about this many clusters, and twice as many with each column
_BUCKETED_POINTS, _BUCKETED_PICKS = 4096, 48  # the least with which sorting into buckets pays
_AHEAD_SHARE, _AHEAD_LEAST, _AHEAD_MOST = 64, 512, 16384  # farthest-first runs ahead among one point in 64, so clipped


class TiledSpace(Space):
    table: TileTable
    site_table: TileTable
    is_symmetric = True

    def _hold(self, table: TileTable) -> None:
        self.table = self.site_table = table
        self.rows = np.arange(table.size, dtype=np.uint32)
        self.n_sites, self.pair_work = table.size, pair_work_for(table.row_work)

    @cached_property
    def own_sites(self) -> Ints | None:  # type: ignore[override]
        return self.rows.astype(np.int64)

    @property
    def has_sites_as_points(self) -> bool:  # type: ignore[override]
        return self.site_table is self.table and self.own_sites is not None

    def coordinates(self, sites: Ints) -> Floats:
        return self.site_table.coordinates(sites)

    @property
    def prunes(self) -> bool:
        """Whether points are skipped by the triangle inequality."""
        return self.site_table.prunes and METRICS[self.metric].allows_pruning

    def points_for(self, centers: Centers) -> Any:
        return self.table.points(self.table.is_native(self.site_table, centers))

    def most_packed(self, centers: Centers) -> int:
        """How many such centres may be packed at once."""
        return LANES * max(1, _PANEL_BYTES // self.table.panel_bytes(self.table.is_native(self.site_table, centers)))

    def _packed(self, centers: Centers, first: int = 0, most: int = 1 << 30) -> Iterator[tuple[int, int, Array]]:
        """Batches of centres from `first` on: where each starts, how many it holds, and its panels."""
        size = min(self.most_packed(centers), most)
        for start in range(first, len(centers), size):
            batch = centers[start : start + size]
            yield start, len(batch), self.table.pack(self.site_table, batch)

    def distances(self, centers: Centers, rows: Ints | None = None) -> Floats:
        points = self.points_for(centers)
        chosen = self.rows if rows is None else self.rows[rows]

        def measure(_: int, count: int, panels: Array) -> Floats:
            keys = np.empty((len(chosen), len(panels) * LANES))
            self._share(lambda part: least_keys(points, chosen[part], panels, 0, keys[part]), len(chosen), panels)
            return keys[:, :count]

        blocks = [measure(*batch) for batch in self._packed(centers)] or [np.empty((len(chosen), 0))]
        return np.ascontiguousarray(self.curve.distances(blocks[0] if len(blocks) == 1 else np.hstack(blocks)))

    def distances_from(self, rows: Ints, centers: Centers) -> Floats:
        if not (centers.ndim == 1 and self.is_symmetric and self.has_sites_as_points):
            return super().distances_from(rows, centers)
        return self.with_points_at(rows[:0], centers).distances(self.rows[rows].astype(np.int64)).T

    def site_costs(self, sites: Ints, rows: Ints, objective: Objective, weights: Floats) -> tuple[Floats, Ints]:
        points, rows = self.points_for(sites), self.rows[rows]
        weights = np.array(weights if objective.is_sum else [])
        costs, worst = np.zeros(len(sites) + LANES), np.zeros(len(sites) + LANES, np.int64)

        def measure(part: slice) -> None:
            panels, at = self.table.pack(self.site_table, sites[part]), part.start
            site_costs(points, self.curve, objective.power == 2, rows, weights, panels, costs[at:], worst[at:])

        longest = self.most_packed(sites) // _COSTING_PART + LANES
        run_slices(measure, len(sites), len(rows) * self.pair_work, LANES, longest)
        return costs[:-LANES], worst[:-LANES]

    def _share(self, task: Callable[[slice], Any], n_rows: int, panels: Array) -> None:
        run_slices(task, n_rows, 4 + len(panels) * LANES * self.pair_work, LANES)

    def gaps(self, sites: Ints, centers: Centers, center_panels: Array | None = None) -> Floats:
        """For each panel of `sites`, the least key to each centre."""
        table = self.site_table
        panels = table.pack(table, centers) if center_panels is None else center_panels
        gaps = np.empty((-(-len(sites) // LANES), len(panels) * LANES))
        least_keys(table.points(centers.ndim == 1), sites.astype(np.uint32), panels, LANES.bit_length() - 1, gaps)
        return gaps * _SLACK

    def merge(self, centers: Centers, first: int, labels: Labels, keys: Floats) -> None:
        table, k = self.table, len(centers)
        fits_registers = keys.shape[1] == 1 and table.width <= FEW_COLUMNS
        if isinstance(table, DenseTable) and fits_registers and 0 < k - first <= _MOST_ACROSS:
            self._merge_across(table, centers, first, labels[:, 0], keys[:, 0])
            return
        points = self.points_for(centers)
        prunes = self.prunes and centers.ndim == 1 and _PRUNED_PANELS * LANES <= k <= len(self) // _PRUNED_CLUSTER_SIZE
        halving = 4 if METRICS[self.metric].keys_are_squares else 2  # from the key of a distance to that of its half

        def merge(start: int, count: int, panels: Array) -> None:
            rows, gaps = self.rows, NO_GAPS
            if prunes:  # a centre is no nearer than one that is under half as far from it
                gaps = self.gaps(centers[start : start + count], centers) / halving
            self._share(
                lambda part: merge_nearest(points, rows[part], panels, start, count, gaps, labels[part], keys[part]),
                len(self),
                panels,
            )

        for batch in self._packed(centers, first, LANES * max(1, MOST_GAPS // max(k, 1))):
            merge(*batch)

    def _merge_across(self, table: DenseTable, centers: Centers, first: int, labels: Labels, keys: Floats) -> None:
        fresh = centers[first:] if centers.ndim == 2 else self.coordinates(centers[first:])
        points, fresh = table.points(), np.array(fresh, order="C")
        run_slices(
            lambda part: merge_across(points, self.rows[part], fresh, first, labels[part], keys[part]),
            len(self),
            2 + len(fresh) * self.pair_work / 2,
            LANES,
        )

    def own_keys(self, centers: Floats, labels: Labels) -> Floats:
        """Each point's key to the centre of its label."""
        points, keys = self.points_for(centers), recycled(len(self))
        if isinstance(points, SquaredRows):
            rows, centers = self.rows, read_only(np.ascontiguousarray(centers))
            run_slices(
                lambda part: own_squares(points.values, rows[part], centers, labels[part], keys[part]),
                len(self),
                self.table.row_work,
            )
            return keys
        panels = self.table.pack(self.site_table, centers)

        def measure(part: slice) -> None:
            own_keys(points, self.rows[part], panels, labels[part], np.empty(len(panels), np.int32), keys[part])

        self._share(measure, len(self), panels[:1])
        return keys

    def add_farthest(self, centers: Ints, labels: Labels, keys: Floats, count: int, stop_key: float) -> Ints:
        table, metric = self.table, METRICS[self.metric]
        suits_buckets = table.width <= FEW_COLUMNS and (metric.norm or metric.is_euclidean_inside)
        is_large = len(self) >= _BUCKETED_POINTS and count >= _BUCKETED_PICKS
        if isinstance(table, DenseTable) and suits_buckets and is_large:
            assert self.own_sites is not None
            if len(picks := in_buckets(table, self.rows, labels[:, 0], keys[:, 0], len(centers), count, stop_key)):
                return np.concatenate([centers, self.own_sites[picks]])
        return super().add_farthest(centers, labels, keys, count, stop_key)

    def farthest_first(self, keys: Floats, count: int, stop_key: float) -> Ints:
        most = min(_AHEAD_MOST, self.most_packed(self.rows) // _AHEAD_PART)
        size = min(max(len(self) // _AHEAD_SHARE, _AHEAD_LEAST), most)
        looks_ahead = count > (1 if self.is_symmetric else LANES) and size >= LANES
        if looks_ahead and len(picks := among_the_farthest(self, keys, size, count, stop_key)):
            return picks
        return super().farthest_first(keys, count, stop_key)

    def toward_each_other(self, rows: Ints) -> tuple[Any, Array, Array]:
        """Points, rows and panels whose tile gives the keys from all of some points to the site of one."""
        assert self.own_sites is not None
        sites = self.own_sites[rows]
        return self.points_for(sites), self.rows[rows], self.table.pack(self.site_table, sites)

    def listing_work(self, k: int) -> float:
        work = len(self) * self.pair_work
        if isinstance(self.site_table, DenseTable) and self.prunes:
            return work * min(1, _NEAR_CLUSTERS * 2.0 ** min(self.table.width, 30) / k)
        return work

    def scoring_work(self, k: int) -> float:
        if may_score_on_grid(self, k):
            return min(self.listing_work(k), scoring_work_on_grid(self))
        return self.listing_work(k)

    def neighbor_batches(
        self, sites: Ints, radii: Floats, *, limit: int | None = None, near: Anchors | None = None
    ) -> list[Neighbors]:
        return near_points(self, sites, radii, limit, near)

    def swap_gains(self, sites: Ints, assignment: Assignment, n_fixed: int) -> Floats:
        return swap_gains(self, sites, assignment, n_fixed)
