"""Options that give each point a value, from a column of the data or from a file of their own."""

from typing import NamedTuple

import numpy as np

from foci._support.arrays import Floats, Ints
from foci._support.text import counted, listed
from foci.cli.files.array_files import load_array
from foci.cli.files.cells import GAP, look_alikes
from foci.cli.files.dataset import Dataset
from foci.cli.files.names import Names
from foci.cli.files.selection import columns_of
from foci.cli.files.side_files import find_key, read_listing, side_source
from foci.cli.files.source import ARRAYS, Source
from foci.cli.files.table import Table
from foci.spaces.inputs import roles
from foci.spaces.inputs.roles import Role


class _Values(NamedTuple):
    table: Table
    column: int
    points: Ints
    """Which point each row of the table is about."""
    origin: str
    """Where they come from and how they were matched, for the summary."""


def _per_point(source: Source, reference: str, option: str, points: Names, role: Role) -> _Values:
    in_order = np.arange(len(points.table))
    if (column := points.table.find(reference)) is not None:
        return _Values(points.table, column, in_order, reference)
    side = side_source(source, reference, option, points)
    if side.suffix in ARRAYS:
        table = Table.of(side.workspace, [str(role)], [np.ravel(load_array(side)[0])], reference)
    else:
        table = read_listing(side, points)
    column = _value_column(table, option, role)
    origin = f"{table.title(column)} in {reference}" if len(table.names) > 1 and table.names[column] else reference

    if key := find_key(table, points, [place for place in range(len(table.names)) if place != column], option):
        # Rows that repeat the data's names in order are matched even if some share a name.
        is_in_order = len(table) == len(in_order) and key.cells == [name.strip() for name in key.names.at(in_order)]
        return _Values(table, column, in_order if is_in_order else key.rows(option), f"{origin}, {key}")
    if len(table) != len(in_order):
        raise ValueError(
            f"{option}: {reference} has {counted(len(table), 'row')} for {counted(len(in_order), 'point')}. "
            f"Give one row a point, or add a column {points.title!r} that says which point each row is about."
        )
    return _Values(table, column, in_order, f"{origin}, in the order of the points")


def _value_column(table: Table, option: str, role: Role) -> int:
    named = roles.having(columns_of(table), role)
    if len(named) > 1:
        titles = " or ".join(map(table.title, named))
        raise ValueError(f"{option}: the {role} in {table.label} could be {titles}. Keep one, or rename the others.")
    if named:
        return named[0]
    if len(table.names) > 2:
        raise ValueError(f"{option}: {table.label} must have one or two columns, or one named '{role}'.")
    return len(table.names) - 1


def read_weights(source: Source, dataset: Dataset) -> None:
    """Gives the dataset the weights that --weights names, if any."""
    if source.options.weights is None:
        return
    table, column, rows, origin = _per_point(source, source.options.weights, "--weights", dataset.points, Role.WEIGHT)
    dataset.weights, dataset.weights_origin = np.zeros(len(dataset.rows)), origin
    dataset.weights[rows] = weights_in(table, column)
    if unlisted := len(dataset.rows) - len(rows):
        dataset.notes.append(f"{table.label} leaves out {counted(unlisted, 'point')}: each has weight 0.")


def weights_in(table: Table, column: int) -> Floats:
    given = table.numbers([column])
    table.require(given >= 0, [column], "is negative, and no weight can be.")
    if not given.any():
        raise ValueError(f"--weights: every weight in column {table.title(column)!r} of {table.label} is zero.")
    return given[:, 0]


class GivenLabels(NamedTuple):
    labels: Ints
    """Each point's cluster, as a number from 0."""
    names: list[str]
    """What each cluster is called."""
    origin: str


def read_labels(source: Source, dataset: Dataset, reference: str) -> GivenLabels:
    table, column, rows, origin = _per_point(source, reference, "--labels", dataset.points, Role.LABEL)
    if len(rows) < len(dataset.rows):
        unlisted = np.setdiff1d(np.arange(len(dataset.rows)), rows)
        raise ValueError(f"--labels: {table.label} gives no cluster for {listed(dataset.points.at(unlisted[:11]))}.")
    (cells,) = table.arrays([table.text(column)])
    (is_gap,) = table.arrays([f"regexp_full_match(lower({table.text(column)}), '{GAP}')"])
    table.require(~is_gap, [column], "names no cluster. Give the row one, or leave it out.")
    order = f"GROUP BY name ORDER BY min({table.number(column)}), name"
    names = [name for (name,) in table.select(f"{table.text(column)} AS name", order)]
    if twins := look_alikes(names):
        dataset.notes.append(f"The labels {twins} count as different clusters. If they are one, spell them alike.")
    numbers = {name: number for number, name in enumerate(names)}
    labels = np.empty(len(rows), np.int64)
    labels[rows] = np.fromiter(map(numbers.__getitem__, cells), np.int64, len(cells))
    return GivenLabels(labels, names, origin)
