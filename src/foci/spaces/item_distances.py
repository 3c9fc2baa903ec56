"""The caller's function on items: its calls, their cache, and the checks of a declared metric."""

import reprlib
import threading
import time
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from foci._support.arrays import Array, Floats, Ints
from foci._support.threads import checkpoint
from foci.spaces.inputs.numbers import LARGEST

CACHE_SIZE = 8_388_593
"""Distances kept, at 16 bytes each. A prime, so that no stride of pairs falls on the same few slots."""

SLACK = 1e-6  # for rounding in the caller's function, which may work in float32

# A declared metric is refused only for what no rounding explains: a share of the distances at hand, and a little more.
_PLAIN_EXCESS = 0.01
_NEGATIVE_ROUNDING = -1e-12  # taken for 0

_STRETCH = 0.02  # seconds of calls between looks at the time limit
_MOST_CALLS_AT_ONCE, _STRETCH_GROWTH = 1 << 16, 4
_SYMMETRY_BACKOFF, _TRIANGLE_BACKOFF = 2, 1.25  # triangles are checked more often, as they take no further calls


class _Backoff:
    """Picks the occasions for a check, each `factor` times as late as the last, so that its cost fades."""

    def __init__(self, factor: float) -> None:
        self._factor = factor
        self._occasions = 0
        self._next = 1.0

    def is_due(self) -> bool:
        self._occasions += 1
        if self._occasions < self._next:
            return False
        self._next *= self._factor
        return True


class ItemDistances:
    """The function on numbered items, behind a cache in which each pair has one slot."""

    def __init__(self, items: Array, distance: Callable[[Any, Any], float], is_symmetric: bool) -> None:
        self.items, self.distance, self.is_symmetric = items, distance, is_symmetric
        size = min(CACHE_SIZE, len(self.items) ** 2)
        self._pairs, self._values = np.zeros(size, np.int64), np.empty(size)
        self._lock = threading.Lock()
        self._calls_at_once = 1
        self._symmetry_checks, self.triangle_checks = _Backoff(_SYMMETRY_BACKOFF), _Backoff(_TRIANGLE_BACKOFF)
        self._largest = 0.0

    def __reduce__(self) -> tuple[Any, ...]:
        return ItemDistances, (self.items, self.distance, self.is_symmetric)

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
            if self.is_symmetric and self._symmetry_checks.is_due():
                self._check_symmetry(numbers[unknown], site, found[unknown])
            with self._lock:
                self._pairs[slots[unknown]], self._values[slots[unknown]] = pairs[unknown], found[unknown]
        return found

    def _check_symmetry(self, numbers: Ints, site: int, found: Floats) -> None:
        """Measure two of these pairs the other way round."""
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
        largest = float(np.max(distances, where=distances < np.inf, initial=0))
        self._largest = max(self._largest, largest)
        return _PLAIN_EXCESS * largest + SLACK * self._largest

    def call(self, numbers: Ints, site: int) -> Floats:
        answers: list[Any] = []
        distance, center = self.distance, self.items[site]
        while len(answers) < len(numbers):  # in stretches of a few milliseconds, to keep to the time limit
            checkpoint()
            items = self.items[numbers[len(answers) : len(answers) + self._calls_at_once]]
            began = time.monotonic()
            try:
                for item in items:
                    answers.append(distance(item, center))
            except Exception as error:
                error.add_note(f"while measuring {self._pair(numbers[len(answers)], site)}")
                raise
            affordable = len(items) * _STRETCH / (time.monotonic() - began + 1e-5)
            self._calls_at_once = int(min(affordable, _STRETCH_GROWTH * self._calls_at_once, _MOST_CALLS_AT_ONCE)) + 1
        return self._as_distances(answers, numbers, site)

    def _as_distances(self, answers: list[Any], numbers: Ints, site: int) -> Floats:
        if not all(issubclass(kind, Real) for kind in set(map(type, answers))):
            for at, answer in enumerate(answers):
                if not hasattr(answer, "__float__") or isinstance(answer, str | np.complexfloating) or np.ndim(answer):
                    raise TypeError(
                        f"The function returned {reprlib.repr(answer)}, not a number, "
                        f"for {self._pair(numbers[at], site)}."
                    )
        values = np.fromiter(answers, np.float64, len(answers))
        if len(bad := np.flatnonzero(~(values >= _NEGATIVE_ROUNDING) | ((values > LARGEST) & (values < np.inf)))):
            raise ValueError(
                f"The function returned {values[bad[0]]} for {self._pair(numbers[bad[0]], site)}. "
                f"A distance is a number from 0 up. The limit is {LARGEST:g}: return inf where there is no way."
            )
        return np.maximum(values, 0)

    def _pair(self, first: int, second: int) -> str:
        return f"item {first} ({reprlib.repr(self.items[first])}) to item {second} ({reprlib.repr(self.items[second])})"
