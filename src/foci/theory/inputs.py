"""Checks on the arguments of the functions in `foci.theory`."""

from numbers import Integral
from typing import Any

import numpy as np

from foci.arrays import Floats
from foci.spaces.numbers import as_rows, finite_range, is_sparse, numeric_array


def positive_integer(value: Any, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if value < 1:
        raise ValueError(f"{name} must be at least 1, not {value}.")
    return int(value)


def distinct_rows(data: Any) -> Floats:
    """The distinct points of an array, a data frame or a sparse matrix. 1-D data is points on a line."""
    rows = as_rows(numeric_array(data.toarray() if is_sparse(data) else data))
    finite_range(rows, None)
    return np.unique(rows.astype(np.float64), axis=0)
