"""--out: the input's rows, each with its cluster, its centre's name and its distance."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from foci._support.arrays import Array
from foci.cli.files.table import Table
from foci.cli.files.workspace import Workspace
from foci.cli.files.writing import write_table


def write_labelled(
    path: Path,
    rows: Table,
    parts: Iterable[Sequence[Array]],
    center_names: list[Any] | None,
    cluster_names: list[str] | None = None,
) -> None:
    """`parts` are the labels and distances of one run of rows after another. Only one is held at a time."""
    workspace = rows.workspace
    stored, view = workspace.new_name(), workspace.new_name()
    workspace.query(f"CREATE TABLE {stored} (label INTEGER, distance DOUBLE)")
    for labels, distances in parts:
        part = {"label": np.ascontiguousarray(labels), "distance": np.ascontiguousarray(distances)}
        workspace.database.register("part", part)
        workspace.query(f"INSERT INTO {stored} FROM part")
    cells = {"cluster": _name_by_label(workspace, cluster_names) if cluster_names else "label"}
    if center_names:
        cells["center"] = _name_by_label(workspace, center_names)
    cells["distance"] = "distance"
    columns = ", ".join(f"{cell} AS c{place}" for place, cell in enumerate(cells.values()))
    workspace.query(f"CREATE VIEW {view} AS SELECT {columns} FROM {stored}")
    write_table(path, [rows, Table(workspace, view, list(cells), "")], rows)


def _name_by_label(workspace: Workspace, names: list[Any]) -> str:
    """SQL for a row's name. It is NULL for the label -1, which a row of weight 0 has if it reaches no centre."""
    table, variable = Table.of(workspace, ["name"], [np.array(names, object)]), workspace.new_name()
    workspace.query(f"SET VARIABLE {variable} = (SELECT list(c0::VARCHAR ORDER BY rowid) FROM {table.relation})")
    return f"getvariable('{variable}')[label + 1]"
