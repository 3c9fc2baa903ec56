"""A graph, from a table with one edge a row."""

import numpy as np

import foci
from foci._support.arrays import Array, Floats
from foci._support.text import counted, listed
from foci.cli.files.array_files import as_table
from foci.cli.files.dataset import Dataset, describe_rows
from foci.cli.files.links import crosses, lengths_among, link_ends, look_alike_notes
from foci.cli.files.names import Names
from foci.cli.files.options import ReadOptions
from foci.cli.files.references import read_weights
from foci.cli.files.selection import Selection, claimed_columns, columns_of
from foci.cli.files.source import Source
from foci.cli.files.table import Table
from foci.cli.files.totals import check_totals_row
from foci.spaces.inputs import roles
from foci.spaces.inputs.roles import Column, Role

# T and F are missing on purpose: they mean true and false to a database, but "to" and "from" to a GIS.
_FORWARD = ("yes", "y", "true", "1", "1.0", "ft")
_BACKWARD = ("-1", "-1.0", "reverse", "tf")
_BOTH_WAYS = ("no", "n", "false", "0", "0.0", "", "b", "both")


def read_edges(source: Source, array: Array | None) -> Dataset:
    options = source.options
    source.allow_only({"columns", "exclude", "skip_rows", "directed"}, "edges")
    table = as_table(source, array)
    columns = columns_of(table)
    chosen = _select(table, columns, options)
    place = {meaning: column for column, meaning in chosen.meanings.items()}
    ends = chosen.features[:2]
    sources, targets = link_ends(table, ends, "node")
    notes = _pairs_note(table, columns, ends)

    if Role.LENGTH in place:
        lengths = table.numbers([place[Role.LENGTH]])[:, 0]
        notes += check_totals_row(table, lengths[:, None])
    else:
        lengths = np.ones(len(table))
        notes.append("There is no column of lengths, so every edge counts as 1.")
    if Role.REVERSE_LENGTH in place:
        graph = _two_ways(sources, targets, lengths, table.numbers([place[Role.REVERSE_LENGTH]])[:, 0])
        direction = "directed, a negative length meaning no way"
    else:
        table.require(lengths >= 0, chosen.features[2:], "is negative, and no length can be.")
        if Role.ONE_WAY in place:
            goes_forward, goes_backward = _directions(table, place[Role.ONE_WAY])
            direction = f"{np.count_nonzero(goes_forward != goes_backward):,} of them one-way"
            if _lists_both_ways(sources, targets, goes_forward & goes_backward):
                goes_backward = goes_backward & ~goes_forward
            forward, backward = np.where(goes_forward, lengths, -1), np.where(goes_backward, lengths, -1)
            graph = _two_ways(sources, targets, forward, backward)
        else:
            graph = foci.Graph.from_edges(sources, targets, lengths, directed=options.directed)
            direction = "all one-way" if options.directed else "all two-way"

    notes += look_alike_notes(graph.ids, "node")
    points = Names.of(source.workspace, "node", np.asarray(graph.ids), str(source))
    if options.header is None and table.has_header and any(table.title(end) in points for end in ends):
        raise ValueError(f"The first row of {source} may be an edge. Pass --no-header if it is, and else --header.")
    description = f"{counted(len(graph), 'node')}, {describe_rows(table, 'edge')}; {direction}"
    dataset = Dataset(graph, points, description, selection=chosen, selected_from=table, notes=notes)
    read_weights(source, dataset)
    return dataset


def _select(table: Table, columns: list[Column], options: ReadOptions) -> Selection:
    """Source and target; then the length, and what says which way an edge runs, where the table has them."""
    excluded = claimed_columns(table, options, {})
    usable = [place for place in range(len(columns)) if place not in excluded]
    chosen = table.columns(options.columns, "--columns") if options.columns else _guess(table, columns, usable)
    if not 2 <= len(chosen) <= 4:
        raise _unclear(table)
    meanings: dict[int, str] = dict(
        zip(chosen, (Role.SOURCE, Role.TARGET, Role.LENGTH, Role.REVERSE_LENGTH), strict=False)
    )
    if len(chosen) == 4 and columns[chosen[3]].is_a(Role.ONE_WAY):
        meanings[chosen[3]] = Role.ONE_WAY
    if len(chosen) < 4:
        free = [place for place in usable if place not in chosen]
        if options.directed:  # it says that each row is one direction, whatever the street is
            free = [place for place in free if not columns[place].is_a(Role.ONE_WAY)]
        meanings |= _direction_column(table, columns, chosen, free)
    unused = {place: "not used" for place in range(len(columns)) if place not in meanings}
    return Selection(list(meanings), None, unused | excluded, meanings)


