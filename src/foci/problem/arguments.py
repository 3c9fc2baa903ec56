"""Reading one argument against the data: weights, and centres given as indices, a mask or rows."""

from typing import Any

import numpy as np

from foci._support.arrays import Floats, Ints
from foci.spaces.base import Space
from foci.spaces.blocks.space import BlockSpace
from foci.spaces.inputs.names import is_frame, listing
from foci.spaces.inputs.numbers import LARGEST, is_sparse, numeric_array, refuse_first, value_range


def refuse_reordered(space: Space | BlockSpace, name: str, given: Any, over_sites: bool = False) -> None:
    """Values go by position, which is not what the user of a pandas series with the data's names expects.

    A default index is no exception. Beside nodes named 2, 0 and 1 it could mean either, so the caller must say which.
    """
    index = getattr(given, "index", None)
    if not hasattr(index, "equals"):
        return
    runs_over_points = not over_sites or space.own_sites is not None
    if runs_over_points and _is_reordered(index, space.ids):
        names = "the data's index"
        by_name = f"{name}.loc[data.index] for a frame, or {name}.loc[space.ids] for a space"
    elif over_sites and _is_reordered(index, space.site_ids):
        names = "the names of the sites"
        by_name = f"{name}.loc[names] with the sites' names in their order, such as space.site_ids"
    else:
        return
    raise ValueError(
        f"`{name}` has {names} in another order. To match by name, pass {by_name}. "
        f"To match by position, pass {name}.to_numpy()."
    )


def _is_reordered(index: Any, names: Any) -> bool:
    if names is None:
        return False
    import pandas as pd

    ours = pd.Index(names)
    return not ours.equals(index) and ours.is_unique and bool(ours.isin(index).all())


def checked_weights(weights: Any, n_rows: int) -> Floats:
    if weights is None:
        return np.ones(n_rows)
    values = np.array(numeric_array(weights, "`weights`"), np.float64)
    if values.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"`weights` needs one number for each of the {n_rows:,} rows, but has shape {values.shape}.")
    values = values.reshape(-1)
    low, high = value_range(values)
    if not 0 <= low <= high <= LARGEST:
        advice = f"Weights are numbers from 0 to {LARGEST:g}."
        refuse_first(values, lambda block: ~((block >= 0) & (block <= LARGEST)), advice, what="`weights` array")
    if not high:
        raise ValueError("All weights are 0, so there is nothing to cluster.")
    return values


def is_indices(chosen: Any) -> bool:
    return isinstance(chosen, np.ndarray) and chosen.ndim == 1 and chosen.dtype == np.int64


def selection(given: Any, space: Space | BlockSpace, name: str) -> Any:
    """Indices, a mask or rows, as checked int64 indices, or the rows as they are; None if it selects nothing."""
    if given is None or isinstance(given, Space) or is_sparse(given):
        return given
    if isinstance(given, str | bytes | set | dict) or not hasattr(given, "__len__") or getattr(given, "ndim", 1) == 0:
        raise TypeError(f"`{name}` takes a list of indices, a boolean mask or rows, not {given!r}.")
    if not len(given):
        return None
    if isinstance(given, tuple) and len(given) == 1 and is_indices(given[0]):
        raise TypeError(f"`{name}` is a tuple like that of numpy.where. Pass the mask itself, or for one row [row].")
    if is_frame(given) or (isinstance(given, list | tuple) and not isinstance(given[0], int | np.integer | np.bool_)):
        return given
    values = np.asarray(given)
    if values.ndim != 1 or values.dtype.kind not in "biu":
        return given
    things = "points" if space.own_sites is not None else "sites"
    if values.dtype != bool:
        return _checked_indices(values, space.n_sites, name, things)
    if len(values) != space.n_sites:
        raise ValueError(f"The mask `{name}` has {len(values):,} entries, but there are {space.n_sites:,} {things}.")
    refuse_reordered(space, name, given, over_sites=True)
    return np.flatnonzero(values) if values.any() else None


def _checked_indices(values: Ints, n_sites: int, name: str, things: str) -> Ints:
    outside = values[(values < 0) | (values >= n_sites)]
    if len(outside):
        raise ValueError(
            f"`{name}` has the index {listing(outside)}, but the {things} are numbered 0 to {n_sites - 1}. "
            "Integers are positions; for names use space.index_of(names)."
        )
    unique, counts = np.unique(values, return_counts=True)
    if len(unique) < len(values):
        raise ValueError(f"`{name}` repeats the index {listing(unique[counts > 1])}. A mask must be boolean.")
    return values.astype(np.int64)


def rows_of(given: Any, space: Space, name: str) -> Space:
    try:
        return space.like(given)
    except ValueError as error:
        raise ValueError(f"In `{name}`: {error}") from None


def free_centers(chosen: Any, space: Space, name: str) -> Floats:
    """A `selection`, as coordinates."""
    if chosen is None:
        return space.coordinates(np.empty(0, np.int64))
    if is_indices(chosen):
        return space.coordinates(chosen)
    rows = rows_of(chosen, space, name)
    return rows.coordinates(np.arange(len(rows)))
