"""Costs from origins to sites, as a long table with one pair a row."""

import numpy as np

import foci
from foci._support.arrays import Array, Floats
from foci._support.text import counted
from foci.cli.files.array_files import as_table
from foci.cli.files.cells import GAP
from foci.cli.files.dataset import Dataset, describe_rows
from foci.cli.files.links import lengths_among, link_ends, look_alike_notes
from foci.cli.files.names import Names
from foci.cli.files.options import Missing, ReadOptions
from foci.cli.files.references import read_weights, weights_in
from foci.cli.files.selection import Selection, claimed_columns, columns_of
from foci.cli.files.source import Source
from foci.cli.files.table import Table
from foci.cli.files.totals import check_totals_row
from foci.spaces.inputs import roles
from foci.spaces.inputs.roles import Column, Role


def read_pairs(source: Source, array: Array | None) -> Dataset:
    options = source.options
    source.allow_only({"columns", "exclude", "skip_rows", "missing"}, "pairs")
    options.allow_missing(Missing.UNREACHABLE, "pairs")
    table = as_table(source, array)
    demand = None if options.weights is None else table.find(options.weights)
    chosen = _select(table, options, demand)
    origin, site, cost = chosen.features
    (origins,), (sites,) = link_ends(table, [origin], "origin"), link_ends(table, [site], "site")
    _refuse_repeats(table, origin, site, cost)
    if options.missing != Missing.UNREACHABLE:
        _refuse_missing_diagonal(table, origin, site)
    costs = _costs(table, cost, options)
    space = foci.Matrix.from_pairs(origins, sites, costs)

    label = str(source)
    points = Names.of(source.workspace, table.names[origin].strip() or "origin", np.asarray(space.ids), label)
    site_names = Names.of(source.workspace, table.names[site].strip() or "site", np.asarray(space.site_ids), label)
    if options.header is None and table.has_header and table.title(origin) in points:
        raise ValueError(f"The first row of {source} may be a pair. Pass --no-header if it is, and else --header.")
    description = f"{counted(len(space), 'origin')} by {counted(space.n_sites, 'site')}, {describe_rows(table, 'pair')}"
    notes = check_totals_row(table, costs[:, None])
    notes += look_alike_notes(space.ids, "origin") + look_alike_notes(space.site_ids, "site")
    dataset = Dataset(space, points, description, sites=site_names, selection=chosen, selected_from=table, notes=notes)
    if absent := len(space) * space.n_sites - len(table):
        notes.append(f"{counted(absent, 'pair')} of an origin and a site are not listed, and count as unreachable.")
    if demand is None:
        read_weights(source, dataset)
    else:
        dataset.weights = _demand(table, origin, demand, origins)
        dataset.weights_origin = f"{table.title(demand)}, once for each origin"
    return dataset


def _select(table: Table, options: ReadOptions, demand: int | None) -> Selection:
    columns = columns_of(table)
    claimed = claimed_columns(table, options, {} if options.weights is None else {options.weights: "weights"})
    if options.columns:
        chosen = table.columns(options.columns, "--columns")
    else:
        free = [place for place, column in enumerate(columns) if place not in claimed and column.cells]
        chosen = _facing_demand(table, columns, _guess(table, columns, free), demand)
    if len(chosen) != 3:
        raise _unclear(table)
    unused = {place: "not used" for place in range(len(columns)) if place not in chosen}
    meanings = dict(zip(chosen, ("origin", "site", "cost"), strict=True))
    return Selection(chosen, None, unused | claimed, meanings)


def _guess(table: Table, columns: list[Column], free: list[int]) -> list[int]:
    ends = [free[end] for end in roles.named_ends([columns[place] for place in free], are_pairs=True)]
    if not ends:
        ends = [place for place in free if not columns[place].is_a(Role.LENGTH, Role.WEIGHT)]
        ends = ends[:2] if len(ends) == len(free) == 3 else ends
        if len(ends) != 2:
            raise _unclear(table)
        first, second = (columns[end] for end in ends)
        if first.is_a(Role.SITE, Role.TARGET) or second.is_a(Role.ORIGIN, Role.SOURCE):
            ends.reverse()
    costs = lengths_among(columns, [place for place in free if place not in ends])
    if len(costs) > 1:
        raise _unclear(table, f"The cost could be {' or '.join(map(table.title, costs[:5]))}. ")
    return ends + costs