def _guess(table: Table, columns: list[Column], usable: list[int]) -> list[int]:
    filled = [place for place in usable if columns[place].cells or table.select(f"max({table.text(place)})")[0][0]]
    ends = [filled[end] for end in roles.named_ends([columns[place] for place in filled])]
    if not ends:
        ends = filled[:2]
        has_edge_numbers = len(filled) > 3 and bool(columns[ends[0]].why_no_feature)
        if has_edge_numbers or any(columns[end].is_a(Role.LENGTH) for end in ends):
            raise _unclear(table)
    lengths = lengths_among(columns, [place for place in filled if place not in ends])
    if len(lengths) > 1:
        raise _unclear(table, f"The length could be {' or '.join(map(table.title, lengths[:5]))}. ")
    return ends + lengths


def _unclear(table: Table, reason: str = "") -> ValueError:
    return ValueError(
        f"{reason}Name the columns of the edges in {table.label} with --columns SOURCE,TARGET,LENGTH. "
        + table.describe_columns()
    )


def _direction_column(table: Table, columns: list[Column], chosen: list[int], free: list[int]) -> dict[int, str]:
    reverses = [place for place in free if columns[place].is_a(Role.REVERSE_LENGTH)]
    for length in chosen[2:]:
        for place in reverses:
            if roles.is_reverse_of(columns[place].name, columns[length].name):
                return {place: Role.REVERSE_LENGTH}
    one_ways = [place for place in free if columns[place].is_a(Role.ONE_WAY)]
    if len(one_ways) > 1:
        titles = " and ".join(map(table.title, one_ways))
        raise ValueError(f"{titles} both say which way the edges of {table.label} run. Leave one out with --exclude.")
    if one_ways:
        return {one_ways[0]: Role.ONE_WAY}
    if reverses:
        names = listed([table.title(place) for place in reverses])
        raise ValueError(
            f"{table.label} has {names}, so its edges may differ by direction. Name both lengths with "
            f"--columns SOURCE,TARGET,LENGTH,REVERSE, or leave that out with --exclude {names.replace(', ', ',')}."
        )
    return {}


def _directions(table: Table, column: int) -> tuple[Array, Array]:
    """Whether each edge runs from its source to its target, and whether it runs back."""
    word = f"lower({table.text(column)})"
    forward, backward, both = table.arrays([f"{word} IN {words}" for words in (_FORWARD, _BACKWARD, _BOTH_WAYS)])
    table.require(
        forward | backward | both,
        [column],
        "does not say which way the edge runs. Write yes, no, or -1 for backward only; "
        f"or leave the column out with --exclude {table.title(column)}.",
    )
    return forward | both, backward | both


def _lists_both_ways(sources: Array, targets: Array, is_two_way: Array) -> bool:
    """Whether every two-way street has a row for each direction, with a length of its own, as OSMnx writes them."""
    numbers = np.unique(np.concatenate([sources[is_two_way], targets[is_two_way]]), return_inverse=True)[1]
    starts, ends = np.split(numbers.astype(np.int64), 2)
    return bool(np.isin(ends * len(numbers) + starts, starts * len(numbers) + ends).all())


def _two_ways(sources: Array, targets: Array, forward: Floats, backward: Floats) -> "foci.Graph":
    """A directed graph, in which a negative length means no edge."""
    starts, ends = np.concatenate([sources, targets]), np.concatenate([targets, sources])
    lengths = np.concatenate([forward, backward])
    is_open = lengths >= 0
    return foci.Graph.from_edges(starts[is_open], ends[is_open], lengths[is_open], True, nodes=np.unique(starts))


def _pairs_note(table: Table, columns: list[Column], ends: list[int]) -> list[str]:
    is_named_so = columns[ends[0]].is_a(Role.ORIGIN) or columns[ends[1]].is_a(Role.SITE)
    if not is_named_so and not crosses(table, *ends):
        return []
    return [
        "This looks like a table of costs from origins to sites. As edges, an origin and a site of one name are one "
        "node, and paths may lead through other nodes. If that is not meant, pass --as pairs."
    ]
