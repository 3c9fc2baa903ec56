"""Trials that take a centre from where it is little use to where one is needed, and repair only what that disturbs."""

import math
from typing import Any, NamedTuple

import numpy as np

from foci._support.arrays import Array, Floats
from foci.kernels.compile import kernel, step
from foci.kernels.search.hartigan import (
    DUE,
    NEAREST,
    OTHER,
    OWN,
    SECOND,
    TRAVEL,
    Clusters,
    Points,
    list_due,
    move,
    sweep,
)
from foci.kernels.simd import LANES, bits, load, lowest_bit, store

DICE = 8
"""Random numbers for one trial."""

_POINT_DRAWS, _CENTER_DRAWS = 3, 20  # at most
_NEARBY = 0.3  # the share of trials that take the point's second centre, whatever its use
_OPTIMISM = 6  # a repair is given up if this many more sweeps like its last would not do


class Tariff(NamedTuple):
    """Rough nanoseconds for a look at a point, and for a move. Work is counted in these, so that a seed repeats."""

    look: float
    move: float


class Room(NamedTuple):
    """What the trials work in."""

    links: Array
    unit_costs: Array
    travel: Array
    """These three are as they stood before the trial."""
    region: Array
    due: Array
    is_touched: Array
    running_costs: Floats
    costs: Floats
    utilities: Floats
    """What each cluster costs, and what more its points would cost without it."""


@step
def _copy(source: Array, target: Array) -> None:
    for first in range(0, source.size, LANES):
        store(target, first, load(source, first))


@step
def _survey(points: Points, clusters: Clusters, room: Room) -> None:
    _copy(points.links, room.links)
    _copy(points.unit_costs, room.unit_costs)
    _copy(clusters.lanes[TRAVEL], room.travel)
    for j in range(len(room.costs)):
        room.costs[j] = room.utilities[j] = 0
    total = 0.0
    for row in range(len(points.weights)):
        cluster, weight, own = np.uint32(points.links[NEAREST, row]), points.weights[row], points.unit_costs[OWN, row]
        room.running_costs[row] = total = total + weight * own
        room.costs[cluster] += weight * own
        room.utilities[cluster] += weight * (points.unit_costs[OTHER, row] - own)


@step
def _draw_by_cost(running_costs: Floats, die: float) -> int:
    low, span, target = 0, len(running_costs), die * running_costs[-1]
    while span > 1:
        half = span >> 1
        low, span = low + half * (running_costs[np.uint64(low + half - 1)] <= target), span - half
    return low


@step
def _propose(points: Points, room: Room, n_fixed: int, dice: Floats) -> tuple[int, int]:
    """A centre and the point to take it to, each the best of a few draws."""
    labels, n_free = points.links[NEAREST], len(room.costs) - n_fixed
    point = -1
    for draw in range(1 + int(dice[0] * _POINT_DRAWS)):
        rival = _draw_by_cost(room.running_costs, dice[4 + draw])
        if point < 0 or room.costs[labels[rival]] > room.costs[labels[point]]:
            point = rival
    center = points.links[SECOND, point]
    if dice[1] < _NEARBY and center >= n_fixed:
        return center, point
    center, die = -1, dice[2]
    for _ in range(1 + int(dice[3] * _CENTER_DRAWS)):
        rival = n_fixed + int(die * n_free)
        die = die * 7919 - np.floor(die * 7919)
        if center < 0 or room.utilities[rival] < room.utilities[center]:
            center = rival
    return center, point


@step
def _disturb(points: Points, room: Room, center: int, host: int) -> tuple[int, Any]:
    """List the centre's points in `due`, and in `region` those of the two clusters and of their neighbours."""
    links, n, n_members, n_region = points.links, len(points.weights), 0, np.uint64(0)
    for cluster in range(len(room.is_touched)):
        room.is_touched[cluster] = 0
    for first in range(0, n, LANES):
        own, other = load(links, first), load(links, links.shape[1] + first)
        found = bits(own == center) | bits(own == host) | bits(other == center) | bits(other == host)
        while found:
            row, found = np.uint32(first + lowest_bit(found)), found & (found - 1)
            room.is_touched[np.uint32(links[NEAREST, row])] = room.is_touched[np.uint32(links[SECOND, row])] = 1
            points.unit_costs[DUE, row], room.due[n_members] = -1, row
            n_members += links[NEAREST, row] == center
    for point in range(n):
        room.region[n_region] = point
        n_region += room.is_touched[np.uint32(links[NEAREST, point])]
    return n_members, np.int64(n_region)


@step
def _undo(entries: Any, points: Points, clusters: Clusters, room: Room) -> int:
    moves = 0
    for first in range(0, len(points.weights), LANES):
        moved = bits(load(points.links, first) == load(room.links, first)) ^ ((1 << LANES) - 1)
        while moved:
            row, moved = np.uint32(first + lowest_bit(moved)), moved & (moved - 1)
            move(entries, points, clusters, row, room.links[NEAREST, row])
            moves += 1
    _copy(room.links, points.links)
    _copy(room.unit_costs, points.unit_costs)
    _copy(room.travel, clusters.lanes[TRAVEL])
    return moves


@kernel
def relocate(
    entries: Any,
    points: Points,
    clusters: Clusters,
    room: Room,
    tariff: Tariff,
    n_fixed: int,
    dice: Floats,
    heat: float,
    allowed: float,
    most: float,
) -> tuple[float, float]:
    """Make a trial for each row of `dice`, until the `allowed` work is done. Returns the fall in cost, and the work.

    A trial is kept if it raises the cost by less than about `heat`. Past the `most` work, its repair ends.
    """
    n, k, fall, work, is_surveyed = len(points.weights), len(room.costs), 0.0, 0.0, False
    for trial in range(len(dice)):
        if work >= allowed:
            break
        if not is_surveyed:
            _survey(points, clusters, room)
            work += 2.0 * n
        center, point = _propose(points, room, n_fixed, dice[trial])
        n_due, n_region = _disturb(points, room, center, points.links[NEAREST, point])
        # A literal True or False would compile `sweep` once more.
        saved, moves = sweep(entries, points, clusters, k, room.due, n_due, np.bool_(True))
        work += n + n_due * (tariff.look + tariff.move)
        room.due[0], n_due, needed = point, 1, heat * math.log(1 - dice[trial, -1])
        for repair in range(100):
            gain, moves = sweep(entries, points, clusters, k, room.due, n_due, np.bool_(False))
            saved, work = saved + gain, work + n_region + n_due * tariff.look + moves * tariff.move
            if repair and (not moves or saved + gain * _OPTIMISM < needed or work > most):
                break
            if saved > needed and n_region < n:  # it will be kept, so let the repair spread
                n_region = n
                for row in range(n):
                    room.region[row] = row
            n_due = list_due(points, clusters, room.region, n_region, room.due)
        is_surveyed = not saved > needed
        if is_surveyed:
            work += _undo(entries, points, clusters, room) * tariff.move
        else:
            fall += saved
    return fall, work
