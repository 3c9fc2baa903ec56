"""A matrix as a file gives it, and the numbers of one of its rows."""

import re
from dataclasses import dataclass

import numpy as np

from foci._support.arrays import Array, Floats
from foci._support.text import quoted
from foci.cli.files.cells import GAP, is_plain_number
from foci.cli.files.options import Missing
from foci.cli.files.source import Source
from foci.cli.files.table import GROUPED_NUMBER


@dataclass
class MatrixCells:
    """`form` and `left_out` are for the summary."""

    distances: Array
    row_names: list[str] | None = None
    column_names: list[str] | None = None
    form: str = ""
    weights: Floats | None = None
    left_out: str = ""


def distances_in(source: Source, cells: list[str], row: int) -> Floats:
    """With --missing unreachable, a blank cell is NaN. Anything else that is no number is refused."""
    written = cells
    if source.options.decimal_comma:
        cells = [_with_decimal_point(cell) for cell in cells]
    try:
        distances = np.array(cells, float)
    except ValueError:
        distances = np.array([float(cell) if is_plain_number(cell) else np.nan for cell in cells])
    for column in np.flatnonzero(np.isnan(distances)).tolist():
        cell = written[column].strip()
        if re.fullmatch(f"{GAP}|na", cell.lower()) and source.options.missing == Missing.UNREACHABLE:
            continue
        advice = "Write inf where there is no way, or leave out a column of text with --exclude."
        if not cell:
            advice = "If blank cells cannot be reached, pass --missing unreachable."
        elif re.search(r"\d[,;.|\s]\d", cell):
            advice = "See --decimal-comma and --separator."
        raise ValueError(
            f"{source}, row {row + 1}, column {column + 1} of the distances: "
            f"{quoted(cell) if cell else 'a blank cell'} is not a number. {advice}"
        )
    return distances


def _with_decimal_point(cell: str) -> str:
    """Beside decimal commas, a point separates thousands or is a mistake."""
    if "." in cell and not re.fullmatch(GROUPED_NUMBER, cell):
        return f"#{cell}"
    return cell.replace(".", "").replace(",", ".")
