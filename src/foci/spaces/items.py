"""Any Python objects under any function."""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np

from foci._support.arrays import Array, Centers, Floats, Ints
from foci.kernels.lists import Neighbors
from foci.spaces.assignment import Anchors
from foci.spaces.base import Predictor, Space, TooManyNeighbors
from foci.spaces.inputs.names import is_frame, row_names
from foci.spaces.item_distances import SLACK, ItemDistances
from foci.spaces.listed import ListedSpace

_SAMPLED_ITEMS = 8  # among which every triangle is checked


class Items(ListedSpace):
    """Any objects, under any function. Calls are taken to be costly: they are cached, and made from one thread.

    Args:
        items: A sequence of objects.
        distance: A function distance(point, centre) that is 0 from an item to itself.
        is_metric: Declares symmetry and the triangle inequality, which save calls and earn guarantees. A function that
            is seen to break them is refused.
        ids: The items' names. By default each item is its own.

    Example:
        >>> words = foci.Items(["a", "an", "and"], lambda a, b: abs(len(a) - len(b)), is_metric=True)
        >>> foci.cluster(words, 1).center_ids.tolist()
        ['an']
    """

    metric = "function"
    pair_work = 1000.0

    def __init__(
        self, items: Any, distance: Callable[[Any, Any], float], is_metric: bool = False, *, ids: Any = None
    ) -> None:
        if not callable(distance):
            raise TypeError(f"`distance` must be a function of two items, not {distance!r}.")
        if isinstance(items, str | bytes | set | dict) or not hasattr(items, "__iter__"):
            raise TypeError(f"`items` must be a sequence, such as a list, not {type(items).__name__}.")
        objects = np.fromiter(items.to_numpy() if is_frame(items) else items, object)
        if not len(objects):
            raise ValueError("There are no items.")
        self.is_metric = bool(is_metric)
        self._measure = ItemDistances(objects, distance, self.is_metric)
        self.rows = self.own_sites = np.arange(len(objects))
        self.n_sites = len(objects)
        self.ids = self.site_ids = row_names(items, ids, len(objects))
        self._is_checked = False

    def for_search(self) -> Space:
        if not self._is_checked:
            last = len(self._measure.items) - 1
            to_itself = self._measure.call(np.array([last]), last)[0]
            if to_itself > SLACK * max(1, self._measure(np.array([0]), last)[0]):
                raise ValueError(
                    f"The function gives {to_itself:g} from an item to itself, so it looks like a similarity. "
                    "Turn it into a distance, such as 1 − similarity."
                )
            if self.is_metric:
                self._check_a_sample()
            self._is_checked = True
        return self

    def _check_a_sample(self) -> None:
        """For the calls in which no search comes upon a triangle."""
        sample = np.unique(np.linspace(0, len(self._measure.items) - 1, _SAMPLED_ITEMS).astype(np.int64))
        block = np.array([self._measure(sample, item) for item in sample.tolist()])
        i, j, m = np.indices((len(sample),) * 3).reshape(3, -1)
        sides = np.stack([block[j, m], block[i, m], block[i, j]])
        self._measure.check_triangles((sample[i], sample[j], sample[m]), sides)

    def distances(self, centers: Centers, rows: Ints | None = None) -> Floats:
        numbers = self.rows if rows is None else self.rows[rows]
        block, sites = np.empty((len(numbers), len(centers))), centers + self.first_site
        if self.is_metric and len(numbers) < len(sites):
            for row, number in enumerate(numbers.tolist()):
                block[row] = self._measure(sites, number)
        else:
            for column, site in enumerate(sites.tolist()):
                block[:, column] = self._measure(numbers, site)
        return block

    def neighbor_batches(
        self, sites: Ints, radii: Floats, *, limit: int | None = None, near: Anchors | None = None
    ) -> list[Neighbors]:
        everyone = np.arange(len(self), dtype=np.int32)
        starts, points, distances = [0], [everyone[:0]], [np.empty(0)]
        for site in (sites + self.first_site).tolist():
            if near and self.is_metric and len(near.centers) < len(self):
                maybe, found = self._unless_ruled_out(site, radii, near)
            else:
                maybe, found = everyone, self._measure(self.rows, site)
            is_within = (found <= radii[maybe]) & (found < np.inf)
            points.append(maybe[is_within])
            distances.append(found[is_within])
            starts.append(starts[-1] + len(points[-1]))
            if limit is not None and starts[-1] > limit:
                raise TooManyNeighbors
        return [Neighbors(np.array(starts), np.concatenate(points), np.concatenate(distances))]

    def _unless_ruled_out(self, site: int, radii: Floats, near: Anchors) -> tuple[Array, Floats]:
        """The points that the triangle inequality leaves in doubt, and their distances, which put it to the test."""
        anchors = near.centers + self.first_site
        gaps = self._measure(anchors, site)[near.labels]
        with np.errstate(invalid="ignore"):  # inf − inf rules nothing out
            is_beyond = np.abs(gaps - near.keys) > radii + SLACK * (gaps + near.keys)
        maybe = np.flatnonzero(~is_beyond).astype(np.int32)
        found = self._measure(self.rows[maybe], site)
        if self._measure.triangle_checks.is_due():
            is_anchored = near.labels[maybe] >= 0
            seen = maybe[is_anchored]
            corners = self.rows[seen], site, anchors[near.labels[seen]]
            self._measure.check_triangles(corners, np.stack([gaps[seen], near.keys[seen], found[is_anchored]]))
        return maybe, found

    def _reader(self) -> Callable[[Any], Items]:
        return partial(_read, distance=self._measure.distance, is_metric=self.is_metric)

    def like(self, rows: Any) -> Items:
        return self._reader()(rows)

    @property
    def site_space(self) -> Items:
        return self.like(self._measure.items[self.first_site :])

    def site_names(self, sites: Ints) -> Array:
        """Without `ids`, an item is its own name."""
        return self._measure.items[self.first_site + sites] if self.site_ids is None else super().site_names(sites)

    def with_more_sites(self, sites: Space) -> Self:
        assert isinstance(sites, Items)
        space, items = copy.copy(self), np.concatenate([self._measure.items, sites._measure.items])
        space._measure = ItemDistances(items, self._measure.distance, self.is_metric)
        space.n_sites = len(items) - self.first_site
        return space

    def with_sites(self, sites: Space) -> Self:
        space = self.with_more_sites(sites)
        space.first_site, space.n_sites = len(self._measure.items), len(sites)
        space.own_sites, space.site_ids = None, sites.ids
        return space

    def predictor(self, centers: Centers) -> Predictor:
        sites = self.like(self._measure.items[self.first_site + centers])
        return Predictor(self._reader(), sites, np.arange(len(centers)))


def _read(rows: Any, distance: Callable[[Any, Any], float], is_metric: bool) -> Items:
    if not isinstance(rows, Items):
        return Items(rows, distance, is_metric)
    if rows._measure.distance != distance:
        raise ValueError("These Items have another distance function than the clustered ones. Pass a plain list.")
    return rows
