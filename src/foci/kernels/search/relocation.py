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
    ClusterArrays,
    PointArrays,
    list_due,
    move,
    visit,
)
from foci.kernels.simd import LANES, bits, load, lowest_bit, store

DRAWS_PER_TRIAL = 8
"""Random numbers for one trial. These are their places:"""
_POINT_COUNT, _IS_NEARBY, _CENTER, _CENTER_COUNT, _FIRST_POINT = range(5)
_THRESHOLD = DRAWS_PER_TRIAL - 1

_MOST_POINT_DRAWS = 3
_MOST_CENTER_DRAWS = 20
_MOST_REPAIRS = 100  # passes
_SCRAMBLER = 7919  # a prime: the fraction of its product with one random number serves as the next
_NEARBY = 0.3  # the share of trials that take the point's second centre, whatever its use
_OPTIMISM = 6  # a repair is given up if this many more passes like its last would not do


class HartiganWork(NamedTuple):
    """The cost model: rough nanoseconds to visit a point, and to move it."""

    visit: float
    move: float


class TrialScratch(NamedTuple):
    links: Array
    unit_costs: Array
    travel: Array
    """These three are as they stood before the trial."""
    affected: Array
    due: Array
    is_touched: Array
    running_costs: Floats
    costs: Floats
    removal_losses: Floats
    """What each cluster costs, and what more its points would cost without it."""


@step
def _copy(source: Array, target: Array) -> None:
    for first in range(0, source.size, LANES):
        store(target, first, load(source, first))


@step
def _survey(points: PointArrays, clusters: ClusterArrays, scratch: TrialScratch) -> None:
    """Save the state for `_undo`, and total the costs that `_propose` draws by."""
    _copy(points.links, scratch.links)
    _copy(points.unit_costs, scratch.unit_costs)
    _copy(clusters.lanes[TRAVEL], scratch.travel)
    for j in range(len(scratch.costs)):
        scratch.costs[j] = scratch.removal_losses[j] = 0
    total = 0.0
    for row in range(len(points.weights)):
        cluster, weight, own = np.uint32(points.links[NEAREST, row]), points.weights[row], points.unit_costs[OWN, row]
        scratch.running_costs[row] = total = total + weight * own
        scratch.costs[cluster] += weight * own
        scratch.removal_losses[cluster] += weight * (points.unit_costs[OTHER, row] - own)


@step
def _draw_by_cost(running_costs: Floats, uniform: float) -> int:
    target = uniform * running_costs[-1]
    low, span = 0, len(running_costs)
    while span > 1:
        half = span >> 1
        low += half * (running_costs[np.uint64(low + half - 1)] <= target)  # no branch to mispredict
        span -= half
    return low


@step
def _propose(points: PointArrays, scratch: TrialScratch, n_fixed: int, draws: Floats) -> tuple[int, int]:
    """A centre and the point to take it to, each the best of a few draws."""
    labels = points.links[NEAREST]
    n_free = len(scratch.costs) - n_fixed
    point = -1
    for number in range(1 + int(draws[_POINT_COUNT] * _MOST_POINT_DRAWS)):
        rival = _draw_by_cost(scratch.running_costs, draws[_FIRST_POINT + number])
        if point < 0 or scratch.costs[labels[rival]] > scratch.costs[labels[point]]:
            point = rival
    center = points.links[SECOND, point]
    if draws[_IS_NEARBY] < _NEARBY and center >= n_fixed:
        return center, point
    center = -1
    uniform = draws[_CENTER]
    for _ in range(1 + int(draws[_CENTER_COUNT] * _MOST_CENTER_DRAWS)):
        rival = n_fixed + int(uniform * n_free)
        uniform = uniform * _SCRAMBLER - np.floor(uniform * _SCRAMBLER)
        if center < 0 or scratch.removal_losses[rival] < scratch.removal_losses[center]:
            center = rival
    return center, point


