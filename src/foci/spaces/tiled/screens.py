"""What Lloyd's iteration asks of a screen, and Hamerly's bounds, by which every way of relabelling skips points.

A screen measures dense Euclidean rows in integers, with a proved bound on the quantisation error. The points whose
labels it cannot prove are measured in float64, so no label depends on the screen.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from foci._support.arrays import Array, Floats, Labels
from foci.kernels.distance.nearest import merge_nearest
from foci.kernels.lloyd.means import loosen_bounds, set_bounds
from foci.kernels.lloyd.screen import Bounds
from foci.spaces.tiled.cluster_sums import ClusterSums, relabel_in_slices
from foci.spaces.tiled.tables import NO_GAPS

if TYPE_CHECKING:
    from foci.spaces.tiled.space import TiledSpace

_LOOSENING_WORK = 2  # nanoseconds a point
_LEAST_SLICE, _SLICE_A_CENTER = 1 << 17, 256  # points; a slice may be as long as either


class Screen(Protocol):
    """`GridScreen` is one, for narrow rows, and `RowScreen` the other."""

    def relabel(self, move: CenterMove) -> float | None:
        """Bring the labels up to date, and return the share of the points that were looked at.

        None, with nothing done, if this screen cannot serve these centres.
        """

    def forget(self) -> None:
        """The next centres have nothing to do with the last."""


class CenterMove(NamedTuple):
    """One move of the centres, and what relabelling after it needs."""

    space: TiledSpace
    centers: Floats
    drift: Floats
    """How far each centre moved, at most."""
    panels: Callable[[], Array]
    """The centres, packed at the first call."""
    bounds: Callable[[], Bounds]
    """Made at the first call. The grid keeps bounds of its own."""
    padded_labels: Labels
    """The labels, and a vector's length of spare entries."""
    active_share: float
    """The share of the points that the last move looked at."""
    sums: ClusterSums | None

    def nearest(self, points: Array, depth: int) -> tuple[Labels, Floats]:
        """The nearest centres of some points, and the keys to them, in float64."""
        space, k = self.space, len(self.centers)
        labels, keys = np.zeros((len(points), depth), np.int32), np.full((len(points), depth), np.inf)
        rows = space.rows.take(points)
        merge_nearest(space.points_for(self.centers), rows, self.panels(), 0, k, NO_GAPS, labels, keys)
        return labels, keys

    def measure(self, points: Array) -> None:
        """Set the labels and bounds of some points from their exact distances."""
        if len(points):
            set_bounds(self.bounds(), points, *self.nearest(points, 2), self.space.table.absolute_error)

    def relabel_active(self, relabel: Callable[[Array], None], point_work: float) -> float:
        """Loosen the bounds, and relabel the points whose bound gap has closed. Returns their share."""
        bounds, drift = self.bounds(), self.drift

        def task(part: slice) -> int:
            active: Array = np.empty(part.stop - part.start + 1, np.uint32)
            count = loosen_bounds(bounds, drift, np.empty(len(drift)), part.start, part.stop, active)
            relabel(active[:count])
            return int(count)

        work = _LOOSENING_WORK + self.active_share * point_work
        longest = max(_LEAST_SLICE, _SLICE_A_CENTER * len(drift))
        return sum(relabel_in_slices(task, bounds.labels, work, self.sums, longest)) / len(bounds.labels)
