"""Tables whose rows link two things: a graph's edges, or the pairs of an origin and a site."""

from itertools import combinations

import numpy as np

from foci._support.arrays import Array
from foci.cli.files.cells import is_number_like, look_alikes
from foci.cli.files.selection import columns_of
from foci.cli.files.table import Table
from foci.spaces.inputs import roles
from foci.spaces.inputs.roles import Column, Role

_NEARLY_ALL = 0.9
_MOST_NAME_COLUMNS = 6  # that are tried against one another
_ROWS_TO_A_RATING = 10


def lengths_among(columns: list[Column], free: list[int]) -> list[int]:
    """The columns that could be the length: those named as one, or else all those of numbers."""
    named = [place for place in free if columns[place].is_a(Role.LENGTH)]
    return named or [place for place in free if _may_be_length(columns[place])]


def _may_be_length(column: Column) -> bool:
    if column.why_no_feature or column.is_a(Role.ONE_WAY, Role.REVERSE_LENGTH, Role.WEIGHT):
        return False
    return any(map(is_number_like, column.cells))


def link_ends(table: Table, ends: list[int], noun: str) -> list[Array]:
    """Whole numbers if every name is one, so that 7 and 7.0 are one name and a large table needs no strings."""
    cells = [table.text(end) for end in ends]
    table.require(np.stack(table.arrays([f"{cell} <> ''" for cell in cells]), axis=1), ends, f"names no {noun}.")
    is_whole = " AND ".join(rf"regexp_full_match({cell}, '(0|[1-9]\d{{0,17}})(\.0+)?')" for cell in cells)
    if table.select(f"bool_and({is_whole})")[0][0]:
        return table.arrays([f"split_part({cell}, '.', 1)::BIGINT" for cell in cells])
    return table.arrays([table.word(end) for end in ends])


def look_alike_notes(names: Array | None, noun: str) -> list[str]:
    twins = names is not None and names.dtype.kind != "i" and look_alikes(names.tolist())
    return [f"{twins} count as different {noun}s. If they are one, spell them alike."] if twins else []


def crosses(table: Table, first: int, second: int) -> bool:
    """Whether the rows hold most combinations of two columns' values, each once."""
    one, other = table.raw(first), table.raw(second)
    counts = f"count(DISTINCT {one}), count(DISTINCT {other}), count(DISTINCT ({one}, {other}))"
    n_first, n_second, n_pairs = table.select(counts)[0]
    return min(n_first, n_second) > 1 and n_pairs == len(table) and 2 * n_pairs > n_first * n_second


def refuse_links(table: Table) -> None:
    """Refuses a table that was to be read as features only because nothing else was said."""
    columns = columns_of(table)
    if roles.names_links(columns) or _is_long_table(table, columns) or _joins_nodes(table, columns):
        raise ValueError(
            f"Each row of {table.label} seems to link two things. Pass --as pairs if it gives the cost from an origin "
            "to a site, --as edges if it is an edge of a network, or --as vectors to cluster the rows themselves."
        )


def _is_long_table(table: Table, columns: list[Column]) -> bool:
    """Whether two columns of names cross, beside a length or beside the only other column."""
    lengths = roles.having(columns, Role.LENGTH)
    if len(columns) == 3 and lengths:
        names = [place for place in range(3) if place != lengths[-1] and roles.labels(columns[place])]
    elif len(columns) == 3:
        names = [place for place in range(3) if _holds_names(columns[place]) or _is_numbering(table, columns, place)]
    elif lengths:
        names = [place for place, column in enumerate(columns[: 2 * _MOST_NAME_COLUMNS]) if _holds_names(column)]
    else:
        return False
    return any(crosses(table, first, second) for first, second in combinations(names[:_MOST_NAME_COLUMNS], 2))


def _holds_names(column: Column) -> bool:
    return (roles.text(column) or bool(column.why_no_feature)) and not column.is_a(Role.DATE)


def _is_numbering(table: Table, columns: list[Column], place: int) -> bool:
    """Whether one of the first two columns, under a name that is no coordinate's, numbers things from 1."""
    column = columns[place]
    if place > 1 or not table.has_header or roles.is_coordinate_name(column.name) or not roles.whole(column):
        return False
    return set(column.numbers) == set(range(1, len(set(column.numbers)) + 1))


def _joins_nodes(table: Table, columns: list[Column]) -> bool:
    """Whether the first two columns draw on one set of names, or on one run of node numbers with no loops."""
    if not 2 <= len(columns) <= 3 or len(table) < 3 or roles.is_coordinate_name(columns[0].name):
        return False
    if table.has_header and columns[0].is_a(Role.IDENTIFIER) and not columns[1].is_a(Role.IDENTIFIER):
        return False
    sample = table.head(roles.SAMPLE_ROWS, [0, 1])
    sources, targets = ({row[end] for row in sample} for end in (0, 1))
    if not any(map(is_number_like, sources | targets)):
        return bool(sources & targets - {""}) and len(set(sample)) > _NEARLY_ALL * len(sample)
    if not all(map(str.isdecimal, sources | targets)) or any(source == target for source, target in sample):
        return False
    if _ROWS_TO_A_RATING * len(targets) < len(sources):
        return False  # row numbers beside a rating
    nodes, lowest, highest = table.workspace.query(
        "SELECT count(DISTINCT node), min(node), max(node) "
        f"FROM (SELECT unnest([{table.number(0)}, {table.number(1)}]) AS node FROM {table.relation})"
    )[0]
    return lowest is not None and lowest <= 1 and _NEARLY_ALL * highest <= nodes < 2 * len(table) - 1 and nodes > 3
