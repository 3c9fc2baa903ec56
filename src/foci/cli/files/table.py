"""A table held by DuckDB, with its cells as the file had them.

Columns are c0, c1, ... in SQL and values are bound as parameters, so that no text of the user's is part of a query.
A short, wide table has no such column for most of its cells, so SQL for a cell comes from `Table.raw` and its kin.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from foci._support.arrays import Array, Floats
from foci._support.text import listed, quoted
from foci.cli.files.cells import NO, YES
from foci.cli.files.packing import batches, store_arrays
from foci.cli.files.workspace import Workspace

GROUPED_NUMBER = r"\s*[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?\s*"
POINT_NUMBER = r"\s*[-+]?(\d+\.\d*|\.\d+)([eE][-+]?\d+)?\s*"
_PLAIN, _MAY_BE_GROUPED, _DECIMAL = range(3)
_NOT_A_FLAG = 2
_GLANCED_ROWS = 20


def point_question(cell: str) -> str:
    return (
        f"may be {cell.replace('.', '')} or {float(cell):g}, since every point in the file has three digits after it. "
        "Pass --decimal-comma if points separate thousands, or --decimal-point if they mark decimals."
    )


def plain_name(name: str) -> str:
    """A column's name without what people vary: case, spaces and punctuation between words."""
    return re.sub(r"[\s_.-]+", "_", unicodedata.normalize("NFKC", name).casefold().strip())


