"""From points to whole clusters of points: what the objectives without centres measure. Memory is linear.

A point's *load* in a cluster is its largest distance to a member under `diameter`, and else Σ w·d or Σ w·d² over them.
"""

from collections.abc import Iterator

import numpy as np

from foci._support.arrays import Floats, Ints, Labels, members_of
from foci.spaces.base import Space
from foci.spaces.narrowing import in_used_columns, is_wide
from foci.spaces.objectives import Objective
from foci.spaces.rows import RowSpace
from foci.spaces.tiled.means import means_of

_PAIRS_AT_ONCE = 1 << 18
_SITES_TOGETHER = 16  # a whole number of panels on every processor
_WORTH_PRUNING = 400  # members
_PROBES = 15  # members, whose farthest members show where the middle is
_FIRST_MEMBERS = 32  # met before any point is ruled out
_SLACK = 1 + 1e-6


def blocks(space: Space, sites: Ints, rows: Ints | None = None) -> Iterator[tuple[slice, Floats]]:
    """The distances from the points (all, or `rows`) to one run of the sites after another."""
    height = len(space if rows is None else rows)
    width = _SITES_TOGETHER * max(1, _PAIRS_AT_ONCE // _SITES_TOGETHER // max(height, 1))
    for start in range(0, len(sites), width):
        yield slice(start, start + width), space.distances(sites[start : start + width], rows)


def loads(space: Space, rows: Ints | None, sites: Ints, weights: Floats | None = None, power: int = 1) -> Floats:
    """The load of these points in the cluster of `sites`: a sum if they have weights, else the largest distance."""
    totals = np.zeros(len(space if rows is None else rows))
    for part, block in blocks(space, sites, rows):
        if weights is None:
            np.maximum(totals, block.max(axis=1), out=totals)
        else:
            totals += np.einsum("ij,j->i", block * block if power == 2 else block, weights[part])
    return totals


def is_by_means(space: Space, objective: Objective) -> bool:
    """Whether a pair costs its squared Euclidean distance, so that a cluster's mean gives every load."""
    return objective.power == 2 and space.metric == "euclidean"


class Moments:
    """Σ w·|x − y|² over a cluster's members y is its weight times |x − mean|², plus its k-means cost."""

    def __init__(self, space: Space, weights: Floats, labels: Labels, k: int) -> None:
        assert isinstance(space, RowSpace)
        self._narrowing = None
        if is_wide(space):
            space = in_used_columns(space)
            self._narrowing = space.narrowing
        some_member = np.zeros(k, np.int64)
        some_member[labels] = space.rows
        self._means = means_of(space, weights, labels, space.table.coordinates(some_member))
        masses, keys = np.bincount(labels, weights, k), space.own_keys(self._means, labels)
        self.masses, self.scatters = masses, np.bincount(labels, weights * keys, k)
        self.own_loads = masses[labels] * keys + self.scatters[labels]
        self.cost = float(np.sum(masses * self.scatters))

    def loads(self, space: Space, rows: Ints | None) -> Floats:
        """Of these points, in every cluster."""
        distances = self._in_own_columns(space).distances(self._means, rows)
        distances *= distances * self.masses
        return np.add(distances, self.scatters, out=distances)

    def loads_by_cluster(self, space: Space) -> Iterator[Floats]:
        """Of all the points, in one cluster after another."""
        space = self._in_own_columns(space)
        for mean, mass, scatter in zip(self._means, self.masses, self.scatters, strict=True):
            yield mass * space.distances(mean[None])[:, 0] ** 2 + scatter

    def _in_own_columns(self, space: Space) -> Space:
        return self._narrowing.narrowed(space) if self._narrowing else space


def own_loads(space: Space, objective: Objective, weights: Floats, labels: Labels) -> Floats:
    """Each point's load in its own cluster."""
    own, k = space.own_sites, int(labels.max()) + 1
    assert own is not None
    if is_by_means(space, objective):
        return Moments(space, weights, labels, k).own_loads
    found = np.zeros(len(labels))
    for members in members_of(labels, k):
        if objective.is_sum:
            found[members] = loads(space, members, own[members], weights[members], objective.power)
        else:
            found[members] = farthest(space, members, members)
    return found


def total_cost(objective: Objective, weights: Floats, own: Floats) -> float:
    """From each point's load in its own cluster, which counts every pair twice."""
    return float(np.sum(weights * own) / 2 if objective.is_sum else own.max())


def cost_of_labels(space: Space, objective: Objective, weights: Floats, labels: Labels) -> float:
    return total_cost(objective, weights, own_loads(space, objective, weights, labels))


def prunes_pairs(space: Space) -> bool:
    """Whether `farthest` may skip pairs. A matrix is quicker read, and its claim to be a metric only sampled."""
    return space.is_metric and space.metric != "precomputed"


def farthest(space: Space, rows: Ints, members: Ints, floor: float = 0) -> Floats:
    """The largest distance from each of these points to a member; where that is at most `floor`, perhaps less.

    Under a metric only members far from the middle can be farthest, so they are met first and the rest ruled out.
    """
    assert space.own_sites is not None
    sites = space.own_sites[members]
    if min(len(rows), len(members)) < _WORTH_PRUNING or not prunes_pairs(space):
        return loads(space, rows, sites)
    extremes = sites[space.distances(sites[:: len(sites) // _PROBES], members).argmax(axis=0)]
    middle = sites[[loads(space, members, extremes).argmin()]]
    radii, own_radii = (space.distances(middle, some)[:, 0] * _SLACK for some in (members, rows))
    order = np.argsort(-radii)
    found, open_rows = np.zeros(len(rows)), np.arange(len(rows))
    start = 0
    while start < len(order):
        open_rows = open_rows[own_radii[open_rows] + radii[order[start]] > np.maximum(found[open_rows], floor)]
        if not len(open_rows):
            break
        some = order[start : 2 * start + _FIRST_MEMBERS]
        start += len(some)
        found[open_rows] = np.maximum(found[open_rows], loads(space, rows[open_rows], sites[some]))
    return found
