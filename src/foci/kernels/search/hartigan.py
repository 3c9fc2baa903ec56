"""Hartigan's method for k-means: move one point at a time, and count how the move shifts both centres.

A point of weight w, at squared distance d from the mean of a cluster of mass m, costs w·d·m / (m + w) to join it, and
saves w·d·m / (m − w) by leaving it. Call d·m its *pull*. Under the cosine distance the length of the cluster's sum
takes the place of m in the divisor. Distances are float32, as they only guide a search whose answer is measured again.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from foci._support.arrays import Array, Floats, Ints
from foci.kernels.compile import BARE, kernel, step
from foci.kernels.distance.tiles import fetch_row
from foci.kernels.lloyd.means import squared_length
from foci.kernels.simd import LANES, convert, fma, least, load, minimum, scratch, splat, store, where

NEAREST, SECOND = range(2)
"""The rows of `PointArrays.links`: a point's cluster (-1 for none yet), and the cheapest other to join."""
OWN, OTHER, DUE = range(3)
"""The rows of `PointArrays.unit_costs`: a unit of weight's cost in each, and how far the two may travel unchecked."""
MASS, LENGTH, OFFSET, TRAVEL = range(4)
"""The rows of `ClusterArrays.lanes`. The offset completes a squared distance; it is inf until the cluster opens."""
ALONE = 1.001
"""A point is as good as alone in a cluster of less than this times its weight: the rest would be lost in rounding."""

_LANE_NUMBERS = np.arange(LANES, dtype=np.float32)
_INFINITY = np.float32(np.inf)
_MARGIN = 1 - 1e-5  # a smaller saving may be rounding, and could send a point back and forth


class DenseEntries(NamedTuple):
    values: Array


class SparseEntries(NamedTuple):
    starts: Array
    columns: Array
    values: Array


class PointArrays(NamedTuple):
    weights: Array
    squares: Array
    """The squared lengths of sparse rows; zeros for dense ones, which are measured by differences."""
    links: Array
    unit_costs: Array


class ClusterArrays(NamedTuple):
    table: Array
    """A column for each cluster: its mean for dense rows, its sum for sparse ones."""
    sums: Floats
    """For dense rows only."""
    masses: Floats
    squares: Floats
    """Of the sums, where they are needed: for sparse rows, and under the cosine distance."""
    sizes: Ints
    lanes: Array
    totals: Array
    """Scratch for one row's products with the table."""
    is_spherical: bool
    patience: float
    """How far two clusters may travel, for each unit by which a point prefers one, before it is visited again."""


def _by_layout(dense: Any, sparse: Any) -> Any:
    """One name for two steps, between which Numba picks by the first argument."""

    def either(*_: Any) -> Any:
        raise NotImplementedError("only compiled code calls this")

    @overload(either, jit_options={**BARE, "forceinline": True}, strict=False)
    def _(entries: Any, *_: Any) -> Any:
        return dense if entries.instance_class is DenseEntries else sparse

    return either


def _dense_span(entries: Any, row: int) -> tuple[int, int]:
    return 0, entries.values.shape[1]


def _sparse_span(entries: Any, row: int) -> tuple[int, int]:
    return entries.starts[row], entries.starts[row + 1]


def _dense_term(entries: Any, row: int, entry: int, table: Array, first: int, total: Any) -> Any:
    difference = load(table, entry * table.shape[1] + first) - entries.values[row, np.uint64(entry)]
    return fma(difference, difference, total)


def _sparse_term(entries: Any, row: int, entry: int, table: Array, first: int, total: Any) -> Any:
    sums = load(table, np.int64(entries.columns[np.uint64(entry)]) * table.shape[1] + first)
    return fma(sums, splat(entries.values[np.uint64(entry)]), total)


def _dense_pull(entries: Any, total: Any, mass: Any, offset: Any) -> Any:
    return (total + offset) * mass


def _sparse_pull(entries: Any, total: Any, mass: Any, offset: Any) -> Any:
    return offset * mass - (total + total)


def _dense_add(entries: Any, row: int, weight: float, clusters: ClusterArrays, cluster: int) -> None:
    sums, table, mass = clusters.sums[cluster], clusters.table, clusters.masses[cluster]
    values = entries.values[row]
    kept, share = (1.0, 1 / mass) if mass else (0.0, 0.0)  # an emptied cluster drops the rounding in its sums
    whole = len(sums) - len(sums) % LANES
    means = scratch(LANES, np.float32)
    for first in range(0, whole, LANES):
        totals = fma(convert(load(values, first), np.float64), splat(weight), load(sums, first)) * kept
        store(sums, first, totals)
        store(means, 0, totals * share)
        for lane in range(LANES):
            table[np.uint64(first + lane), cluster] = means[lane]
    for position in range(whole, len(sums)):
        column = np.uint64(position)
        sums[column] = total = (sums[column] + weight * values[column]) * kept
        table[column, cluster] = total * share
    if clusters.is_spherical:
        clusters.squares[cluster] = squared_length(sums)
    clusters.lanes[OFFSET, cluster] = 0


