"""Telling data that is read in blocks from data that is held in memory. Nothing here imports Dask."""

import os
from typing import Any

import numpy as np

MOST_IN_MEMORY = 1 << 30
"""Bytes. A memory map that would need more than this, as float64 rows with their working arrays, is streamed."""

_WORKING_BYTES_A_ROW = 100


def opened(data: Any) -> Any:
    """A path to a .npy file as its memory map, and anything else as it is."""
    if isinstance(data, str | os.PathLike) and str(os.fspath(data)).lower().endswith(".npy"):
        return np.lib.format.open_memmap(data, "r")
    return data


def is_dask(data: Any) -> bool:
    return hasattr(type(data), "__dask_graph__")


def is_large(data: Any) -> bool:
    """Whether this is a Dask collection, a large memory map, or a space of either."""
    if isinstance(data, np.memmap):  # a copy of one keeps the class, but has no offset
        return (
            data.offset is not None
            and data.ndim > 0
            and 8 * data.size + _WORKING_BYTES_A_ROW * len(data) > MOST_IN_MEMORY
        )
    return is_dask(data) or hasattr(type(data), "is_read_in_blocks")


def refuse_large(data: Any) -> None:
    if is_large(data):
        raise not_in_blocks("This call")


def not_in_blocks(what: str) -> ValueError:
    return ValueError(
        f"{what} needs all the rows at once, but this data is read in blocks. "
        "If the data fits in memory, pass numpy.asarray(data), or for a .npy file --in-memory. If not, use a sample."
    )
