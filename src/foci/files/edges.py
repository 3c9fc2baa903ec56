"""A graph, from a table with one edge a row."""

import numpy as np

import foci
from foci.arrays import Array
from foci.files import selection
from foci.files.array_files import as_table
from foci.files.dataset import Dataset, describe_rows
from foci.files.layout import check_totals_row
from foci.files.names import Names
from foci.files.references import read_weights
from foci.files.source import Source
from foci.files.table import Table
from foci.files.wording import counted


def read_edges(source: Source, array: Array | None) -> Dataset:
    options = source.options
    source.allow_only({"columns", "exclude", "skip_rows", "directed"}, "edges")
    table = as_table(source, array)
    chosen = selection.select_edge_columns(table, options)
    ends, length = chosen.features[:2], chosen.features[2:]
    sources, targets = _nodes(table, ends)
    lengths, notes = None, []
    if length:
        values = table.numbers(length)
        table.require(values >= 0, length, "is negative, and no length can be.")
        lengths, notes = values[:, 0], check_totals_row(table, values)
    else:
        notes.append("There is no column of lengths, so every edge counts as 1.")

    graph = foci.Graph.from_edges(sources, targets, lengths, directed=options.directed)
    points = Names.of(source.workspace, "node", np.asarray(graph.ids), str(source))
    if options.header is None and table.has_header and any(table.title(end) in points for end in ends):
        raise ValueError(f"The first row of {source} may be an edge. Pass --no-header if it is, and else --header.")
    edges = describe_rows(table, "directed edge" if options.directed else "edge")
    weights = read_weights(source, points, notes)
    return Dataset(graph, points, f"{counted(len(graph), 'node')}, {edges}", weights, None, chosen, table, notes=notes)


def _nodes(table: Table, ends: list[int]) -> list[Array]:
    """Whole numbers if every name is one, so that 7 and 7.0 are one node and a large graph needs no strings."""
    cells = [table.text(end) for end in ends]
    table.require(np.stack(table.arrays([f"{cell} <> ''" for cell in cells]), axis=1), ends, "names no node.")
    is_whole = " AND ".join(rf"regexp_full_match({cell}, '(0|[1-9]\d{{0,17}})(\.0+)?')" for cell in cells)
    if table.select(f"bool_and({is_whole})")[0][0]:
        return table.arrays([f"split_part({cell}, '.', 1)::BIGINT" for cell in cells])
    return table.arrays([table.word(end) for end in ends])
