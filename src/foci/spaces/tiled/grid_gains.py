"""Upper bounds on the gains of swaps, from the grid. No swap that helps is missed."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from foci._support.arrays import Floats, Ints, totals_by
from foci._support.threads import run_slices
from foci.kernels.distance.curves import ARC, ROOT
from foci.kernels.lloyd import grid
from foci.kernels.simd import WIDE
from foci.spaces.tiled.grid import IntegerGrid, SignedRows, negated, pair_work_on_grid, suits_grid

if TYPE_CHECKING:
    from foci.spaces.assignment import Assignment
    from foci.spaces.tiled.space import TiledSpace

_COARSEST = 0.02  # the quantisation error, over a point's mean distance to its centre
_SCORING_WORK = 0.06  # nanoseconds a pair, beside its distance
_CLUSTERS_REACHED = 4  # by one site, roughly


def may_score_on_grid(space: TiledSpace, k: int) -> bool:
    """Whether the points suit the grid. The sites, the objective and the data's spread may still rule it out."""
    return suits_grid(space.table) and space.curve.form != ARC and k > 1


def scoring_work_on_grid(space: TiledSpace) -> float:
    """Rough nanoseconds for one site, the same on every processor."""
    return len(space) * (pair_work_on_grid(space.table.width) + _SCORING_WORK)


def gains_on_grid(space: TiledSpace, sites: Ints, assignment: Assignment, n_fixed: int) -> tuple[Floats, float] | None:
    """Upper bounds on the sites' swap gains, and roughly how far above they are; None if the grid will not do.

    Sites that follow each other should lie near each other.
    """
    labels, k = assignment.labels, len(assignment)
    power = assignment.objective.power * (1 if space.curve.form == ROOT else 2)  # of the distance between rows
    if not may_score_on_grid(space, k) or not suits_grid(space.site_table) or power > 2:
        return None
    nearest, second = (np.sqrt(assignment.keys_at(rank)) for rank in (0, 1))
    order = np.argsort(labels - (nearest + second) / (4 * second.max() or 1))  # by cluster, the farthest reach first
    centers = assignment.centers if assignment.centers.ndim == 2 else space.coordinates(assignment.centers)
    points = SignedRows(space.table.points().values, space.rows[order], -1)
    ball = IntegerGrid(points)
    tables = ball.fitted_to(SignedRows(space.site_table.values, sites.astype(np.uint32)), points, negated(centers))
    if not tables:
        return None
    error = tables[0].error + max(tables[1].error, tables[2].error)
    nearest, second = nearest[order] * ball.scale, second[order] * ball.scale
    if error > _COARSEST * nearest.mean():
        return None

    heaviest = assignment.weights.max()
    weights = assignment.weights[order] / heaviest
    reach = nearest + second + error
    margins = error * (2 * second + error) if power == 2 else error
    limits = np.minimum((second + error) ** 2, 2**31 - 1).astype(np.int32)
    nearest, second = nearest**power, second**power
    service = np.array([weights + 1e-30, nearest + margins, second + margins, reach], np.float32)
    removal_loss = totals_by(labels[order], weights * (second - nearest), k)
    removal_loss[:n_fixed] = np.inf
    starts = np.append(0, np.cumsum(assignment.sizes))
    gains = np.empty(len(sites) + WIDE)

    def score(part: slice) -> None:
        rounded = (rows.table for rows in tables)
        grid.swap_gains(*rounded, starts, service, limits, removal_loss, power == 2, part.start, part.stop, gains)

    run_slices(score, len(sites), scoring_work_on_grid(space), WIDE)
    unit = heaviest * space.curve.scale**assignment.objective.power / ball.scale**power
    reached = 2 * min(1, _CLUSTERS_REACHED / k)  # twice the share of the points, as a margin may err either way
    return gains[: len(sites)] * unit, float(np.sum(weights * margins)) * reached * unit
