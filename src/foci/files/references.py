"""Options that refer to points: each takes a column of the data or a file of its own."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from foci.arrays import Array, Floats, Ints
from foci.files import selection
from foci.files.array_files import load_array
from foci.files.dataset import Dataset
from foci.files.layout import ends_in_total
from foci.files.names import Names
from foci.files.options import ReadOptions
from foci.files.source import ARRAYS, WORKBOOKS, Source, format_suffix
from foci.files.table import Table, plain_name
from foci.files.tables import read_table
from foci.files.wording import counted, listed

NAME_HEADERS = ("center", "center_row", "centre", "id", "name", "node", "site", "row")
WEIGHT_HEADERS = ("weight", "weights", "demand", "population")
LABEL_HEADERS = ("cluster", "label", "labels")


def _side_source(source: Source, reference: str, option: str, points: Names) -> Source:
    """Another file, taken to share the data's encoding and decimal mark."""
    if not Path(reference).exists():
        raise ValueError(
            f"{option}: {reference!r} is neither a file nor a column of {source}. {points.table.describe_columns()}"
        )
    decimal_comma = source.options.decimal_comma and format_suffix(Path(reference)) not in WORKBOOKS
    options = ReadOptions(encoding=source.options.encoding, decimal_comma=decimal_comma)
    return Source(Path(reference), options, source.workspace)


def _read(side: Source, header: bool | None) -> Table:
    table = read_table(replace(side, options=replace(side.options, header=header)))
    table.is_side_file = True
    return table


def _side_table(side: Source, points: Names) -> Table:
    """Its first row is data if it begins with the name of a point, whatever else it may look like."""
    bare = _read(side, False)
    if bare.has_header is None or bare.cell(0, 0) in points:
        return bare
    first = plain_name(bare.cell(0, 0))
    is_known = first in (plain_name(points.title), *NAME_HEADERS, *WEIGHT_HEADERS, *LABEL_HEADERS)
    if len(bare.names) == 1 and not is_known:
        return bare  # a misspelt first name must be reported, not taken for a header
    return _read(
        side, True if is_known and (len(bare.names) == 1 or bare.cell(min(1, len(bare) - 1), 0) in points) else None
    )


def _column_named(table: Table, headers: tuple[str, ...]) -> int | None:
    names = [plain_name(name) for name in table.names]
    return next((names.index(header) for header in map(plain_name, headers) if header in names), None)


def _texts(table: Table, column: int) -> list[str]:
    return table.arrays([table.text(column)])[0].tolist()


def _per_point(
    source: Source, reference: str, option: str, points: Names, headers: tuple[str, ...]
) -> tuple[Table, int, Ints]:
    """The table and column that hold a value for some of the points, and which point each row is about."""
    in_order = np.arange(len(points.table))
    if (column := points.table.find(reference)) is not None:
        return points.table, column, in_order
    side = _side_source(source, reference, option, points)
    if side.suffix in ARRAYS:
        table = Table.of(side.workspace, [option[2:]], [np.ravel(load_array(side)[0])], reference)
    else:
        table = _side_table(side, points)
    width = len(table.names)
    column = _column_named(table, headers)
    if column is None and width > 2:
        raise ValueError(f"{option}: {reference} must have one or two columns, or one named {headers[0]!r}.")
    column = width - 1 if column is None else column
    key = _column_named(table, (points.title,)) if width > 2 else 1 - column if width == 2 else None
    if key is not None:
        names = _texts(table, key)
        if len(names) != len(in_order) or names != [name.strip() for name in points.at(in_order)]:
            return table, column, points.find(names, option)
    if len(table) != len(in_order):
        raise ValueError(
            f"{option}: {reference} has {counted(len(table), 'row')} for {counted(len(in_order), 'point')}. "
            f"Give one row a point, or add a column {points.title!r} that says which point each row is about."
        )
    return table, column, in_order


