"""Which rows and columns of a wide table are a matrix's distances, and which are its labels."""

import re
from collections import Counter
from dataclasses import dataclass

from foci.cli.files.cells import is_word
from foci.cli.files.layout import REMARK, SAMPLE_ROWS, filled, heads_names
from foci.cli.files.options import ReadOptions
from foci.spaces.inputs import roles
from foci.spaces.inputs.roles import Column, Role

NO_ROW_NAMES = "none"
_FEWEST_ROW_NUMBERS = 3


@dataclass(frozen=True)
class MatrixLayout:
    start: int
    width: int
    column_names: list[str] | None
    has_row_names: bool


def find_matrix_layout(rows: list[list[str]], options: ReadOptions, label: str) -> MatrixLayout:
    """Where a matrix has its labels, given its first rows that are not blank. Labels may be numbers."""
    titles = next((place for place, row in enumerate(rows) if not _is_title(row)), 0)
    if len(rows) <= titles + bool(options.header):
        raise ValueError(f"{label} has no distances.")
    first, body = [cell.strip() for cell in rows[titles]], rows[titles + 1 :]
    if options.id not in (None, "1", first[0], NO_ROW_NAMES):
        raise ValueError(f"Only the first column of a matrix can name its rows: pass --id 1 or --id {NO_ROW_NAMES}.")
    lead = [row[0].strip() for row in body]
    width = Counter(map(len, body or [first])).most_common(1)[0][0]
    lacks_corner = len(first) == width - 1 and (is_word(first[-1]) or first[: len(lead)] == lead)
    repeats = is_word(first[0]) and first[1:][: len(lead)] == lead
    heads_row_names = bool(body) and (not first[0] or lacks_corner or repeats or heads_names(first[0], lead))

    header = options.header
    if header is None:
        # Labels may be whole numbers, but a row of fractions is distances, whatever has happened to its first cell.
        heads_row_names &= not any(re.fullmatch(r"\d*[.,]\d*[1-9]\d*", cell) for cell in first[1:])
        is_numbered = _counts(first)
        is_one_too_many = len(body) == min(len(first), SAMPLE_ROWS - 1 - titles) and len(first) > 2
        header = heads_row_names or is_word(first[-1]) or (is_numbered and is_one_too_many and body[0][1] != "0")
    data = body if header else [first, *body]
    if header and options.id is None:
        _refuse_long_table(first, data, label)

    if options.id is not None:
        has_row_names = options.id != NO_ROW_NAMES or options.id == first[0]
    else:
        has_row_names = (header and heads_row_names) or 2 * sum(is_word(row[0]) for row in data) > len(data)
        if not has_row_names and _may_name_rows(first if header else None, data):
            raise ValueError(
                f"The first column of {label} could name the rows, or be the distances to a site. "
                f"Pass --id 1 if it names them, or --id {NO_ROW_NAMES} if it does not."
            )
    if not header:
        return MatrixLayout(titles, Counter(map(len, data)).most_common(1)[0][0] - has_row_names, None, has_row_names)
    names = first[1:] if has_row_names and not lacks_corner else first
    return MatrixLayout(titles + 1, len(names), names, has_row_names)


def _is_title(row: list[str]) -> bool:
    return bool(REMARK.match(row[0])) or (filled(row) == 1 and any(map(is_word, row)))


def _counts(cells: list[str]) -> bool:
    return cells in ([str(start + place) for place in range(len(cells))] for start in (0, 1))


def _column(name: str, data: list[list[str]], place: int) -> Column:
    return Column(name, lambda: [row[place].strip() for row in data if place < len(row)])


def _refuse_long_table(header: list[str], data: list[list[str]], label: str) -> None:
    columns = [_column(name, data, place) for place, name in enumerate(header)]
    ends = roles.named_ends(columns)
    if ends and not all(roles.distinct_names(columns[end]) for end in ends) and roles.having(columns, Role.LENGTH):
        raise ValueError(
            f"{label} seems to list one pair a row, but a matrix has one column a site. Pass --as pairs, or --as edges."
        )


def _may_name_rows(header: list[str] | None, data: list[list[str]]) -> bool:
    """Whether a first column of numbers could be names, for all that its title and the diagonal say."""
    lead = _column("", data, 0)
    if len(data) < 2 or len(data[0]) < 2 or not lead.numbers or not roles.distinct_names(lead):
        return False
    if has_zero_diagonal(data, offset=0):
        return False
    if has_zero_diagonal(data, offset=1):
        return True
    if header is None:
        return len(data) >= _FEWEST_ROW_NUMBERS and _counts(lead.cells)
    return _stem(header[0]) != _stem(header[1])


def has_zero_diagonal(data: list[list[str]], offset: int) -> bool:
    cells = [row[place + offset] if place + offset < len(row) else "" for place, row in enumerate(data)]
    return all(re.fullmatch(r"0([.,]0*)?", cell.strip()) for cell in cells)


def _stem(name: str) -> str:
    """What SiteA, Site 2 and site_10 share. It is empty for A or 7."""
    return re.sub(r"((^|_)[a-z]|_?\d+)$", "", roles.words_of(name))
