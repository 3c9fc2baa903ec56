"""Checks on the arguments of the functions in `foci.theory`."""

from numbers import Integral
from typing import Any

import numpy as np

from foci.arrays import Array, Floats
from foci.spaces.numbers import is_sparse
from foci.spaces.rows import RowSpace
from foci.spaces.vectors import Vectors


def positive_integer(value: Any, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if value < 1:
        raise ValueError(f"{name} must be at least 1, not {value}.")
    return int(value)


def euclidean_space(data: Any) -> RowSpace:
    """The space of an array, a data frame or a sparse matrix, or a `Vectors` or `Bits` as it is."""
    space = data if isinstance(data, RowSpace) else Vectors(data)
    if space.metric != "euclidean":
        raise ValueError(f"Means and angles are Euclidean, but this data is under the {space.metric} distance.")
    return space


def dense_rows(rows: Any) -> Array:
    return rows.toarray() if is_sparse(rows) else rows


def distinct_points(space: RowSpace, stride: int = 1) -> Floats:
    return np.unique(dense_rows(space.point_rows(np.arange(0, len(space), stride))).astype(np.float64), axis=0)
