"""Some clusters of points with coordinates, as the rules for free centres take them."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from foci._support.arrays import Array, Floats, Ints, Labels, members_of
from foci.problem.problem import Problem
from foci.spaces.tiled.space import TiledSpace


class ChosenClusters:
    """The clusters for which `is_chosen` holds, numbered anew from 0. None of them may be empty."""

    def __init__(self, problem: Problem, labels: Labels, is_chosen: Array) -> None:
        assert isinstance(problem.space, TiledSpace)
        self.k = int(is_chosen.sum())
        rows = np.flatnonzero(is_chosen[labels])
        self.space, self.weights = problem.space.take(rows), problem.weights[rows]
        self.labels = (np.cumsum(is_chosen, dtype=np.int32) - 1)[labels[rows]]

    def spaces(self) -> Iterator[TiledSpace]:
        """The points of each cluster."""
        return (self.space.take(rows) for rows in self.members)

    @cached_property
    def members(self) -> list[Ints]:
        return members_of(self.labels, self.k)

    def totals(self, values: Floats) -> Array:
        return np.bincount(self.labels, values, self.k)
