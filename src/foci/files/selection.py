"""Which rows and columns of a table are data.

Each guess made here is either shown in the summary or ends in a message that names the option which settles it.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress, pairwise

import numpy as np

from foci.arrays import Floats
from foci.files.cells import DATE, MISSING, NO, NUMBER_LIKE, YES, is_missing, is_number_like, is_word
from foci.files.options import ReadOptions
from foci.files.table import Table, plain_name
from foci.files.wording import counted, listed, quoted

SAMPLE_ROWS = 200

IDENTIFIER = re.compile(
    r"(.*_)?(id|uuid|key|index|idx)|id_.*|name|#|row(_?(number|name|no))?|no_?|unnamed:_0|_index_.*|_null_dask_index_"
)
RUN_ON_IDENTIFIER = re.compile(r".*(?<!ac)(?<!pa)(?<!lip)(?<!hum)(?<!u)(?<!sol)(?<!val)(?<!gr)(?<!o)(?<!b)id")
LATITUDE = re.compile(r"(.*_)?(lat|latitude)([_(].*)?")
LONGITUDE = re.compile(r"((.*_)?(lon|lng|longitude)([_(].*)?|(.*_)?long)")
COORDINATE = re.compile(r"[xyzt]\d*")
ENDPOINTS = [
    ("source", "target"), ("from", "to"), ("src", "dst"), ("origin", "destination"), ("tail", "head"),
    ("node1", "node2"), ("node_1", "node_2"), ("from_node", "to_node"), ("from_id", "to_id"),
    ("source_id", "target_id"),
]  # fmt: skip
LENGTHS = {"length", "distance", "weight", "cost", "time"}
REMARK = re.compile(r"# |sep=|```")
TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt):?")


# Rows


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


# Columns


@dataclass
class Selection:
    features: list[int]
    identifier: int | None
    left_out: dict[int, str] = field(default_factory=dict)
    """Each column that is not a feature, and why."""

    def keep(self, features: list[int], reason: str) -> None:
        self.left_out |= {column: reason for column in self.features if column not in features}
        self.features = features


def select_columns(table: Table, options: ReadOptions, claims: dict[str, str], *, numeric: bool) -> Selection:
    """The features and the identifier. `claims` gives the purpose of each column or file that an option names."""
    roles = {column: role for name, role in claims.items() if (column := table.find(name)) is not None}
    every = range(len(table.names))
    left_out = dict.fromkeys(table.columns(options.exclude, "--exclude") if options.exclude else [], "excluded")
    identifier = table.column(options.id, "--id") if options.id else None
    if options.columns:
        features = [column for column in table.columns(options.columns, "--columns") if column not in left_out]
        left_out = dict.fromkeys(every, "not asked for") | left_out | roles
    else:
        left_out |= roles
        sample = list(zip(*table.head(min(SAMPLE_ROWS, 20_000 // len(every) + 5), every), strict=True))
        for column in every:
            is_open = column not in left_out and column != identifier
            if is_open and (reason := _why_no_feature(table, column, sample[column], numeric)):
                left_out[column] = reason
        features = [column for column in every if column not in left_out and column != identifier]

    if identifier is None:
        identifier = find_identifier(table, [c for c in every if c not in features and c not in roles], left_out)
    if identifier is not None:
        left_out[identifier] = "identifier"
    if not features:
        raise ValueError(
            f"{table.label} has no column of {'numbers' if numeric else 'data'} to cluster. {table.describe_columns()} "
            "Name them with --columns, or say what the file holds with --as categories, baskets, matrix or edges."
        )
    return Selection(features, identifier, {c: why for c, why in sorted(left_out.items()) if c not in features})


def select_bit_columns(table: Table, options: ReadOptions, claims: dict[str, str]) -> Selection:
    """Columns of numbers or of yes and no. Other text is left out."""
    selection = select_columns(table, options, claims, numeric=False)
    if not options.columns:
        sample = zip(*table.head(10, selection.features), strict=True)
        is_bits = [any(is_number_like(c) or c.lower() in YES + NO for c in cells) or not any(cells) for cells in sample]
        selection.keep(list(compress(selection.features, is_bits)), "text")
    if not selection.features:
        raise ValueError(f"{table.label} has no columns of 0 and 1, or yes and no. For words pass --as categories.")
    return selection


def _is_identifier_name(name: str) -> bool:
    return bool(IDENTIFIER.fullmatch(plain_name(name)) or re.search("[a-z](Id|ID)$", name.strip()))


def _why_no_feature(table: Table, column: int, sample: Sequence[str], numeric: bool) -> str | None:
    name = table.names[column]
    if table.is_list(column):
        return None
    if table.has_header is not False and (_is_identifier_name(name) or (column == 0 and not name.strip())):
        return "identifier" if any(sample) else "empty"
    is_whole = all(re.fullmatch(r"\d+([.,]0+)?", cell) for cell in sample)
    if is_whole and len(table.names) > 1 and len(set(sample)) == len(sample) and table.is_distinct(column):
        if RUN_ON_IDENTIFIER.fullmatch(plain_name(name)) or any(re.match(r"0\d", cell) for cell in sample):
            return "identifier"
        if column == 0 and len(table) >= 10 and not COORDINATE.fullmatch(plain_name(name)):
            counts_rows = table.select(f"min({table.number(0)} - rowid), max({table.number(0)} - rowid)")[0]
            if counts_rows in ((0, 0), (1, 1)):
                return "row numbers"
    if all(map(is_number_like, sample)) if numeric else any(sample) and len(set(sample)) < len(sample):
        return None
    cell = f"lower({table.text(column)})"
    filled, present, numbers = table.select(
        f"count_if({cell} <> ''), count_if(NOT regexp_full_match({cell}, ?)), "
        f"count_if(regexp_full_match({cell}, ?) AND NOT regexp_full_match({cell}, ?))",
        "", MISSING, NUMBER_LIKE, DATE,
    )[0]  # fmt: skip
    if not filled:
        return "empty"
    if not numeric:
        return "all distinct" if len(table) > 10 and table.is_distinct(column) else None
    # A column with a fair share of numbers stays a feature, so that its first faulty cell is reported.
    return None if 4 * numbers >= max(present, 1) else "text"


def find_identifier(table: Table, columns: list[int], reasons: dict[int, str]) -> int | None:
    """The first column that tells all rows apart, among those named as identifiers and then among those of text."""
    named = [
        column
        for column in columns
        if reasons.get(column) in ("identifier", "row numbers")
        or _is_identifier_name(table.names[column])
        or RUN_ON_IDENTIFIER.fullmatch(plain_name(table.names[column]))
    ]
    text = (c for c in columns[:20] if not table.is_list(c) and not is_number_like(table.cell(0, c)))
    return next((column for column in [*named, *text] if table.is_distinct(column)), None)


def choose_metric(table: Table, selection: Selection, options: ReadOptions) -> str:
    """The metric. For haversine, narrows the features to latitude and longitude, in that order."""
    latitudes, longitudes = (
        [column for column in selection.features if pattern.fullmatch(plain_name(table.names[column]))]
        for pattern in (LATITUDE, LONGITUDE)
    )
    is_pair = len(latitudes) == len(longitudes) == 1
    if options.metric is None and latitudes and longitudes and len(selection.features) > 2:
        pair = f"{table.title(latitudes[0])},{table.title(longitudes[0])}"
        raise ValueError(
            f"{table.label} has latitude and longitude among other numbers. For places on the globe pass "
            f"--columns {pair}; to treat every column as a plain number pass --metric euclidean."
        )
    metric = options.metric or ("haversine" if is_pair else "euclidean")
    if metric == "haversine":
        if is_pair and (not options.columns or len(selection.features) == 2):
            selection.keep(latitudes + longitudes, "not a coordinate")
        if len(selection.features) != 2:
            raise ValueError("--metric haversine takes two columns. Name them with --columns LATITUDE,LONGITUDE.")
    return metric


# Files that are not tables of features


def endpoint_columns(table: Table) -> list[int] | None:
    names = [plain_name(name) for name in table.names]
    return next(([names.index(end) for end in ends] for ends in ENDPOINTS if set(ends) <= set(names)), None)


def select_edge_columns(table: Table, options: ReadOptions) -> Selection:
    """Source, target and, if there is one, length."""
    every = range(len(table.names))
    if options.columns:
        chosen = table.columns(options.columns, "--columns")
    else:
        excluded = table.columns(options.exclude, "--exclude") if options.exclude else []
        usable = [c for c in every if c not in excluded and table.select(f"max({table.text(c)})")[0][0]]
        ends = endpoint_columns(table) or usable[:2]
        others = [column for column in usable if column not in ends]
        named = [column for column in others if plain_name(table.names[column]) in LENGTHS]
        chosen = ends + (named or others)
    has_length_as_node = not options.columns and any(plain_name(table.names[c]) in LENGTHS for c in chosen[:2])
    if len(chosen) not in (2, 3) or has_length_as_node:
        raise ValueError(
            f"Name the columns of the edges in {table.label} with --columns SOURCE,TARGET,LENGTH. "
            + table.describe_columns()
        )
    return Selection(chosen, None, {column: "not used" for column in every if column not in chosen})


def refuse_edge_list(table: Table) -> None:
    if endpoint_columns(table) or _joins_nodes(table):
        raise ValueError(
            f"{table.label} looks like a list of edges. Pass --as edges to cluster the graph's nodes, "
            "or --as vectors to cluster its rows."
        )


def _joins_nodes(table: Table) -> bool:
    """Whether the first two columns draw on one set of names, or on one run of node numbers with no loops."""
    if not 2 <= len(table.names) <= 3 or len(table) < 3 or COORDINATE.fullmatch(plain_name(table.names[0])):
        return False
    if table.has_header and _is_identifier_name(table.names[0]) and not _is_identifier_name(table.names[1]):
        return False
    sample = table.head(SAMPLE_ROWS, [0, 1])
    ends = [cell for row in sample for cell in row]
    if not any(map(is_number_like, ends)):
        sources, targets = ({row[end] for row in sample} - {""} for end in (0, 1))
        return bool(sources & targets) and len(set(sample)) > 0.9 * len(sample)
    if not all(cell.isdecimal() for cell in ends) or any(source == target for source, target in sample):
        return False
    if 10 * len({target for _, target in sample}) < len({source for source, _ in sample}):
        return False  # row numbers beside a rating
    nodes, lowest, highest = table.workspace.query(
        "SELECT count(DISTINCT node), min(node), max(node) "
        f"FROM (SELECT unnest([{table.number(0)}, {table.number(1)}]) AS node FROM {table.relation})"
    )[0]
    return lowest <= 1 and 0.9 * highest <= nodes < 2 * len(table) - 1 and nodes > 3


def refuse_matrix(label: str, values: Floats) -> None:
    """Refuses a square table with the zero diagonal of distances or the symmetry of similarities."""
    if values.ndim == 2 and len(values) == values.shape[1] > 1:
        corner = np.asarray(values[:500, :500], float)
        has_zero_diagonal = np.abs(np.diagonal(corner)).max() <= 1e-9 * corner.max() and corner.min() > -1e-9
        if has_zero_diagonal or (len(values) > 2 and np.allclose(corner, corner.T, atol=0)):
            raise ValueError(
                f"{label} looks like a matrix of distances or similarities: {counted(len(values), 'row')} by as many "
                "columns. Pass --as matrix for distances, or --as vectors to cluster its rows as features."
            )


def describe(table: Table, selection: Selection) -> dict[str, str]:
    """The summary's lines on which columns were used."""
    reasons = [f"{table.title(column)} ({why})" for column, why in selection.left_out.items()]
    lines = {"Columns": listed([table.title(column) for column in selection.features], 20)}
    return lines | ({"Left out": listed(reasons, 100)} if reasons else {})
