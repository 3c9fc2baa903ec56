"""When and how narrow Euclidean rows use the grid of `kernels.grid`. No label or claim of stability depends on it."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple, TypeGuard

import numpy as np

from foci._support.arrays import Array, Floats, Ints, Labels, aligned, read_only, totals_by
from foci._support.threads import run_slices
from foci.kernels.distance.curves import ARC, ROOT
from foci.kernels.distance.tiles import SquaredRows
from foci.kernels.lloyd import grid
from foci.kernels.lloyd.grid import MOST_CENTERS, MOST_COLUMNS, RADIUS, STAGED
from foci.kernels.simd import LANES, WIDE
from foci.spaces.tiled.cluster_sums import ClusterSums, Measure, relabel_in_slices
from foci.spaces.tiled.tables import DenseTable, Table

if TYPE_CHECKING:
    from foci.spaces.assignment import Assignment
    from foci.spaces.tiled.space import TiledSpace

_ROUNDING = 0.05  # part of a slip: well above what float32 loses of a distance up to twice the radius
_HEADROOM = 1.4  # beyond the farthest row of a sample
_MOST_STRETCH = 50  # the radius, over the distance from the middle that a quarter of the rows exceed
_LEAST_ROWS = 2048
_COARSEST = 0.02  # the grid's error, over a point's mean distance to its centre
_MOST_DOUBTFUL = 0.15  # of the points


def pair_work_on_grid(width: int) -> float:
    return 0.025 + 0.003 * width


def gains_pair_work(width: int) -> float:
    return pair_work_on_grid(width) + 0.06


def suits_grid(table: Table) -> TypeGuard[DenseTable]:
    return isinstance(table, DenseTable) and table.layout is SquaredRows and table.width <= MOST_COLUMNS


class Selection(NamedTuple):
    values: Array
    numbers: Array
    sign: int = 1


def _negated(centers: Floats) -> Selection:
    """As the kernels want centres."""
    return Selection(read_only(centers), np.arange(len(centers), dtype=np.uint32), -1)


class Rounded(NamedTuple):
    table: Array
    radius: float
    """The farthest row's distance from the origin, in the data's units."""
    slip: float


class Grid:
    """A ball around some rows, ruled as finely as int16 allows."""

    def __init__(self, rows: Selection) -> None:
        sample = rows.values.take(rows.numbers[:: len(rows.numbers) // 128 + 1], axis=0).astype(np.float64, copy=False)
        self._origin = np.sort(sample, axis=0)[len(sample) // 2]
        distances = np.sqrt(np.sort(np.square(sample - self._origin).sum(axis=1)))
        self._radius, self._widest = distances[-1] * _HEADROOM, distances[len(sample) * 3 // 4] * _MOST_STRETCH

    @property
    def scale(self) -> float:
        """From the data's distances to the grid's."""
        return RADIUS / self._radius / math.sqrt(2)

    def fitted_to(self, *parts: Selection) -> list[Rounded] | None:
        """Widen the ball until it holds them. None if outliers would leave too few steps for the other rows."""
        while 1e-100 < self._radius <= self._widest:
            tables = [self.rounded(rows) for rows in parts]
            if all(map(self.holds, tables)):
                return tables
            self._radius = 1.01 * max(table.radius for table in tables)
        return None

    def holds(self, rows: Rounded) -> bool:
        return rows.radius <= self._radius

    def rounded(self, rows: Selection) -> Rounded:
        (values, numbers, sign), scale = rows, RADIUS / self._radius
        stride = -(-len(numbers) // WIDE) * WIDE + LANES  # an odd number of vectors, to spread over the cache
        table = aligned((-(-values.shape[1] // 2) + 1, stride), np.int32)

        def fill(part: slice) -> tuple[float, float]:
            return grid.round_rows(values, numbers, self._origin, sign * scale, part.start, part.stop, table)

        square, slip = map(max, zip(*run_slices(fill, len(numbers), 1 + values.shape[1], LANES), strict=True))
        return Rounded(table, math.sqrt(square) / scale, math.sqrt(slip / 2) + _ROUNDING)


class GridScreen:
    """Keeps labels up to date by Hamerly's leeway, as `Screen` does, for rows so narrow that whole vectors of points
    are best taken together."""

    def __init__(self, ball: Grid, points: Rounded, size: int) -> None:
        self._grid, self._points, self._size = ball, points, size
        self._leeway, self._poor_rounds = aligned((size + -size % LANES,), np.float32), 0
        self.forget()

    @classmethod
    def of(cls, space: TiledSpace, k: int) -> GridScreen | None:
        """None where `Screen` does better: in many columns it spares most of many centres."""
        table = space.table
        are_many = k > MOST_CENTERS or (table.width > 24 and k * table.width > 16_384)
        if not suits_grid(table) or len(space) < _LEAST_ROWS or are_many:
            return None
        ball = Grid(rows := Selection(table.values, space.rows))
        tables = ball.fitted_to(rows)
        return cls(ball, tables[0], len(space)) if tables else None

    def forget(self) -> None:
        self._leeway[: self._size], self._leeway[self._size :] = 0, np.inf

    def relabel(
        self, centers: Floats, labels: Labels, drift: Floats, share: float, measure: Measure, sums: ClusterSums | None
    ) -> float | None:
        """Returns the share of the points that were looked at; None, with nothing done, if the grid will not do.

        `labels` runs on to a whole vector, and `share` is what the last call returned.
        """
        points, targets = self._points, self._grid.rounded(_negated(centers))
        if not self._grid.holds(targets) or self._poor_rounds > 1 or not 2 <= len(centers) <= MOST_CENTERS:
            return None
        error, scale = points.slip + targets.slip, self._grid.scale

        def task(part: slice) -> tuple[int, int]:
            staged = aligned((len(points.table), STAGED), np.int32)
            doubtful = np.empty(part.stop - part.start, np.uint32)
            counts = grid.relabel(
                points.table, targets.table, drift, scale, error, part.start, part.stop, labels, self._leeway, staged,
                doubtful,
            )  # fmt: skip
            measure(doubtful[: counts[1]])
            return counts

        work = 1 + 0.05 * len(points.table) + share * len(centers) * pair_work_on_grid(centers.shape[1])
        n_active, n_doubtful = map(sum, zip(*relabel_in_slices(task, labels[: self._size], work, sums), strict=True))
        self._poor_rounds = self._poor_rounds + 1 if n_doubtful > _MOST_DOUBTFUL * self._size else 0
        return n_active / self._size


def gains_on_grid(space: TiledSpace, sites: Ints, assignment: Assignment, n_fixed: int) -> tuple[Floats, float] | None:
    """Upper bounds on the sites' swap gains, and roughly how far above they are; None if the grid will not do.

    Sites that follow each other should lie near each other.
    """
    table, site_table, labels, k = space.table, space.site_table, assignment.labels, len(assignment)
    power = assignment.objective.power * (1 if space.curve.form == ROOT else 2)  # of the distance between rows
    if not (suits_grid(table) and suits_grid(site_table)) or space.curve.form == ARC or power > 2 or k < 2:
        return None
    nearest, second = (np.sqrt(assignment.keys_at(rank)) for rank in (0, 1))
    order = np.argsort(labels - (nearest + second) / (4 * second.max() or 1))
    centers = assignment.centers if assignment.centers.ndim == 2 else space.coordinates(assignment.centers)
    points = Selection(table.values, space.rows[order], -1)
    ball = Grid(points)
    if not (tables := ball.fitted_to(Selection(site_table.values, sites.astype(np.uint32)), points, _negated(centers))):
        return None
    error, heaviest = tables[0].slip + max(tables[1].slip, tables[2].slip), assignment.weights.max()
    nearest, second, weights = (
        nearest[order] * ball.scale,
        second[order] * ball.scale,
        assignment.weights[order] / heaviest,
    )
    if error > _COARSEST * nearest.mean():
        return None
    reach, margins = nearest + second + error, error * (2 * second + error) if power == 2 else error
    limits = np.minimum((second + error) ** 2, 2**31 - 1).astype(np.int32)
    nearest, second = nearest**power, second**power
    service = np.array([weights + 1e-30, nearest + margins, second + margins, reach], np.float32)
    removal_loss = totals_by(labels[order], weights * (second - nearest), k)
    removal_loss[:n_fixed] = np.inf
    starts, gains = np.append(0, np.cumsum(assignment.sizes)), np.empty(len(sites) + WIDE)

    def score(part: slice) -> None:
        rounded = (rows.table for rows in tables)
        grid.swap_gains(*rounded, starts, service, limits, removal_loss, power == 2, part.start, part.stop, gains)

    run_slices(score, len(sites), len(space) * gains_pair_work(table.width), WIDE)
    unit = heaviest * space.curve.scale**assignment.objective.power / ball.scale**power
    reached = min(2, 8 / k)  # twice the share of the points that a site could serve, as a margin may err either way
    return gains[: len(sites)] * unit, float(np.sum(weights * margins)) * reached * unit