def _facing_demand(table: Table, columns: list[Column], chosen: list[int], demand: int | None) -> list[int]:
    """Whatever the columns are called, the origins are those that have the demand."""
    origin, site, *cost = chosen
    amounts = roles.having(columns, Role.WEIGHT) if demand is None else [demand]
    for amount in amounts:
        if amount in chosen or _is_fixed_by(table, origin, amount) or not _is_fixed_by(table, site, amount):
            continue
        if demand is None:
            title = table.title(amount)
            raise _unclear(table, f"Each {table.title(site)} has one {title}: if those are to be served, pass "
                                  f"--weights {title}. Otherwise: ")  # fmt: skip
        return [site, origin, *cost]
    return chosen


def _is_fixed_by(table: Table, names: int, amount: int) -> bool:
    return not table.select("1", f"GROUP BY {table.text(names)} HAVING count(DISTINCT {table.number(amount)}) > 1")


def _unclear(table: Table, reason: str = "") -> ValueError:
    return ValueError(
        f"{reason}Name the columns of the pairs in {table.label} with --columns ORIGIN,SITE,COST, "
        f"where the origins are served from the sites. {table.describe_columns()}"
    )


def _refuse_repeats(table: Table, origin: int, site: int, cost: int) -> None:
    pair = f"{table.word(origin)}, {table.word(site)}"
    clash = f"GROUP BY {pair} HAVING count(DISTINCT {table.number(cost)}) > 1 ORDER BY 1 LIMIT 1"
    for first, last, origin_name, site_name in table.select(f"min(rowid), max(rowid), {pair}", clash):
        raise ValueError(
            f"{table.label} gives the pair {origin_name!r}, {site_name!r} different costs, in data rows "
            f"{table.row_number(first)} to {table.row_number(last)}. Keep one."
        )


def _refuse_missing_diagonal(table: Table, origin: int, site: int) -> None:
    """A GIS leaves out the distance from each place to itself, and then no site could serve its own place."""
    origins, sites = table.word(origin), table.word(site)
    are_the_same = f"list_sort(list(DISTINCT {origins})) = list_sort(list(DISTINCT {sites}))"
    if table.select(f"{are_the_same} AND NOT bool_or({origins} = {sites})")[0][0]:
        raise ValueError(
            f"The origins and sites of {table.label} have the same names, but no pair leads from a place to itself. "
            "If a site serves its own place, add such pairs at cost 0; if not, pass --missing unreachable."
        )


def _costs(table: Table, column: int, options: ReadOptions) -> Floats:
    is_gap = f"regexp_full_match(lower({table.text(column)}), '{GAP}|na')"
    gaps, costs = table.arrays([is_gap, f"coalesce({table.number(column)}, 'nan'::DOUBLE)"])
    if options.missing != Missing.UNREACHABLE:
        advice = "If the site cannot be reached, write inf, or pass --missing unreachable."
        table.require(~gaps, [column], f"is no cost. {advice}")
    costs = np.where(gaps, np.inf, costs)
    if not np.isinf(costs).any():
        table.numbers([column])  # it knows best what is wrong with a number
    table.require(costs >= 0, [column], "is no cost. A cost is a number from 0 up, or inf.")
    return costs


def _demand(table: Table, origin: int, column: int, origins: Array) -> Floats:
    """One weight for each origin, in the order of their first pairs."""
    amounts = weights_in(table, column)
    _, firsts, numbers = np.unique(origins, return_index=True, return_inverse=True)
    fault = f"differs from the {table.title(column)} of the first pair with that {table.title(origin)}."
    table.require(amounts == amounts[firsts][numbers], [column], fault)
    return amounts[np.sort(firsts)]
