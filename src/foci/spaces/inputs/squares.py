"""Whether a table that was given as features has the marks of a matrix of distances or similarities."""

from typing import Any, NamedTuple

import numpy as np

_ROWS_JUDGED = 256
_ROUNDING = 1e-6  # as a share of the largest entry


class SquareMarks(NamedTuple):
    has_zero_diagonal: bool = False
    """And no negative entry."""
    is_symmetric: bool = False


def square_marks(values: Any) -> SquareMarks:
    """Of dense or sparse rows. A table that is not square has none."""
    if values.ndim != 2 or not values.shape[0] == values.shape[1] > 1:
        return SquareMarks()
    rows = values[:_ROWS_JUDGED].astype(np.float64)
    columns = values[:, :_ROWS_JUDGED].T.astype(np.float64)
    rounding = _ROUNDING * abs(rows).max()
    has_zero_diagonal = rows.min() >= -rounding and np.abs(values.diagonal()).max() <= rounding
    return SquareMarks(bool(has_zero_diagonal), bool(abs(rows - columns).max() <= rounding))
