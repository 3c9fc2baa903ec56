"""Any Python objects under any function."""

from __future__ import annotations

import copy
import reprlib
import threading
import time
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np

from foci._support.arrays import Array, Centers, Floats, Ints
from foci._support.threads import checkpoint
from foci.kernels.lists import Neighbors
from foci.spaces.assignment import Anchors
from foci.spaces.base import Predictor, Space, TooManyNeighbors
from foci.spaces.inputs.names import is_frame, row_names
from foci.spaces.inputs.numbers import LARGEST
from foci.spaces.listed import ListedSpace

CACHE_SIZE = 8_388_593
"""Distances kept, at 16 bytes each. A prime, so that no stride of pairs falls on the same few slots."""

_SLACK = 1e-6  # for rounding in the caller's function, which may work in float32

# A declared metric is refused only for what no rounding explains: a share of the distances at hand, and a little more.
_PLAIN_EXCESS = 0.01
_SAMPLED_ITEMS = 8


class _Measure:
    """The function on numbered items, behind a cache in which each pair has one slot."""

    def __init__(self, items: Array, distance: Callable[[Any, Any], float], is_symmetric: bool) -> None:
        self.items, self.distance, self.is_symmetric = items, distance, is_symmetric
        size = min(CACHE_SIZE, len(self.items) ** 2)
        self._pairs, self._values, self._lock = np.zeros(size, np.int64), np.empty(size), threading.Lock()
        self._calls_at_once = 1
        self._batches, self._largest = 0, 0.0

    def __reduce__(self) -> tuple[Any, ...]:
        return _Measure, (self.items, self.distance, self.is_symmetric)

    def __call__(self, numbers: Ints, site: int) -> Floats:
        if self.is_symmetric:
            larger = np.maximum(numbers, site)
            pairs = larger * (larger + 1) // 2 + np.minimum(numbers, site) + 1
        else:
            pairs = site * len(self.items) + numbers + 1
        slots = pairs % len(self._pairs)
        with self._lock:
            found, is_known = self._values[slots], self._pairs[slots] == pairs
        is_itself = numbers == site
        found[is_itself] = 0
        if len(unknown := np.flatnonzero(~(is_known | is_itself))):
            found[unknown] = self.call(numbers[unknown], site)
            if self.is_symmetric:
                self._check_symmetry(numbers[unknown], site, found[unknown])
            with self._lock:
                self._pairs[slots[unknown]], self._values[slots[unknown]] = pairs[unknown], found[unknown]
        return found

    def _check_symmetry(self, numbers: Ints, site: int, found: Floats) -> None:
        """Measure two pairs the other way round, in the 1st, 2nd, 4th, 8th … batch of calls."""
        self._batches += 1
        self._largest = max(self._largest, _largest_finite(found))
        if self._batches.bit_count() > 1:
            return
        for at in sorted({int(found.argmax()), len(found) // 2}):
            back = self.call(np.array([site]), numbers[at])[0]
            if max(back, found[at]) > min(back, found[at]) + self._tolerance(found):
                raise ValueError(
                    f"is_metric=True, but the function gives {found[at]:g} from {self._pair(numbers[at], site)}, "
                    f"and {back:g} the other way. Leave is_metric out, or make the function symmetric."
                )

    def check_triangles(self, corners: tuple[Any, Any, Any], sides: Floats) -> None:
        """Each column is a triangle, in which sides[i] lies opposite the item corners[i]."""
        detours = sides[[1, 2, 0]] + sides[[2, 0, 1]]
        is_broken = sides > detours + self._tolerance(sides)
        if is_broken.any():
            side, at = np.argwhere(is_broken)[0]
            via, first, second = np.roll([items[at] for items in np.broadcast_arrays(*corners)], -side)
            raise ValueError(
                f"is_metric=True, but the function gives {sides[side, at]:g} from {self._pair(first, second)}, and "
                f"only {detours[side, at]:g} by way of item {via}, which breaks the triangle inequality. "
                "Leave is_metric out or, if the distance is a square, return its root."
            )

    def _tolerance(self, distances: Floats) -> float:
        return _PLAIN_EXCESS * _largest_finite(distances) + _SLACK * self._largest

    def call(self, numbers: Ints, site: int) -> Floats:
        answers: list[Any] = []
        distance, center = self.distance, self.items[site]
        while len(answers) < len(numbers):  # in stretches of a few milliseconds, to keep to the time limit
            checkpoint()
            items, began = self.items[numbers[len(answers) : len(answers) + self._calls_at_once]], time.monotonic()
            try:
                for item in items:
                    answers.append(distance(item, center))
            except Exception as error:
                error.add_note(f"while measuring {self._pair(numbers[len(answers)], site)}")
                raise
            self._calls_at_once = (
                int(min(len(items) * 0.02 / (time.monotonic() - began + 1e-5), 4 * self._calls_at_once, 1 << 16)) + 1
            )
        if not all(issubclass(kind, Real) for kind in set(map(type, answers))):
            for at, answer in enumerate(answers):
                if not hasattr(answer, "__float__") or isinstance(answer, str | np.complexfloating) or np.ndim(answer):
                    raise TypeError(
                        f"The function returned {reprlib.repr(answer)}, not a number, "
                        f"for {self._pair(numbers[at], site)}."
                    )
        values = np.fromiter(answers, np.float64, len(answers))
        if len(bad := np.flatnonzero(~(values >= -1e-12) | ((values > LARGEST) & (values < np.inf)))):
            raise ValueError(
                f"The function returned {values[bad[0]]} for {self._pair(numbers[bad[0]], site)}. "
                f"A distance is a number from 0 up. The limit is {LARGEST:g}: return inf where there is no way."
            )
        return np.maximum(values, 0)

    def _pair(self, first: int, second: int) -> str:
        return f"item {first} ({reprlib.repr(self.items[first])}) to item {second} ({reprlib.repr(self.items[second])})"


def _largest_finite(distances: Floats) -> float:
    return float(np.max(distances, where=distances < np.inf, initial=0))


class Items(ListedSpace):
    """A sequence of objects, and a function distance(point, centre) that is 0 from an item to itself.

    Calls are taken to be costly: they are cached, and made from one thread. `is_metric=True` declares symmetry and the
    triangle inequality, which save calls and earn guarantees. A function that is seen to break them is refused.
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
        self.is_metric, self._measure = bool(is_metric), _Measure(objects, distance, bool(is_metric))
        self.rows = self.own_sites = np.arange(len(objects))
        self.n_sites = len(objects)
        self.ids = self.site_ids = row_names(items, ids, len(objects))
        self._is_checked = False

    def for_search(self) -> Space:
        if not self._is_checked:
            last = len(self._measure.items) - 1
            to_itself = self._measure.call(np.array([last]), last)[0]
            if to_itself > _SLACK * max(1, self._measure(np.array([0]), last)[0]):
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

    def neighbors(
        self, sites: Ints, radii: Floats, *, limit: int | None = None, near: Anchors | None = None
    ) -> Neighbors:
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
        return Neighbors(np.array(starts), np.concatenate(points), np.concatenate(distances))

    def _unless_ruled_out(self, site: int, radii: Floats, near: Anchors) -> tuple[Array, Floats]:
        """The points that the triangle inequality leaves in doubt, and their distances, which put it to the test."""
        anchors = near.centers + self.first_site
        gaps = self._measure(anchors, site)[near.labels]
        with np.errstate(invalid="ignore"):  # inf − inf rules nothing out
            is_beyond = np.abs(gaps - near.keys) > radii + _SLACK * (gaps + near.keys)
        maybe = np.flatnonzero(~is_beyond).astype(np.int32)
        found = self._measure(self.rows[maybe], site)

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
        space._measure = _Measure(items, self._measure.distance, self.is_metric)
        space.n_sites = len(items) - self.first_site
        return space

    def with_sites(self, sites: Space) -> Self:
        space = self.with_more_sites(sites)
        space.first_site, space.n_sites, space.own_sites, space.site_ids = (
            len(self._measure.items),
            len(sites),
            None,
            sites.ids,
        )
        return space

    def predictor(self, centers: Centers) -> Predictor:
        return Predictor(
            self._reader(), self.like(self._measure.items[self.first_site + centers]), np.arange(len(centers))
        )


def _read(rows: Any, distance: Callable[[Any, Any], float], is_metric: bool) -> Items:
    if not isinstance(rows, Items):
        return Items(rows, distance, is_metric)
    if rows._measure.distance != distance:
        raise ValueError("These Items have another distance function than the clustered ones. Pass a plain list.")
    return rows
