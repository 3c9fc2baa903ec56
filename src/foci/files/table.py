"""A table held by DuckDB, with its cells as the file had them.

Columns are c0, c1, ... in SQL and values are bound as parameters, so that no text of the user's is part of a query.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from foci.arrays import Array, Floats
from foci.files.cells import NO, YES
from foci.files.wording import listed, quoted
from foci.files.workspace import Workspace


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
    decimal_comma: bool = False
    hint: str = ""
    """Added to a refusal, where the file may have been split at the wrong character."""
    is_side_file: bool = False
    """Whether an option named it. Options that skip rows apply to the data alone."""
    title_rows: int = 0
    skipped_rows: list[int] = field(default_factory=list)
    numeric: set[int] = field(default_factory=set)
    """The columns found to hold nothing but numbers."""
    stored_as: dict[int, str] = field(default_factory=dict)
    """The columns whose stored type says what they are: "date", "duration", or "index" for a data frame's index."""

    def __post_init__(self) -> None:
        self._length = self.select("count(*)")[0][0]
        self.types = [row[1] for row in self.workspace.query(f"DESCRIBE {self.relation}")]

    def __len__(self) -> int:
        return self._length

    @classmethod
    def of(cls, workspace: Workspace, names: Sequence[str], columns: Sequence[Array], label: str = "") -> "Table":
        relation = workspace.new_name()
        # DuckDB would turn NumPy's own strings into an enumeration.
        arrays = [column.astype(object) if column.dtype.kind in "UT" else column for column in columns]
        workspace.database.register("arrays", {f"c{place}": array for place, array in enumerate(arrays)})
        workspace.query(f"CREATE TABLE {relation} AS FROM arrays")
        workspace.database.unregister("arrays")
        return cls(workspace, relation, list(names), label)

    def select(self, expressions: str, rest: str = "", *parameters: Any) -> list[tuple[Any, ...]]:
        return self.workspace.query(f"SELECT {expressions} FROM {self.relation} {rest}", *parameters)

    def arrays(self, expressions: Sequence[str]) -> list[Array]:
        columns = ", ".join(f"{expression} AS a{place}" for place, expression in enumerate(expressions))
        return list(self.workspace.database.execute(f"SELECT {columns} FROM {self.relation}").fetchnumpy().values())

    def head(self, rows: int, columns: Sequence[int]) -> list[tuple[str, ...]]:
        return self.select(", ".join(self.text(column) for column in columns), f"LIMIT {rows}")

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
        return f"{self.relation}.c{column}"

    def text(self, column: int) -> str:
        """SQL for a cell as text, without the spaces around it."""
        return f"trim(coalesce(c{column}::VARCHAR, ''))"

    def word(self, column: int) -> str:
        """SQL for a cell as a name to compare: é is one letter, however it was typed."""
        return f"nfc_normalize({self.text(column)})"

    def number(self, column: int) -> str:
        """SQL for a cell as a number, or NULL."""
        cell = self.raw(column)
        if self.decimal_comma:
            # The point of 1.234 now separates thousands, or is a mistake: it must not be read as a decimal mark.
            return f"try_cast(replace(replace({cell}, '.', '#'), ',', '.') AS DOUBLE)"
        return f"try_cast({cell} AS DOUBLE)"

    def is_list(self, column: int) -> bool:
        return bool(re.fullmatch(r"(FLOAT|DOUBLE|U?[A-Z]*INT(EGER)?)\[\d*\]", self.types[column]))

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
        values = np.stack(self.arrays([f"coalesce({self.number(c)}, 'nan'::DOUBLE)" for c in columns]), axis=1)
        if not np.isfinite(values).all():
            is_bad = ~np.isfinite(values)
            row, place = (int(index) for index in np.argwhere(is_bad)[0])
            advice = self._advice(row, columns[place], bool(is_bad[row].all()), remedy)
            raise self.refuse(row, columns[place], f"is not a finite number. {advice}{self.hint}")
        self.numeric.update(columns)
        return values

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

    def _lists(self, column: int) -> Floats:
        (lengths,) = self.arrays([f"coalesce(len(c{column}), 0)"])
        self.require(lengths == max(lengths[0], 1), [column], "is empty, or not as long as the first list.")
        (flat,) = self.arrays([f"coalesce(unnest(c{column})::DOUBLE, 'nan'::DOUBLE)"])
        values = flat.reshape(len(self), -1)
        self.require(np.isfinite(values).all(axis=1), [column], "holds something that is not a finite number.")
        return values

    def flags(self, columns: Sequence[int], blank_is_no: bool) -> Array:
        # Words cost far more to read than numbers, so only the columns that need it are read for them.
        codes = self.arrays(
            [f"CASE {self.number(c)} WHEN 0 THEN 0 WHEN 1 THEN 1 ELSE 2 END::UTINYINT" for c in columns]
        )
        no = (*NO, "") if blank_is_no else NO
        for place, column in enumerate(columns):
            if codes[place].max() < 2:
                self.numeric.add(column)
            else:
                word = f"lower({self.text(column)})"
                (words,) = self.arrays([f"CASE WHEN {word} IN {no} THEN 0 WHEN {word} IN {YES} THEN 1 ELSE 2 END"])
                codes[place] = np.minimum(codes[place], words.astype(np.uint8))
        values = np.stack(codes, axis=1)
        self.require(values < 2, columns, f"is not 0 or 1, yes or no, true or false.{self.hint}")
        return values.astype(bool)

    def is_distinct(self, column: int) -> bool:
        return self.select(f"count(DISTINCT c{column})")[0][0] == len(self)
