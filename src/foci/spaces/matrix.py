"""Distances given outright."""

from __future__ import annotations

import copy
import math
from functools import partial
from typing import Any

import numpy as np

from foci._support.arrays import Array, Centers, Ints, aligned, read_only
from foci._support.threads import run_tasks
from foci.kernels.distance.matrices import BAND, is_band_symmetric, store_by_columns
from foci.kernels.distance.tiles import CondensedRows, StoredRows
from foci.kernels.simd import LANES
from foci.spaces.base import Predictor, Space
from foci.spaces.inputs.long_table import pivoted
from foci.spaces.inputs.names import in_columns, is_frame, listing, row_names
from foci.spaces.inputs.numbers import LARGEST, as_rows, in_blocks, is_sparse, numeric_array, refuse_first, value_range
from foci.spaces.tiled.space import TiledSpace
from foci.spaces.tiled.tables import Table, fill_lanes, pair_work_for

ALWAYS_COPIED = 1 << 29
"""Bytes. Up to here a copy is quicker than searching on the transpose and then checking the answer."""
MOST_COPIED = 1 << 31
ORDERS = {
    "upper": "upper order (SciPy's: by rows above the diagonal)",
    "lower": "lower order (RDKit's and PHYLIP's: by rows below the diagonal)",
}
"""The orders of a condensed matrix, in words."""

_LEAST_TRIANGLE = 3  # rows; with two, a triangle is one entry, which may well be 0


class StoredTable(Table):
    row_work = 3.0

    def __init__(self, matrix: Array) -> None:
        self.size, self.width = matrix.shape
        is_by_column = matrix.flags.f_contiguous and not matrix.flags.c_contiguous
        self._site_stride = self.size if is_by_column else 1
        self._points = StoredRows(read_only(matrix.ravel("K")), 1 if is_by_column else self.width)
        if not is_by_column:
            self.sweep_shape = (32, 16)

    def points(self, is_native: bool = True) -> Any:
        return self._points

    def is_native(self, sites: Table, centers: Centers) -> bool:
        return True

    def pack_sites(self, sites: Any, numbers: Ints) -> Array:
        return (fill_lanes(numbers) * self._site_stride).reshape(-1, 1, LANES)

    def panel_bytes(self, is_native: bool) -> int:
        return LANES * 8


class CondensedTable(StoredTable):
    row_work = 20.0

    def __init__(self, entries: Array, size: int, is_lower: bool = False) -> None:
        self.size = self.width = size
        self._site_stride, self.sweep_shape = 1, (16, 64)
        self._points = CondensedRows(read_only(entries), size, is_lower)  # type: ignore[assignment]


