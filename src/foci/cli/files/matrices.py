"""Distance matrices: plain, labelled, PHYLIP square and lower-triangular, and NumPy arrays.

A matrix is read a row at a time into floats. Held as text, with a column for each site, it would be many times larger.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

import foci
from foci._support.arrays import Array, Floats
from foci._support.text import counted, listed, quoted
from foci.cli.files.cells import is_plain_number, is_word
from foci.cli.files.dataset import Dataset
from foci.cli.files.layout import SAMPLE_ROWS
from foci.cli.files.matrix_cells import MatrixCells, distances_in
from foci.cli.files.matrix_layout import find_matrix_layout, has_zero_diagonal
from foci.cli.files.names import Names
from foci.cli.files.options import Missing, Order, ReadOptions
from foci.cli.files.phylip import read_phylip
from foci.cli.files.references import read_weights, weights_in
from foci.cli.files.source import PARQUET, Source, records
from foci.cli.files.table import Table, point_question
from foci.cli.files.tables import read_table
from foci.cli.files.totals import ends_in_total
from foci.spaces.inputs import roles
from foci.spaces.inputs.roles import Column, Role
from foci.spaces.matrix import ORDERS


def read_matrix(source: Source, array: Any) -> Dataset:
    options = source.options
    found = _read_table(source) if array is None else _from_array(source, array)
    _align_columns(found)
    rows, columns = found.row_names, found.column_names
    is_condensed = found.distances.ndim == 1
    is_square = is_condensed or found.distances.shape[0] == found.distances.shape[1]
    has_own_sites = is_square and (not rows or not columns or rows == columns)
    if has_own_sites:
        rows, columns = rows or columns, None
    order = {"order": str(options.order)} if options.order else {}
    space = foci.Matrix(found.distances, options.is_metric, ids=rows, site_ids=columns, **order)

    def names(title: str, given: list[str] | None, count: int) -> Names:
        workspace, label = source.workspace, str(source)
        return Names.of(workspace, "id", given, label) if given else Names.numbered(workspace, title, count, label)

    shape = counted(len(space), "point") + ("" if has_own_sites else f" by {counted(space.n_sites, 'site')}")
    dataset = Dataset(space, names("row", rows, len(space)), f"a matrix of {shape}{found.form}{found.left_out}")
    if not has_own_sites:
        dataset.sites = names("column", columns, space.n_sites)
    if found.weights is None:
        read_weights(source, dataset)
    else:
        dataset.weights, dataset.weights_origin = found.weights, str(options.weights)
    return dataset


def _from_array(source: Source, array: Any) -> MatrixCells:
    if not isinstance(array, np.ndarray):
        raise ValueError(f"{source} is sparse, and a missing entry is no distance. List its edges and pass --as edges.")
    if array.ndim == 1:
        source.allow_only({"is_metric", "order"}, "a condensed matrix")
        return MatrixCells(array, form=f", condensed in {ORDERS[source.options.order or Order.UPPER]}; see --order")
    source.allow_only({"is_metric"}, "a matrix")
    return MatrixCells(array)


def _align_columns(found: MatrixCells) -> None:
    """Puts the columns in the rows' order, where they name the same things."""
    rows, columns = found.row_names, found.column_names
    if rows and columns and rows != columns and sorted(set(rows)) == sorted(columns) and len(rows) == len(columns):
        place = {name: column for column, name in enumerate(columns)}
        found.distances, found.column_names = found.distances[:, [place[name] for name in rows]], rows


def _read_table(source: Source) -> MatrixCells:
    source.allow_only({"is_metric", "id", "exclude", "missing"}, "a matrix")
    source.options.allow_missing(Missing.UNREACHABLE, "a matrix")
    if source.suffix in PARQUET:
        return _read_cells(source, _parquet_lines(read_table(source)), replace(source.options, header=True))
    copy = source.text_copy()
    with copy.open(encoding="utf-8") as text:
        lines = list(islice(filter(str.strip, text), 10))
    if len(lines) > 1 and lines[0].strip().isdecimal():
        source.options.allow_only({"is_metric", "encoding", "skip_lines", "decimal_comma"}, "a PHYLIP matrix")
        return read_phylip(source, copy, int(lines[0]))
    separator = source.separator(copy)
    if separator == " " or not any(separator in line for line in lines):
        with copy.open(encoding="utf-8") as text:
            return _read_cells(source, map(str.split, text), source.options)
    return _read_cells(source, records(copy, separator), source.options, separator)


def _parquet_lines(table: Table) -> Iterator[list[str]]:
    """pandas stores a frame's index last, but it names the rows."""
    index = [column for column, kind in table.stored_as.items() if kind == "index"][:1]
    columns = index + [column for column in range(len(table.names)) if column not in index]
    yield ["" if column in index else table.names[column] for column in columns]
    yield from map(list, table.head(len(table), columns))


def _ask_about_points(source: Source, rows: list[list[str]], separator: str) -> None:
    """Whether 1.200 is 1200 is the question that a table of the first distances would ask."""
    cells = [cell for row in rows for cell in row[:SAMPLE_ROWS] if is_plain_number(cell) and float(cell)]
    table = Table.of(source.workspace, ["distance"], [np.array(cells, object)], str(source))
    table.separator, table.decimal_comma = separator, None
    if cells and (doubtful := table.doubtful_point([0])):
        raise ValueError(f"{source}: {quoted(cells[doubtful[0]])} {point_question(cells[doubtful[0]])}")


