"""Short, wide tables. DuckDB spends on each column the time and memory of 2,048 rows, however few rows there are.

So the columns of such a table that share its commonest type are held as one column of lists, named `cells`.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from foci._support.arrays import Array
from foci.cli.files.workspace import Workspace

MANY_COLUMNS = 1000
FEW_ROWS = 2048


def is_short_and_wide(n_rows: int, width: int) -> bool:
    return width > MANY_COLUMNS and n_rows < FEW_ROWS


def packed_places(n_rows: int, kinds: Sequence[str | None]) -> dict[int, int]:
    """The place in `cells`, from 1, of each column that is worth packing. A column of kind None stays on its own."""
    for commonest, count in Counter(filter(None, kinds)).most_common(1):
        if is_short_and_wide(n_rows, count):
            columns = [column for column, kind in enumerate(kinds) if kind == commonest]
            return {column: place for place, column in enumerate(columns, 1)}
    return {}


def batches(items: Sequence[str], size: int = MANY_COLUMNS) -> list[Sequence[str]]:
    """As many columns at a time as one query should have."""
    return [items[start : start + size] for start in range(0, len(items), size)]


def store_arrays(workspace: Workspace, columns: Sequence[Array]) -> tuple[str, dict[int, int]]:
    """The relation that holds these columns, and the places of those that are packed."""
    arrays = [_storable(column) for column in columns]
    packed = packed_places(len(arrays[0]), [None if array.dtype == object else array.dtype.name for array in arrays])
    loose = {f"c{column}": array for column, array in enumerate(arrays) if column not in packed}
    parts = [_stored(workspace, loose)] if loose else []
    if packed:
        values = np.stack([arrays[column] for column in packed], axis=1)
        flat = _stored(workspace, {"cell": values.ravel()})
        row = f"rowid // {len(packed)}"
        parts.append(f"(SELECT list(cell ORDER BY rowid) AS cells FROM {flat} GROUP BY {row} ORDER BY {row})")
        return joined(workspace, parts), packed
    return parts[0], packed


def joined(workspace: Workspace, parts: Sequence[str]) -> str:
    """A new relation with the columns of these, side by side."""
    relation = workspace.new_name()
    workspace.query(f"CREATE TABLE {relation} AS FROM {' POSITIONAL JOIN '.join(parts)}")
    return relation


def _stored(workspace: Workspace, arrays: dict[str, Array]) -> str:
    workspace.database.register("arrays", arrays)
    relation = joined(workspace, ["arrays"])
    workspace.database.unregister("arrays")
    return relation


def _storable(column: Array) -> Array:
    """DuckDB knows only this machine's byte order and two sizes of float, and makes an enumeration of NumPy's text."""
    if column.dtype.kind in "UT":
        return column.astype(object)
    if column.dtype.kind == "f":
        return np.ascontiguousarray(column, np.float32 if column.itemsize <= 4 else np.float64)
    return np.ascontiguousarray(column, column.dtype.newbyteorder("="))
