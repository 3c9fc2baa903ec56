"""A file named at the command line, and its content as a plain scratch file.

DuckDB takes a file name for a pattern or a URL, and reads a file more than once. It only ever sees our copy, so any
name, a pipe, gzip, any encoding and any line ends are read alike.
"""

import csv
import gzip
import io
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import duckdb

from foci._support.extras import require
from foci._support.text import listed
from foci.cli.files.delimited import is_one_column, outline, usual_separator
from foci.cli.files.delimited import records as records
from foci.cli.files.options import ReadOptions
from foci.cli.files.workspace import Workspace

STANDARD_INPUT = "-"
PARQUET = {".parquet", ".pq"}
WORKBOOKS = {".xlsx", ".xlsm", ".xls", ".ods"}
ARRAYS = {".npy", ".npz"}
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def format_suffix(path: Path) -> str:
    return (path.with_suffix("") if is_gzip(path) else path).suffix.lower()


@dataclass(frozen=True)
class Source:
    path: Path
    options: ReadOptions
    workspace: Workspace

    def __str__(self) -> str:
        return "standard input" if str(self.path) == STANDARD_INPUT else str(self.path)

    @property
    def suffix(self) -> str:
        return format_suffix(self.path)

    def allow_only(self, allowed: set[str], what: str) -> None:
        """Refuses the options that neither this format nor the reader, which names its own, has a use for."""
        layout = {"header", "skip_lines", "decimal_comma"}
        if self.suffix in PARQUET | ARRAYS:
            self.options.allow_only(allowed, f"{what} in a {self.suffix} file")
        elif self.suffix in WORKBOOKS:
            self.options.allow_only(allowed | {"header", "skip_lines", "sheet"}, f"{what} in a workbook")
        else:
            self.options.allow_only(allowed | layout | {"separator", "encoding"}, f"{what} in a text file")

    @contextmanager
    def opened(self) -> Iterator[Any]:
        opener = gzip.open if is_gzip(self.path) else open
        try:
            with sys.stdin.buffer if str(self.path) == STANDARD_INPUT else opener(self.path, "rb") as stream:
                yield stream
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ValueError(f"{self} is not a whole gzip file: {error}") from None

    def _scratch(self) -> Path:
        return self.workspace.folder / self.workspace.new_name()

    def binary_copy(self) -> Path:
        copy = self._scratch()
        with self.opened() as stream, copy.open("wb") as target:
            shutil.copyfileobj(stream, target)
        return copy

    def text_copy(self) -> Path:
        """The content in UTF-8 with Unix line ends, from `--skip-lines` on. A workbook's sheet is given as CSV."""
        copy, encoding = self._scratch(), self.options.encoding or "UTF-8"
        skipped = self.options.skip_lines or 0
        if skipped < 0:
            raise ValueError(f"--skip-lines must be 0 or more, not {skipped}.")
        with copy.open("w", encoding="utf-8", newline="") as target:
            if self.suffix in WORKBOOKS:
                csv.writer(target, lineterminator="\n").writerows(islice(self._sheet_rows(), skipped, None))
                return copy
            try:
                with self.opened() as stream, io.TextIOWrapper(stream, encoding) as text:
                    first = "".join(islice(text, skipped, skipped + 1)).removeprefix("\ufeff")
                    if "\0" in first:
                        raise UnicodeError
                    target.write(first)
                    shutil.copyfileobj(text, target, 1 << 20)
            except UnicodeError:
                raise ValueError(
                    f"{self} is not {encoding} text. Name its encoding, such as --encoding cp1252 or --encoding utf-16."
                ) from None
            except LookupError:
                raise ValueError(f"--encoding {encoding} is unknown. Try utf-8, cp1252 or utf-16.") from None
        return copy

    def _sheet_rows(self) -> Iterator[list[Any]]:
        require("python_calamine", "Reading a workbook", "xlsx")
        from python_calamine import CalamineError, CalamineWorkbook

        wanted = self.options.sheet
        try:
            with (
                self.binary_copy().open("rb") as stream,
                CalamineWorkbook.from_filelike(stream) as book,
            ):
                names = book.sheet_names
                sheets = {
                    name: book.get_sheet_by_name(name, load_merged_cells=False)
                    for name in names
                    if wanted in (None, name)
                }
        except CalamineError as error:
            raise ValueError(f"{self} is not a readable workbook: {error}") from None
        filled = [sheet for sheet in sheets.values() if sheet.start is not None]
        if len(filled) > 1 or not sheets:
            raise ValueError(f"Choose one sheet of {self} with --sheet: {listed(names)}.")
        for row in filled[0].to_python(skip_empty_area=False) if filled else []:
            yield [_cell_text(cell) for cell in row]

    def given_separator(self) -> str | None:
        given = self.options.separator
        if given is None:
            return "," if self.suffix in WORKBOOKS else None
        separator = SEPARATOR_NAMES.get(given, given)
        if len(separator) != 1 or separator in '"\r\n':
            raise ValueError(f"--separator takes one character, 'tab' or 'space', not {given!r}.")
        return separator

    def separator(self, copy: Path) -> str:
        if given := self.given_separator():
            return given
        lines, sample = outline(copy), self._scratch()
        usual = usual_separator(lines)
        if self.options.decimal_comma and usual not in (None, ","):
            return usual
        if is_one_column(lines, self.options.decimal_comma):
            return ";"  # what goes with decimal commas, for the output's sake
        sample.write_text("".join(line + "\n" for line in lines), encoding="utf-8", newline="")
        # Unless it ignores errors, the sniffer answers one ragged row by reading the whole file as a single column.
        sniff = """SELECT Delimiter FROM sniff_csv(?, header=false, all_varchar=true, quote='"', ignore_errors=true)"""
        try:
            return self.workspace.query(sniff, str(sample))[0][0]
        except duckdb.InvalidInputException:
            raise ValueError(f"Cannot tell what separates the cells of {self}. Name it with --separator.") from None


def _cell_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return f"{cell:.17g}"  # a workbook holds every number as a float, but the identifier 12 must not become 12.0
    return str(cell).replace("\r\n", "\n").replace("\r", "\n")