def read_weights(source: Source, points: Names, notes: list[str]) -> Floats | None:
    if source.options.weights is None:
        return None
    table, column, rows = _per_point(source, source.options.weights, "--weights", points, WEIGHT_HEADERS)
    given = table.numbers([column])
    table.require(given >= 0, [column], "is negative, and no weight can be.")
    if not given.any():
        raise ValueError(f"--weights: every weight in column {table.title(column)!r} of {table.label} is zero.")
    weights = np.zeros(len(points.table))
    weights[rows] = given[:, 0]
    if unlisted := len(weights) - len(rows):
        notes.append(f"{table.label} leaves out {counted(unlisted, 'point')}: each has weight 0.")
    return weights


def read_labels(source: Source, dataset: Dataset, reference: str) -> tuple[Ints, list[str]]:
    """Each point's cluster as a number from 0, and what each cluster is called."""
    table, column, rows = _per_point(source, reference, "--labels", dataset.points, LABEL_HEADERS)
    if len(rows) < len(dataset.rows):
        unlisted = np.setdiff1d(np.arange(len(dataset.rows)), rows)
        raise ValueError(f"--labels: {table.label} gives no cluster for {listed(dataset.points.at(unlisted[:11]))}.")
    (cells,) = table.arrays([table.text(column)])
    table.require(cells != "", [column], "names no cluster.")
    order = f"GROUP BY name ORDER BY min({table.number(column)}), name"
    names = [name for (name,) in table.select(f"{table.text(column)} AS name", order)]
    numbers = {name: number for number, name in enumerate(names)}
    labels = np.empty(len(rows), np.int64)
    labels[rows] = np.fromiter(map(numbers.__getitem__, cells), np.int64, len(cells))
    return labels, names


@dataclass(frozen=True)
class Sites:
    """Where centres are or may be."""

    names: Names
    indices: Ints
    """Their rows in `names`."""
    values: Array | None = None
    """Their features in the file's units, where they were given as rows and so are no points of the data."""


def read_sites(source: Source, dataset: Dataset, reference: str, option: str, known: Names) -> Sites:
    """A yes/no column, or a file of rows with the data's features, or a file of names out of `known`."""
    if (column := dataset.rows.find(reference)) is not None and len(dataset.rows.names) > 1:
        return Sites(dataset.points, np.flatnonzero(dataset.rows.flags([column], blank_is_no=True)))
    side = _side_source(source, reference, option, dataset.points)
    if side.suffix in ARRAYS:
        values = load_array(side)[0]
        if dataset.values is None or values.shape[1:] != dataset.values.shape[1:]:
            raise ValueError(f"{option}: {reference} must hold rows of the data's features. Or list names in text.")
        return Sites(Names.numbered(side.workspace, "row", len(values), reference), np.arange(len(values)), values)
    if dataset.values is not None and (rows := _read_rows(side, dataset, known)):
        return rows
    table = _side_table(side, known)
    column = 0 if len(table.names) == 1 else _column_named(table, (known.title, *NAME_HEADERS))
    if column is None:
        wanted = f", or the columns {listed(dataset.feature_names)}" if dataset.values is not None else ""
        raise ValueError(f"{option}: {reference} needs a column {known.title!r}{wanted}. {table.describe_columns()}")
    return Sites(known, known.find(_texts(table, column), option))


def _read_rows(side: Source, dataset: Dataset, known: Names) -> Sites | None:
    assert dataset.values is not None
    try:
        table = _read(side, None)
    except ValueError:
        return None  # a list of names need not read as a table with a header; its reader reports any real fault
    width = len(dataset.feature_names)
    if table.has_header is False:
        features = list(range(width)) if len(table.names) == width > 1 else []
    else:
        features = [column for name in dataset.feature_names if (column := _column_named(table, (name,))) is not None]
    if len(features) != width:
        return None
    is_bits = dataset.values.dtype == bool
    values = table.flags(features, blank_is_no=False) if is_bits else table.numbers(features)
    if not is_bits:
        table.check_range(features, values, dataset.space.metric)
        if ends_in_total(values):
            raise ValueError(f"The last row of {side} is the total of the others. Remove it.")
    identifier = _column_named(table, (known.title, *NAME_HEADERS))
    if identifier is None or not table.cell(0, identifier):
        identifier = selection.find_identifier(table, [c for c in range(len(table.names)) if c not in features], {})
    return Sites(Names(table, identifier), np.arange(len(table)), values)
