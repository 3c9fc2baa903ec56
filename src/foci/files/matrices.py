"""Distance matrices: plain, labelled, PHYLIP square and lower-triangular, and NumPy arrays.

A matrix is read a row at a time into floats. Held as text, with a column for each site, it would be many times larger.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from math import isqrt
from pathlib import Path
from typing import Any

import numpy as np

import foci
from foci.arrays import Array, Floats
from foci.files.cells import is_number_like, is_plain_number
from foci.files.dataset import Dataset
from foci.files.layout import SAMPLE_ROWS, ends_in_total, find_matrix_layout
from foci.files.names import Names
from foci.files.options import ReadOptions
from foci.files.references import read_weights
from foci.files.source import PARQUET, Source, records
from foci.files.tables import read_table
from foci.files.wording import counted, quoted


@dataclass
class Grid:
    distances: Array
    row_names: list[str] | None = None
    column_names: list[str] | None = None
    form: str = ""


def read_matrix(source: Source, array: Any) -> Dataset:
    source.allow_only({"is_metric"} if array is not None else {"is_metric", "id"}, "a matrix")
    if array is not None and not isinstance(array, np.ndarray):
        raise ValueError(f"{source} is sparse, and a missing entry is no distance. List its edges and pass --as edges.")
    grid = Grid(array) if array is not None else _read_grid(source)
    _align_columns(grid)
    distances, rows, columns = grid.distances, grid.row_names, grid.column_names
    n_rows, n_columns = distances.shape if distances.ndim == 2 else [(1 + isqrt(1 + 8 * len(distances))) // 2] * 2
    has_own_sites = n_rows == n_columns and (not rows or not columns or rows == columns)
    if has_own_sites:
        rows, columns = rows or columns, None

    def names(title: str, given: list[str] | None, count: int) -> Names:
        workspace, label = source.workspace, str(source)
        return Names.of(workspace, "id", given, label) if given else Names.numbered(workspace, title, count, label)

    points, notes = names("row", rows, n_rows), list[str]()
    sites = None if has_own_sites else names("column", columns, n_columns)
    space = foci.Matrix(distances, source.options.is_metric, ids=rows, site_ids=columns)
    shape = counted(n_rows, "point") + ("" if has_own_sites else f" by {counted(n_columns, 'site')}")
    weights = read_weights(source, points, notes)
    return Dataset(space, points, f"a matrix of {shape}{grid.form}", weights, sites, notes=notes)


def _align_columns(grid: Grid) -> None:
    """Puts the columns in the rows' order, where they name the same things."""
    rows, columns = grid.row_names, grid.column_names
    if rows and columns and rows != columns and sorted(set(rows)) == sorted(columns) and len(rows) == len(columns):
        place = {name: column for column, name in enumerate(columns)}
        grid.distances, grid.column_names = grid.distances[:, [place[name] for name in rows]], rows


def _read_grid(source: Source) -> Grid:
    if source.suffix in PARQUET:
        table = read_table(source)
        cells = table.head(len(table), range(len(table.names)))
        return _read_cells(source, chain([table.names], map(list, cells)), replace(source.options, header=True))
    copy = source.text_copy()
    with copy.open(encoding="utf-8") as text:
        lines = list(islice(filter(str.strip, text), 10))
    if len(lines) > 1 and lines[0].strip().isdecimal():
        source.options.allow_only({"is_metric", "encoding", "skip_lines", "decimal_comma"}, "a PHYLIP matrix")
        return _read_phylip(source, copy, int(lines[0]))
    separator = source.separator(copy)
    if separator == " " or not any(separator in line for line in lines):
        with copy.open(encoding="utf-8") as text:
            return _read_cells(source, map(str.split, text), source.options)
    return _read_cells(source, records(copy, separator), source.options)