def _read_cells(source: Source, lines: Iterable[list[str]], options: ReadOptions, separator: str = ",") -> MatrixCells:
    rows = (cells for cells in lines if any(map(str.strip, cells)))
    sample = _without_blank_margin(list(islice(rows, SAMPLE_ROWS)))
    layout = find_matrix_layout(sample, options, str(source))
    if options.decimal_comma is None and separator != ",":
        _ask_about_points(source, [row[layout.has_row_names :] for row in sample[layout.start :]], separator)
    titles = layout.column_names or [""] * layout.width
    weights_column, excluded = _other_columns(source, titles, layout.has_row_names)
    sites = [column for column in range(layout.width) if column != weights_column and column not in excluded]

    names, distances, weights = list[str](), list[Floats](), list[str]()
    for cells in chain(sample[layout.start :], rows):
        if layout.has_row_names:
            names.append(cells[0].strip())
            if not names[-1]:
                raise ValueError(f"{source}, row {len(names)}: the row's name, in the first column, is blank.")
        values = _trimmed(cells[layout.has_row_names :])
        if len(values) > layout.width:
            count = f"there are {len(values)} distances, not {layout.width}"
            raise ValueError(f"{source}, row {len(distances) + 1}: {count}.")
        values += [""] * (layout.width - len(values))  # so that a short row's first missing cell is reported
        if weights_column is not None:
            weights.append(values[weights_column])
        if len(sites) < layout.width:
            values = [values[column] for column in sites]
        distances.append(distances_in(source, values, len(distances)))

    matrix = np.array(distances)
    if not matrix.size:
        raise ValueError(f"{source} has no distances.")
    site_names = [titles[column] for column in sites] if layout.column_names else None
    found = MatrixCells(matrix, names or None, site_names, ", with a header" if site_names else ", no header")
    if names:
        found.form += ", rows named"
    if excluded:
        found.left_out = f"; left out: {listed([titles[column] or column + 1 for column in excluded])}"
    if weights_column is not None:
        table = Table.of(source.workspace, [titles[weights_column]], [np.array(weights, object)], str(source))
        table.decimal_comma = bool(options.decimal_comma)
        found.weights = weights_in(table, 0)
    _check(source, found)
    return found


def _without_blank_margin(rows: list[list[str]]) -> list[list[str]]:
    """Spreadsheets leave separators at the ends of lines. A square's last column is no such margin."""
    lengths = [len(_trimmed(row)) for row in rows]
    width = max(lengths, default=0)
    lacks_last_column = len(rows) == width + 1 > 2 and has_zero_diagonal(rows[:-1], offset=0)
    if lacks_last_column and min(map(len, rows)) > width:
        width += 1
    is_header_short = bool(rows) and lengths[0] < width and any(map(is_word, rows[0][1:]))
    return [_trimmed(row) if place == 0 and is_header_short else row[:width] for place, row in enumerate(rows)]


def _trimmed(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def _other_columns(source: Source, titles: list[str], has_row_names: bool) -> tuple[int | None, list[int]]:
    """The column of weights and those to leave out. Options count positions in the file, row names included."""
    options = source.options
    if options.weights is None and options.exclude is None:
        return None, []
    header = Table.of(source.workspace, ["title"], [np.zeros(1)], str(source))
    header.names = [""] * has_row_names + titles
    weights = None if options.weights is None else header.find(options.weights)
    excluded = header.columns(options.exclude, "--exclude") if options.exclude else []
    if has_row_names and 0 in (weights, *excluded):
        raise ValueError(f"The first column of {source} names the rows, so it is neither weights nor distances.")
    return None if weights is None else weights - has_row_names, [column - has_row_names for column in excluded]


def _check(source: Source, found: MatrixCells) -> None:
    """Refuses what is probably no distances, and makes blank cells unreachable."""
    matrix = found.distances
    is_square = matrix.shape[0] == matrix.shape[1]
    if not is_square or matrix.diagonal().any():
        _refuse_attributes(source, found.column_names or [], matrix)
    if ends_in_total(matrix) or ends_in_total(matrix.T):
        raise ValueError(f"The last row or column of {source} is the total of the others. Remove it.")
    is_blank = np.isnan(matrix)
    if not is_blank.any():
        return
    if is_square and len(matrix) > 2:
        above = np.triu(np.ones(matrix.shape, bool), 1)
        if is_blank[above].all() or is_blank[above.T].all() or is_blank.diagonal().all():
            raise ValueError(
                f"A whole triangle or the diagonal of {source} is blank, so its blank cells may not be unreachable. "
                "Fill them in, with inf where there is no way."
            )
    matrix[is_blank] = np.inf
    found.form += f", {counted(int(is_blank.sum()), 'blank cell')} unreachable"


def _refuse_attributes(source: Source, titles: list[str], matrix: Array) -> None:
    """Columns that describe the rows would be taken for sites."""

    def cells(place: int) -> list[str]:
        return list(map(str, matrix[:SAMPLE_ROWS, place]))

    before = Column("", list)  # so that no site is judged as a first column would be
    columns = [Column(title, partial(cells, place), before, is_in_file=False) for place, title in enumerate(titles)]
    for column in columns:
        if column.is_a(Role.IDENTIFIER) and not column.is_a(Role.SITE) and roles.distinct_names(column):
            raise ValueError(
                f"Column {column.name!r} of {source} would be taken for a site. If it names the rows, make it the "
                "first column, or leave it out with --exclude. If it is a site, rename it."
            )
    if weights := [titles[place] for place in roles.having(columns, Role.WEIGHT)]:
        raise ValueError(
            f"Column {weights[0]!r} of {source} would be taken for a site. Pass --weights {weights[0]} if it weights "
            f"the rows, or --exclude {weights[0]}. If it is a site, rename it."
        )
    if degrees := [titles[place] for place in roles.named_degrees(columns)]:
        raise ValueError(f"Coordinates in {source} would be taken for sites. Pass --exclude {','.join(degrees)}.")