class Matrix(TiledSpace):
    """D[i, j] is the distance or cost from point i to site j, and `inf` means that it cannot be reached.

    D is square, condensed, or points × sites, in either memory order. It need not be symmetric. A condensed D runs by
    rows above the diagonal, as SciPy's does, unless `order="lower"`: by rows below it, as RDKit and PHYLIP write it.
    `is_metric=True` declares symmetry and the triangle inequality, on which guarantees rest. `ids` and `site_ids` name
    rows and columns; a data frame's own names do so by default.
    """

    metric = "precomputed"
    order: str | None = None
    """How a condensed matrix was read, "upper" or "lower"; None for one with rows and columns."""

    def __init__(
        self, D: Any, is_metric: bool = False, *, order: str | None = None, ids: Any = None, site_ids: Any = None
    ) -> None:
        if order not in (None, *ORDERS):
            raise ValueError(f'`order` is "upper" (as in SciPy) or "lower" (as in RDKit and PHYLIP), not {order!r}.')
        if is_sparse(D):
            raise TypeError(
                "A sparse matrix does not say what its blanks mean. For edges use foci.Graph; else fill in inf."
            )
        self.columns = list(D.columns) if is_frame(D) else None
        if self.columns and hasattr(D, "index") and D.index.is_unique and set(D.index) == set(self.columns):
            D, self.columns = D[D.index], list(D.index)
        values = numeric_array(D, "matrix")
        if values.ndim == 1 and len(values):
            self._hold_condensed(_as_floats(values), order or "upper")
        elif order is not None:
            raise ValueError(
                f"`order` is for a condensed matrix, which is 1-D, but this one has shape {values.shape}. Leave it out."
            )
        else:
            self._hold_block(_as_floats(as_rows(values, "matrix")))
        self.ids = row_names(D, ids, len(self))
        self.site_ids = row_names(None, self.columns if site_ids is None else site_ids, self.n_sites, "site_ids")
        if self.own_sites is not None and site_ids is None and (ids is not None or self.site_ids is None):
            self.site_ids = self.ids
        self.is_metric = bool(is_metric)
        if is_metric:
            self._check_axioms(values)

    @classmethod
    def from_pairs(cls, origins: Any, sites: Any, costs: Any) -> Matrix:
        """From a long table: three columns, with a row for each pair. An absent pair cannot be reached.

        Origins and sites have separate names, so origin 1 is not site 1. Each are numbered in order of first
        appearance, and become `ids` and `site_ids`.
        """
        table = pivoted(origins, sites, costs)
        space = _Pairs(table.costs)
        space.ids, space.site_ids, space.columns = table.origins, table.sites, table.sites.tolist()
        return space

    def __repr__(self) -> str:
        sites = f", {self.n_sites:,} sites" if self.own_sites is None else ""
        layout = f", condensed in {ORDERS[self.order]}" if self.order else ""
        return f"<Matrix: {len(self):,} points{sites}, {self.metric} distance{layout}>"

    def _hold_condensed(self, entries: Array, order: str) -> None:
        size = (1 + math.isqrt(1 + 8 * len(entries))) // 2
        if size * (size - 1) // 2 != len(entries):
            raise ValueError(f"A condensed matrix has n(n − 1)/2 entries, and no n gives {len(entries):,}.")
        self._hold(CondensedTable(_non_negative(entries, None), size, order == "lower"))
        self.order = order

    def _hold_block(self, matrix: Array) -> None:
        is_square = matrix.shape[0] == matrix.shape[1]
        self.is_symmetric = is_square and _is_sound_and_symmetric(matrix)
        if not self.is_symmetric:
            matrix = _non_negative(matrix, self.columns)
        if is_square and not self.is_symmetric:
            _refuse_one_triangle(matrix)
        has_own_sites = is_square and not np.diagonal(matrix).any()
        if is_square and not has_own_sites:
            matrix, has_own_sites = _without_diagonal_dust(matrix)
        # Whole columns are what the methods read, and a symmetric matrix has them in either order.
        self._hold(StoredTable(matrix.T if self.is_symmetric and matrix.flags.c_contiguous else matrix))
        self.n_sites = matrix.shape[1]
        if not has_own_sites:
            self.own_sites = None

    def _check_axioms(self, values: Array) -> None:
        """Symmetry in full, and the triangle inequality on a sample: enough to catch a mistaken claim."""
        if self.own_sites is None:
            raise ValueError("is_metric=True needs a square matrix with zeros on its diagonal.")
        slack = 1 + 1e-5
        for start in range(0, 0 if self.is_symmetric else len(self), BAND):
            band, mirror = values[start : start + BAND], values[:, start : start + BAND].T
            if len(unequal := np.argwhere(band > mirror * slack + _dust(_as_floats(band)))):
                i, j = unequal[0] + (start, 0)
                raise ValueError(
                    f"is_metric=True, but D[{i}, {j}] is {values[i, j]:g} and D[{j}, {i}] is {values[j, i]:g}."
                )
        sample = np.unique(np.linspace(0, len(self) - 1, 48).astype(np.int64))
        block = self.distances(sample, sample)
        if len(broken := np.argwhere(block[:, None, :] > (block[:, :, None] + block[None]) * slack + _dust(block))):
            i, j, m = sample[broken[0]]
            raise ValueError(f"is_metric=True, but D[{i}, {m}] is more than D[{i}, {j}] + D[{j}, {m}].")

    def for_swaps(self) -> Space:
        """Swaps read whole columns over and over, so they get the transpose, or a copy by columns of bounded size."""
        table, dtype = self.table, self.table.points().entries.dtype
        height, panels = table.size + -table.size % LANES, table.pack(table, np.arange(self.n_sites))
        size = height * self.n_sites * dtype.itemsize
        if table.sweep_shape[0] == 1 or size <= 1 << 20:
            return self
        space = copy.copy(self)
        if isinstance(table, CondensedTable) or size <= ALWAYS_COPIED or not self._looks_symmetric():
            if size > MOST_COPIED:
                return self
            space.table = space.site_table = StoredTable(self._by_columns(panels, height, dtype).T)
        else:
            space.table = space.site_table = StoredTable(table.points().entries.reshape(table.size, -1).T)
            space.is_approximate = True
        space.pair_work = pair_work_for(StoredTable.row_work)
        return space

    def toward_each_other(self, rows: Ints) -> tuple[Any, Array, Array]:
        if self.is_symmetric:
            return super().toward_each_other(rows)
        assert self.own_sites is not None
        table = StoredTable(np.ascontiguousarray(self.distances(self.own_sites[rows], rows).T))
        return table.points(), np.arange(len(rows), dtype=np.uint32), table.pack(table, np.arange(len(rows)))

    def _looks_symmetric(self) -> bool:
        """As a matrix does that was computed from products, and differs from its transpose by rounding."""
        if self.table.size != self.n_sites:
            return False
        sample = np.linspace(0, self.n_sites - 1, 96).astype(np.int64)
        block = self.table.points().entries.reshape(self.n_sites, -1)[np.ix_(sample, sample)]
        return bool(np.allclose(block, block.T, rtol=1e-4, atol=_dust(block)))

    def _by_columns(self, panels: Array, height: int, dtype: Any) -> Array:
        table = self.table
        columns, rows = aligned((len(panels) * LANES, height), dtype), np.arange(table.size, dtype=np.uint32)

        def copy_band(begin: int) -> None:
            end = min(begin + BAND, table.size)
            store_by_columns(table.points(), rows, panels, self.is_symmetric, begin, end, columns)

        run_tasks(copy_band, range(0, table.size, BAND))
        return columns

    def predictor(self, centers: Centers) -> Predictor:
        return Predictor(
            partial(read_like, n_sites=self.n_sites, columns=self.columns, order=self.order), None, centers
        )


