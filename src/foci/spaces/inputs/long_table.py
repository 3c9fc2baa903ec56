"""From a long table, with a row for each origin and site, to the matrix of their costs."""

from typing import Any, NamedTuple

import numpy as np

from foci._support.arrays import Array, Ints
from foci.spaces.inputs.names import as_names, is_missing, listing
from foci.spaces.inputs.numbers import LARGEST, numeric_array

MOST_CELLS = 500_000_000
"""A matrix may have this many cells, 4 GB of float64, however few pairs fill it."""
MOST_CELLS_A_PAIR = 16
"""A larger one must be about this well filled."""


class Pivoted(NamedTuple):
    costs: Array
    """Origins × sites, stored by columns, with inf for an absent pair."""
    origins: Array
    sites: Array


def pivoted(origins: Any, sites: Any, costs: Any) -> Pivoted:
    origins = _column_of_names(origins, "origins")
    sites = _column_of_names(sites, "sites")
    costs = _checked_costs(costs)
    if not len(origins) == len(sites) == len(costs):
        raise ValueError(
            f"There are {len(origins):,} origins, {len(sites):,} sites and {len(costs):,} costs. "
            "Give one of each for every pair."
        )
    if not len(costs):
        raise ValueError("There are no pairs.")

    origin_names, rows = _numbered(origins, "origin")
    site_names, columns = _numbered(sites, "site")
    _check_size(len(origin_names), len(site_names), len(costs))
    matrix = np.full((len(origin_names), len(site_names)), np.inf, costs.dtype, order="F")
    matrix[rows, columns] = costs

    overwritten = np.flatnonzero(matrix[rows, columns] != costs)
    if len(overwritten):
        repeats = np.flatnonzero((rows == rows[overwritten[0]]) & (columns == columns[overwritten[0]]))
        first = repeats[0]
        second = repeats[costs[repeats] != costs[first]][0]
        raise ValueError(
            f"Origin {listing(origins[[first]])} and site {listing(sites[[first]])} have the cost {costs[first]} at "
            f"row {first} and {costs[second]} at row {second}. Keep one cost for each pair."
        )
    return Pivoted(matrix, origin_names, site_names)


def _column_of_names(names: Any, argument: str) -> Array:
    if isinstance(names, str | bytes) or len(getattr(names, "shape", [0])) != 1 or not hasattr(names, "__len__"):
        raise TypeError(f"`{argument}` must be one column of names, such as a list or a series.")
    if isinstance(names, np.ma.MaskedArray):
        return as_names(names.tolist())  # a masked entry becomes None
    return as_names(names)


def _checked_costs(costs: Any) -> Array:
    values = numeric_array(costs, "list of costs")
    if values.ndim != 1:
        raise ValueError(f"`costs` must be one column of numbers, but has shape {values.shape}.")
    is_bad = ~(values >= 0) | ((values > np.float64(LARGEST)) & (values < np.inf))
    if is_bad.any():
        row = is_bad.argmax()
        raise ValueError(
            f"The cost at row {row} is {values[row]}. A cost is a number from 0 to {LARGEST:g}. "
            "Where a site cannot be reached, leave the pair out."
        )
    return values.astype(np.float32 if np.can_cast(values.dtype, np.float32) else np.float64, copy=False)


def _numbered(names: Array, noun: str) -> tuple[Array, Ints]:
    """The distinct names in order of first appearance, and each row's place among them."""
    if names.dtype.kind in "OUST":  # hashing text is quicker than sorting it
        cells = names.tolist()
        place = {name: number for number, name in enumerate(dict.fromkeys(cells))}
        distinct = as_names(place)
        numbers = np.fromiter(map(place.__getitem__, cells), np.int64, len(cells))
    else:
        ascending, first_rows, ranks = np.unique(names, return_index=True, return_inverse=True)
        order = np.argsort(first_rows)
        distinct = ascending[order]
        numbers = np.argsort(order)[ranks]

    for number, name in enumerate(distinct.tolist()):
        if is_missing(name) or name == "":
            raise ValueError(f"The {noun} at row {np.argmax(numbers == number)} is missing. Name it, or drop the row.")
    return distinct, numbers


def _check_size(n_origins: int, n_sites: int, n_pairs: int) -> None:
    cells = n_origins * n_sites
    if cells > max(MOST_CELLS, MOST_CELLS_A_PAIR * n_pairs):
        raise ValueError(
            f"{n_origins:,} origins and {n_sites:,} sites make a matrix of {cells:,} cells, for only {n_pairs:,} "
            f"pairs. The limit is {MOST_CELLS:,} cells, or {MOST_CELLS_A_PAIR} for each pair if that is more. "
            "Keep fewer sites, or treat the pairs as the edges of a directed graph, with distinct names for "
            "origins and sites."
        )
