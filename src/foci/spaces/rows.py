"""What `Vectors` and `Bits` share: points with coordinates, so that sites can be given as rows and centres be free."""

from __future__ import annotations

import copy
from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from foci._support.arrays import Array, Centers, Floats, Ints, Labels
from foci.kernels.distance.nearest import FEW_COLUMNS
from foci.spaces.assignment import Assignment
from foci.spaces.base import Predictor, Space
from foci.spaces.inputs.numbers import is_sparse
from foci.spaces.metrics import METRICS
from foci.spaces.objectives import KMEANS, Objective
from foci.spaces.tiled.bit_table import BitTable
from foci.spaces.tiled.means import MeanAssignment
from foci.spaces.tiled.space import TiledSpace
from foci.spaces.tiled.tables import DenseTable

if TYPE_CHECKING:
    from foci.spaces.narrowing import Narrowing

# The least for which a screen labels points sooner than the tiles do.
_SCREENED_POINTS = 4096
_SCREENED_CENTERS, _SCREENED_CENTERS_IN_FEW_COLUMNS = 24, 64


class RowSpace(TiledSpace):
    _sites: RowSpace | None = None
    """The space whose points are the sites, unless this is it."""
    wide: RowSpace | None = None
    narrowing: Narrowing | None = None
    """If this space holds only the columns in use: the caller's space, and the way from its columns to these."""

    @abstractmethod
    def _reader(self) -> Callable[[Any], RowSpace]:
        """A function from other rows in this data's form to their space. It can be pickled, and holds no data."""

    @abstractmethod
    def _rows_at(self, numbers: Ints) -> Any: ...

    @abstractmethod
    def _followed_by(self, other: RowSpace) -> RowSpace: ...

    @property
    def is_binary(self) -> bool:
        return isinstance(self.table, BitTable) and isinstance(self.site_table, BitTable)

    def like(self, rows: Any) -> RowSpace:
        is_narrow = getattr(rows, "shape", ())[1:] == (self.table.width,)  # as are the centres of an earlier fit
        if self.wide is not None and self.narrowing and not is_narrow:
            return self.narrowing.narrowed(self.wide.like(rows))
        return self._reader()(rows)

    @property
    def site_space(self) -> RowSpace:
        return self._sites or self

    def site_rows(self, sites: Ints) -> Any:
        return self.site_space._rows_at(sites)

    def point_rows(self, rows: Ints) -> Any:
        return self._rows_at(self.rows[rows].astype(np.int64))

    def with_sites(self, sites: Space) -> Self:
        assert isinstance(sites, RowSpace)
        space = copy.copy(self)
        space._sites, space.site_table, space.site_ids = sites, sites.table, sites.ids
        space.n_sites, space.own_sites = sites.table.size, None
        return space

    def with_more_sites(self, sites: Space) -> Self:
        assert isinstance(sites, RowSpace)
        space = self.with_sites(self.site_space._followed_by(sites))
        space.own_sites, space.site_ids = self.own_sites, self.site_ids
        return space

    def assign(self, centers: Centers, objective: Objective, weights: Floats, depth: int = 1) -> Assignment:
        if centers.ndim == 2 and depth == 1 and METRICS[self.metric].is_euclidean_inside:
            return MeanAssignment(self, centers, objective, weights)
        return super().assign(centers, objective, weights, depth)

    def _screened(self, centers: Centers) -> MeanAssignment | None:
        """An assignment to the centres' coordinates, where its screens are quicker than the tiles."""
        is_dense = isinstance(self.table, DenseTable) and METRICS[self.metric].is_euclidean_inside
        least = _SCREENED_CENTERS_IN_FEW_COLUMNS if self.table.width <= FEW_COLUMNS else _SCREENED_CENTERS
        if not is_dense or len(centers) < least or len(self) < _SCREENED_POINTS:
            return None
        return MeanAssignment(self, centers if centers.ndim == 2 else self.coordinates(centers), KMEANS, np.empty(0))

    def labels(self, centers: Centers) -> Labels:
        return screened.labels if (screened := self._screened(centers)) else super().labels(centers)

    def nearest_keys(self, centers: Centers, depth: int) -> tuple[Labels, Floats]:
        if depth == 1 and (screened := self._screened(centers)):
            return screened.labels.reshape(-1, 1), screened.keys_at(0).reshape(-1, 1)
        return super().nearest_keys(centers, depth)

    def predictor(self, centers: Centers) -> Predictor:
        if centers.ndim == 2:
            return Predictor(self._reader(), None, centers)
        return Predictor(self._reader(), self.like(self.site_rows(centers)), np.arange(len(centers)))


def stacked(upper: Any, lower: Any) -> Array:
    if is_sparse(upper) or is_sparse(lower):
        from scipy.sparse import csr_array, vstack

        return vstack([csr_array(upper), csr_array(lower)], format="csr")
    return np.vstack([upper, lower])


def check_width(space: RowSpace, width: int) -> RowSpace:
    if space.table.width != width:
        raise ValueError(f"These rows have {space.table.width:,} columns, but the data has {width:,}.")
    return space
