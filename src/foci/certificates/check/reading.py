"""Reading a witness's arrays. They may come from a file, so nothing about them is taken on trust."""

import math
from collections.abc import Mapping

import numpy as np

from foci._support.arrays import Array, Ints

Arrays = Mapping[str, Array]


def read_array(arrays: Arrays, name: str, dtype: type, shape: tuple[int | None, ...], least: float = 0) -> Array:
    """An array of finite numbers from `least` up. In `shape`, None stands for any length."""
    array = arrays.get(name)
    if not isinstance(array, np.ndarray) or array.dtype != dtype:
        raise ValueError(f"The witness needs {name} as an array of {np.dtype(dtype)}.")
    if array.ndim != len(shape) or any(want not in (None, got) for want, got in zip(shape, array.shape, strict=True)):
        raise ValueError(f"The witness needs {name} of another shape than {array.shape} for this data.")
    if not np.isfinite(array).all():
        raise ValueError(f"The witness needs {name} to be finite.")
    if least > -math.inf and (array < least).any():
        raise ValueError(f"The witness needs {name} to be at least {least}.")
    return array


def read_number(arrays: Arrays, name: str) -> float:
    return float(read_array(arrays, name, np.float64, ()))


def read_rows(arrays: Arrays, n_points: int) -> Ints:
    rows = read_array(arrays, "rows", np.int64, (None,))
    if not len(rows) or rows.max() >= n_points or np.bincount(rows).max() > 1:
        raise ValueError(f"The witness's rows must be one or more of the data's {n_points:,}, with none repeated.")
    return rows
