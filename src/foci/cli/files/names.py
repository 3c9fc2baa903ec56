"""What the rows of a table are called: by an identifier column, or else by their numbers from 1."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foci._support.arrays import Array, Ints
from foci._support.text import listed
from foci.cli.files.table import Table
from foci.cli.files.workspace import Workspace


@dataclass(frozen=True)
class Names:
    table: Table
    column: int | None

    @classmethod
    def of(cls, workspace: Workspace, title: str, names: Sequence[str] | Array, label: str) -> "Names":
        column = names if isinstance(names, np.ndarray) else np.array(names, object)
        return cls(Table.of(workspace, [title], [column], label), 0)

    @classmethod
    def numbered(cls, workspace: Workspace, title: str, count: int, label: str) -> "Names":
        return cls.of(workspace, title, np.arange(1, count + 1), label)

    @property
    def title(self) -> str:
        return "row" if self.column is None else self.table.title(self.column)

    @property
    def _sql(self) -> str:
        if self.column is not None:
            return f"coalesce({self.table.raw(self.column)}::VARCHAR, '')"
        number = "rowid"
        if self.table.skipped_rows:
            # The i-th skipped row lay above every row that now has a place of at least its own less i.
            places = [row - earlier for earlier, row in enumerate(self.table.skipped_rows)]
            number += "".join(f" + (rowid >= {place})::BIGINT" for place in places)
        return f"({number} + 1)::VARCHAR"

    def at(self, rows: Ints) -> list[str]:
        wanted = rows.tolist()
        found = dict(self.table.select(f"rowid, {self._sql}", "WHERE rowid IN (SELECT unnest(?::BIGINT[]))", wanted))
        return [found[row] for row in wanted]

    def all(self) -> Array:
        return self.table.arrays([self._sql])[0]

    def _rows_named(self, names: Sequence[str]) -> dict[str, list[int]]:
        spelt = {name: _spellings(name) for name in names}
        spellings = Table.of(
            self.table.workspace, ["name"], [np.array([s for pair in spelt.values() for s in pair], object)]
        )
        name = f"nfc_normalize(trim({self._sql}))"
        rows = defaultdict(list)
        for found, row in self.table.select(f"{name}, rowid", f"WHERE {name} IN (SELECT c0 FROM {spellings.relation})"):
            rows[found].append(row)
        return {name: sorted(rows[plain] or rows[unescaped]) for name, (plain, unescaped) in spelt.items()}

    def __contains__(self, name: str) -> bool:
        return bool(self._rows_named([name])[name])

    def has_all(self, names: Sequence[str]) -> bool:
        return all(self._rows_named(names).values())

    def find(self, names: Sequence[str], option: str) -> Ints:
        """The row of each name."""
        rows = self._rows_named(names)
        if unknown := [repr(name) for name, found in rows.items() if not found]:
            advice = "Check the spelling"
            if len(self.table.names) > 1:
                advice += ", or name the column of identifiers with --id"
            raise ValueError(f"{option}: no {self.title} in {self.table.label} is {listed(unknown)}. {advice}.")
        shared = [
            f"{name!r} (data rows {listed([self.table.row_number(row) for row in found])})"
            for name, found in rows.items()
            if len(found) > 1
        ]
        if shared:
            raise ValueError(
                f"{option}: several rows of {self.table.label} share the {self.title} {listed(shared)}. "
                "Name a column that tells them apart with --id."
            )
        if len(rows) < len(names):
            repeated = [repr(name) for name, times in Counter(names).items() if times > 1]
            raise ValueError(f"{option} names {listed(repeated)} more than once.")
        return np.array([rows[name][0] for name in names], np.int64)


def _spellings(name: str) -> tuple[str, str]:
    """Our own CSV files put an apostrophe before what a spreadsheet would run as a formula."""
    plain = unicodedata.normalize("NFC", name)
    return plain, plain.removeprefix("'")
