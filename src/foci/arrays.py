"""Names for the array types that the layers pass to each other."""

import ctypes
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Labels = NDArray[np.int32]

Centers = NDArray[Any]
"""Either site numbers (1-D int64) or the coordinates of free centres (2-D float64)."""


def read_only(array: Array) -> Array:
    """A view that cannot be written. Numba compiles such views apart, so data is always passed as one."""
    view = array.view()
    view.flags.writeable = False
    return view


def aligned(shape: tuple[int, ...], dtype: Any = np.float64, zeroed: bool = False) -> Array:
    """A new array that starts on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = (np.zeros if zeroed else np.empty)(size + 64, np.uint8)
    return np.ndarray(shape, dtype, room, -ctypes.addressof(ctypes.c_char.from_buffer(room.data)) % 64)


def totals_by(labels: Array, values: Array, k: int) -> Floats:
    """The sum of the values under each of k labels."""
    return np.bincount(labels, values, k).astype(np.float64, copy=False)


def members_of(labels: Labels, k: int) -> list[Ints]:
    """The positions of each of the labels 0 to k − 1, ascending."""
    order = np.argsort(labels.astype(np.uint16) if k <= 1 << 16 else labels, kind="stable")  # 16 bits sort by radix
    return np.split(order, np.cumsum(np.bincount(labels, minlength=k))[:-1])
