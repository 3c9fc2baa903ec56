"""Checks on the arguments of the functions in `foci.theory`."""

from numbers import Integral
from typing import Any

import numpy as np

from foci.arrays import Floats


def positive_integer(value: Any, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if value < 1:
        raise ValueError(f"{name} must be at least 1, not {value}.")
    return int(value)


def distinct_rows(data: Any) -> Floats:
    """The distinct points of an array, a data frame or a sparse matrix. 1-D data is points on a line."""
    table = np.asarray(data.toarray() if hasattr(data, "toarray") else data)
    if table.dtype.kind not in "biufO" or table.ndim == 0:
        raise TypeError(f"The data must be a table of real numbers, one row a point, not this {type(data).__name__}.")
    if table.ndim > 2 or table.size == 0:
        raise ValueError(f"The data must have one row a point and at least one value, but its shape is {table.shape}.")
    rows = table.astype(np.float64).reshape(len(table), -1)
    if not np.isfinite(rows).all():
        row, column = np.argwhere(~np.isfinite(rows))[0]
        raise ValueError(f"The data has {rows[row, column]} in row {row}, column {column}. Drop or fill that row.")
    return np.unique(rows, axis=0)
