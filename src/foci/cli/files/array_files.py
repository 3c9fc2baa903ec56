"""NumPy and SciPy files. Nothing in them is ever unpickled."""

import zipfile
import zlib
from typing import Any

import numpy as np

from foci._support.arrays import Array
from foci._support.text import counted, listed
from foci.cli.files.layout import skip_rows
from foci.cli.files.names import Names
from foci.cli.files.options import COLUMN_OPTIONS, Kind
from foci.cli.files.source import Source, is_gzip
from foci.cli.files.table import Table
from foci.cli.files.tables import read_table
from foci.spaces.inputs.large import is_large, opened


def load_array(source: Source) -> tuple[Any, dict[str, Array]]:
    """The dense or sparse array of a .npy or .npz file, and the arrays of a .npz by name."""
    arrays: dict[str, Array]
    try:
        if source.suffix == ".npy" and is_gzip(source.path):
            with source.opened() as stream:  # not a mapped copy, which Windows would not let us delete
                arrays = {"": np.lib.format.read_array(stream, allow_pickle=False)}
        elif source.suffix == ".npy":
            arrays = {"": np.asarray(np.lib.format.open_memmap(source.path, "r"))}
        else:
            path = source.binary_copy() if is_gzip(source.path) else source.path
            with path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as archive:
                if {"format", "shape", "data"} <= set(archive):
                    from scipy import sparse

                    return sparse.load_npz(path), {}
                arrays = dict(archive)
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"{source} is not a whole {source.suffix} file of numbers: {error}") from None
    if "packed" not in arrays and len(arrays) != 1:
        raise ValueError(f"{source} holds the arrays {listed(list(arrays))}. Save the one to cluster with numpy.save.")
    array = arrays.get("packed", next(iter(arrays.values())))
    if array.dtype.kind not in "buif" or array.ndim not in (1, 2) or not array.size:
        raise ValueError(f"{source} holds {array.dtype} of shape {array.shape}. It must be rows of real numbers.")
    return array, arrays


def is_read_in_blocks(source: Source) -> bool:
    if source.path.is_dir():
        return True
    if source.path.suffix.lower() != ".npy" or source.options.kind not in (None, Kind.VECTORS, Kind.BITS):
        return False
    load_array(source)  # refuses a file that is not whole
    return is_large(opened(source.path))


def is_used_whole(source: Source, array: Any, claims: dict[str, str]) -> bool:
    """Whether the file is an array none of whose rows or columns is singled out by an option."""
    return array is not None and not source.options.given() & COLUMN_OPTIONS and not any(map(str.isdecimal, claims))


def as_table(source: Source, array: Any) -> Table:
    if array is None:
        return read_table(source)
    if not isinstance(array, np.ndarray):
        raise ValueError(f"The rows and columns of the sparse array in {source} cannot be chosen one by one.")
    columns = array.reshape(len(array), -1).T
    table = Table.of(source.workspace, [f"column{c + 1}" for c in range(len(columns))], list(columns), str(source))
    skip_rows(table, source.options.skip_rows)
    return table


def numbered_rows(source: Source, array: Any) -> tuple[Names, str]:
    n_rows, width = (*array.shape, 1)[:2]
    form = "" if isinstance(array, np.ndarray) else ", sparse"
    description = f"{counted(n_rows, 'row')} of {counted(width, 'number')}{form}"
    return Names.numbered(source.workspace, "row", n_rows, str(source)), description
