"""How a result holds its centres' coordinates."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from foci._support.arrays import Array, Centers, read_only
from foci.problem.schema import Schema
from foci.spaces.narrowing import Narrowing


class HeldCenters:
    """As dense or sparse rows of the data's width, or as None where there are no coordinates."""

    is_narrow = False

    def __init__(self, rows: Any) -> None:
        self._rows = read_only(rows) if isinstance(rows, np.ndarray) else rows

    @property
    def rows(self) -> Any:
        return self._rows

    @property
    def shown(self) -> Any:
        """What `Result.centers` gives."""
        return self.rows

    def listed(self) -> Array:
        """One Python object for each centre."""
        return np.fromiter(self.rows.tolist(), object)


class NarrowCenters(HeldCenters):
    """Free centres of wide sparse rows. They are held over the columns in use, and made dense only when asked for."""

    is_narrow = True

    def __init__(self, solution: Centers, narrowing: Narrowing) -> None:
        self._solution = solution
        self._narrowing = narrowing

    @cached_property
    def rows(self) -> Any:
        return self._narrowing.widened(self._solution)

    @cached_property
    def shown(self) -> Array:
        return read_only(self.rows.toarray())

    def listed(self) -> Array:
        """Each as a dict from column to value."""
        columns, values = self.rows.indices.tolist(), self.rows.data.tolist()
        spans = (slice(start, end) for start, end in pairwise(self.rows.indptr))
        return np.fromiter((dict(zip(columns[span], values[span], strict=True)) for span in spans), object)


def held_centers(schema: Schema, solution: Centers, rows: Any) -> HeldCenters:
    """Where the data was narrowed, free centres have no `rows`: those follow from the solution."""
    if schema.narrowing and rows is None:
        return NarrowCenters(solution, schema.narrowing)
    return HeldCenters(rows)
