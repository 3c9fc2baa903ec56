"""Scans of sites: reductions over tiles that ask, for many sites at once, which points each could serve better.

A site at `gap` from a point's centre is at least gap − d(point, centre) from the point. So points are grouped by
centre, and a panel of sites meets only those whose *reach*, that distance plus their radius, attains its gap.
"""

from typing import Any, NamedTuple

import numpy as np

from foci._support.arrays import Array, Floats, Ints, Labels
from foci.kernels.compile import kernel, step
from foci.kernels.distance.curves import Curve, to_distances
from foci.kernels.distance.tiles import TILE_ROWS, TILE_SIZE, tile
from foci.kernels.instructions import compress
from foci.kernels.simd import IN_ORDER, LANES, bits, count_bits, fma, load, maximum, minimum, scratch, splat, store

_NEARLY_ALL = 0.8  # of the points; a longer list is not worth making for each panel
_PANELS_A_FULL_LIST = 8  # panels that take all the points, before another list is tried


class SiteScan(NamedTuple):
    """The points in the order in which a scan of sites visits them."""

    rows: Array
    limits: Floats
    """Keys above these are of no interest."""
    reach: Floats
    group_starts: Ints
    group_reach: Floats
    panels_together: int
    """How many panels meet each tile's rows in turn. Only with 1 are groups skipped."""
    tile_rows: int


class Service(NamedTuple):
    """How each point is served, in the scan's order. Costs are not yet weighted."""

    labels: Labels
    weights: Floats
    nearest: Floats
    second_nearest: Floats
    fallback: Floats
    """What `removal_loss` assumes that the point costs once its centre is gone."""
    removal_loss: Floats


@step
def _select(scan: SiteScan, gaps: Floats, p: int, chosen: Array, slots: Array) -> int:
    """List the points that panel p may reach."""
    size = 0
    for group in range(len(scan.group_reach)):
        gap = gaps[p, group] if len(gaps) else 0.0
        if gap <= scan.group_reach[group]:
            for i in range(scan.group_starts[group], scan.group_starts[group + 1]):
                slot, end = np.uint32(i), np.uint32(size)
                chosen[end], slots[end] = scan.rows[slot], slot
                size += gap <= scan.reach[slot]
    return size


@step
def _reselect(scan: SiteScan, gaps: Floats, p: int, size: int, chosen: Array, slots: Array) -> int:
    """Bring the list of `size` points up to date for panel p. One that spares few takes all, and is kept a while."""
    everyone = len(scan.rows)
    if p and (not len(gaps) or (size == everyone and p % _PANELS_A_FULL_LIST)):
        return size
    size = _select(scan, gaps, p, chosen, slots)
    if _NEARLY_ALL * everyone < size < everyone:
        return _select(scan, gaps[:0], p, chosen, slots)
    return size


@step
def _within(block: Floats, slots: Array, limits: Floats, hits: Array) -> int:
    """List the tile's rows that have a key within their limit."""
    count = 0
    for r in range(len(slots)):
        hits[np.uint32(count)] = r
        count += bits(load(block, r * LANES) <= limits[slots[r]]) != 0
    return count


@kernel
def swap_gains(
    points: Any,
    curve: Curve,
    is_squared: bool,
    scan: SiteScan,
    service: Service,
    panels: Array,
    gaps: Floats,
    chosen: Array,
    slots: Array,
    losses: Floats,
    gains: Floats,
) -> None:
    """For each site, how much the cost falls if it opens and the centre that is then least missed closes."""
    block, hits = scratch(TILE_SIZE, np.float64), scratch(TILE_ROWS, np.uint32)
    k, size = len(service.removal_loss), 0
    for first in range(0, len(panels), scan.panels_together):
        width = min(scan.panels_together, len(panels) - first)
        size = _reselect(scan, gaps, first, size, chosen, slots)
        for p in range(width):
            for center in range(k):
                store(losses, (p * k + center) * LANES, splat(service.removal_loss[center]))
        for start in range(0, size, scan.tile_rows):
            end = min(start + scan.tile_rows, size)
            for p in range(width):
                tile(points, chosen[start:end], panels[first + p], block)
                gain = load(gains, (first + p) * LANES)
                for h in range(_within(block, slots[start:end], scan.limits, hits)):
                    i = slots[start + hits[h]]
                    cost = to_distances(curve, load(block, hits[h] * LANES))
                    cost = cost * cost if is_squared else cost
                    weight, nearest = splat(service.weights[i]), splat(service.nearest[i])
                    gain = fma(maximum(nearest - cost, splat(0.0)), weight, gain)
                    orphaned = minimum(maximum(cost, nearest), splat(service.second_nearest[i]))
                    at = (p * k + service.labels[i]) * LANES
                    store(losses, at, fma(orphaned - service.fallback[i], weight, load(losses, at)))
                store(gains, (first + p) * LANES, gain)
        for p in range(width):
            loss = splat(np.inf)
            for center in range(k):
                loss = minimum(loss, load(losses, (p * k + center) * LANES))
            store(gains, (first + p) * LANES, load(gains, (first + p) * LANES) - loss)


@kernel
def near_pairs(
    points: Any,
    curve: Curve,
    scan: SiteScan,
    radii: Floats,
    names: Labels,
    panels: Array,
    count: int,
    gaps: Floats,
    chosen: Array,
    slots: Array,
    pairs: tuple[Labels, Labels, Floats],
) -> int:
    """Write (site, point's name, distance) for the pairs within `radii`. All are counted, even if they overflow."""
    block, places, near = scratch(TILE_SIZE, np.float64), scratch(TILE_SIZE, np.uint32), scratch(TILE_SIZE, np.float64)
    sites, found, distances = pairs
    total = size = stop = 0
    while stop < len(panels):
        first, stop = stop, stop + scan.panels_together
        size = _reselect(scan, gaps, first, size, chosen, slots)
        if size == len(scan.rows):  # the panels that share a full list meet its rows while those are in cache
            stop = max(stop, first - first % _PANELS_A_FULL_LIST + _PANELS_A_FULL_LIST)
        for start in range(0, size, scan.tile_rows):
            some = slots[start : min(start + scan.tile_rows, size)]
            for p in range(first, min(stop, len(panels))):
                tile(points, chosen[start : start + len(some)], panels[p], block)
                real_lanes, n_near = (1 << min(LANES, count - p * LANES)) - 1, 0
                for r in range(len(some)):
                    lanes = bits(load(block, r * LANES) <= scan.limits[some[r]]) & real_lanes
                    store(places, n_near, compress(load(IN_ORDER, 0) + r * LANES, lanes))
                    n_near += count_bits(lanes)
                for j in range(n_near):
                    near[j] = block[places[j]]
                for j in range(0, n_near, LANES):
                    store(near, j, to_distances(curve, load(near, j)))
                for j in range(n_near):
                    i, e = some[places[j] // np.uint32(LANES)], np.uint64(min(total, len(sites) - 1))
                    sites[e], found[e], distances[e] = p * LANES + places[j] % np.uint32(LANES), names[i], near[j]
                    total += near[j] <= radii[i]
    return total
