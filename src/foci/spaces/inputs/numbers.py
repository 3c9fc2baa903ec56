"""From whatever holds numbers to checked arrays, with messages that name the cell at fault."""

import sys
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from foci._support.arrays import Array
from foci._support.threads import run_slices
from foci.spaces.inputs.large import is_dask
from foci.spaces.inputs.names import is_frame

MAX_ROWS = 2**31 - 1
LARGEST = 1e100
"""Beyond this, and with all values below its inverse, weighted sums of squares leave float64's range."""

_CACHED_VALUES = 1 << 17


def is_sparse(data: Any) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(data))


def dense(rows: Any) -> Array:
    return rows.toarray() if is_sparse(rows) else rows


def refuse_cell(
    position: Any, value: str, advice: str, columns: list[Any] | None = None, what: str = "data"
) -> NoReturn:
    place = f"row {position[0]}"
    if len(position) > 1:
        place += f", column {columns[position[1]]!r}" if columns else f", column {position[1]}"
    raise ValueError(f"The {what} has {value} at {place}. {advice}")


def numeric_array(data: Any, what: str = "data") -> Array:
    """An array of booleans, integers or floats, without a copy where possible."""
    if is_dask(data):
        raise ValueError(f"The {what} cannot be a Dask collection here. If it fits in memory, pass its .compute().")
    columns = list(data.columns) if is_frame(data) else None
    if columns is not None:
        _refuse_disguised(data, columns, what)
    if np.ma.is_masked(data):
        refuse_cell(np.argwhere(np.ma.getmask(data))[0], "a masked entry", "Fill it in or drop the row.", what=what)
    try:
        array = np.asarray(data.to_numpy() if columns is not None else data)
    except ValueError as error:
        raise ValueError(f"The rows of the {what} differ in length.") from error
    if array.ndim == 0:
        raise TypeError(f"The {what} must be an array or a table of numbers, not {type(data).__name__}.")
    if array.dtype.kind in "biuf" or not array.size:
        return array
    if array.dtype.kind == "c":
        position = np.unravel_index(np.argmax(array.imag != 0), array.shape)
        refuse_cell(position, f"the complex number {array[position]}", "Use real numbers.", columns, what)
    if array.dtype.kind != "O" or not all(map(_is_real, set(map(type, array.flat)))):
        cells = array if array.dtype.kind not in "US" or isinstance(data, np.ndarray) else np.asarray(data, object)
        position = next(at for at, cell in np.ndenumerate(cells) if not _is_real(type(cell)))
        advice = "It must be a real number. For categories use foci.Bits.from_table, and for text foci.Items."
        refuse_cell(position, repr(cells[position]), advice, columns, what)
    return array.astype(np.float64)


def _refuse_disguised(frame: Any, columns: list[Any], what: str) -> None:
    """Cells that a frame's `to_numpy` would turn into numbers, although they are none."""
    for place, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, np.dtype):
            continue
        if hasattr(dtype, "is_temporal") and dtype.is_temporal():
            raise ValueError(
                f"Column {columns[place]!r} of the {what} holds dates or times, not real numbers. "
                "Drop it, or turn it into a number of days."
            )
        if hasattr(frame, "iloc") and (is_blank := frame.iloc[:, place].isna().to_numpy()).any():
            refuse_cell((is_blank.argmax(), place), "a missing value", "Fill it in or drop the row.", columns, what)


def _is_real(kind: type) -> bool:
    return hasattr(kind, "__float__") and not issubclass(
        kind, str | bytes | np.complexfloating | np.ndarray | np.datetime64 | np.timedelta64
    )


def as_rows(array: Array, what: str = "data") -> Array:
    """A 2-D array with some rows and columns. 1-D data is points on a line."""
    array = array[:, None] if array.ndim == 1 else array
    if array.ndim != 2:
        raise ValueError(f"The {what} has {array.ndim} dimensions. Reshape it to one row for each point.")
    check_shape(array.shape, what)
    return array


def check_shape(shape: tuple[int, ...], what: str = "data") -> None:
    if 0 in shape:
        raise ValueError(f"The {what} has no {'columns' if shape[0] else 'rows'}.")
    if shape[0] > MAX_ROWS:
        raise ValueError(f"The {what} has {shape[0]:,} rows; the limit is {MAX_ROWS:,}.")


def canonical_csr(data: Any) -> Any:
    """CSR with sorted columns, and neither repeats nor stored zeros. The input is left as it is."""
    from scipy.sparse import csr_array

    matrix = csr_array(data.reshape(-1, 1) if data.ndim == 1 else data)
    check_shape(matrix.shape)
    if matrix.dtype.kind == "c":
        raise ValueError("The data holds complex numbers. Use real ones.")
    if not matrix.has_canonical_format or not matrix.data.all():
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    return matrix


def in_blocks(function: Callable[[Array], Any], array: Array) -> list[Any]:
    """Apply a NumPy function to blocks of rows that stay in cache, on all threads."""
    width = array.size // max(len(array), 1)
    height = max(1, _CACHED_VALUES // max(width, 1))

    def apply(part: slice) -> list[Any]:
        return [
            function(array[start : min(start + height, part.stop)]) for start in range(part.start, part.stop, height)
        ]

    return [outcome for outcomes in run_slices(apply, len(array), 0.1 * width) for outcome in outcomes]


def value_range(array: Array) -> tuple[float, float]:
    """The least and the greatest value; NaN if there is one."""
    ends = np.array(in_blocks(lambda block: (block.min(), block.max()), array) or [(0, 0)], np.float64)
    return float(ends[:, 0].min()), float(ends[:, 1].max())


def refuse_first(
    data: Any, is_bad: Callable[[Array], Array], advice: str, columns: list[Any] | None = None, what: str = "data"
) -> NoReturn:
    """Name the first bad cell of a dense or CSR array that is known to have one."""
    values = data.data if is_sparse(data) else data
    row = int(
        np.argmax(np.concatenate(in_blocks(lambda block: is_bad(block).reshape(len(block), -1).any(axis=1), values)))
    )
    position: Any = (row,) if values.ndim == 1 else (row, int(np.argmax(is_bad(values[row]))))
    value = values[position]
    if is_sparse(data):
        position = (np.searchsorted(data.indptr, row, "right") - 1, data.indices[row])
    refuse_cell(position, "NaN" if np.isnan(value) else f"{value:g}", advice, columns, what)


def finite_range(data: Any, columns: list[Any] | None) -> tuple[float, float]:
    """The range of a dense or CSR array's stored values, which must be finite and within the limits."""
    low, high = value_range(data.data if is_sparse(data) else data)
    if not np.isfinite(low) or not np.isfinite(high):
        refuse_first(data, lambda values: ~np.isfinite(values), "Fill it in or drop the row.", columns)
    largest = max(-low, high)
    if largest > LARGEST:
        refuse_first(data, lambda values: np.abs(values) > LARGEST, f"The limit is {LARGEST:g}: rescale.", columns)
    return low, high
