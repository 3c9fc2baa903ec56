"""Which rows and columns of a table are data.

Each guess made here is either shown in the summary or ends in a message that names the option which settles it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from foci.arrays import Floats
from foci.files.cells import DATE, MISSING, NO, NUMBER_LIKE, YES, is_number_like
from foci.files.layout import SAMPLE_ROWS, _is_identifier_name
from foci.files.options import ReadOptions
from foci.files.table import Table, plain_name
from foci.files.wording import counted, listed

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
