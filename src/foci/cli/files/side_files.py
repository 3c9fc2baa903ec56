"""A file that an option names, and the column by which its rows refer to the data's."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from foci._support.arrays import Ints
from foci.cli.files.layout import heads_names
from foci.cli.files.names import Names
from foci.cli.files.options import ReadOptions
from foci.cli.files.selection import columns_of
from foci.cli.files.source import ARRAYS, PARQUET, WORKBOOKS, Source, format_suffix
from foci.cli.files.table import Table
from foci.cli.files.tables import read_table
from foci.spaces.inputs.roles import Column, Role, labels, text, words_of

CENTER_HEADERS = ("center", "centre", "center_row")
_NAMING_ROLES = (Role.IDENTIFIER, Role.ORIGIN, Role.SITE)


def side_source(source: Source, reference: str, option: str, points: Names) -> Source:
    """Another file, taken to be written as the data is: with its encoding, decimal mark and separator."""
    path, ours = Path(reference), source.options
    if not path.exists():
        raise ValueError(
            f"{option}: {reference!r} is neither a file nor a column of {source}. {points.table.describe_columns()}"
        )
    if format_suffix(path) in WORKBOOKS | PARQUET | ARRAYS:
        return Source(path, ReadOptions(), source.workspace)
    if format_suffix(path) == ".fps":
        return Source(path, ReadOptions(encoding=ours.encoding), source.workspace)
    options = ReadOptions(encoding=ours.encoding, decimal_comma=ours.decimal_comma, separator=ours.separator)
    side = Source(path, options, source.workspace)
    if ours.separator is None:
        return side
    # Files from different programs are often given together, so the data's separator holds only where it occurs.
    if str(side.given_separator()) in side.text_copy().read_text(encoding="utf-8"):
        return side
    return replace(side, options=replace(options, separator=None))


def read_side(side: Source, header: bool | None = None) -> Table:
    table = read_table(replace(side, options=replace(side.options, header=header)))
    table.is_side_file = True
    if table.decimal_comma and table.separator == "," and len(table.names) > 1:
        # The data's decimal comma would turn 48.137 into 48137 in a file that shows no such comma.
        cells = (cell for column in columns_of(table) for cell in column.cells)
        table.decimal_comma = any(re.fullmatch(r"[-+]?[\d.]+,\d+", cell) for cell in cells)
    return table


def read_listing(side: Source, known: Names) -> Table:
    """A table that names some of `known`. Its first row is data if it begins with such a name, whatever its look."""
    bare = read_side(side, header=False)
    title = bare.cell(0, 0)
    if bare.has_header is None or title in known:
        return bare
    below = [cell for (cell,) in bare.head(20, [0])[1:]]
    is_title = (
        words_of(title) in (words_of(known.title), *CENTER_HEADERS)
        or heads_names(title, below)
        or Column(title, lambda: below).is_a(Role.SITE, Role.WEIGHT, Role.LABEL)
    )
    if len(bare.names) == 1:
        # A misspelt first name must be reported, not taken for a header.
        return read_side(side, header=True) if is_title else bare
    return read_side(side, header=True if is_title and below and below[0] in known else None)


class Key(NamedTuple):
    """A side file's column of names, and the data's names that it holds."""

    table: Table
    column: int
    names: Names

    @property
    def cells(self) -> list[str]:
        return self.table.arrays([self.table.text(self.column)])[0].tolist()

    def rows(self, option: str) -> Ints:
        return self.names.find(self.cells, option)

    @property
    def title(self) -> str:
        return self.table.names[self.column].strip()

    @property
    def is_named_alike(self) -> bool:
        """Whether its title says that it holds the data's names, as `nearest_node` does of `node`."""
        return set(words_of(self.names.title).split("_")) <= set(words_of(self.title).split("_"))

    def __str__(self) -> str:
        is_numbered = self.names.column is None or self.names.title in ("row", "column")
        way = f"by {self.names.title} number" if is_numbered else "by id"
        if self.title and words_of(self.title) != words_of(self.names.title):
            return f"{way} ({self.title} as {self.names.title})"
        return way if is_numbered or words_of(self.names.title) == "id" else f"{way} ({self.names.title})"


def find_key(table: Table, known: Names, among: list[int], option: str) -> Key | None:
    """The column that names rows of `known`. If two could, it asks."""
    columns = columns_of(table)
    for place in among:
        if words_of(columns[place].name) == words_of(known.title):
            return Key(table, place, known)
    keys = _keys_by_shared_title(table, columns, known, among)
    if len(among) == 1:
        return keys[0] if keys else Key(table, among[0], known)
    if not keys:
        # A blank title heads the file's own row numbers.
        titled = [Key(table, place, known) for place in among if columns[place].name.strip()]
        keys = [key for key in titled if key.is_named_alike and labels(columns[key.column])]
        keys = keys or [key for key in titled if columns[key.column].may_be(*_NAMING_ROLES)]
        keys = [key for key in keys if table.is_distinct(key.column)]
    fitting = [key for key in keys if key.cells[0] in key.names]
    if len({tuple(key.rows(option)) for key in fitting if key.names.has_all(key.cells)}) > 1:
        titles = " or ".join(key.title for key in fitting)
        raise ValueError(
            f"{option}: {titles} in {table.label} could name the {known.title}. Call that one {known.title}."
        )
    return next((key for key in fitting if key.names.has_all(key.cells)), keys[0] if keys else None)


def _keys_by_shared_title(table: Table, columns: list[Column], known: Names, among: list[int]) -> list[Key]:
    """Columns that the data has too, besides its identifier."""
    if table.has_header is False:
        return []
    ours = {words_of(column.name): (place, column) for place, column in enumerate(columns_of(known.table))}
    keys = []
    for place in among:
        title = words_of(columns[place].name)
        if not title or title not in ours:
            continue
        our_place, our_column = ours[title]
        holds_names = text(our_column) or our_column.is_a(Role.IDENTIFIER, Role.CODE)
        if len(among) == 1 or (holds_names and table.is_distinct(place) and known.table.is_distinct(our_place)):
            keys.append(Key(table, place, Names(known.table, our_place)))
    return keys
