"""The seam between data and algorithms: the questions that every space answers."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from foci._support.arrays import Array, Centers, Floats, Ints, Labels
from foci.kernels.distance.curves import Curve
from foci.kernels.lists import Neighbors, joined
from foci.spaces.assignment import Anchors, Assignment
from foci.spaces.inputs.names import positions_of
from foci.spaces.metrics import METRICS
from foci.spaces.objectives import Objective

_DISTANCES_AT_ONCE = 1 << 19
_LEAST_SITES_AT_ONCE = 16


class TooManyNeighbors(Exception):
    """The lists would pass their limit: ask for fewer sites or smaller radii."""


class Predictor(NamedTuple):
    """What it takes to measure new points against some centres."""

    read: Callable[[Any], Space]
    """From new data to its space."""
    sites: Space | None
    """A space whose points are the centres, if the new one lacks them."""
    centers: Centers

    def space_of(self, new: Any) -> Space:
        space = self.read(new)
        return space if self.sites is None else space.with_sites(self.sites)


class Space(ABC):
    """Points, numbered sites where a centre could lie, and the distance from each point to each site.

    Inside, a space may work with *keys*, which rise with the distance and which `curve` turns into it.
    """

    metric: str
    """The name of the distance: a key of `metrics.METRICS`."""
    is_metric: bool
    """Whether the distance is known to be symmetric and to obey the triangle inequality, sites included."""
    rows: Array
    """The row of the table, the item or the node that each point is."""
    first_site = 0
    """The one that site 0 is."""
    n_sites: int
    own_sites: Ints | None
    """The site that lies on each point; None where sites are separate from points."""
    ids: Array | None = None
    site_ids: Array | None = None
    columns: list[Any] | None = None
    curve = Curve()
    pair_work: float
    """Rough nanoseconds for one distance in a large block. Plans rest on it, and on the estimates below, so none
    may depend on the processor."""
    is_approximate = False
    """Whether `for_swaps` gave distances that are only nearly the true ones, on which a search must still end."""
    has_sites_as_points = False
    """Whether distances can be measured from a site as from a point, by `with_points_at`."""
    measures_by_search = False
    """Whether near pairs are cheap and far ones expensive, so that a sample of the points saves nothing."""

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self):,} points, {self.metric} distance>"

    @property
    def unit(self) -> str | None:
        return METRICS[self.metric].unit

    @property
    def is_binary(self) -> bool:
        """Whether points and sites hold only 0 and 1."""
        return False

    @property
    def is_two_valued(self) -> bool:
        """Whether each column of the points is known to take at most two values."""
        return False

    def listing_work(self, k: int) -> float:
        """Rough nanoseconds to find the points that one site would take from k centres."""
        return len(self) * self.pair_work

    def scoring_work(self, k: int) -> float:
        """The same, to find what swapping it in would gain."""
        return self.listing_work(k)

    def index_of(self, ids: Iterable[Any]) -> Ints:
        """The positions of named points or, where sites are separate, of named sites.

        Args:
            ids: Names from `ids` or `site_ids`, a data frame's index, or a graph's nodes.

        Returns:
            Their positions, in the order given, as `candidates`, `fixed` and `init` take them.

        Example:
            >>> foci.Vectors([0, 1, 5], ids=["Ayr", "Bath", "Cork"]).index_of(["Cork", "Ayr"]).tolist()
            [2, 0]
        """
        return positions_of(ids, self.site_ids, self.n_sites)

    # Bulk questions

    @abstractmethod
    def distances(self, centers: Centers, rows: Ints | None = None) -> Floats:
        """The block of distances from points (all, or `rows`) to centres: shape (points, centres)."""

    def distances_from(self, rows: Ints, centers: Centers) -> Floats:
        """The same for a few points and many centres. It may be measured the other way, and so round otherwise."""
        return self.distances(centers, rows)

    def neighbors(
        self, sites: Ints, radii: Floats, *, limit: int | None = None, near: Anchors | None = None
    ) -> Neighbors:
        """For each site, every point i at a finite distance of at most radii[i]. `near` only makes it faster."""
        return joined(self.neighbor_batches(sites, radii, limit=limit, near=near))

    @abstractmethod
    def neighbor_batches(
        self, sites: Ints, radii: Floats, *, limit: int | None = None, near: Anchors | None = None
    ) -> list[Neighbors]:
        """The same lists, for one run of the sites after another, which may save copying them."""

    def site_costs(self, sites: Ints, rows: Ints, objective: Objective, weights: Floats) -> tuple[Floats, Ints]:
        """What some points would cost from each site; and, if the farthest counts, where in `rows` it is."""
        costs, worst = np.empty(len(sites)), np.zeros(len(sites), np.int64)
        width = max(_LEAST_SITES_AT_ONCE, _DISTANCES_AT_ONCE // len(rows))
        for start in range(0, len(sites), width):
            part = slice(start, start + width)
            block = self.distances(sites[part], rows)
            costs[part] = objective.totals(block, weights)
            if not objective.is_sum:
                worst[part] = block.argmax(axis=0)
        return costs, worst

    @abstractmethod
    def merge(self, centers: Centers, first: int, labels: Labels, keys: Floats) -> None:
        """Bring centers[first:] into each point's sorted list of nearest centres, which knows the earlier ones."""

    def nearest_keys(self, centers: Centers, depth: int) -> tuple[Labels, Floats]:
        labels, keys = np.full((len(self), depth), -1, np.int32), np.full((len(self), depth), np.inf)
        self.merge(centers, 0, labels, keys)
        return labels, keys

    def nearest(self, centers: Centers, depth: int = 1) -> tuple[Labels, Floats]:
        """Each point's `depth` nearest centres and its distances to them, nearest first; -1 and inf for none."""
        labels, keys = self.nearest_keys(centers, depth)
        return labels, self.curve.distances(keys)

    def labels(self, centers: Centers) -> Labels:
        """Each point's nearest centre, and no more."""
        return self.nearest_keys(centers, 1)[0][:, 0]

    def nearest_sites(self, rows: Ints, sites: Ints) -> Ints:
        """For each of some points, the nearest of `sites`; -1 if it reaches none."""
        labels = self.take(rows).nearest_keys(sites, 1)[0][:, 0]
        return np.append(sites, -1)[labels]  # the label -1 picks the last entry

    def assign(self, centers: Centers, objective: Objective, weights: Floats, depth: int = 1) -> Assignment:
        return Assignment(self, centers, objective, weights, depth)

    def swap_gains(self, sites: Ints, assignment: Assignment, n_fixed: int) -> Floats:
        """For each site, at least what the best swap that opens it would gain."""
        return assignment.listed_swap_gains(sites, n_fixed)

    def add_farthest(self, centers: Ints, labels: Labels, keys: Floats, count: int, stop_key: float) -> Ints:
        """Merge in the next picks of farthest-first, and return all the centres.

        There is at least one pick, and at most `count`. Those after the first have keys above `stop_key`.
        """
        assert self.own_sites is not None
        sites = np.concatenate([centers, self.own_sites[self.farthest_first(keys[:, 0], count, stop_key)]])
        self.merge(sites, len(centers), labels, keys)
        return sites

    def farthest_first(self, keys: Floats, count: int, stop_key: float) -> Ints:
        """The points that `add_farthest` picks. A space that can look ahead gives more than one."""
        return np.argmax(keys, keepdims=True)

    # Related spaces

    def for_search(self) -> Space:
        """The same distances, in the form that answers many questions soonest."""
        return self

    def for_swaps(self) -> Space:
        """The same, in the form that suits several passes over all the sites."""
        return self

    def take(self, rows: Ints) -> Self:
        """The space of some of the points. Sites keep their numbers."""
        part = copy.copy(self)
        part.own_sites = None if self.own_sites is None else self.own_sites[rows]
        part.ids = None if self.ids is None else self.ids[rows]
        part.rows = self.rows[rows]
        return part

    def with_points_at(self, rows: Ints, sites: Ints) -> Self:
        """The space of some of the points and, after them, a nameless point on each of these sites."""
        part = self.take(rows)
        part.rows = np.append(part.rows, (sites + self.first_site).astype(self.rows.dtype))
        part.own_sites = part.ids = None
        return part

    def like(self, rows: Any) -> Space:
        """The space of other rows in this data's form."""
        raise ValueError(f"Centres of a {type(self).__name__} are given as indices or as a boolean mask, not as rows.")

    @property
    def site_space(self) -> Space:
        """The space whose points are this one's sites, where rows can be given."""
        return self

    def with_sites(self, sites: Space) -> Self:
        """The same points, with those of `sites` as separate sites."""
        raise NotImplementedError

    def with_more_sites(self, sites: Space) -> Self:
        """The same points and sites, and after them the points of `sites`."""
        raise NotImplementedError

    def coordinates(self, sites: Ints) -> Floats:
        """Dense float64 rows in which the distance is Euclidean (unit rows under cosine), for free centres."""
        raise NotImplementedError

    def site_rows(self, sites: Ints) -> Any:
        """The sites as rows of the data, where it has coordinates."""
        return None

    def site_names(self, sites: Ints) -> Array:
        """The input's names for these sites, or else their numbers. One beyond the named has None."""
        if self.site_ids is None:
            return sites
        is_named = sites < len(self.site_ids)
        names = self.site_ids[np.where(is_named, sites, 0)]
        return names if is_named.all() else np.where(is_named, names.astype(object), None)  # type: ignore[call-overload]

    @abstractmethod
    def predictor(self, centers: Centers) -> Predictor: ...