class _Block(Matrix):
    """Rows of distances to another matrix's sites: their diagonal, if they have one, means nothing."""

    def __init__(self, block: Array) -> None:
        self._hold(StoredTable(block))
        self.n_sites, self.own_sites, self.is_metric, self.is_symmetric = block.shape[1], None, False, False


class _Pairs(_Block):
    """From a long table, in which a site that is not named cannot be reached."""


class Computed(Matrix):
    """A small space's distances, all worked out at once."""

    def __init__(self, space: Space) -> None:
        self._hold(StoredTable(np.asfortranarray(space.distances(np.arange(space.n_sites)))))
        self.metric, self.is_metric, self.is_symmetric = space.metric, space.is_metric, False
        self.n_sites, self.own_sites = space.n_sites, space.own_sites


def read_like(rows: Any, n_sites: int, columns: list[Any] | None, order: str | None = None) -> Matrix:
    """Distances to the sites of a clustered matrix. A bare condensed array is read in that matrix's order."""
    if isinstance(rows, Matrix):
        space = _in_site_order(rows, columns)
    else:
        values = numeric_array(in_columns(rows, columns), "matrix")
        if values.ndim == 1 and n_sites != len(values) == n_sites * (n_sites - 1) // 2:
            space = Matrix(values, order=order)
        else:
            space = _Block(_non_negative(_as_floats(as_rows(np.atleast_2d(values), "matrix")), columns))
    if space.n_sites != n_sites:
        raise ValueError(f"Each row must hold the distances to all {n_sites:,} sites, not to {space.n_sites:,}.")
    return space


