"""Which rows of a file are data: titles, the header, a matrix's labels, skipped rows and totals."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from foci.arrays import Floats
from foci.files.cells import is_missing, is_number_like, is_word
from foci.files.options import ReadOptions
from foci.files.table import Table, plain_name
from foci.files.wording import quoted

SAMPLE_ROWS = 200

REMARK = re.compile(r"# |sep=|```")
TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt):?")
IDENTIFIER = re.compile(
    r"(.*_)?(id|uuid|key|index|idx)|id_.*|name|#|row(_?(number|name|no))?|no_?|unnamed:_0|_index_.*|_null_dask_index_"
)


@dataclass(frozen=True)
class Layout:
    start: int
    """How many of the file's rows, blank ones included, lie above the data."""
    width: int
    names: list[str] | None
    title_rows: int


def find_layout(sample: list[list[str]], options: ReadOptions, label: str) -> Layout:
    """Where the header and the data are, given a file's first rows."""
    rows = [(place, row) for place, row in enumerate(sample) if _filled(row)]
    if not rows:
        raise ValueError(f"{label} is empty.")
    width = Counter(len(row) for _, row in reversed(rows)).most_common(1)[0][0]
    full = [row for _, row in rows if len(row) == width]
    usual = sorted(_filled(row) for row in full)[len(full) // 2]

    titles = 0 if options.skip_lines is not None else _count_titles([row for _, row in rows], width, usual)
    (place, first), body = rows[titles], [row for _, row in rows[titles + 1 :] if len(row) == width]
    has_header = _is_header(first, body, width) if options.header is None else options.header
    if has_header is None:
        raise ValueError(
            f"The first row of {label}, {quoted(', '.join(first))}, has both words and numbers above columns of "
            "numbers. Pass --header if it names the columns, or --no-header if it is data."
        )
    if not has_header:
        return Layout(place, width, None, titles)
    return Layout(place + 1, width, _names(first, body, width), titles)


def _filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def _count_titles(rows: list[list[str]], width: int, usual: int) -> int:
    """Remarks, and rows of few cells above a header. Directly above data, such a row is data or the header itself."""
    remarks = 0
    while remarks + 1 < len(rows) and REMARK.match(rows[remarks][0]) and _filled(rows[remarks]) < max(usual, 2):
        remarks += 1
    for place in range(remarks, min(len(rows) - 1, remarks + 10)):
        if _filled(rows[place]) >= max(usual - 1, 2) and _is_header(rows[place], rows[place + 1 :], width):
            # Of two such rows, group names lie above the column names, and units below them.
            is_group_row = _filled(rows[place]) < _filled(rows[place + 1]) and rows[place][0].strip() != ""
            if not (is_group_row and _is_header(rows[place + 1], rows[place + 2 :], width)):
                return place
        elif _filled(rows[place]) >= usual or is_number_like(rows[place][0]):
            break
    return remarks


def _names(header: list[str], body: list[list[str]], width: int) -> list[str]:
    """The header, lined up with the data where it leaves a column unnamed. The reader refuses any other mismatch."""
    if not _filled(header[width:]) and not any(_filled(row[len(header) :]) for row in body):
        return (header + [""] * width)[:width]
    if len(header) == width - 1 and len({row[0] for row in body}) == len(body):
        return ["", *header]  # R writes row names so
    return header


def _is_header(first: list[str], body: list[list[str]], width: int) -> bool | None:
    """None if it could be either."""
    columns = list(zip(*(row for row in body if len(row) == width), strict=True))
    if not columns:
        return not any(map(is_number_like, first))
    # Judging a few dozen columns is enough, and a table may have thousands.
    pairs = list(zip(first[:50], columns, strict=False))
    over_numbers = [(cell.strip(), cells) for cell, cells in pairs if _mostly_numbers(cells)]
    words = [cell for cell, _ in over_numbers if is_word(cell)]
    numbers = [(cell, cells) for cell, cells in over_numbers if is_number_like(cell)]
    if numbers:
        if _are_column_labels(numbers) or (_is_identifier_name(first[0]) and first[0].strip()):
            return True
        return None if words else False
    if words:
        return True
    values = {cell.strip() for cells in columns for cell in cells} - {""}
    return not any(cell.strip() in values or is_number_like(cell) for cell in first) and not (
        over_numbers and all(cell for cell, _ in over_numbers)
    )


def _mostly_numbers(cells: Sequence[str]) -> bool:
    present = [cell for cell in cells[:30] if not is_missing(cell)]
    return 2 * sum(map(is_number_like, present)) >= max(len(present), 1)


def _are_column_labels(numbers: list[tuple[str, tuple[str, ...]]]) -> bool:
    """Whether numbers in a first row are years, wavelengths or a data frame's 0, 1, 2, above data that is not."""
    if len(numbers) < 2 or not all(cell.isdecimal() for cell, _ in numbers):
        return False
    labels = [int(cell) for cell, _ in numbers]
    if all(1800 <= earlier < later <= 2200 for earlier, later in pairwise(labels)):
        return not all(re.fullmatch(r"(1[89]|2[01])\d\d", cells[0].strip()) for _, cells in numbers)
    has_fractions = all(any(re.search(r"[.,]\d", cell) for cell in cells[:2]) for _, cells in numbers)
    if len(labels) > 4 and _rise_evenly([cell for cell, _ in numbers]):
        return not _rise_evenly([cells[0].strip() for _, cells in numbers])
    return labels == list(range(len(labels))) and has_fractions


def _rise_evenly(cells: list[str]) -> bool:
    steps = (
        {int(later) - int(earlier) for earlier, later in pairwise(cells)}
        if "".join(cells).isdecimal() and all(cells)
        else set()
    )
    return len(steps) == 1 and min(steps) > 0


@dataclass(frozen=True)
class MatrixLayout:
    start: int
    width: int
    column_names: list[str] | None
    has_row_names: bool


def find_matrix_layout(rows: list[list[str]], options: ReadOptions, label: str) -> MatrixLayout:
    """Where a matrix has its labels, given its first rows that are not blank. Labels may be numbers."""
    titles = next((place for place, row in enumerate(rows) if _filled(row) > 1 and not REMARK.match(row[0])), 0)
    if len(rows) <= titles + bool(header := options.header):
        raise ValueError(f"{label} has no distances.")
    first, body = [cell.strip() for cell in rows[titles]], rows[titles + 1 :]
    if options.id not in (None, "1", first[0]):
        raise ValueError("Only the first column of a matrix can name its rows: pass --id 1.")
    lead = [row[0].strip() for row in body]
    width = Counter(map(len, body or [first])).most_common(1)[0][0]
    lacks_corner = len(first) == width - 1 and (is_word(first[-1]) or first[: len(lead)] == lead)
    repeats = is_word(first[0]) and first[1:][: len(lead)] == lead
    heads_row_names = bool(body) and (not first[0] or lacks_corner or repeats or _is_identifier_name(first[0]))
    # Labels may be whole numbers, but a row of fractions is distances, whatever has happened to its first cell.
    heads_row_names &= bool(header) or not any(re.fullmatch(r"\d*[.,]\d*[1-9]\d*", cell) for cell in first[1:])
    if header is None:
        is_numbered = first in ([str(start + place) for place in range(len(first))] for start in (0, 1))
        is_one_too_many = len(body) == min(len(first), SAMPLE_ROWS - 1 - titles) and len(first) > 2
        header = heads_row_names or is_word(first[-1]) or (is_numbered and is_one_too_many and body[0][1] != "0")
    leads = lead if header else [first[0], *lead]
    has_row_names = bool(options.id) or (header and heads_row_names) or 2 * sum(map(is_word, leads)) > len(leads)
    if not header:
        width = Counter(map(len, [first, *body])).most_common(1)[0][0]
        return MatrixLayout(titles, width - has_row_names, None, has_row_names)
    names = first[1:] if has_row_names and not lacks_corner else first
    return MatrixLayout(titles + 1, len(names), names, has_row_names)


def skip_rows(table: Table, wanted: str | None) -> None:
    if wanted is not None:
        parts = [part.strip() for part in wanted.split(",")]
        if not all(re.fullmatch(r"-?\d+", part) and 1 <= abs(int(part)) <= len(table) for part in parts):
            raise ValueError(f"--skip-rows takes row numbers from 1 to {len(table)}, or -1 for the last: not {wanted}.")
        table.without_rows(list({row - 1 if row > 0 else len(table) + row for row in map(int, parts)}))
    if not len(table):
        raise ValueError(f"{table.label} has no data rows.{' See --no-header.' if table.has_header else ''}")


def check_totals_row(table: Table, values: Floats) -> list[str]:
    """Refuses a last row that sums the others. One that is only called a total earns a note."""
    cells = ", ".join(map(table.text, range(min(len(table.names), 5))))
    is_named = any(TOTAL.fullmatch(cell.lower()) for cell in table.select(cells, "WHERE rowid = ?", len(table) - 1)[0])
    if ends_in_total(values, is_named):
        raise ValueError(f"The last row of {table.label} is the total of the others. Leave it out with --skip-rows -1.")
    return ["The last row may be a total. If so, leave it out with --skip-rows -1."] if is_named else []


def ends_in_total(values: Floats, is_named: bool = False) -> bool:
    with np.errstate(over="ignore", invalid="ignore"):
        adds_up = np.isclose(values[-1], values[:-1].sum(axis=0), rtol=1e-3, atol=0) & np.isfinite(values[-1])
        if not adds_up.any():
            return False
        is_telling = adds_up & (np.count_nonzero(values[:-1], axis=0) > 1)
        if is_named:
            return bool(is_telling.any())
        # In a short table, and in a series that doubles, a row may be the sum of the others by chance.
        is_beyond_chance = len(values) * is_telling.sum() >= 12 and not np.allclose(values[-1], 2 * values[-2], 0.01, 0)
    return bool(adds_up.all() and is_beyond_chance)


def _is_identifier_name(name: str) -> bool:
    return bool(IDENTIFIER.fullmatch(plain_name(name)) or re.search("[a-z](Id|ID)$", name.strip()))
