"""The input's own names for its rows and columns."""

from collections.abc import Container, Iterable
from typing import Any

import numpy as np

from foci._support.arrays import Array, Ints


def is_frame(data: Any) -> bool:
    return hasattr(data, "columns") and hasattr(data, "to_numpy")


def is_missing(value: Any) -> bool:
    """None, NaN, which differs from itself, or pandas' NA, which will not say."""
    return value is None or str(value == value) != "True"


def as_names(names: Any) -> Array:
    """A 1-D array that keeps each name as it is, tuples and mixed types too."""
    if hasattr(names, "__array__") and np.ndim(names) == 1:
        return np.asarray(names)
    names = list(names)
    if set(map(type, names)) == {int} and max(map(abs, names)) < 2**63:
        return np.array(names)
    return np.fromiter(names, object, len(names))


def row_names(data: Any, ids: Any, count: int, option: str = "ids") -> Array | None:
    """The given names, or else the index of a pandas frame or series."""
    if ids is None and hasattr(getattr(data, "index", None), "to_numpy"):
        ids = data.index.to_numpy()
    if ids is None:
        return None
    names = as_names(ids)
    if len(names) != count:
        raise ValueError(f"`{option}` has {len(names):,} names, but {count:,} are needed.")
    return names


def positions_of(ids: Iterable[Any], names: Array | None, count: int) -> Ints:
    """Where each of `ids` stands among `names`. Without names, the positions are the names."""
    wanted = [ids] if isinstance(ids, str) else ids.tolist() if isinstance(ids, np.ndarray) else list(ids)
    found: dict[Any, list[int]] = {name: [] for name in wanted}
    for position, name in enumerate(range(count) if names is None else names.tolist()):
        if name in found:
            found[name].append(position)
    if missing := [name for name, positions in found.items() if not positions]:
        raise ValueError(f"Nothing in the data is named {listing(missing)}.")
    for name, positions in found.items():
        if len(positions) > 1:
            raise ValueError(f"Rows {listing(positions)} are all named {name!r}. Give the position of one.")
    return np.array([found[name][0] for name in wanted], np.int64)


def listing(values: Any, most: int = 8) -> str:
    """A few values for a message."""
    shown = values[:most].tolist() if isinstance(values, np.ndarray) else values[:most]
    return ", ".join(map(repr, shown)) + (f" and {len(values) - most:,} more" if len(values) > most else "")


def in_columns(data: Any, columns: list[Any] | None) -> Any:
    """A frame's columns in the order of the fitted data's."""
    if columns is None or not hasattr(data, "columns") or list(data.columns) == columns:
        return data
    require_columns(columns, set(data.columns))
    return data[columns]


def require_columns(wanted: list[Any], present: Container[Any]) -> None:
    if missing := [column for column in wanted if column not in present]:
        noun = "column" if len(missing) == 1 else "columns"
        raise ValueError(f"The data lacks the {noun} {listing(missing)}.")