@dataclass
class Table:
    workspace: Workspace
    relation: str
    names: list[str]
    label: str
    """What messages call it."""
    has_header: bool | None = None
    """None for a format that leaves no choice."""
    separator: str = ","
    decimal_comma: bool | None = False
    """None for text whose decimal mark was not given: a point is taken for one, unless that is in doubt."""
    hint: str = ""
    """Added to a refusal, where the file may have been split at the wrong character."""
    is_side_file: bool = False
    """Whether an option named it. Options that skip rows apply to the data alone."""
    title_rows: int = 0
    skipped_rows: list[int] = field(default_factory=list)
    numeric: set[int] = field(default_factory=set)
    """The columns found to hold nothing but numbers."""
    stored_as: dict[int, str] = field(default_factory=dict)
    """The columns whose stored type says what they are: "date", "duration", "category" or a data frame's "index"."""
    packed: dict[int, int] = field(default_factory=dict)
    """For a short, wide table, the place of most columns in the list `cells`."""
    recoded: set[int] = field(default_factory=set)
    """The columns held as text that Parquet stores otherwise. Their stored values are in stored0, stored1, ..."""
    arrow_schema: bytes = b""
    """That of a Parquet file."""

    def __post_init__(self) -> None:
        self._length = self.select("count(*)")[0][0]
        held = {row[0]: row[1] for row in self.workspace.query(f"DESCRIBE {self.relation}")}
        self.types: list[str] = [
            held["cells"].removesuffix("[]") if column in self.packed else held[f"c{column}"]
            for column in range(len(self.names))
        ]

    def __len__(self) -> int:
        return self._length

    @classmethod
    def of(cls, workspace: Workspace, names: Sequence[str], columns: Sequence[Array], label: str = "") -> "Table":
        relation, packed = store_arrays(workspace, columns)
        return cls(workspace, relation, list(names), label, packed=packed)

    def select(self, expressions: str, rest: str = "", *parameters: Any) -> list[tuple[Any, ...]]:
        return self.workspace.query(f"SELECT {expressions} FROM {self.relation} {rest}", *parameters)

    def arrays(self, expressions: Sequence[str], rows: int | None = None) -> list[Array]:
        source = self.relation if rows is None else f"(FROM {self.relation} LIMIT {rows}) AS {self.relation}"
        arrays: list[Array] = []
        for batch in batches(expressions):
            columns = ", ".join(f"{expression} AS a{place}" for place, expression in enumerate(batch))
            arrays += self.workspace.database.execute(f"SELECT {columns} FROM {source}").fetchnumpy().values()
        return arrays

    def each(self, columns: Sequence[int], sql: Callable[[str], str], rows: int | None = None) -> list[Array]:
        """One expression for each of many columns. `sql` turns the SQL for a raw cell into that expression."""
        loose = [column for column in columns if column not in self.packed]
        found = dict(zip(loose, self.arrays([sql(self.raw(column)) for column in loose], rows), strict=True))
        if packed := [column for column in columns if column in self.packed]:
            places = ",".join(str(self.packed[column]) for column in packed)
            cells = f"list_select(cells, '[{places}]'::BIGINT[])"
            (flat,) = self.arrays([f"unnest(list_transform({cells}, lambda cell: {sql('cell')}))"], rows)
            found |= zip(packed, flat.reshape(-1, len(packed)).T, strict=True)
        return [found[column] for column in columns]

    def head(self, rows: int, columns: Sequence[int]) -> list[tuple[str, ...]]:
        return list(zip(*(cells.tolist() for cells in self.each(columns, _text, rows)), strict=True))

    def without_rows(self, rows: list[int]) -> None:
        kept = self.workspace.new_name()
        self.workspace.query(f"CREATE TABLE {kept} AS FROM {self.relation} WHERE NOT list_contains(?, rowid)", rows)
        self.relation, self.skipped_rows, self._length = kept, sorted(rows), len(self) - len(rows)

    # Columns by name

    def title(self, column: int) -> str:
        return self.names[column].strip() or f"column{column + 1}"

    def find(self, wanted: str) -> int | None:
        """The column of this name, in any letter case, or else at this position from 1."""
        titles = [self.title(column) for column in range(len(self.names))]
        for spell in (str.strip, plain_name):
            matches = [column for column, title in enumerate(titles) if spell(title) == spell(wanted)]
            if len(matches) > 1:
                places = listed([column + 1 for column in matches])
                raise ValueError(f"Columns {places} of {self.label} are all named {wanted!r}. Give a position.")
            if matches:
                return matches[0]
        return int(wanted) - 1 if wanted.strip().isdecimal() and 1 <= int(wanted) <= len(titles) else None

    def column(self, wanted: str, option: str) -> int:
        found = self.find(wanted)
        if found is None:
            raise ValueError(f"{option}: {self.label} has no column {wanted!r}. {self.describe_columns()}")
        return found

    def columns(self, wanted: str, option: str) -> list[int]:
        """Names, positions and ranges of positions, separated by commas."""
        found: list[int] = []
        for part in [wanted] if self.find(wanted) is not None else wanted.split(","):
            ends = re.fullmatch(r"\s*(\d+)-(\d+)\s*", part)
            if ends and self.find(part) is None and 1 <= int(ends[1]) <= int(ends[2]) <= len(self.names):
                found += range(int(ends[1]) - 1, int(ends[2]))
            else:
                found.append(self.column(part, option))
        if len(set(found)) < len(found):
            raise ValueError(f"{option} names a column twice: {wanted}.")
        return found

    def describe_columns(self) -> str:
        return f"Its columns are {listed([self.title(column) for column in range(len(self.names))], 20)}.{self.hint}"

    # Cells

    def raw(self, column: int) -> str:
        if column in self.packed:
            return f"{self.relation}.cells[{self.packed[column]}]"
        return f"{self.relation}.c{column}"

    def text(self, column: int) -> str:
        """SQL for a cell as text, without the spaces around it."""
        return _text(self.raw(column))

    def word(self, column: int) -> str:
        """SQL for a cell as a name to compare: é is one letter, however it was typed."""
        return f"nfc_normalize({self.text(column)})"

    def number(self, column: int) -> str:
        """SQL for a cell as a number, or NULL."""
        return self.as_number(self.raw(column))

    def as_number(self, cell: str) -> str:
        if not self.decimal_comma:
            return f"try_cast({cell} AS DOUBLE)"
        # A point separates thousands or is a mistake: it must not be read as a decimal mark.
        ungrouped = f"CASE WHEN regexp_full_match({cell}, '{GROUPED_NUMBER}') THEN replace({cell}, '.', '') END"
        digits = f"CASE WHEN contains({cell}, '.') THEN {ungrouped} ELSE {cell} END"
        return f"try_cast(replace({digits}, ',', '.') AS DOUBLE)"

    def is_list(self, column: int) -> bool:
        return bool(re.fullmatch(r"(FLOAT|DOUBLE|BOOLEAN|U?[A-Z]*INT(EGER)?)\[\d*\]", self.types[column]))

    def cell(self, row: int, column: int) -> str:
        return self.select(self.text(column), "WHERE rowid = ?", row)[0][0]

    def row_number(self, row: int) -> int:
        """Counts from 1 below the header, with the rows that were skipped."""
        for skipped in self.skipped_rows:
            row += skipped <= row
        return row + 1

    def refuse(self, row: int, column: int, fault: str) -> ValueError:
        cell = self.cell(row, column)
        return ValueError(
            f"{self.label}, data row {self.row_number(row)}, column {self.title(column)!r}: "
            f"{quoted(cell) if cell else 'a blank cell'} {fault}"
        )

    def require(self, is_valid: Array | np.bool_, columns: Sequence[int], fault: str) -> None:
        """Refuses the first cell that is not valid."""
        if not is_valid.all():
            row, place = np.argwhere(~is_valid.reshape(len(self), -1))[0]
            raise self.refuse(int(row), columns[place], fault)

    def numbers(self, columns: Sequence[int], remedy: str = "") -> Floats:
        """The columns as finite numbers. A column of equally long lists, such as embeddings, counts as many."""
        if any(self.is_list(column) for column in columns):
            return np.hstack([self._lists(c) if self.is_list(c) else self.numbers([c], remedy) for c in columns])
        values = np.stack(self.each(columns, lambda cell: f"coalesce({self.as_number(cell)}, 'nan'::DOUBLE)"), axis=1)
        if not np.isfinite(values).all():
            is_bad = ~np.isfinite(values)
            row, place = (int(index) for index in np.argwhere(is_bad)[0])
            advice = self._advice(row, columns[place], bool(is_bad[row].all()), remedy)
            raise self.refuse(row, columns[place], f"is not a finite number. {advice}{self.hint}")
        if self.decimal_comma is None and (doubtful := self.doubtful_point(columns)):
            raise self.refuse(*doubtful, point_question(self.cell(*doubtful)))
        self.numeric.update(columns)
        return values

    def doubtful_point(self, columns: Sequence[int]) -> tuple[int, int] | None:
        """The row and column of a 1.200 that may be 1200, unless another number shows a decimal point."""
        every = range(len(self.names))
        if self.separator == "," and len(every) > 1:
            return None
        if any(_DECIMAL in points for points in self.each(every, _point_kind, _GLANCED_ROWS)):
            return None
        points = np.stack(self.each(columns, _point_kind), axis=1)
        is_doubtful = points == _MAY_BE_GROUPED
        if self.separator != ";":
            # Programs often write three decimals, but then for whole numbers too. Semicolons go with decimal commas.
            is_doubtful &= (points == _PLAIN).any(axis=0)
        if not is_doubtful.any() or any(_DECIMAL in points for points in self.each(every, _point_kind)):
            return None
        row, place = (int(index) for index in np.argwhere(is_doubtful)[0])
        return row, columns[place]

    def check_range(self, features: list[int], values: Floats, metric: str) -> None:
        """The space checks these too, but cannot name the file's row and column."""
        if metric == "haversine":
            fault = "is no latitude. Are the columns swapped? Name them with --columns LATITUDE,LONGITUDE."
            self.require(np.abs(values[:, 0]) <= 90, features, fault)
        if metric == "cosine":
            self.require(values.any(axis=1), features, "begins a row of zeros, which has no direction under cosine.")

    def _advice(self, row: int, column: int, whole_row: bool, remedy: str) -> str:
        cell = self.cell(row, column)
        if re.fullmatch(r"[-+]?\d+,\d+([eE][-+]?\d+)?", cell) and not self.decimal_comma:
            return "If the comma is a decimal mark, pass --decimal-comma; if it separates thousands, remove it."
        if re.fullmatch(GROUPED_NUMBER, cell):
            return "If points separate thousands, pass --decimal-comma."
        if re.search(r"\d[,'\s]\d{3}|\.\d{3}[.,]", cell) or (self.decimal_comma and "." in cell):
            mark = "comma" if self.decimal_comma else "point"
            return f"Write numbers with a decimal {mark} and no thousands separators, or see --decimal-comma."
        if self.is_side_file:
            return "Write a plain number there, or remove the row."
        skip = f"--skip-rows {self.row_number(row)}"
        if whole_row and row == 0:
            names = " If it names the columns, pass --header." if self.has_header is False else ""
            return f"Mend it, or if the row holds units, leave it out with {skip}.{names}"
        return f"Write a plain number there, or leave the row out with {skip}{remedy}."

    def _list_items(self, column: int, sql: str) -> Array:
        """An expression of each `item` in a column of lists, one row a list."""
        (lengths,) = self.arrays([f"coalesce(len(c{column}), 0)"])
        self.require(lengths == max(lengths[0], 1), [column], "is empty, or not as long as the first list.")
        (flat,) = self.arrays([f"unnest(list_transform(c{column}, lambda item: {sql}))"])
        return flat.reshape(len(self), -1)

    def _lists(self, column: int) -> Floats:
        values = self._list_items(column, "coalesce(item::DOUBLE, 'nan'::DOUBLE)")
        self.require(np.isfinite(values).all(axis=1), [column], "holds something that is not a finite number.")
        return values

    def flags(self, columns: Sequence[int], blank_is_no: bool) -> Array:
        """The columns as yes or no. A column of equally long lists counts as many."""
        if any(self.is_list(column) for column in columns):
            return np.hstack(
                [self._flag_lists(c) if self.is_list(c) else self.flags([c], blank_is_no) for c in columns]
            )
        no = (*NO, "") if blank_is_no else NO

        def from_number(cell: str) -> str:
            return f"CASE {self.as_number(cell)} WHEN 0 THEN 0 WHEN 1 THEN 1 ELSE {_NOT_A_FLAG} END::UTINYINT"

        def from_word(cell: str) -> str:
            word = f"lower({_text(cell)})"
            return f"CASE WHEN {word} IN {no} THEN 0 WHEN {word} IN {YES} THEN 1 ELSE {_NOT_A_FLAG} END::UTINYINT"

        codes = dict(zip(columns, self.each(columns, from_number), strict=True))
        # Words cost far more to read than numbers, so only the columns that need it are read for them.
        worded = [column for column in columns if codes[column].max() == _NOT_A_FLAG]
        for column, words in zip(worded, self.each(worded, from_word), strict=True):
            codes[column] = np.minimum(codes[column], words)
        self.numeric.update(set(columns) - set(worded))
        values = np.stack([codes[column] for column in columns], axis=1)
        self.require(values != _NOT_A_FLAG, columns, f"is not 0 or 1, yes or no, true or false.{self.hint}")
        return values.astype(bool)

    def _flag_lists(self, column: int) -> Array:
        codes = self._list_items(
            column, f"CASE item::DOUBLE WHEN 0 THEN 0 WHEN 1 THEN 1 ELSE {_NOT_A_FLAG} END::UTINYINT"
        )
        self.require((codes != _NOT_A_FLAG).all(axis=1), [column], "holds something that is not 0 or 1.")
        return codes.astype(bool)

    def is_distinct(self, column: int) -> bool:
        return self.select(f"count(DISTINCT {self.raw(column)})")[0][0] == len(self)


def _text(cell: str) -> str:
    return f"trim(coalesce({cell}::VARCHAR, ''))"


def _point_kind(cell: str) -> str:
    return f"""CASE WHEN NOT contains({cell}, '.') THEN {_PLAIN}
        WHEN regexp_full_match({cell}, '{GROUPED_NUMBER}') THEN {_MAY_BE_GROUPED}
        WHEN regexp_full_match({cell}, '{POINT_NUMBER}') THEN {_DECIMAL} ELSE {_PLAIN} END::UTINYINT"""
