"""What the data's rows look like, without any of them: enough to read more rows, and to speak of a centre by name."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Any

import numpy as np

from foci._support.arrays import Array, Centers
from foci.spaces import bits, matrix, vectors
from foci.spaces.base import Predictor, Space
from foci.spaces.inputs.categories import Categories
from foci.spaces.inputs.names import as_names
from foci.spaces.inputs.numbers import dense, is_sparse
from foci.spaces.inputs.scaling import Scaling
from foci.spaces.narrowing import Narrowing
from foci.spaces.rows import RowSpace


@dataclass(frozen=True, eq=False)
class Schema:
    """The one description of the data's form, columns and scaling. A result holds it, and its file does."""

    kind: str
    """vectors, bits, matrix, graph or items."""
    metric: str
    width: int
    """The number of columns, or for a space without coordinates of sites."""
    columns: list[Any] | None = None
    is_packed: bool = False
    categories: Categories | None = None
    scaling: Scaling | None = None
    """From the units of the caller's rows, and of `Result.centers`, to those in which distance is measured."""
    are_baskets: bool = False
    """Whether the columns are the items seen so far, so that new rows may bring more."""
    order: str | None = None
    """That of a condensed matrix."""
    longitude_first: bool = False
    narrowing: Narrowing | None = None
    """From the caller's columns to those in which the centres were found, and rows are measured."""

    @classmethod
    def of(cls, space: Space) -> Schema:
        if isinstance(space, RowSpace) and space.wide is not None:
            return replace(cls.of(space.wide), narrowing=space.narrowing)
        if isinstance(space, vectors.Vectors):
            return cls(
                "vectors", space.metric, space.values.shape[1], space.columns, longitude_first=space.longitude_first
            )
        if isinstance(space, bits.Bits):
            return cls("bits", space.metric, space.table.width, space.columns, space._is_packed, space.categories)
        if isinstance(space, matrix.Matrix):
            return cls("matrix", space.metric, space.n_sites, space.columns, order=space.order)
        kind = {"path": "graph", "function": "items"}[space.metric]
        return cls(kind, space.metric, space.n_sites, space.columns)

    @property
    def has_coordinates(self) -> bool:
        return self.kind in ("vectors", "bits")

    def read(self, rows: Any) -> Space:
        space = self._read_whole(rows)
        return self.narrowing.narrowed(space) if self.narrowing else space

    def _read_whole(self, rows: Any) -> Space:
        if self.kind == "matrix":
            return matrix.read_like(rows, self.width, self.columns, self.order)
        if self.kind == "bits":
            return bits.read_like(rows, self.metric, self.width, self.is_packed, self.columns, self.categories)
        space = vectors.read_like(rows, self.metric, self.columns, self.width, self.longitude_first)
        if self.scaling is None:
            return space
        return vectors.Vectors(self.scaling.apply(dense(space.values)), self.metric)

    def predictor(self, solution: Centers, rows: Any) -> Predictor | None:
        """For centres that have these `rows`. None where it takes a graph or a function."""
        if self.kind == "matrix" or solution.ndim == 2:
            return Predictor(self.read, None, solution)
        return Predictor(self.read, self.read(rows), np.arange(len(solution))) if self.has_coordinates else None

    def level_spans(self) -> Iterator[tuple[Any, list[Any], slice]]:
        """Each categorical column's name, its levels, and their bits."""
        start = 0
        for name, levels in self.categories.levels.items() if self.categories else ():
            yield name, levels, slice(start, start + len(levels))
            start += len(levels)

    def named_columns(self, rows: Any) -> dict[Any, Array]:
        """Rows of coordinates under the input's column names, if it had any. A mean of categories shows its mode."""
        if not self.has_coordinates or self.columns is None or rows is None or is_sparse(rows):
            return {}
        if self.categories:
            return {name: as_names(levels)[rows[:, span].argmax(axis=1)] for name, levels, span in self.level_spans()}
        named: dict[Any, Array] = {}
        for name, column in zip(self.columns, rows.T, strict=True):
            spellings = chain([name], (f"{name} ({n})" for n in count(2)))  # a frame may repeat a name
            named[next(free for free in spellings if free not in named)] = column
        return named
