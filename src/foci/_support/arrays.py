"""The array types that the layers pass to each other, and small operations on them."""

import ctypes
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foci._support.buffers import recycled

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Labels = NDArray[np.int32]

Centers = NDArray[Any]
"""Either site numbers (1-D int64) or the coordinates of free centres (2-D float64)."""

_CACHE_LINE = 64  # bytes


def read_only(array: Array) -> Array:
    """A view that cannot be written. Numba compiles such views apart, so data is always passed as one."""
    view = array.view()
    view.flags.writeable = False
    return view


def aligned(shape: tuple[int, ...], dtype: Any = np.float64, zeroed: bool = False) -> Array:
    """A new array that starts on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    allocate = np.zeros if zeroed else recycled
    memory = allocate(size + _CACHE_LINE, np.uint8)
    address = ctypes.addressof(ctypes.c_char.from_buffer(memory.data))
    return np.ndarray(shape, dtype, memory, -address % _CACHE_LINE)


def totals_by(labels: Array, values: Array, k: int) -> Floats:
    """The sum of the values under each of k labels."""
    return np.bincount(labels, values, k).astype(np.float64, copy=False)


def is_among(numbers: Ints, others: Ints, count: int) -> Array:
    """As `numpy.isin` for numbers from 0 to count − 1, without its set-up."""
    is_other = np.zeros(count, bool)
    is_other[others] = True
    return is_other[numbers]


def ranks_within(labels: Labels, k: int) -> Ints:
    """For each position, how many earlier ones have the same label."""
    sizes = np.bincount(labels, minlength=k)
    ranks = np.empty(len(labels), np.int64)
    ranks[by_label(labels, k)] = np.arange(len(labels)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return ranks


def by_label(labels: Labels, k: int) -> Ints:
    """The positions, sorted by their labels from 0 to k − 1 and else in order."""
    return np.argsort(labels.astype(np.uint16) if k <= 1 << 16 else labels, kind="stable")  # 16 bits sort by radix


def members_of(labels: Labels, k: int) -> list[Ints]:
    """The positions of each of the labels 0 to k − 1, ascending."""
    return np.split(by_label(labels, k), np.cumsum(np.bincount(labels, minlength=k))[:-1])


def first_of_each(values: Ints) -> Ints:
    """The values without repeats, in their order."""
    return values[np.sort(np.unique(values, return_index=True)[1])]
