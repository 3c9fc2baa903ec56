"""One-hot encoding of categorical tables."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from foci._support.arrays import Ints
from foci.spaces.inputs.names import is_frame, is_missing, listing, require_columns
from foci.spaces.inputs.numbers import check_shape, is_sparse, refuse_cell

MISSING = "?"


@dataclass(frozen=True)
class Categories:
    levels: dict[Any, list[Any]]
    """Each column's levels, in the order of their bits."""
    keeps_missing: bool

    @classmethod
    def learn(cls, table: Any, missing: str) -> tuple[Categories, Any]:
        """The table's categories, and its bits."""
        if missing not in ("error", "category"):
            raise ValueError(f'`missing` is "error" or "category", not {missing!r}.')
        columns = _columns(table)
        levels = {name: sorted({_level(cell) for cell in set(cells)}, key=repr) for name, cells in columns.items()}
        categories = cls(levels, missing == "category")
        return categories, categories.encode(columns)

    @property
    def bit_names(self) -> list[str]:
        return [f"{name}={level}" for name, levels in self.levels.items() for level in levels]

    def describes(self, rows: Any) -> bool:
        """Whether `rows` is a table of categories, rather than of their bits."""
        if is_frame(rows):
            return list(rows.columns) != self.bit_names
        if isinstance(rows, Mapping):
            return True
        return not is_sparse(rows) and (
            np.shape(rows)[1:] != (len(self.bit_names),) or np.asarray(rows).dtype.kind in "OUS"
        )

    def encode(self, table: Any) -> Any:
        from scipy.sparse import csr_array

        columns, names = _columns(table), list(self.levels)
        if not is_frame(table) and not isinstance(table, Mapping):
            if len(columns) != len(names):
                raise ValueError(f"These rows have {len(columns)} columns, but the data has {len(names)}.")
            columns = dict(zip(names, columns.values(), strict=True))
        require_columns(names, columns)
        offsets = np.cumsum([0, *map(len, self.levels.values())])
        bits = np.column_stack([self._codes(name, columns[name]) for name in names]) + offsets[:-1]
        starts = np.arange(0, bits.size + 1, len(names))
        return csr_array((np.ones(bits.size, bool), bits.ravel(), starts), shape=(len(bits), offsets[-1]))

    def _codes(self, name: Any, cells: list[Any]) -> Ints:
        known = {level: code for code, level in enumerate(self.levels[name]) if self.keeps_missing or level != MISSING}
        code_of = {cell: known.get(_level(cell), -1) for cell in set(cells)}
        codes = np.fromiter(map(code_of.__getitem__, cells), np.int64, len(cells))
        if codes.min() < 0:
            row = int(codes.argmin())
            advice = f"The clustered data has only {listing(list(known))} there."
            if _level(cells[row]) == MISSING and not self.keeps_missing:
                advice = 'Fill it in, or pass missing="category" to keep such cells as a level.'
            refuse_cell((row, 0), repr(cells[row]), advice, [name])
        return codes


def _level(cell: Any) -> Any:
    if isinstance(cell, str):
        return cell if cell.strip() not in ("", MISSING) else MISSING
    return MISSING if is_missing(cell) else cell


def _columns(table: Any) -> dict[Any, list[Any]]:
    if is_frame(table):
        if len(set(table.columns)) < len(table.columns):
            raise ValueError("Two columns of the table have the same name. Rename one.")
        columns = {name: table[name].to_list() for name in table.columns}
    elif isinstance(table, Mapping):
        columns = {name: cells.tolist() if hasattr(cells, "tolist") else list(cells) for name, cells in table.items()}
    else:
        cells = np.asanyarray(table, object)
        if cells.ndim != 2:
            raise ValueError("A categorical table is a data frame, a dict of columns, or rows of equal length.")
        columns = dict(enumerate(cells.T.tolist()))
    if len(lengths := set(map(len, columns.values()))) > 1:
        raise ValueError("The columns of the table differ in length.")
    check_shape((max(lengths, default=1), len(columns)))
    return columns