def _distances(source: Source, cells: list[str], row: int) -> Floats:
    if source.options.decimal_comma:
        cells = [cell.replace(".", "#").replace(",", ".") for cell in cells]
    try:
        distances = np.array(cells, float)
    except ValueError:
        distances = np.array([float(cell) if is_plain_number(cell) else np.nan for cell in cells])
    if np.isnan(distances).any():
        column = int(np.isnan(distances).argmax())
        cell = cells[column].strip()
        is_misread = re.search(r"\d[,;#|\s]\d", cell)
        advice = "See --decimal-comma and --separator." if is_misread else "Write inf where there is no way."
        raise ValueError(
            f"{source}, row {row + 1}, column {column + 1} of the distances: "
            f"{quoted(cell) if cell else 'a blank cell'} is not a number. {advice}"
        )
    return distances


def _read_cells(source: Source, lines: Iterable[list[str]], options: ReadOptions) -> Grid:
    rows = (_trimmed(cells) for cells in lines if any(map(str.strip, cells)))
    sample = list(islice(rows, SAMPLE_ROWS))
    layout = find_matrix_layout(sample, options, str(source))
    names, distances = list[str](), list[Floats]()
    for cells in chain(sample[layout.start :], rows):
        if layout.has_row_names:
            names.append(cells[0].strip())
            if not names[-1]:
                raise ValueError(f"{source}, row {len(names)}: the row's name, in the first column, is blank.")
        values = cells[layout.has_row_names :]
        # A short row is padded, so that its first missing cell is reported.
        distances.append(_distances(source, values + [""] * (layout.width - len(values)), len(distances)))
        if len(values) > layout.width:
            raise ValueError(f"{source}, row {len(distances)}: there are {len(values)} distances, not {layout.width}.")
    matrix = np.array(distances)
    if not matrix.size:
        raise ValueError(f"{source} has no distances.")
    if ends_in_total(matrix) or ends_in_total(matrix.T):
        raise ValueError(f"The last row or column of {source} is the total of the others. Remove it.")
    form = ", with a header" if layout.column_names else ", no header"
    return Grid(matrix, names or None, layout.column_names, form + (", rows named" if names else ""))


def _trimmed(cells: list[str]) -> list[str]:
    while not cells[-1].strip():
        cells.pop()
    return cells


def _phylip_records(copy: Path) -> Iterator[str]:
    """Each row's text. A line that begins with a space and a number continues the row above."""
    with copy.open(encoding="utf-8") as text:
        record = ""
        for line in islice(filter(str.strip, text), 1, None):
            if record and not (line[0].isspace() and is_plain_number(line.split(maxsplit=1)[0])):
                yield record
                record = ""
            record += line
        yield record


def _read_phylip(source: Source, copy: Path, count: int) -> Grid:
    """The number of rows, then each row's name and its distances: all, or those up to the diagonal or before it."""
    names, rows = list[str](), list[Floats]()
    for record in _phylip_records(copy):
        # A name ends at a tab; else at a space, unless it has spaces within the format's ten characters.
        spaced = record[:10].split()
        if "\t" in record:
            name, rest = record.strip(" ").split("\t", 1)
        elif len(spaced) > 1 and not is_number_like(spaced[1]):
            name, rest = record[:10], record[10:]
        else:
            name, rest = (*record.split(maxsplit=1), "")[:2]
        names.append(name.strip())
        rows.append(_distances(source, rest.split(), len(rows)))
    if len(rows) != count:
        raise ValueError(f"{source} announces {counted(count, 'row')} on its first line, but has {len(rows)}.")
    first = len(rows[0])
    is_square = first > 1
    for row, distances in enumerate(rows):
        if len(distances) != (expected := count if is_square else row + first):
            raise ValueError(f"{source}, row {row + 1}: there are {len(distances)} distances, not {expected}.")
    if is_square:
        return Grid(np.array(rows), names, form=", PHYLIP")
    square = np.zeros((count, count))
    for row, distances in enumerate(rows):
        square[row, : len(distances)] = square[: len(distances), row] = distances
    return Grid(square, names, form=", PHYLIP lower triangle")
