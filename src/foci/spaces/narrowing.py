"""Wide sparse rows over just the columns in use, so that free centres, which are dense, stay small.

No best centre has a value in a column that is empty. One last column holds the length of whatever else a new row has,
and is 0 in every centre. So all distances from rows to centres are kept.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from foci._support.arrays import Ints, totals_by
from foci.spaces.base import Space
from foci.spaces.bits import Bits
from foci.spaces.inputs.numbers import is_sparse
from foci.spaces.metrics import METRICS, metric_for_real_rows
from foci.spaces.rows import RowSpace
from foci.spaces.vectors import Beside, Vectors

LEAST_WIDTH = 1 << 16
"""With fewer columns, a dense centre takes under half a megabyte."""
MOST_SHARE_IN_USE = 0.25


@dataclass(frozen=True, eq=False)
class Narrowing:
    kept: Ints
    """The wide column of each narrow one but the last. The data's own come first, ascending."""
    wide_width: int

    @property
    def width(self) -> int:
        return len(self.kept) + 1

    def narrowed(self, space: Space) -> RowSpace:
        from scipy.sparse import coo_array

        entries, count = _entries(space), len(space)
        order = np.argsort(self.kept)
        ranks = np.searchsorted(self.kept[order], entries.col)
        is_kept = np.append(self.kept[order], -1)[ranks] == entries.col

        power = 2 if METRICS[space.metric].is_euclidean_inside else 1
        others = np.abs(entries.data[~is_kept].astype(np.float64))
        rest = totals_by(entries.row[~is_kept], others**power, count) ** (1 / power)

        values = np.append(entries.data[is_kept], rest)
        rows = np.append(entries.row[is_kept], np.arange(count))
        columns = np.append(order[ranks[is_kept]], np.full(count, len(self.kept)))
        matrix = coo_array((values, (rows, columns)), shape=(count, self.width))
        if isinstance(space, Bits) and not rest.any():
            return Bits(matrix, space.metric, ids=space.ids)
        return Beside(matrix, metric_for_real_rows(space.metric), ids=space.ids)

    def widened(self, centers: Any) -> Any:
        """Narrow centres, dense or sparse, as sparse rows of the data's width."""
        from scipy.sparse import coo_array, csr_array

        entries = coo_array(centers[:, :-1])
        shape = (centers.shape[0], self.wide_width)
        return csr_array((entries.data, (entries.row, self.kept[entries.col])), shape=shape)


def is_wide(space: Space) -> bool:
    """Whether these are sparse rows of many columns, not yet narrowed."""
    if not isinstance(space, Bits | Vectors) or space.narrowing or space.table.width < LEAST_WIDTH:
        return False
    return space._is_sparse if isinstance(space, Bits) else is_sparse(space.values)


def in_used_columns(space: Space, centers: Iterable[Space] = ()) -> RowSpace:
    """A wide space over the columns that it or some given centres use, if those are few. It still reads wide rows."""
    assert isinstance(space, RowSpace)
    kept = _used_columns(space)
    for rows in centers:
        kept = np.append(kept, np.setdiff1d(_used_columns(rows), kept))
    if len(kept) > MOST_SHARE_IN_USE * space.table.width:
        return space
    narrowing = Narrowing(kept, space.table.width)
    narrow = narrowing.narrowed(space)
    narrow.wide, narrow.narrowing = space, narrowing
    return narrow


def narrowed_to(space: Space, width: int) -> Space:
    """The data as it was when centres of this width were found. Their further columns are empty in it."""
    if not (isinstance(space, RowSpace) and is_wide(space) and width < space.table.width):
        return space
    used = _used_columns(space)
    if len(used) >= width:
        return space
    empty = space.table.width + np.arange(width - 1 - len(used))
    return Narrowing(np.append(used, empty), space.table.width).narrowed(space)


def _entries(space: Space) -> Any:
    from scipy.sparse import coo_array

    assert isinstance(space, RowSpace)
    return coo_array(space.point_rows(np.arange(len(space))))


def _used_columns(space: Space) -> Ints:
    entries = _entries(space)
    if entries.shape[1] <= entries.nnz:  # counting is quicker than sorting, but takes memory for every column
        return np.flatnonzero(np.bincount(entries.col))
    return np.unique(entries.col).astype(np.int64)
