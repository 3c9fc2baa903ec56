"""Answers to the bulk questions for every space whose distances come from tiles."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np

from foci._support.arrays import Array, Centers, Floats, Ints, Labels, aligned, by_label, read_only
from foci._support.buffers import recycled
from foci._support.threads import run_slices
from foci.kernels.distance.curves import ARC
from foci.kernels.distance.medoids import site_costs
from foci.kernels.distance.nearest import FEW_COLUMNS, least_keys, merge_across, merge_nearest, own_keys, own_squares
from foci.kernels.distance.site_scans import Service, Sweep, near_pairs, swap_gains
from foci.kernels.distance.tiles import SquaredRows
from foci.kernels.lists import Neighbors, grouped, joined
from foci.kernels.simd import LANES
from foci.spaces.assignment import Anchors, Assignment
from foci.spaces.base import Space, TooManyNeighbors
from foci.spaces.objectives import Objective
from foci.spaces.tiled.farthest import among_the_farthest, in_buckets
from foci.spaces.tiled.grid import gains_on_grid, gains_pair_work, suits_grid
from foci.spaces.tiled.tables import DenseTable, Table, pair_work_for

_PANEL_BYTES = 1 << 26  # the most that is packed at once
_MOST_GAPS = 1 << 22
_PAIRS_AT_FIRST = 2_000_000  # at 16 bytes each, within the 32 MiB beyond which glibc maps every block afresh
_NO_GAPS = np.empty((0, 0))
_SLACK = 1 - 1e-9  # gaps are understated by far more than their rounding
_HUGE = np.finfo(np.float64).max


class TiledSpace(Space):
    table: Table
    site_table: Table
    rows: Array
    """The table's row for each point."""
    is_symmetric = True

    def _hold(self, table: Table) -> None:
        self.table = self.site_table = table
        self.rows = np.arange(table.size, dtype=np.uint32)
        self.n_sites, self.pair_work = table.size, pair_work_for(table.row_work)

    @cached_property
    def own_sites(self) -> Ints | None:  # type: ignore[override]
        return self.rows.astype(np.int64)

    def __len__(self) -> int:
        return len(self.rows)

    def _keep_points(self, rows: Ints) -> None:
        self.rows = self.rows[rows]

    @property
    def has_sites_as_points(self) -> bool:  # type: ignore[override]
        return self.site_table is self.table and self.own_sites is not None

    def with_points_at(self, rows: Ints, sites: Ints) -> Self:
        part = self.take(rows)
        part.rows, part.own_sites, part.ids = np.append(part.rows, sites.astype(np.uint32)), None, None
        return part

    def coordinates(self, sites: Ints) -> Floats:
        return self.site_table.coordinates(sites)

    @property
    def _keys_are_squares(self) -> bool:
        """If so, it is their roots that obey the triangle inequality."""
        return self.metric in ("euclidean", "cosine", "haversine")

    def points_for(self, centers: Centers) -> Any:
        return self.table.points(self.table.is_native(self.site_table, centers))

    def _centers_at_once(self, centers: Centers) -> int:
        return LANES * max(1, _PANEL_BYTES // self.table.panel_bytes(self.table.is_native(self.site_table, centers)))

    def packed(self, centers: Centers, first: int = 0, most: int = 1 << 30) -> Iterator[tuple[int, int, Array]]:
        """Batches of centres from `first` on: where each starts, how many it holds, and its panels."""
        size = min(self._centers_at_once(centers), most)
        for start in range(first, len(centers), size):
            batch = centers[start : start + size]
            yield start, len(batch), self.table.pack(self.site_table, batch)

    def distances(self, centers: Centers, rows: Ints | None = None) -> Floats:
        points, chosen = self.points_for(centers), self.rows if rows is None else self.rows[rows]

        def measure(_: int, count: int, panels: Array) -> Floats:
            keys = np.empty((len(chosen), len(panels) * LANES))
            self._share(lambda part: least_keys(points, chosen[part], panels, 0, keys[part]), len(chosen), panels)
            return keys[:, :count]

        blocks = [measure(*batch) for batch in self.packed(centers)] or [np.empty((len(chosen), 0))]
        return np.ascontiguousarray(self.curve.distances(blocks[0] if len(blocks) == 1 else np.hstack(blocks)))

    def distances_from(self, rows: Ints, centers: Centers) -> Floats:
        if not (centers.ndim == 1 and self.is_symmetric and self.has_sites_as_points):
            return super().distances_from(rows, centers)
        return self.with_points_at(rows[:0], centers).distances(self.rows[rows].astype(np.int64)).T

    def site_costs(self, sites: Ints, rows: Ints, objective: Objective, weights: Floats) -> tuple[Floats, Ints]:
        points, rows, weights = self.points_for(sites), self.rows[rows], np.array(weights if objective.is_sum else [])
        costs, worst = np.zeros(len(sites) + LANES), np.zeros(len(sites) + LANES, np.int64)

        def measure(part: slice) -> None:
            panels, at = self.table.pack(self.site_table, sites[part]), part.start
            site_costs(points, self.curve, objective.power == 2, rows, weights, panels, costs[at:], worst[at:])

        run_slices(measure, len(sites), len(rows) * self.pair_work, LANES, self._centers_at_once(sites) // 64 + LANES)
        return costs[:-LANES], worst[:-LANES]

    def _share(self, task: Callable[[slice], Any], n_rows: int, panels: Array) -> None:
        run_slices(task, n_rows, 4 + len(panels) * LANES * self.pair_work, LANES)

    def _gaps(self, sites: Ints, centers: Centers, center_panels: Array | None = None) -> Floats:
        """For each panel of `sites`, the least key to each centre."""
        table = self.site_table
        panels = table.pack(table, centers) if center_panels is None else center_panels
        gaps = np.empty((-(-len(sites) // LANES), len(panels) * LANES))
        least_keys(table.points(centers.ndim == 1), sites.astype(np.uint32), panels, LANES.bit_length() - 1, gaps)
        return gaps * _SLACK

    def merge(self, centers: Centers, first: int, labels: Labels, keys: Floats) -> None:
        points, k, table = self.points_for(centers), len(centers), self.table
        if (
            isinstance(table, DenseTable)
            and table.width <= FEW_COLUMNS
            and keys.shape[1] == 1
            and 0 < k - first <= 1024
        ):
            self._merge_across(table, centers, first, labels[:, 0], keys[:, 0])
            return
        prunes = self.site_table.prunes and centers.ndim == 1 and 4 * LANES <= k <= len(self) // 16

        def merge(start: int, count: int, panels: Array) -> None:
            rows, gaps = self.rows, _NO_GAPS
            if prunes:  # a centre is no nearer than one that is under half as far from it
                gaps = self._gaps(centers[start : start + count], centers) / (4 if self._keys_are_squares else 2)
            self._share(
                lambda part: merge_nearest(points, rows[part], panels, start, count, gaps, labels[part], keys[part]),
                len(self),
                panels,
            )

        for batch in self.packed(centers, first, LANES * max(1, _MOST_GAPS // max(k, 1))):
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
        table = self.table
        if isinstance(table, DenseTable) and table.width <= FEW_COLUMNS and len(self) >= 4096 and count >= 48:
            assert self.own_sites is not None
            if len(picks := in_buckets(table, self.rows, labels[:, 0], keys[:, 0], len(centers), count, stop_key)):
                return np.concatenate([centers, self.own_sites[picks]])
        return super().add_farthest(centers, labels, keys, count, stop_key)

    def farthest_first(self, keys: Floats, count: int, stop_key: float) -> Ints:
        size = min(max(len(self) // 64, 512), 16384, self._centers_at_once(self.rows) // 8)
        looks_ahead = count > (1 if self.is_symmetric else LANES) and size >= LANES
        if looks_ahead and len(picks := among_the_farthest(self, keys, size, count, stop_key)):
            return picks
        return super().farthest_first(keys, count, stop_key)

    def toward_each_other(self, rows: Ints) -> tuple[Any, Array, Array]:
        """Points, rows and panels whose tile gives the keys from all of some points to the site of one."""
        assert self.own_sites is not None
        sites = self.own_sites[rows]
        return self.points_for(sites), self.rows[rows], self.table.pack(self.site_table, sites)

    def _is_worth_pruning(self, near: Anchors, n_sites: int) -> bool:
        return self.site_table.prunes and n_sites >= 8 * LANES and 4 <= len(near.centers) <= len(self) // 4

    def _sweep(self, limits: Floats, near: Anchors | None, n_sites: int) -> tuple[Sweep, Any, Anchors | None]:
        """The order in which to visit the points; and `near`, if it is worth skipping points by."""
        n, shape = len(self), self.table.sweep_shape
        if near is None or not self._is_worth_pruning(near, n_sites):
            return Sweep(self.rows, limits, np.zeros(n), np.array([0, n]), np.zeros(1), *shape), slice(None), None
        gauge = np.sqrt if self._keys_are_squares else np.asarray
        reach = gauge(near.keys) + gauge(np.maximum(limits, 0))
        starts, order, reach = grouped(near.labels, np.arange(n, dtype=np.int32), reach, len(near.centers))
        group_reach = np.maximum.reduceat(np.append(reach, 0), starts[:-1])
        return Sweep(self.rows[order], limits[order], reach, starts, group_reach, *shape), order, near

    def listing_work(self, k: int) -> float:
        # Pruning leaves the clusters around a site, and their number grows with the dimension.
        is_dense = isinstance(self.site_table, DenseTable)
        return len(self) * self.pair_work * (min(1, 3 * 2.0 ** min(self.table.width, 30) / k) if is_dense else 1)

    def scoring_work(self, k: int) -> float:
        is_screened = suits_grid(self.table) and self.curve.form != ARC and k > 1
        return min(self.listing_work(k), len(self) * gains_pair_work(self.table.width) if is_screened else np.inf)

    def _each_batch(self, sites: Ints, near: Anchors | None, task: Callable[..., Any], sweep: Sweep) -> list[Any]:
        """Call task(panels, count, gaps, chosen, slots) for batches of the sites, on all threads."""
        longest, work = self._centers_at_once(sites) // 4, len(self) * self.pair_work
        if near:
            center_panels = self.site_table.pack(self.site_table, near.centers)
            longest = min(longest, LANES * _MOST_GAPS // len(near.centers))

        def run(part: slice) -> Any:
            gaps = self._gaps(sites[part], near.centers, center_panels) if near else _NO_GAPS
            return task(
                self.table.pack(self.site_table, sites[part]),
                len(sites[part]),
                np.sqrt(gaps) if self._keys_are_squares else gaps,
                *np.empty((2, len(self) + 1), np.uint32),
            )

        return run_slices(run, len(sites), work / 2 if near else work, LANES, max(longest, LANES))

    def neighbor_batches(
        self, sites: Ints, radii: Floats, *, limit: int | None = None, near: Anchors | None = None
    ) -> list[Neighbors]:
        radii, sites = np.minimum(radii, _HUGE), np.asarray(sites, np.int64)
        sweep, order, near = self._sweep(self.curve.keys_reaching(radii), near, len(sites))
        points, radii, names = self.points_for(sites), radii[order], np.arange(len(self), dtype=np.int32)[order]
        lock, listed = threading.Lock(), 0

        def list_pairs(panels: Array, count: int, gaps: Floats, *room: Array) -> Neighbors:
            def attempt(size: int) -> tuple[int, Any]:
                pairs = _room_for_pairs(size + 1)
                return near_pairs(points, self.curve, sweep, radii, names, panels, count, gaps, *room, pairs), pairs

            nonlocal listed
            total, pairs = attempt(min(count * len(self), _PAIRS_AT_FIRST))
            with lock:
                listed += total
            if limit is not None and listed > limit:
                raise TooManyNeighbors
            if total >= len(pairs[0]):
                total, pairs = attempt(total)
            return grouped(pairs[0][:total], pairs[1][:total], pairs[2][:total], count)

        return self._each_batch(sites, near, list_pairs, sweep)

    def neighbors(
        self, sites: Ints, radii: Floats, *, limit: int | None = None, near: Anchors | None = None
    ) -> Neighbors:
        return joined(self.neighbor_batches(sites, radii, limit=limit, near=near))

    def swap_gains(self, sites: Ints, assignment: Assignment, n_fixed: int) -> Floats:
        order: Any = slice(None)
        if self.table.sweep_shape[0] == 1:  # sites near each other share panels, so that each panel reaches few points
            order = by_label(self._clusters_at(sites, assignment) + 1, len(assignment) + 1)
        gains = np.empty(len(sites))
        gains[order] = self._screened_gains(sites[order], assignment, n_fixed)
        return gains

    def _screened_gains(self, sites: Ints, assignment: Assignment, n_fixed: int) -> Floats:
        is_large = len(sites) >= 128 and len(sites) * len(self) >= 1 << 20
        if not (found := is_large and gains_on_grid(self, sites, assignment, n_fixed)):
            return self._exact_gains(sites, assignment, n_fixed)
        gains, error = found
        if len(doubtful := np.flatnonzero((gains > 0) & (gains < error))) > 4 * len(assignment) + 64:
            gains[doubtful] = self._exact_gains(sites[doubtful], assignment, n_fixed)
        return gains

    def _exact_gains(self, sites: Ints, assignment: Assignment, n_fixed: int) -> Floats:
        sweep, order, near = self._sweep(np.nextafter(assignment.keys_at(1), -1), assignment.anchors, len(sites))
        service = assignment.service(n_fixed)
        service = Service._make([*(column[order] for column in service[:-1]), service.removal_loss])
        points, is_squared = self.points_for(sites), assignment.objective.power == 2

        def score(panels: Array, count: int, gaps: Floats, *room: Array) -> Floats:
            losses = aligned((sweep.together * len(assignment) * LANES,))
            gains = aligned((len(panels) * LANES,), zeroed=True)
            swap_gains(points, self.curve, is_squared, sweep, service, panels, gaps, *room, losses, gains)
            return gains[:count]

        return np.concatenate(self._each_batch(sites, near, score, sweep))

    def _clusters_at(self, sites: Ints, assignment: Assignment) -> Labels:
        found, near = assignment.clusters_at(sites), assignment.anchors
        if near and self._is_worth_pruning(near, len(sites)) and len(unknown := np.flatnonzero(found < 0)):
            table, keys = self.site_table, np.full((len(unknown), 1), np.inf)
            labels, panels = np.zeros(keys.shape, np.int32), table.pack(table, near.centers)
            points, rows = table.points(near.centers.ndim == 1), sites[unknown].astype(np.uint32)
            merge_nearest(points, rows, panels, 0, len(near.centers), _NO_GAPS, labels, keys)
            found[unknown] = labels[:, 0]
        return found


def _room_for_pairs(size: int) -> tuple[Labels, Labels, Floats]:
    """Sites, points and distances in one block, which the allocator reuses where it would give three back."""
    numbers, distances = np.empty((2, size))
    sites, points = numbers.view(np.int32).reshape(2, size)
    return sites, points, distances