def _in_site_order(matrix: Matrix, names: list[Any] | None) -> Matrix:
    """The matrix with the sites of these names, where it names its own too."""
    is_from_pairs = isinstance(matrix, _Pairs)
    if is_from_pairs and names is None:
        raise ValueError(
            "The clustered matrix has no column names to match these pairs' sites to. "
            "Pass rows of distances, with the sites in the clustered order."
        )
    if names is None or matrix.columns is None or matrix.columns == names:
        return matrix
    place = {name: site for site, name in enumerate(matrix.columns)}
    absent = [name for name in names if name not in place]
    if absent and (not is_from_pairs or len(absent) == len(names)):
        raise ValueError(f"These distances lack the clustered sites {listing(absent)}.")
    sites = np.array([place.get(name, -1) for name in names])
    block = np.full((len(matrix), len(names)), np.inf)
    block[:, sites >= 0] = matrix.distances(sites[sites >= 0])
    return _Block(block)


def _refuse_one_triangle(matrix: Array) -> None:
    """Zeros that only stand for a missing half would make every site free."""
    if len(matrix) < _LEAST_TRIANGLE:
        return
    for side, rows in (("below", matrix), ("above", matrix.T)):
        if any(rows[row, :row].any() for row in range(len(rows) - 1, 0, -1)):
            continue
        mirror = (rows[row, row + 1 :] for row in range(len(rows)))
        if any(np.any((entries > 0) & (entries < np.inf)) for entries in mirror):
            raise ValueError(
                f"Every entry {side} the matrix's diagonal is 0, so it looks like one triangle of the distances. "
                "Fill in the other by adding its transpose. If those zeros are true costs, give the matrix as pairs."
            )


def _as_floats(values: Array) -> Array:
    is_narrow = np.can_cast(values.dtype, np.float32)
    return np.require(values, np.float32 if is_narrow else np.float64, ["A", "F" if values.flags.f_contiguous else "C"])


def _by_memory(matrix: Array) -> Array:
    return matrix if matrix.flags.c_contiguous else matrix.T


def _is_sound_and_symmetric(matrix: Array) -> bool:
    size, entries, verdicts = len(matrix), read_only(matrix.ravel("K")), [True]

    def check(begin: int) -> None:
        if verdicts[-1] and not is_band_symmetric(entries, size, LARGEST, begin, min(begin + BAND, size)):
            verdicts.append(False)

    bands = range(0, size, BAND)
    if size > 1000:
        run_tasks(check, bands[::-1])
    else:
        list(map(check, bands))
    return verdicts[-1]


def _dust(values: Array) -> float:
    """The size of rounding errors in these distances, judged from a sample of them."""
    sample = values.flat[:: max(1, values.size // 1009) | 1]
    sample = sample[(sample > 0) & (sample < np.inf)]
    return float(np.median(sample)) * (1e-6 if values.dtype == np.float32 else 1e-12) if len(sample) else 1e-15


def _is_huge(values: Array) -> Array:
    return (values > LARGEST) & (values < np.inf)


def _non_negative(values: Array, columns: list[Any] | None) -> Array:
    low, high = value_range(_by_memory(values))
    if high > LARGEST and values.dtype == np.float64 and any(in_blocks(lambda block: _is_huge(block).any(), values)):
        advice = f"The limit is {LARGEST:g}. Write inf where a site cannot be reached."
        refuse_first(values, _is_huge, advice, columns, "matrix")
    if low >= 0:
        return values
    dust = _dust(values)
    if not low >= -dust:
        advice = "A distance is a number from 0 up; write inf where a site cannot be reached."
        refuse_first(values, lambda block: ~(block >= -dust), advice, columns, "matrix")
    return np.maximum(values, 0)


def _without_diagonal_dust(matrix: Array) -> tuple[Array, bool]:
    """The matrix with a diagonal of mere rounding set to 0, and whether it is 0 now."""
    diagonal = np.diagonal(matrix)
    if diagonal.max() <= _dust(matrix):
        matrix = matrix.copy("K")
        np.fill_diagonal(matrix, 0)
        return matrix, True
    if (
        len(matrix) > 1
        and np.all(diagonal >= matrix.max(axis=1) * (1 - 1e-6))
        and matrix.min() < diagonal.min()
        and diagonal.max() < np.inf
    ):
        raise ValueError(
            "The matrix has its largest values on its diagonal, so it looks like similarities. "
            "Turn them into distances first, such as 1 − similarity."
        )
    return matrix, False
