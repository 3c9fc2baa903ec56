"""Which rows of a file are data: titles, the header and skipped rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from foci._support.text import quoted
from foci.cli.files.cells import is_missing, is_number_like, is_word
from foci.cli.files.options import ReadOptions
from foci.cli.files.table import Table
from foci.spaces.inputs.roles import Column, Role, words_of

SAMPLE_ROWS = 200

_MOST_TITLE_ROWS = 10
_COLUMNS_JUDGED = 50  # to find a header; a table may have thousands
_CELLS_JUDGED = 30
_FEWEST_EVEN_LABELS = 5
_YEAR = re.compile(r"(1[89]|2[01])\d\d")


REMARK = re.compile(r"# |sep=|```")


@dataclass(frozen=True)
class TableLayout:
    start: int
    """How many of the file's rows, blank ones included, lie above the data."""
    width: int
    names: list[str] | None
    title_rows: int


def find_layout(sample: list[list[str]], options: ReadOptions, label: str) -> TableLayout:
    """Where the header and the data are, given a file's first rows."""
    rows = [(place, row) for place, row in enumerate(sample) if filled(row)]
    if not rows:
        raise ValueError(f"{label} is empty.")
    width = Counter(len(row) for _, row in reversed(rows)).most_common(1)[0][0]
    full = [row for _, row in rows if len(row) == width]
    usual = sorted(filled(row) for row in full)[len(full) // 2]

    titles = 0 if options.skip_lines is not None else _count_titles([row for _, row in rows], width, usual)
    place, first = rows[titles]
    body = [row for _, row in rows[titles + 1 :] if len(row) == width]
    has_header = _is_header(first, body, width) if options.header is None else options.header
    if has_header is None:
        raise ValueError(
            f"The first row of {label}, {quoted(', '.join(first))}, has both words and numbers above columns of "
            "numbers. Pass --header if it names the columns, or --no-header if it is data."
        )
    if not has_header:
        return TableLayout(place, width, None, titles)
    return TableLayout(place + 1, width, _names(first, body, width), titles)


def filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def _count_titles(rows: list[list[str]], width: int, usual: int) -> int:
    """Remarks, and rows of few cells above a header. Directly above data, such a row is data or the header itself."""
    remarks = 0
    while remarks + 1 < len(rows) and REMARK.match(rows[remarks][0]) and filled(rows[remarks]) < max(usual, 2):
        remarks += 1
    for place in range(remarks, min(len(rows) - 1, remarks + _MOST_TITLE_ROWS)):
        if filled(rows[place]) >= max(usual - 1, 2) and _is_header(rows[place], rows[place + 1 :], width):
            # Of two such rows, group names lie above the column names, and units below them.
            is_group_row = filled(rows[place]) < filled(rows[place + 1]) and rows[place][0].strip() != ""
            if not (is_group_row and _is_header(rows[place + 1], rows[place + 2 :], width)):
                return place
        elif filled(rows[place]) >= usual or is_number_like(rows[place][0]):
            break
    return remarks


def _names(header: list[str], body: list[list[str]], width: int) -> list[str]:
    """The header, lined up with the data where it leaves a column unnamed. The reader refuses any other mismatch."""
    if not filled(header[width:]) and not any(filled(row[len(header) :]) for row in body):
        return (header + [""] * width)[:width]
    if len(header) == width - 1 and len({row[0] for row in body}) == len(body):
        return ["", *header]  # R writes row names so
    return header


def _is_header(first: list[str], body: list[list[str]], width: int) -> bool | None:
    """None if it could be either."""
    columns = list(zip(*(row for row in body if len(row) == width), strict=True))
    if not columns:
        return not any(map(is_number_like, first))
    pairs = list(zip(first[:_COLUMNS_JUDGED], columns, strict=False))
    over_numbers = [(cell.strip(), cells) for cell, cells in pairs if _mostly_numbers(cells)]
    words = [cell for cell, _ in over_numbers if is_word(cell)]
    numbers = [(cell, cells) for cell, cells in over_numbers if is_number_like(cell)]
    if numbers:
        if _are_column_labels(numbers) or _is_identifier_title(first[0]):
            return True
        return None if words else False
    if words:
        return True
    values = {cell.strip() for cells in columns for cell in cells} - {""}
    if any(cell.strip() in values or is_number_like(cell) for cell in first):
        return False
    # What is left above the numbers is blank, as in a header, or a gap such as n/a, as in data.
    has_only_gaps = bool(over_numbers) and all(cell for cell, _ in over_numbers)
    return not has_only_gaps


def heads_names(title: str, cells: Sequence[str]) -> bool:
    """Whether this first cell of a header says that the cells below it name the rows."""
    column = Column(title, lambda: [cell.strip() for cell in cells])
    return is_word(title) and column.is_a(Role.IDENTIFIER, Role.CODE, Role.ORIGIN, Role.SOURCE)


def _is_identifier_title(title: str) -> bool:
    """By its name alone: "shop" might itself be a shop's name."""
    return is_word(title) and (words_of(title) == "name" or Column(title, list).is_a(Role.IDENTIFIER))


def _mostly_numbers(cells: Sequence[str]) -> bool:
    present = [cell for cell in cells[:_CELLS_JUDGED] if not is_missing(cell)]
    return 2 * sum(map(is_number_like, present)) >= max(len(present), 1)


def _are_column_labels(numbers: list[tuple[str, tuple[str, ...]]]) -> bool:
    """Whether numbers in a first row are years, wavelengths or a data frame's 0, 1, 2, above data that is not."""
    if len(numbers) < 2 or not all(cell.isdecimal() for cell, _ in numbers):
        return False
    labels = [int(cell) for cell, _ in numbers]
    if labels == sorted(set(labels)) and all(_YEAR.fullmatch(cell) for cell, _ in numbers):
        return not all(_YEAR.fullmatch(cells[0].strip()) for _, cells in numbers)
    has_fractions = all(any(re.search(r"[.,]\d", cell) for cell in cells[:2]) for _, cells in numbers)
    if len(labels) >= _FEWEST_EVEN_LABELS and _rise_evenly([cell for cell, _ in numbers]):
        return not _rise_evenly([cells[0].strip() for _, cells in numbers])
    return labels == list(range(len(labels))) and has_fractions


def _rise_evenly(cells: list[str]) -> bool:
    if not all(map(str.isdecimal, cells)):
        return False
    steps = {int(later) - int(earlier) for earlier, later in pairwise(cells)}
    return len(steps) == 1 and min(steps) > 0


def skip_rows(table: Table, wanted: str | None) -> None:
    if wanted is not None:
        parts = [part.strip() for part in wanted.split(",")]
        if not all(re.fullmatch(r"-?\d+", part) and 1 <= abs(int(part)) <= len(table) for part in parts):
            raise ValueError(f"--skip-rows takes row numbers from 1 to {len(table)}, or -1 for the last: not {wanted}.")
        table.without_rows(list({row - 1 if row > 0 else len(table) + row for row in map(int, parts)}))
    if not len(table):
        raise ValueError(f"{table.label} has no data rows.{' See --no-header.' if table.has_header else ''}")
