"""Scans of sites, for spaces whose distances come from tiles: the points near each site, and the gain of its swap."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from foci._support.arrays import Array, Floats, Ints, Labels, aligned, by_label
from foci._support.threads import run_slices
from foci.kernels.distance import site_scans as kernels
from foci.kernels.distance.nearest import merge_nearest
from foci.kernels.lists import Neighbors, grouped
from foci.kernels.simd import LANES
from foci.spaces.assignment import Anchors, Assignment
from foci.spaces.base import TooManyNeighbors
from foci.spaces.metrics import METRICS
from foci.spaces.tiled.grid_gains import gains_on_grid
from foci.spaces.tiled.tables import MOST_GAPS, NO_GAPS

if TYPE_CHECKING:
    from foci.spaces.tiled.space import TiledSpace

_HUGE = np.finfo(np.float64).max
_PAIRS_AT_FIRST = 2_000_000  # at 16 bytes each, within the 32 MiB beyond which glibc maps every block afresh
_CLUSTERS_LISTED = 12  # a site in the middle of many columns is near this many clusters
_BATCHES_HELD = 4  # this many batches of panels share the memory for packing
_PRUNED_PANELS, _PRUNED_CENTERS, _PRUNED_CLUSTER_SIZE = 8, 4, 4  # the least with which skipping points pays
_GRID_SITES, _GRID_PAIRS = 128, 1 << 20  # the least with which rounding to the grid pays
_DOUBTFUL_A_CENTER, _DOUBTFUL_EXTRA = 4, 64  # sites whose gain is within the grid's error; if more, they are rescored


def _is_worth_pruning(space: TiledSpace, near: Anchors, n_sites: int) -> bool:
    has_clusters = _PRUNED_CENTERS <= len(near.centers) <= len(space) // _PRUNED_CLUSTER_SIZE
    return space.prunes and n_sites >= _PRUNED_PANELS * LANES and has_clusters


class _Scanner:
    """Visits the points for batches of sites: grouped by their centres, if skipping whole clusters pays."""

    def __init__(self, space: TiledSpace, sites: Ints, limits: Floats, near: Anchors | None) -> None:
        self._space, self._sites = space, sites
        self._near = near = near if near and _is_worth_pruning(space, near, len(sites)) else None
        self._gauge: Callable[[Floats], Floats] = np.sqrt if METRICS[space.metric].keys_are_squares else np.asarray
        self.order: Any = slice(None)
        n = len(space)
        if near:
            reach = self._gauge(near.keys) + self._gauge(np.maximum(limits, 0))
            starts, self.order, reach = grouped(near.labels, np.arange(n, dtype=np.int32), reach, len(near.centers))
            group_reach = np.maximum.reduceat(np.append(reach, 0), starts[:-1])
        else:
            reach, starts, group_reach = np.zeros(n), np.array([0, n]), np.zeros(1)
        rows, limits = space.rows[self.order], limits[self.order]
        self.scan = kernels.SiteScan(rows, limits, reach, starts, group_reach, *space.table.scan_shape)

    def each_batch(self, task: Callable[..., Any], most: float = np.inf) -> list[Any]:
        """Call task(panels, count, gaps, *scratch) for batches of at `most` so many sites, on all threads."""
        space, sites, near = self._space, self._sites, self._near
        longest = int(min(space.most_packed(sites) // _BATCHES_HELD, most))
        work = len(space) * space.pair_work
        if near:
            center_panels = space.site_table.pack(space.site_table, near.centers)
            longest = min(longest, LANES * MOST_GAPS // len(near.centers))
            work /= 2

        def run(part: slice) -> Any:
            gaps = self._gauge(space.gaps(sites[part], near.centers, center_panels)) if near else NO_GAPS
            panels = space.table.pack(space.site_table, sites[part])
            return task(panels, len(sites[part]), gaps, *np.empty((2, len(space) + 1), np.uint32))

        return run_slices(run, len(sites), work, LANES, max(longest, LANES))


def near_points(
    space: TiledSpace, sites: Ints, radii: Floats, limit: int | None, near: Anchors | None
) -> list[Neighbors]:
    radii, sites = np.minimum(radii, _HUGE), np.asarray(sites, np.int64)
    scanner = _Scanner(space, sites, space.curve.keys_reaching(radii), near)
    points, scan = space.points_for(sites), scanner.scan
    radii, names = radii[scanner.order], np.arange(len(space), dtype=np.int32)[scanner.order]
    lock = threading.Lock()
    listed = 0

    def list_pairs(panels: Array, count: int, gaps: Floats, *scratch: Array) -> Neighbors:
        def attempt(size: int) -> tuple[int, Any]:
            pairs = _empty_pairs(size + 1)
            total = kernels.near_pairs(points, space.curve, scan, radii, names, panels, count, gaps, *scratch, pairs)
            return total, pairs

        nonlocal listed
        total, pairs = attempt(min(count * len(space), _PAIRS_AT_FIRST))
        with lock:
            listed += total
        if limit is not None and listed > limit:
            raise TooManyNeighbors
        if total >= len(pairs[0]):
            total, pairs = attempt(total)
        return grouped(pairs[0][:total], pairs[1][:total], pairs[2][:total], count)

    # A batch whose pairs overflow is measured twice.
    list_length = _CLUSTERS_LISTED * len(space) / len(near.centers) if near else 1
    return scanner.each_batch(list_pairs, max(_PAIRS_AT_FIRST / list_length, _PRUNED_PANELS * LANES))


def _empty_pairs(size: int) -> tuple[Labels, Labels, Floats]:
    """Sites, points and distances in one block, which the allocator reuses where it would give three back."""
    numbers, distances = np.empty((2, size))
    sites, points = numbers.view(np.int32).reshape(2, size)
    return sites, points, distances


def swap_gains(space: TiledSpace, sites: Ints, assignment: Assignment, n_fixed: int) -> Floats:
    order: Any = slice(None)
    if space.table.scan_shape.panels == 1:  # sites near each other share panels, so that each panel reaches few points
        order = by_label(_clusters_at(space, sites, assignment) + 1, len(assignment) + 1)
    gains = np.empty(len(sites))
    gains[order] = _screened_gains(space, sites[order], assignment, n_fixed)
    return gains


def _screened_gains(space: TiledSpace, sites: Ints, assignment: Assignment, n_fixed: int) -> Floats:
    is_large = len(sites) >= _GRID_SITES and len(sites) * len(space) >= _GRID_PAIRS
    found = gains_on_grid(space, sites, assignment, n_fixed) if is_large else None
    if found is None:
        return _exact_gains(space, sites, assignment, n_fixed)
    gains, error = found
    doubtful = np.flatnonzero((gains > 0) & (gains < error))
    if len(doubtful) > _DOUBTFUL_A_CENTER * len(assignment) + _DOUBTFUL_EXTRA:
        gains[doubtful] = _exact_gains(space, sites[doubtful], assignment, n_fixed)
    return gains


def _exact_gains(space: TiledSpace, sites: Ints, assignment: Assignment, n_fixed: int) -> Floats:
    scanner = _Scanner(space, sites, np.nextafter(assignment.keys_at(1), -1), assignment.anchors)
    points, scan = space.points_for(sites), scanner.scan
    service = assignment.service(n_fixed)
    service = kernels.Service._make([*(column[scanner.order] for column in service[:-1]), service.removal_loss])
    is_squared = assignment.objective.power == 2

    def score(panels: Array, count: int, gaps: Floats, *scratch: Array) -> Floats:
        losses = aligned((scan.panels_together * len(assignment) * LANES,))
        gains = aligned((len(panels) * LANES,), zeroed=True)
        kernels.swap_gains(points, space.curve, is_squared, scan, service, panels, gaps, *scratch, losses, gains)
        return gains[:count]

    return np.concatenate(scanner.each_batch(score))


def _clusters_at(space: TiledSpace, sites: Ints, assignment: Assignment) -> Labels:
    """The cluster that each site lies in; -1 where that is unknown and not worth measuring."""
    clusters, near = assignment.clusters_at(sites), assignment.anchors
    if near and _is_worth_pruning(space, near, len(sites)) and len(unknown := np.flatnonzero(clusters < 0)):
        table = space.site_table
        labels, keys = np.zeros((len(unknown), 1), np.int32), np.full((len(unknown), 1), np.inf)
        points, rows = table.points(near.centers.ndim == 1), sites[unknown].astype(np.uint32)
        merge_nearest(points, rows, table.pack(table, near.centers), 0, len(near.centers), NO_GAPS, labels, keys)
        clusters[unknown] = labels[:, 0]
    return clusters
