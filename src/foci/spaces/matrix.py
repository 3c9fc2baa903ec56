"""Distances given outright."""

from __future__ import annotations

import copy
import math
from functools import partial
from typing import Any

import numpy as np

from foci._support.arrays import Array, Centers, Ints
from foci.spaces import matrix_checks as checks
from foci.spaces.base import Predictor, Space
from foci.spaces.inputs.long_table import pivoted
from foci.spaces.inputs.names import in_columns, is_frame, listing, row_names
from foci.spaces.inputs.numbers import as_rows, is_sparse, numeric_array
from foci.spaces.tiled.space import TiledSpace
from foci.spaces.tiled.stored_tables import CondensedTable, StoredTable
from foci.spaces.tiled.tables import pair_work_for

NEVER_COPIED = 1 << 20
"""Bytes. So small a matrix stays in the cache, in either order."""
ALWAYS_COPIED = 1 << 29
"""Bytes. Up to here a copy is quicker than searching on the transpose and then checking the answer."""
MOST_COPIED = 1 << 31
ORDERS = {
    "upper": "upper order (SciPy's: by rows above the diagonal)",
    "lower": "lower order (RDKit's and PHYLIP's: by rows below the diagonal)",
}
"""The orders of a condensed matrix, in words."""


class Matrix(TiledSpace):
    """Distances or costs given outright. They need not be symmetric.

    Args:
        D: D[i, j] is the distance from point i to site j, or `inf` if it cannot be reached. D is square, condensed or
            points × sites, in either memory order.
        is_metric: Declares symmetry and the triangle inequality, on which guarantees rest.
        order: How a condensed D runs: "upper", by rows above the diagonal as in SciPy (the default); or "lower", by
            rows below it as in RDKit and PHYLIP.
        ids: The rows' names. By default a pandas index.
        site_ids: The columns' names. By default a data frame's own.

    Example:
        >>> minutes = foci.Matrix([[0, 2, 9], [2, 0, 7], [9, 7, 0]], is_metric=True)
        >>> foci.cluster(minutes, 1, "kmedian").center_indices.tolist()
        [1]
    """

    table: StoredTable
    metric = "precomputed"
    order: str | None = None
    """How a condensed matrix was read, "upper" or "lower"; None for one with rows and columns."""
    _is_from_pairs = False
    """If so, a site that is not named cannot be reached."""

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
            self._hold_condensed(checks.as_floats(values), order or "upper")
        elif order is not None:
            raise ValueError(
                f"`order` is for a condensed matrix, which is 1-D, but this one has shape {values.shape}. Leave it out."
            )
        else:
            self._hold_block(checks.as_floats(as_rows(values, "matrix")))
        self.ids = row_names(D, ids, len(self))
        self.site_ids = row_names(None, self.columns if site_ids is None else site_ids, self.n_sites, "site_ids")
        if self.own_sites is not None and site_ids is None and (ids is not None or self.site_ids is None):
            self.site_ids = self.ids
        self.is_metric = bool(is_metric)
        if is_metric:
            self._check_axioms(values)

    @classmethod
    def _to_other_sites(cls, block: Array) -> Matrix:
        """Rows of distances to sites that are not the points, so that a diagonal means nothing."""
        space = cls.__new__(cls)
        space._hold(StoredTable(block))
        space.n_sites, space.own_sites = block.shape[1], None
        space.is_metric = space.is_symmetric = False
        return space

    @classmethod
    def from_pairs(cls, origins: Any, sites: Any, costs: Any) -> Matrix:
        """From a long table, with a row for each pair. An absent pair cannot be reached.

        Args:
            origins: Each pair's point, by name.
            sites: Each pair's site, by name. These names are separate, so origin 1 is not site 1.
            costs: Each pair's distance or cost.

        Returns:
            A `Matrix` whose `ids` and `site_ids` are the origins and the sites, in order of first appearance.

        Example:
            >>> trips = foci.Matrix.from_pairs(["Ann", "Ann", "Bob"], ["north", "south", "south"], [1, 4, 2])
            >>> foci.cluster(trips, 1, "kmedian").center_ids.tolist()
            ['south']
        """
        table = pivoted(origins, sites, costs)
        space = cls._to_other_sites(table.costs)
        space._is_from_pairs = True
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
        self._hold(CondensedTable(checks.non_negative(entries, None), size, order == "lower"))
        self.order = order

    def _hold_block(self, matrix: Array) -> None:
        is_square = matrix.shape[0] == matrix.shape[1]
        self.is_symmetric = is_square and checks.is_sound_and_symmetric(matrix)
        if not self.is_symmetric:
            matrix = checks.non_negative(matrix, self.columns)
        if is_square and not self.is_symmetric:
            checks.refuse_one_triangle(matrix)
        has_own_sites = is_square and not np.diagonal(matrix).any()
        if is_square and not has_own_sites:
            matrix, has_own_sites = checks.without_diagonal_dust(matrix)
        # Whole columns are what the methods read, and a symmetric matrix has them in either order.
        self._hold(StoredTable(matrix.T if self.is_symmetric and matrix.flags.c_contiguous else matrix))
        self.n_sites = matrix.shape[1]
        if not has_own_sites:
            self.own_sites = None

    def _check_axioms(self, values: Array) -> None:
        """Symmetry in full, and the triangle inequality on a sample: enough to catch a mistaken claim."""
        if self.own_sites is None:
            raise ValueError("is_metric=True needs a square matrix with zeros on its diagonal.")
        if not self.is_symmetric:
            checks.check_symmetry(values)
        sample = checks.triangle_sample(len(self))
        checks.check_triangles(self.distances(sample, sample), sample)

    def for_swaps(self) -> Space:
        """Swaps read whole columns over and over, so they get the transpose, or a copy by columns of bounded size."""
        table = self.table
        size = table.size * self.n_sites * table.entries.itemsize
        if table.is_by_column or size <= NEVER_COPIED:
            return self
        space = copy.copy(self)
        is_square = table.size == self.n_sites and not isinstance(table, CondensedTable)
        if size > ALWAYS_COPIED and is_square and checks.looks_symmetric(table.entries.reshape(table.size, -1)):
            space.table = space.site_table = StoredTable(table.entries.reshape(table.size, -1).T)
            space.is_approximate = True
        elif size <= MOST_COPIED:
            space.table = space.site_table = table.copy_by_columns(self.n_sites, self.is_symmetric)
        else:
            return self
        space.pair_work = pair_work_for(StoredTable.row_work)
        return space

    def toward_each_other(self, rows: Ints) -> tuple[Any, Array, Array]:
        if self.is_symmetric:
            return super().toward_each_other(rows)
        assert self.own_sites is not None
        table = StoredTable(np.ascontiguousarray(self.distances(self.own_sites[rows], rows).T))
        return table.points(), np.arange(len(rows), dtype=np.uint32), table.pack(table, np.arange(len(rows)))

    def predictor(self, centers: Centers) -> Predictor:
        return Predictor(
            partial(read_like, n_sites=self.n_sites, columns=self.columns, order=self.order), None, centers
        )


