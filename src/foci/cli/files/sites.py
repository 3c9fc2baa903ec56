"""Options that say where centres are or may be: a yes/no column, a file of names, or a file of rows."""

from dataclasses import dataclass

import numpy as np

import foci
from foci._support.arrays import Array, Ints
from foci._support.text import listed
from foci.cli.files.array_files import load_array
from foci.cli.files.binary import read_fingerprints
from foci.cli.files.cells import NO, YES
from foci.cli.files.dataset import Dataset
from foci.cli.files.names import Names
from foci.cli.files.selection import columns_of, find_features, find_identifier
from foci.cli.files.side_files import CENTER_HEADERS, Key, find_key, read_listing, read_side, side_source
from foci.cli.files.source import ARRAYS, Source
from foci.cli.files.table import Table
from foci.cli.files.totals import ends_in_total
from foci.spaces.inputs import roles
from foci.spaces.inputs.roles import Role

_PLACE_ROLES = (Role.LATITUDE, Role.LONGITUDE, Role.X, Role.Y, Role.GEOMETRY)
_OWN_OUTPUT = {"cluster", "rows", "cost"}  # columns of --centers-out


@dataclass(frozen=True)
class Sites:
    """Where centres are or may be."""

    names: Names
    indices: Ints
    """Their rows in `names`."""
    values: Array | None = None
    """Their features in the file's units, where they were given as rows and so are no points of the data."""
    origin: str = ""
    """Where they come from and how they were matched, for the summary."""


def read_sites(source: Source, dataset: Dataset, reference: str, option: str, known: list[Names]) -> Sites:
    """A file of names is matched to the first of `known` that has any of them."""
    if (column := dataset.rows.find(reference)) is not None and len(dataset.rows.names) > 1:
        marked = np.flatnonzero(dataset.rows.flags([column], blank_is_no=True))
        return Sites(dataset.points, marked, origin=f"marked in column {dataset.rows.title(column)}")
    side = side_source(source, reference, option, dataset.points)
    if side.suffix == ".fps":
        return _fingerprints(side, dataset, option)
    if side.suffix in ARRAYS:
        return _array_rows(side, dataset, option)
    if dataset.values is not None and (rows := _table_rows(side, dataset, option, known[0])):
        return rows
    listings = [_listing(side, dataset, option, names) for names in known]
    key, names = next(((key, names) for key, names in listings if key.cells[0] in key.names), listings[0])
    _refuse_places_of_their_own(key, dataset, option)
    _refuse_marks(key.table, [key.column], option)
    return Sites(names, key.rows(option), origin=f"from {side}, {key}{_not_used(key.table, [key.column])}")


def _listing(side: Source, dataset: Dataset, option: str, known: Names) -> tuple[Key, Names]:
    table = read_listing(side, known)
    titles = [roles.words_of(name) for name in table.names]
    centers = [place for place, title in enumerate(titles) if title in CENTER_HEADERS]
    is_own_output = centers and roles.words_of(known.title) not in titles
    key = find_key(table, known, centers[:1] if is_own_output else list(range(len(titles))), option)
    if key is None:
        wanted = f", or the columns {listed(dataset.feature_names)}" if dataset.values is not None else ""
        raise ValueError(f"{option}: {side} needs a column {known.title!r}{wanted}. {table.describe_columns()}")
    return key, known


def _not_used(table: Table, used: list[int]) -> str:
    unused = [table.title(place) for place in range(len(table.names)) if place not in used]
    return f"; not used: {listed(unused)}" if unused else ""


def _refuse_marks(table: Table, used: list[int], option: str) -> None:
    """A column of yes and no may say which of the rows are meant."""
    if _OWN_OUTPUT.issubset(table.names):
        return
    for place, column in enumerate(columns_of(table)):
        cells = {cell.lower() for cell in column.cells}
        has_blanks = len(column.cells) < min(len(table), roles.SAMPLE_ROWS)
        says_yes, says_no = cells & {*YES, "1"}, cells & {*NO, "0"}
        if place not in used and cells == says_yes | says_no and says_yes and (says_no or has_blanks):
            raise ValueError(
                f"{option}: every row of {table.label} would be taken, but its column {table.title(place)!r} marks "
                "only some. Keep just the rows that are meant, or remove that column."
            )


