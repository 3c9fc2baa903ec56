"""Checks on the arguments of the functions in `foci.theory`."""

from typing import Any

import numpy as np

from foci._support.arrays import Floats
from foci.spaces.inputs.large import refuse_large
from foci.spaces.inputs.numbers import dense
from foci.spaces.rows import RowSpace
from foci.spaces.vectors import Vectors


def euclidean_space(data: Any) -> RowSpace:
    """The space of an array, a data frame or a sparse matrix, or a `Vectors` or `Bits` as it is."""
    refuse_large(data)
    space = data if isinstance(data, RowSpace) else Vectors(data)
    if space.metric != "euclidean":
        raise ValueError(f"Means and angles are Euclidean, but this data is under the {space.metric} distance.")
    return space


def distinct_points(space: RowSpace, stride: int = 1) -> Floats:
    return np.unique(dense(space.point_rows(np.arange(0, len(space), stride))).astype(np.float64), axis=0)
