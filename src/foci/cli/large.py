"""`foci cluster` for an input that is read in blocks, here or on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

import foci
from foci._support.arrays import Array
from foci._support.extras import require
from foci.cli.answer import Answer, Placement
from foci.cli.files.large import input_files, read_in_blocks
from foci.cli.files.source import Source
from foci.cli.files.table import Table
from foci.cli.files.writing import check_outputs, write_table
from foci.cli.options import Outputs, Search
from foci.results.in_blocks import LargeResult
from foci.spaces.inputs.large import not_in_blocks

_DATABASE_MEMORY = "512MB"  # beyond it, DuckDB keeps the labels in the workspace's folder


@dataclass
class LargeAnswer(Answer):
    result: LargeResult

    @cached_property
    def center_names(self) -> list[str] | None:
        numbers, points = self.result.center_indices, self.dataset.points
        if numbers is None:
            return None
        if points.column is None:
            return [str(number + 1) for number in numbers.tolist()]
        numbered = f"SELECT row_number() OVER () - 1 AS place, c{points.column} AS name FROM {points.table.relation}"
        query = f"SELECT place, coalesce(name::VARCHAR, '') FROM ({numbered}) WHERE list_contains(?, place)"
        names = dict(self.source.workspace.query(query, numbers.tolist()))
        return [names[number] for number in numbers.tolist()]

    @property
    def center_title(self) -> str:
        return f"center ({self.dataset.points.title})"

    @cached_property
    def center_values(self) -> Array:
        return self.result.centers.astype(float)

    def write_rows(self, path: Path) -> None:
        workspace, names = self.source.workspace, self.center_names
        labels = workspace.new_name()
        workspace.query(f"SET memory_limit = '{_DATABASE_MEMORY}'")
        workspace.query(f"CREATE TABLE {labels} (c0 INTEGER, c1 DOUBLE)")
        for clusters, distances in self.result.in_chunks():
            workspace.database.register("chunk", {"c0": clusters, "c1": distances})
            workspace.query(f"INSERT INTO {labels} FROM chunk")
        added = Table(workspace, labels, ["cluster", "distance"], "")
        if names:
            centers, named = Table.of(workspace, ["center"], [np.array(names, object)]), workspace.new_name()
            listed = f"(SELECT list(c0 ORDER BY rowid) FROM {centers.relation})"
            workspace.query(f"SET VARIABLE center_names = {listed}")
            name = "getvariable('center_names')[c0 + 1]"
            workspace.query(f"CREATE VIEW {named} (c0, c1, c2) AS SELECT c0, {name}, c1 FROM {labels}")
            added = Table(workspace, named, ["cluster", "center", "distance"], "")
        write_table(path, [self.dataset.rows, added], self.dataset.rows)


@contextmanager
def solved_in_blocks(
    source: Source, search: Search, method: Any, outputs: Outputs, notes: list[str]
) -> Iterator[Answer]:
    """The answer, which can write its rows for as long as the context lasts."""
    unsupported = {
        "--fixed": search.fixed,
        "--candidates, as a column or a file,": search.candidates not in (None, "free", "points"),
        "--certify": outputs.certify,
        "--save": outputs.save,
        "--report": outputs.report,
        "--scale": source.options.scale,
    }
    for option, is_given in unsupported.items():
        if is_given:
            raise not_in_blocks(option)
    check_outputs(outputs.files(), input_files(source.path))
    with _connected(search.scheduler, search.threads):
        dataset, weights = read_in_blocks(source, search.scheduler is not None)
        result = foci.cluster(
            dataset.space, search.k, search.objective, radius=search.radius, method=method, seed=search.seed,
            time_limit=search.time_limit, threads=search.threads, candidates=search.candidates, weights=weights,
        )  # fmt: skip
        assert isinstance(result, LargeResult)
        # Of the weights, the summary tells only their total.
        dataset = dataset if weights is None else replace(dataset, weights=result.table()["weight"])
        yield LargeAnswer(source, Placement(dataset), result, notes)


@contextmanager
def _connected(address: str | None, threads: int | None) -> Iterator[None]:
    if address is None:
        yield
        return
    if threads is not None:
        raise ValueError("--threads does not apply with --scheduler. Start the workers with --nthreads.")
    require("distributed", "--scheduler", "dask")
    from distributed import Client, KilledWorker

    with Client(address) as client:
        if not client.nthreads():
            raise ValueError(f"The scheduler at {address} has no workers. Start some with: dask worker {address}")
        try:
            yield
        except KilledWorker:
            raise OSError("Workers kept dying on one chunk. Give them more memory, or see their logs.") from None
