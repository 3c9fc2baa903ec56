"""The assignment of a graph's nodes, which can tell whether they need labelling again."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from foci._support.arrays import Centers
from foci.spaces.assignment import Assignment

if TYPE_CHECKING:
    from foci.spaces.graph import Graph


class PathAssignment(Assignment):
    """It knows how its labels came about. Where paths tie only after rounding, they depend on that."""

    space: Graph
    _is_from_one_search = False
    _is_torn = False

    @property
    def is_as_if_new(self) -> bool:
        """Whether assigning anew to these centres is known to give the very same labels."""
        if self._is_from_one_search and self.depth == 1:
            return True
        return not self._is_torn and self.space._adds_exactly

    def move(self, centers: Centers) -> bool:
        if has_moved := super().move(centers):
            self._is_from_one_search = True
            self._is_torn = False
        return has_moved

    def add(self, centers: Centers) -> None:
        with self._merging():
            super().add(centers)

    def add_farthest(self, count: int, radius: float) -> bool:
        with self._merging():
            return super().add_farthest(count, radius)

    def add_uncovered(self, radius: float) -> None:
        """Open centres on points until all are within the radius, in about the time of one search."""
        with self._merging():
            self.centers = self.space.add_uncovered(self.centers, self._labels, self._keys, radius)

    @contextmanager
    def _merging(self) -> Iterator[None]:
        """If the time limit ends the block, the labels stay marked as torn."""
        was_torn = self._is_torn
        self._is_from_one_search = False
        self._is_torn = True
        yield
        self._is_torn = was_torn
