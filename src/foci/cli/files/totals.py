"""A last row that is the total of the others, and so no data."""

import re

import numpy as np

from foci._support.arrays import Floats
from foci.cli.files.table import Table

_TOTAL_TOLERANCE = 1e-3  # totals are often rounded
_LEAST_EVIDENCE_OF_A_TOTAL = 12  # rows × columns that add up
_COLUMNS_WITH_CAPTIONS = 5
_CAPTION = re.compile(r"(grand )?(totals?|sum|summe|gesamt):?")


def check_totals_row(table: Table, values: Floats) -> list[str]:
    """Refuses a last row that sums the others. One that is only called a total earns a note."""
    cells = ", ".join(map(table.text, range(min(len(table.names), _COLUMNS_WITH_CAPTIONS))))
    (captions,) = table.select(cells, "WHERE rowid = ?", len(table) - 1)
    is_named = any(_CAPTION.fullmatch(caption.lower()) for caption in captions)
    if ends_in_total(values, is_named):
        raise ValueError(f"The last row of {table.label} is the total of the others. Leave it out with --skip-rows -1.")
    return ["The last row may be a total. If so, leave it out with --skip-rows -1."] if is_named else []


def ends_in_total(values: Floats, is_named: bool = False) -> bool:
    with np.errstate(over="ignore", invalid="ignore"):
        adds_up = np.isclose(values[-1], values[:-1].sum(axis=0), rtol=_TOTAL_TOLERANCE, atol=0)
        adds_up &= np.isfinite(values[-1])
        if not adds_up.any():
            return False
        is_telling = adds_up & (np.count_nonzero(values[:-1], axis=0) > 1)
        if is_named:
            return bool(is_telling.any())
        # In a short table, and in a series that doubles, a row may be the sum of the others by chance.
        if len(values) * is_telling.sum() < _LEAST_EVIDENCE_OF_A_TOTAL:
            return False
        is_doubling = np.allclose(values[-1], 2 * values[-2], rtol=10 * _TOTAL_TOLERANCE, atol=0)
    return bool(adds_up.all() and not is_doubling)