def _refuse_places_of_their_own(key: Key, dataset: Dataset, option: str) -> None:
    """A file may hold places of its own, whose names only happen to be those of some points."""
    table, features = key.table, dataset.feature_names
    columns = columns_of(table)
    others = [place for place in range(len(columns)) if place != key.column]
    places = [place for place in others if columns[place].is_a(*_PLACE_ROLES)]
    are_names_numbers = bool(columns[key.column].numbers)
    if _OWN_OUTPUT.issubset(table.names) and not places:
        return
    if dataset.values is None:
        is_network = dataset.space.metric == "path"
        if is_network and places and are_names_numbers and not key.is_named_alike:
            raise ValueError(
                f"{option}: {table.label} has coordinates, but the data has none. If its column {key.title!r} "
                f"names nodes of the network, call that column {key.names.title!r}."
            )
        return
    if len(features) == 1 and table.has_header is False and are_names_numbers and key.names.column is None:
        raise ValueError(
            f"{option}: the numbers in {table.label} could be values of {features[0]!r}, or row numbers. "
            f"Put a line above them that says {features[0]} or row."
        )
    numbers = [p for p in others if (table.is_list(p) or columns[p].numbers) and not columns[p].why_no_feature]
    has_some_features = any(place in others for place in find_features(table, features, dataset.space.metric))
    names_other_things = bool(others) and not key.is_named_alike and columns[key.column].is_a(Role.SITE)
    if has_some_features or places or (are_names_numbers and (len(numbers) >= len(features) or names_other_things)):
        raise ValueError(
            f"{option}: {table.label} has {listed([table.title(place) for place in others])}, but not all of the "
            f"data's features. If its rows are places of their own, give it the columns {listed(features)}. "
            f"If they name points of the data, keep only its column {table.title(key.column)!r}."
        )


def _table_rows(side: Source, dataset: Dataset, option: str, known: Names) -> Sites | None:
    """None unless the file has all the data's features."""
    assert dataset.values is not None
    try:
        table = read_side(side)
    except ValueError:
        return None  # a list of names need not read as a table with a header; its reader reports any real fault
    width, metric = len(dataset.feature_names), dataset.space.metric
    if table.has_header is False:
        if not len(table.names) == width > 1:
            return None
        _refuse_unnamed_order(side, dataset, option)
        features = list(range(width))
    else:
        found = find_features(table, dataset.feature_names, metric)
        if None in found:
            return None
        features = [place for place in dict.fromkeys(found) if place is not None]

    if dataset.values.dtype == bool:
        values = table.flags(features, blank_is_no=False)
    else:
        values = table.numbers(features)
        table.check_range(features, values, metric)
        if ends_in_total(values):
            raise ValueError(f"The last row of {side} is the total of the others. Remove it.")
    if values.shape[1] != width:
        raise ValueError(f"{option}: {side} has {values.shape[1]:,} features, but the data has {width:,}.")
    name_column = _name_column(table, features, known)
    if option != "--candidates":  # among candidates, a yes or no mostly tells which of them exist today
        _refuse_marks(table, features, option)
    unused = _not_used(table, features if name_column is None else [*features, name_column])
    origin = f"from {side}, by coordinates ({listed([table.title(place) for place in features], 4)}){unused}"
    return Sites(Names(table, name_column), np.arange(len(table)), values, origin)


def _name_column(table: Table, features: list[int], known: Names) -> int | None:
    columns = columns_of(table)
    others = [place for place in range(len(columns)) if place not in features and columns[place].cells]
    for title in (roles.words_of(known.title), *CENTER_HEADERS, "id", "name"):
        for place in others:
            if roles.words_of(columns[place].name) == title:
                return place
    return find_identifier(table, columns, others)


def _refuse_unnamed_order(side: Source, dataset: Dataset, option: str) -> None:
    features = dataset.selection.features if dataset.selection else []
    if features != sorted(features):
        raise ValueError(
            f"{option}: {side} does not name its columns, and the data's are used in another order than its file's. "
            f"Give a table with a header that names {listed(dataset.feature_names)}."
        )


def _array_rows(side: Source, dataset: Dataset, option: str) -> Sites:
    values = load_array(side)[0]
    if dataset.values is None or values.shape[1:] != dataset.values.shape[1:]:
        raise ValueError(f"{option}: {side} must hold rows of the data's features. Or list names in text.")
    _refuse_unnamed_order(side, dataset, option)
    names = Names.numbered(side.workspace, "row", len(values), str(side))
    return Sites(names, np.arange(len(values)), values, f"from {side}, by coordinates")


def _fingerprints(side: Source, dataset: Dataset, option: str) -> Sites:
    space = dataset.space
    packed, n_bits, names = read_fingerprints(side)
    if not isinstance(space, foci.Bits) or space.categories:
        raise ValueError(f"{option}: {side} holds fingerprints, but the data does not.")
    if n_bits != space.table.width:
        raise ValueError(f"{option}: {side} has fingerprints of {n_bits:,} bits, and the data {space.table.width:,}.")
    values = packed if dataset.is_packed else np.unpackbits(packed, axis=1, count=n_bits).astype(bool)
    return Sites(names, np.arange(len(values)), values, f"from {side}, by their bits")
