"""Splitting a text copy into rows and cells: which separator it has, and whether its quotation marks pair up."""

import csv
import mmap
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from foci._support.text import quoted
from foci.cli.files.cells import is_missing, is_number_like, is_plain_number

LONGEST_ROW = 32_000_000  # in bytes; the size of DuckDB's buffers
SNIFFED_ROWS = 50
SNIFFED_CELLS = 200
SEPARATORS = "\t;|,"  # those that a cell is least likely to hold come first

_QUOTED_CELL = rb'(?<![^\n,;\t| ])"(?:[^"]++|"")*+"(?= *(?:[\n,;\t|]|\Z))'
_ROW = rb'(?:[^"\n]++|' + _QUOTED_CELL + rb'|")++'
_COMMA_NUMBER = r"[-+]?(\d+|\d{1,3}(\.\d{3})+),\d+([eE][-+]?\d+)?"


class StrayQuoteError(ValueError):
    """A quotation mark that was meant as text opens a cell, which would swallow the rows below it."""

    def __init__(self, first: int, last: int, text: str) -> None:
        self.first, self.last, self.text = first, last, text.strip()

    def __str__(self) -> str:
        return f"On {self.advice(0)}"

    def advice(self, skipped_lines: int) -> str:
        fault, other_remedy = "is not closed at the end of its cell", ""
        if self.last > self.first:
            fault = f"opens a cell that runs on to line {self.last + skipped_lines}"
            other_remedy = " If these lines are one row, remove its line breaks."
        return (
            f"line {self.first + skipped_lines}: a quotation mark in {quoted(self.text)} {fault}. If the mark is part "
            f'of the text, remove it, or double it and quote the cell: """Heroes".{other_remedy}'
        )


def outline(copy: Path) -> list[str]:
    """The first rows, with each quoted cell and each long run of text shortened, so that none is cut in two."""
    if not copy.stat().st_size:
        return []
    with copy.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        found = (match[0] for match in re.finditer(_ROW, content))
        rows = list(islice((row for row in found if row.strip() and not row.startswith(b"# ")), SNIFFED_ROWS))
        del found  # it holds on to the map
    lines = [re.sub(_QUOTED_CELL, b"x", row).decode().replace('"', "x") for row in rows]
    if usual := usual_separator(lines):
        lines = [usual.join(line.split(usual, SNIFFED_CELLS)[:SNIFFED_CELLS]) for line in lines]
    return [re.sub(f"[^{SEPARATORS}]{{100,}}", "x", line) for line in lines]


def usual_separator(lines: list[str]) -> str | None:
    return next((mark for mark in SEPARATORS if 2 * sum(mark in line for line in lines) > len(lines)), None)


def is_one_column(lines: list[str], decimal_comma: bool | None) -> bool:
    """Whether lines such as 3,75 are one number each: the option says so, or a single name heads them."""
    lines = [line.strip() for line in lines]
    is_number = [bool(re.fullmatch(_COMMA_NUMBER, line)) for line in lines]
    if decimal_comma is False or not any(is_number):
        return False
    first = is_number.index(True)
    if 2 * sum(is_number) <= sum("," in line for line in lines[first:]):
        return False
    if first == 0:
        return bool(decimal_comma)
    above = lines[first - 1]
    if "," not in above:
        return True
    return bool(decimal_comma) and not re.search(r",\S", above)  # "Price, net" is one name, and "id,price" is two


def records(
    copy: Path, separator: str, *, line_breaks: bool = True, quotes: bool = True, is_trusted: bool = False
) -> Iterator[list[str]]:
    """The cells of each row of a text copy; none for an empty line.

    `line_breaks` says whether a cell may hold any, and `quotes` whether a cell may be quoted. A copy `is_trusted` if we
    wrote its quotation marks ourselves.
    """
    csv.field_size_limit(LONGEST_ROW)
    lines: list[str] = []

    def remembered(text: Iterable[str]) -> Iterator[str]:
        for line in text:
            lines.append(line)
            yield line

    with copy.open(encoding="utf-8", newline="") as text:
        reader = csv.reader(
            remembered(text),
            delimiter=separator,
            skipinitialspace=separator != " ",
            quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
        )
        above: list[str] = []
        try:
            for cells in reader:
                is_doubted = len(lines) > 1 and not is_trusted
                if is_doubted and (not line_breaks or _joins_rows(lines, cells, above, separator)):
                    raise StrayQuoteError(reader.line_num - len(lines) + 1, reader.line_num, lines[0])
                lines.clear()
                above = cells or above
                yield cells
        except csv.Error:
            raise ValueError(
                f"Line {reader.line_num - len(lines) + 1} begins a cell of more than {LONGEST_ROW:,} characters. "
                "Is a quotation mark left open?"
            ) from None


def _joins_rows(lines: list[str], cells: list[str], above: list[str], separator: str) -> bool:
    """Whether the lines that were read as one row of `cells` are more like rows of their own."""
    if not _closes_its_quotes(lines, separator):
        return True
    lines = [line.rstrip("\n") for line in lines if line.strip()]
    models = [cells] if len(cells) == len(above) else [cells, above]
    for model in models:
        if len(lines) < 2 or not 0 < len(model) <= lines[0].count(separator) + 1:
            continue
        rows = [line.split(separator) for line in lines if line.count(separator) + 1 == len(model)]
        if 2 * sum(_has_numbers_of(row, model) for row in rows) > len(lines):
            is_title = not above and len(cells) == 1 and not any(is_plain_number(row[-1]) for row in rows)
            return not is_title
    return False


def _closes_its_quotes(lines: list[str], separator: str) -> bool:
    """Whether each quoted cell ends where its closing mark is."""
    text = re.sub(f'" +(?={re.escape(separator)}|$)', '"', "".join(lines), flags=re.MULTILINE)
    try:
        list(csv.reader([text], delimiter=separator, skipinitialspace=separator != " ", strict=True))
    except csv.Error:
        return False
    return True


def _has_numbers_of(row: list[str], model: list[str]) -> bool:
    """Whether a row has numbers, or gaps, where the model has numbers."""
    under_numbers = [cell.strip('" ') for cell, other in zip(row, model, strict=True) if is_plain_number(other)]
    return all(is_number_like(cell) or is_missing(cell) for cell in under_numbers)


def has_quotes(copy: Path) -> bool:
    with copy.open("rb") as stream:
        return any(b'"' in block for block in iter(lambda: stream.read(1 << 20), b""))