def _sparse_add(entries: Any, row: int, weight: float, clusters: ClusterArrays, cluster: int) -> None:
    table, mass = clusters.table, clusters.masses[cluster]
    growth = 0.0
    for entry in range(entries.starts[row], entries.starts[row + 1]):
        column = entries.columns[np.uint64(entry)]
        before = table[column, cluster]
        table[column, cluster] = after = before + np.float32(weight) * entries.values[np.uint64(entry)]
        growth += np.float64(after - before) * (np.float64(after) + before)
    clusters.squares[cluster] = square = max(clusters.squares[cluster] + growth, 0.0)
    clusters.lanes[OFFSET, cluster] = square / (mass * mass) if mass else 0.0


_span = _by_layout(_dense_span, _sparse_span)
_term = _by_layout(_dense_term, _sparse_term)
_pull = _by_layout(_dense_pull, _sparse_pull)
_add = _by_layout(_dense_add, _sparse_add)


@step
def move(entries: Any, points: PointArrays, clusters: ClusterArrays, row: int, target: int) -> None:
    source = points.links[NEAREST, row]
    points.links[NEAREST, row] = target
    for sign in range(-1 if source >= 0 else 1, 2, 2):  # leave the source, if there is one, then join the target
        cluster = np.uint32(source if sign < 0 else target)
        weight = sign * np.float64(points.weights[row])
        clusters.sizes[cluster] += sign
        mass = length = clusters.masses[cluster] + weight if clusters.sizes[cluster] else 0.0
        clusters.masses[cluster] = mass
        _add(entries, row, weight, clusters, cluster)
        if clusters.is_spherical and mass:
            length = math.sqrt(clusters.squares[cluster])
            clusters.lanes[OFFSET, cluster] -= (1 - length / mass) ** 2
        clusters.lanes[MASS, cluster], clusters.lanes[LENGTH, cluster] = mass, length


@kernel
def adopt(entries: Any, points: PointArrays, clusters: ClusterArrays, labels: Array) -> int:
    """Move every point to the cluster of its label, and count the moves."""
    moves = 0
    for position in range(len(labels)):
        row = np.uint32(position)
        if labels[row] != points.links[NEAREST, row]:
            move(entries, points, clusters, row, labels[row])
            moves += 1
    return moves


@step
def _measure(entries: Any, row: int, table: Array, count: int, totals: Array) -> None:
    """Four sums at a time hide the latency of each: of four vectors of clusters, or else of four entries."""
    begin, end = _span(entries, row)
    zero = splat(np.float32(0))
    first = 0
    while first + 2 * LANES < count:
        a = b = c = d = zero
        last = min(first + 3 * LANES, table.shape[1] - LANES)
        for entry in range(begin, end):
            a = _term(entries, row, entry, table, first, a)
            b = _term(entries, row, entry, table, first + LANES, b)
            c = _term(entries, row, entry, table, first + 2 * LANES, c)
            d = _term(entries, row, entry, table, last, d)
        store(totals, first, a)
        store(totals, first + LANES, b)
        store(totals, first + 2 * LANES, c)
        store(totals, last, d)
        first += 4 * LANES
    while first < count:
        a = b = c = d = zero
        entry = begin
        while entry + 4 <= end:
            a = _term(entries, row, entry, table, first, a)
            b = _term(entries, row, entry + 1, table, first, b)
            c = _term(entries, row, entry + 2, table, first, c)
            d = _term(entries, row, entry + 3, table, first, d)
            entry += 4
        while entry < end:
            a = _term(entries, row, entry, table, first, a)
            entry += 1
        store(totals, first, (a + b) + (c + d))
        first += LANES


@step
def _cheapest_other(entries: Any, clusters: ClusterArrays, count: int, own: int, weight: float, square: float) -> Any:
    lanes, stride = clusters.lanes, clusters.lanes.shape[1]
    best = splat(_INFINITY)
    labels = splat(np.float32(max(own, 0)))
    numbers = load(_LANE_NUMBERS, 0)
    for first in range(0, count, LANES):
        offsets = load(lanes, OFFSET * stride + first) + square
        pulls = _pull(entries, load(clusters.totals, first), load(lanes, MASS * stride + first), offsets)
        unit_costs = where(numbers == own, splat(_INFINITY), pulls / (load(lanes, LENGTH * stride + first) + weight))
        labels = where(unit_costs < best, numbers, labels)
        best = minimum(unit_costs, best)
        numbers = numbers + LANES
    return np.uint32(least(where(best == least(best), labels, splat(_INFINITY))))