@step
def _disturb(points: PointArrays, scratch: TrialScratch, center: int, host: int) -> tuple[int, Any]:
    """List the centre's points in `due`, and in `affected` those of the two clusters and of their neighbours."""
    links, n = points.links, len(points.weights)
    n_members = 0
    n_affected = np.uint64(0)
    for cluster in range(len(scratch.is_touched)):
        scratch.is_touched[cluster] = 0
    for first in range(0, n, LANES):
        own, other = load(links, first), load(links, links.shape[1] + first)
        found = bits(own == center) | bits(own == host) | bits(other == center) | bits(other == host)
        while found:
            row = np.uint32(first + lowest_bit(found))
            found &= found - 1
            scratch.is_touched[np.uint32(links[NEAREST, row])] = scratch.is_touched[np.uint32(links[SECOND, row])] = 1
            points.unit_costs[DUE, row] = -1
            scratch.due[n_members] = row
            n_members += links[NEAREST, row] == center
    for point in range(n):
        scratch.affected[n_affected] = point
        n_affected += scratch.is_touched[np.uint32(links[NEAREST, point])]
    return n_members, np.int64(n_affected)


@step
def _undo(entries: Any, points: PointArrays, clusters: ClusterArrays, scratch: TrialScratch) -> int:
    moves = 0
    for first in range(0, len(points.weights), LANES):
        moved = bits(load(points.links, first) == load(scratch.links, first)) ^ ((1 << LANES) - 1)
        while moved:
            row = np.uint32(first + lowest_bit(moved))
            moved &= moved - 1
            move(entries, points, clusters, row, scratch.links[NEAREST, row])
            moves += 1
    _copy(scratch.links, points.links)
    _copy(scratch.unit_costs, points.unit_costs)
    _copy(scratch.travel, clusters.lanes[TRAVEL])
    return moves


@kernel
def relocate(
    entries: Any,
    points: PointArrays,
    clusters: ClusterArrays,
    scratch: TrialScratch,
    work_for: HartiganWork,
    n_fixed: int,
    draws: Floats,
    temperature: float,
    allowed: float,
    most_work: float,
) -> tuple[float, float]:
    """Make a trial for each row of `draws`, until the `allowed` work is done. Returns the fall in cost, and the work.

    A trial is kept if it raises the cost by less than about `temperature`. Past `most_work`, its repair ends.
    """
    n, k = len(points.weights), len(scratch.costs)
    fall = 0.0
    work = 0.0
    is_surveyed = False
    for trial in range(len(draws)):
        if work >= allowed:
            break
        if not is_surveyed:
            _survey(points, clusters, scratch)
            work += 2.0 * n
        center, point = _propose(points, scratch, n_fixed, draws[trial])
        n_due, n_affected = _disturb(points, scratch, center, points.links[NEAREST, point])
        # Empty the centre's cluster. A literal True or False would compile `visit` once more.
        saved, moves = visit(entries, points, clusters, k, scratch.due, n_due, np.bool_(True))
        work += n + n_due * (work_for.visit + work_for.move)
        scratch.due[0] = point  # visited first, so it takes the empty cluster
        n_due = 1
        needed = temperature * math.log(1 - draws[trial, _THRESHOLD])
        for repair in range(_MOST_REPAIRS):
            gain, moves = visit(entries, points, clusters, k, scratch.due, n_due, np.bool_(False))
            saved += gain
            work = work + n_affected + n_due * work_for.visit + moves * work_for.move
            if repair and (not moves or saved + gain * _OPTIMISM < needed or work > most_work):
                break
            if saved > needed and n_affected < n:  # it will be kept, so let the repair spread
                n_affected = n
                for row in range(n):
                    scratch.affected[row] = row
            n_due = list_due(points, clusters, scratch.affected, n_affected, scratch.due)
        if saved > needed:
            fall += saved
            is_surveyed = False
        else:
            work += _undo(entries, points, clusters, scratch) * work_for.move
            is_surveyed = True
    return fall, work
