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
from foci.spaces.inputs.roles import Column, Role, text, words_of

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

    def __str__(self) -> str:
        if self.names.column is None or self.names.title in ("row", "column"):
            return f"by {self.names.title} number"
        return "by id" if words_of(self.names.title) == "id" else f"by id ({self.names.title})"


def find_key(table: Table, known: Names, among: list[int]) -> Key | None:
    """The column that names rows of `known`: the only one there is, or one named as theirs, or an identifier."""
    columns = columns_of(table)
    ours = {words_of(column.name): (place, column) for place, column in enumerate(columns_of(known.table))}
    ours.pop("", None)
    for place in among:
        if words_of(columns[place].name) == words_of(known.title):
            return Key(table, place, known)
    if table.has_header is not False:
        for place in among:
            our_place, our_column = ours.get(words_of(columns[place].name), (None, None))
            if our_column is None:
                continue
            is_name = text(our_column) or our_column.is_a(Role.IDENTIFIER, Role.CODE)
            if len(among) == 1 or (is_name and table.is_distinct(place)):
                return Key(table, place, Names(known.table, our_place))
    if len(among) == 1:
        return Key(table, among[0], known)
    named = [place for place in among if columns[place].is_a(*_NAMING_ROLES) and table.is_distinct(place)]
    titled = [place for place in named if columns[place].name.strip()]  # a blank title heads the file's own row numbers
    return Key(table, titled[0], known) if titled else None