@step
def _unit_cost(pull: float, length: float, weight: float, is_spherical: bool) -> float:
    """What a unit of weight costs to join a cluster or, with the weight negated, saves by leaving it."""
    after = length + weight
    if is_spherical:
        return 2 * pull / max(after + math.sqrt(max(after * after - weight * pull, 0.0)), 1e-30)
    return pull / after


@kernel
def visit(
    entries: Any, points: PointArrays, clusters: ClusterArrays, count: int, rows: Array, n_rows: int, evicts: bool
) -> tuple[float, int]:
    """Move each of rows[:n_rows] to the best of the first `count` clusters; or to the best other, if it `evicts`.

    Returns the fall in cost and the number of moves. An empty cluster is free to join, so the first point takes it.
    """
    lanes, totals, unit_costs = clusters.lanes, clusters.totals, points.unit_costs
    saved = 0.0
    moves = 0
    for position in range(n_rows):
        row = rows[position]
        own, weight, square = points.links[NEAREST, row], points.weights[row], points.squares[row]
        _measure(entries, row, clusters.table, count, totals)
        # The point is in cluster a, and b is its best other.
        a = np.uint32(max(own, 0))
        b = _cheapest_other(entries, clusters, count, own, weight, square)
        pull_a = max(np.float64(_pull(entries, totals[a], lanes[MASS, a], lanes[OFFSET, a] + square)), 0.0)
        pull_b = max(np.float64(_pull(entries, totals[b], lanes[MASS, b], lanes[OFFSET, b] + square)), 0.0)
        is_alone = clusters.masses[a] < ALONE * weight
        leave = 0.0 if is_alone else _unit_cost(pull_a, np.float64(lanes[LENGTH, a]), -weight, clusters.is_spherical)
        join = _unit_cost(pull_b, np.float64(lanes[LENGTH, b]), weight, clusters.is_spherical)
        cost = pull_a / max(lanes[LENGTH, a], 1e-30)
        if own < 0 or (b != own and (evicts or join < leave * _MARGIN)):
            move(entries, points, clusters, row, b)
            saved += weight * (leave - join)
            moves += 1
            lanes[TRAVEL, a] += weight * leave / (lanes[MASS, a] + weight)
            lanes[TRAVEL, b] += weight * join / lanes[MASS, b]
            cost = join
            a, b = b, a
            leave, join = join, leave
            if own < 0 or evicts:  # it has no cluster to go back to
                b, join = a, leave
        points.links[SECOND, row] = b
        unit_costs[OWN, row], unit_costs[OTHER, row] = cost, join
        unit_costs[DUE, row] = lanes[TRAVEL, a] + lanes[TRAVEL, b] + (join - leave) * clusters.patience
    return saved, moves


@kernel
def list_due(points: PointArrays, clusters: ClusterArrays, rows: Array, n_rows: int, due: Array) -> Any:
    """Those of rows[:n_rows] whose two clusters have travelled so far that they may want to move."""
    travel = clusters.lanes[TRAVEL]
    count = np.uint64(0)
    for position in range(n_rows):
        due[count] = row = rows[position]
        own, other = np.uint32(points.links[NEAREST, row]), np.uint32(points.links[SECOND, row])
        count += np.uint64(travel[own] + travel[other] > points.unit_costs[DUE, row])
    return np.int64(count)


@kernel
def gather_dense(values: Array, rows: Array, origin: Floats, scale: float, out: Array) -> None:
    for r in range(len(rows)):
        fetch_row(values, rows[min(r + 4, len(rows) - 1)])
        source, target = values[rows[r]], out[r]
        for column in range(len(target)):
            target[column] = (source[column] - origin[column]) * scale


@kernel
def gather_sparse(
    starts: Ints, columns: Array, values: Array, rows: Array, unit: float, out: SparseEntries, squares: Array
) -> None:
    """Copy some CSR rows in `unit`s, and measure them. Without `values`, the entries are ones."""
    for r in range(len(rows)):
        shift = starts[rows[r]] - out.starts[r]
        square = np.float64(0)
        for entry in range(out.starts[r], out.starts[r + 1]):
            source, target = np.uint64(entry + shift), np.uint64(entry)
            value = np.float32(values[source] / unit if len(values) else 1)
            out.columns[target], out.values[target] = columns[source], value
            square += value * value
        squares[r] = square
