"""Points assigned to their nearest centres. It owns the per-point arrays and answers methods in batches."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, reduce
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from foci._support.arrays import Centers, Floats, Ints, Labels, members_of, totals_by
from foci._support.threads import checkpoint
from foci.kernels.distance.site_scans import Service
from foci.kernels.lists import Neighbors, grouped, joined
from foci.kernels.search.local_search import Served, listed_swap_gains, new_swap_tally, swap_eagerly
from foci.spaces.objectives import Objective

if TYPE_CHECKING:
    from foci.spaces.base import Space

LEAST_GAIN = 1e-12
"""A swap must lower the cost by more than this share of it. Less is rounding."""

_LISTED_AT_ONCE, _LEAST_SITES_AT_ONCE = 1 << 22, 16  # pairs, and sites
_CLUSTERS_LISTED = 3  # a site's list holds about this many clusters
_SWAPPING_AT_ONCE = 1 << 24  # pairs visited between looks at the time limit
_RANK_WORK = 20  # nanoseconds to find a point's centre of one rank, beside the distances
_FOLLOWING_WORK, _FOLLOWING_SET_UP = 25, 5e4  # nanoseconds to update lists for moved centres: a point; once


class Anchors(NamedTuple):
    """A centre near each point, and the key to it, from which the triangle inequality bounds other distances."""

    centers: Centers
    labels: Labels
    keys: Floats


class Assignment:
    """Keeps each point's `depth` nearest centres, exactly."""

    def __init__(self, space: Space, centers: Centers, objective: Objective, weights: Floats, depth: int) -> None:
        self.space, self.objective, self.weights, self.depth = space, objective, weights, depth
        self.centers: Centers = np.empty((0, 0, 0))  # equal to no centres
        self.move(centers)

    def __len__(self) -> int:
        return len(self.centers)

    def move(self, centers: Centers) -> bool:
        """Replace all the centres. False if they are the same."""
        if np.array_equal(centers, self.centers):
            return False
        if (moved := self._few_moved(centers)) is not None:
            self._follow(centers, moved)
        else:
            self._labels, self._keys = self.space.nearest_keys(centers, self.depth)
        self.centers = centers
        return True

    def _few_moved(self, centers: Centers) -> Ints | None:
        """Which centres differ from these, if they are so few that updating beats assigning anew."""
        if self.depth < 2 or self.space.measures_by_search or not centers.shape == self.centers.shape == (len(self),):
            return None
        moved = np.flatnonzero(centers != self.centers)
        share_spared = 1 - (self.depth + 1) * len(moved) / len(self)
        spared = share_spared * (_RANK_WORK * self.depth + len(self) * self.space.pair_work)
        return moved if spared > _FOLLOWING_WORK + _FOLLOWING_SET_UP / len(self.space) else None

    def _follow(self, centers: Ints, moved: Ints) -> None:
        """Merge in the few centres that moved. Points that knew one, or now have a tie for nearest, start afresh."""
        k, labels, keys = len(centers), self._labels, self._keys
        names = np.concatenate([np.arange(k), moved, [-1]]).astype(np.int32)
        has_moved = np.zeros(k + 1, bool)
        has_moved[moved] = True
        is_stale = reduce(np.logical_or, has_moved.take(labels.T))
        self.space.merge(np.concatenate([self.centers, centers[moved]]), k, labels, keys)
        self._labels = names.take(labels)
        stale = np.flatnonzero(is_stale | (keys[:, 0] == keys[:, 1]))
        if len(stale):
            self._labels[stale], keys[stale] = self.space.take(stale).nearest_keys(centers, self.depth)

    def add(self, centers: Centers) -> None:
        first = len(self)
        self.centers = np.concatenate([self.centers, centers])
        self.space.merge(self.centers, first, self._labels, self._keys)

    def grow_by_farthest(self, size: int) -> None:
        """Open the farthest points until there are so many centres, or no point is left."""
        while len(self) < size and self.add_farthest(size - len(self), 0.0):
            checkpoint()

    def add_farthest(self, count: int, radius: float) -> bool:
        """Open from one up to `count` centres, each at the point then farthest. False if none is beyond `radius`."""
        curve = self.space.curve
        if curve.distances(self.keys_at(0).max(keepdims=True))[0] <= radius:
            return False
        stop_key = float(curve.keys_reaching(np.array(radius)))
        self.centers = self.space.add_farthest(self.centers, self._labels, self._keys, count, stop_key)
        return True

    @property
    def labels(self) -> Labels:
        """-1 for a point that reaches no centre."""
        return np.ascontiguousarray(self._labels[:, 0])

    @property
    def nearest(self) -> tuple[Labels, Floats]:
        """Each point's `depth` nearest centres, and its distances to them."""
        return self._labels, self.space.curve.distances(self._keys)

    def keys_at(self, rank: int) -> Floats:
        return self._keys[:, rank]

    def distances_at(self, rank: int) -> Floats:
        return np.ascontiguousarray(self.space.curve.distances(self.keys_at(rank)))

    @property
    def distances(self) -> Floats:
        return self.distances_at(0)

    @property
    def costs(self) -> Floats:
        return self.objective.costs(self.distances, self.weights)

    @property
    def cost(self) -> float:
        return self.objective.total(self.costs)

    @property
    def sizes(self) -> Ints:
        return np.bincount(self.labels + 1, minlength=len(self) + 1)[1:]

    @property
    def anchors(self) -> Anchors | None:
        labels = self.labels
        return Anchors(self.centers, labels, self.keys_at(0)) if labels.min() >= 0 else None

    def clusters_at(self, sites: Ints) -> Labels:
        """The cluster of the point on each site; -1 where there is none."""
        clusters = np.full(self.space.n_sites, -1, np.int32)
        if self.space.own_sites is not None:
            clusters[self.space.own_sites] = self.labels
        return clusters[sites]

    def moved_little(self, tol: float) -> bool:
        """Whether the last move was so small, beside the data's spread, that Lloyd may stop."""
        return False

    def members(self) -> Iterator[Ints]:
        """The points of each cluster in turn."""
        return iter(members_of(self.labels + 1, len(self) + 1)[1:])

    def cost_lists(self, sites: Ints, rank: int, limit: int | None = None) -> Neighbors:
        """For each site, the weighted costs of the points that it is nearer to than their centre of this rank."""
        return joined(self.cost_batches(sites, rank, limit))

    def cost_batches(self, sites: Ints, rank: int, limit: int | None = None) -> list[Neighbors]:
        radii = np.nextafter(self.distances_at(rank), -1)
        batches = self.space.neighbor_batches(sites, radii, limit=limit, near=self.anchors)
        return [lists._replace(values=self.weighted_costs(lists.values, lists.points)) for lists in batches]

    def weighted_costs(self, distances: Floats, points: Labels) -> Floats:
        if self._is_unweighted:
            return distances * distances if self.objective.power == 2 else distances
        return self.objective.costs(distances, self.weights.take(points))

    @cached_property
    def _is_unweighted(self) -> bool:
        return bool(np.all(self.weights == 1))

    # Swaps. They need a depth of at least 2, and every point served.

    def service(self, n_fixed: int) -> Service:
        nearest, second = (self.distances_at(rank) ** self.objective.power for rank in (0, 1))
        fallback = np.where(second < np.inf, second, nearest)
        # Understating the losses by more than their rounding makes the gains upper bounds.
        removal_loss = totals_by(self.labels, self.weights * (fallback - nearest), len(self)) * (1 - 1e-13)
        removal_loss[:n_fixed] = np.inf
        return Service(self.labels, self.weights, nearest, second, fallback, removal_loss)

    def served(self, caps: Floats | None = None) -> Served:
        """The state that a swap search starts from. With `caps`, no point is taken to cost more than its own."""
        nearest, second = (np.array(self._labels[:, rank]) for rank in (0, 1))
        near_cost, second_cost = (self.objective.costs(self.distances_at(rank), self.weights) for rank in (0, 1))
        if caps is not None:
            near_cost, second_cost = np.minimum(near_cost, caps), np.minimum(second_cost, caps)
        is_stranded = second_cost - near_cost > near_cost.sum()
        second[is_stranded], second_cost[is_stranded] = -1, np.inf
        removal_loss = totals_by(nearest, np.where(is_stranded, 0, second_cost - near_cost), len(self))
        stranded = np.bincount(nearest[is_stranded], minlength=len(self))
        return Served(nearest, second, near_cost, second_cost, removal_loss, stranded)

    def listed_swap_gains(self, sites: Ints, n_fixed: int) -> Floats:
        """The gain of each site's best swap, from neighbour lists."""
        served, tally, gains = self.served(), new_swap_tally(len(self)), np.empty(len(sites))
        size = max(_LEAST_SITES_AT_ONCE, _LISTED_AT_ONCE * len(self) // (_CLUSTERS_LISTED * len(self.space)))
        for start in range(0, len(sites), size):
            part = slice(start, start + size)
            listed_swap_gains(self.cost_lists(sites[part], 1), served, n_fixed, tally, gains[part])
        return gains

    def swap_among(self, lists: Neighbors, n_fixed: int) -> Ints:
        """Swap centres for the sites of these cost lists until none helps, as far as the lists can tell.

        Returns for each centre what stands in its place: centre j as j, or site j as k + j. The assignment is not
        moved. If nothing is swapped, and the lists reach each point's second centre, then no single swap helps.
        """
        k, n = len(self), len(self.space)
        points = np.repeat(np.arange(n, dtype=np.int32), self.depth)
        costs = self.weighted_costs(self.nearest[1].ravel(), points)
        starts, points, costs = grouped(self._labels.ravel() + 1, points, costs, k + 1)
        own = Neighbors(starts[1:] - starts[1], points[starts[1] :], costs[starts[1] :])
        checkpoint()
        by_site = joined([own, lists])
        checkpoint()
        by_point = by_site.transposed(n)
        checkpoint()
        served, tally = self.served(), new_swap_tally(k)
        open_sites, center_of = np.arange(k), np.full(k + len(lists.starts) - 1, -1, np.int32)
        center_of[:k] = open_sites
        total = float(served.nearest_cost.sum())
        site = k - 1
        quiet = 0  # sites tried since the last swap
        while quiet < len(center_of):
            checkpoint()
            site, quiet = swap_eagerly(
                by_site,
                by_point,
                open_sites,
                center_of,
                served,
                n_fixed,
                tally,
                total,
                LEAST_GAIN * total,
                site,
                quiet,
                _SWAPPING_AT_ONCE,
            )
        return open_sites