class Computed(Matrix):
    """A small space's distances, all worked out at once."""

    def __init__(self, space: Space) -> None:
        self._hold(StoredTable(np.asfortranarray(space.distances(np.arange(space.n_sites)))))
        self.metric, self.is_metric = space.metric, space.is_metric
        self.is_symmetric = False
        self.n_sites, self.own_sites = space.n_sites, space.own_sites


def read_like(rows: Any, n_sites: int, columns: list[Any] | None, order: str | None = None) -> Matrix:
    """Distances to the sites of a clustered matrix. A bare condensed array is read in that matrix's order."""
    if isinstance(rows, Matrix):
        space = _in_site_order(rows, columns)
    else:
        values = numeric_array(in_columns(rows, columns), "matrix")
        n_pairs = n_sites * (n_sites - 1) // 2
        if values.shape == (n_pairs,) and n_pairs != n_sites:
            space = Matrix(values, order=order)
        else:
            block = checks.as_floats(as_rows(np.atleast_2d(values), "matrix"))
            space = Matrix._to_other_sites(checks.non_negative(block, columns))
    if space.n_sites != n_sites:
        raise ValueError(f"Each row must hold the distances to all {n_sites:,} sites, not to {space.n_sites:,}.")
    return space


def _in_site_order(matrix: Matrix, names: list[Any] | None) -> Matrix:
    """The matrix with the sites of these names, where it names its own too."""
    if matrix._is_from_pairs and names is None:
        raise ValueError(
            "The clustered matrix has no column names to match these pairs' sites to. "
            "Pass rows of distances, with the sites in the clustered order."
        )
    if names is None or matrix.columns is None or matrix.columns == names:
        return matrix
    place = {name: site for site, name in enumerate(matrix.columns)}
    absent = [name for name in names if name not in place]
    if absent and (not matrix._is_from_pairs or len(absent) == len(names)):
        raise ValueError(f"These distances lack the clustered sites {listing(absent)}.")
    sites = np.array([place.get(name, -1) for name in names])
    block = np.full((len(matrix), len(names)), np.inf)
    block[:, sites >= 0] = matrix.distances(sites[sites >= 0])
    return Matrix._to_other_sites(block)
