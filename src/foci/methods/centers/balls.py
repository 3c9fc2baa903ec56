"""The free centre of a cluster under k-center: that of its smallest ball or, under Chebyshev, its midrange.

A ball rests on few points, in any dimension (Bădoiu and Clarkson, 2003). So it is found exactly for a *core* of far
points, which takes in those left outside until there are none.
"""

import numpy as np

from foci._support.arrays import Floats
from foci._support.threads import checkpoint
from foci.kernels.search.balls import ON_THE_RIM, new_ball, smallest_ball
from foci.methods.centers.clusters import ChosenClusters
from foci.spaces.tiled.means import means_of
from foci.spaces.tiled.space import TiledSpace

_MOST_SUPPORT = 512  # a ball that rests on more points is not refined further
_NEWCOMERS = 48  # points that a round takes in, and as many again as the support has
_MOST_ROUNDS = 100
_LEAST_SHRINKING = 1e-14  # of the squared radius; less is rounding


def ball_centers(clusters: ChosenClusters, centers: Floats, precision: float) -> Floats:
    return np.array([_ball_center(space, center) for space, center in zip(clusters.spaces(), centers, strict=True)])


def _ball_center(space: TiledSpace, center: Floats) -> Floats:
    assert space.own_sites is not None
    one_label = np.zeros(len(space), np.int32)
    keys = space.own_keys(center[None], one_label)
    best, least = center, keys.max()
    support = np.empty(0, np.int64)
    squared_radius = 0.0
    for _ in range(_MOST_ROUNDS):
        is_outside = keys > squared_radius * ON_THE_RIM**2
        is_outside[support] = False
        outside = np.flatnonzero(is_outside)
        if not len(outside) or len(support) > _MOST_SUPPORT:
            break
        most = _NEWCOMERS + len(support)
        if len(outside) > most:
            outside = outside[np.argpartition(keys[outside], -most)[-most:]]
        core = np.concatenate([support, outside])
        ball = new_ball(len(core))
        squared_radius = smallest_ball(space.distances(space.own_sites[core], core) ** 2, len(core), ball)
        support, shares = core[ball.shares > 0], ball.shares[ball.shares > 0]
        near = space.coordinates(space.own_sites[support[:1]])
        center = means_of(space.take(support), shares, one_label[: len(support)], near)[0]
        keys = space.own_keys(center[None], one_label)
        if keys.max() < least * (1 - _LEAST_SHRINKING):
            best, least = center, keys.max()
    return best


def midranges(clusters: ChosenClusters, centers: Floats, precision: float) -> Floats:
    middles = np.empty(centers.shape)
    for middle, space in zip(middles, clusters.spaces(), strict=True):
        checkpoint()
        values = space.table.values[space.rows]  # type: ignore[attr-defined]  # Chebyshev rows are dense
        middle[:] = (values.min(axis=0).astype(np.float64) + values.max(axis=0)) / 2
    return middles
