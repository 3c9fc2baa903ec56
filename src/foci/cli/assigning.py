"""`foci assign`: give the rows of a file to the clusters of a saved result."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

import foci
from foci._support.arrays import Array
from foci._support.text import listed
from foci._support.threads import checked_threads, using_threads
from foci.cli import summary
from foci.cli.files.dataset import Dataset
from foci.cli.files.labelled import write_labelled
from foci.cli.files.large import input_files
from foci.cli.files.options import Kind, ReadOptions
from foci.cli.files.source import Source
from foci.cli.files.workspace import open_workspace
from foci.cli.files.writing import check_outputs, check_table_format
from foci.cli.new_rows import nearest_centers
from foci.problem.schema import Schema
from foci.results import wording
from foci.results.result import Result
from foci.results.rows import ClusterTotals

_SETTLED = {"kind": "--as", "metric": "--metric", "scale": "--scale", "missing": "--missing", "weights": "--weights"}
_KINDS = {"vectors": Kind.VECTORS, "bits": Kind.BITS, "matrix": Kind.MATRIX, "graph": Kind.EDGES}


def assign(file: Path, saved: Path, reading: ReadOptions, out: Path | None, threads: int | None, as_json: bool) -> None:
    result = _loaded(saved)
    _refuse_settled_options(reading, result._schema, saved)
    if out:
        check_outputs({"--out": out}, [*input_files(file), saved])
        check_table_format("--out", out)
    threads = checked_threads(threads)
    with open_workspace(threads) as workspace, using_threads(threads):
        source = Source(file, _with_saved_schema(reading, result._schema), workspace)
        dataset, parts = nearest_centers(source, result, saved)
        assigned = _Assigned(result.k)
        if out:
            write_labelled(out, dataset.rows, assigned.counting(parts), _center_names(result))
        else:
            for labels, distances in parts:
                assigned.add(labels, distances)
        if as_json:
            print(json.dumps({"objective": result.objective, "k": result.k, **assigned.as_json()}))
        else:
            _print_summary(source, dataset, result, saved, assigned, out)


class _Assigned:
    """Running totals over the new rows."""

    def __init__(self, k: int) -> None:
        self.sizes = np.zeros(k, np.int64)
        self.largest_distance = 0.0
        self._total_distance = 0.0

    def add(self, labels: Array, distances: Array) -> None:
        self.sizes += np.bincount(labels, minlength=len(self.sizes))
        self.largest_distance = max(self.largest_distance, float(distances.max()))
        self._total_distance += distances.sum()

    def counting(self, parts: Iterable[Sequence[Array]]) -> Iterator[Sequence[Array]]:
        for part in parts:
            self.add(*part)
            yield part

    @property
    def mean_distance(self) -> float:
        return self._total_distance / self.sizes.sum()

    def as_json(self) -> dict[str, object]:
        return {
            "rows": int(self.sizes.sum()),
            "sizes": self.sizes.tolist(),
            "mean_distance": self.mean_distance,
            "max_distance": self.largest_distance,
        }


def _print_summary(
    source: Source, dataset: Dataset, result: Result, saved: Path, assigned: _Assigned, out: Path | None
) -> None:
    def spread(totals: _Assigned | ClusterTotals) -> str:
        mean = wording.distance(totals.mean_distance, result.unit)
        return f"{mean} on average and {wording.distance(totals.largest_distance, result.unit)} at most"

    origin = f"{saved}, with its scaling" if result._schema.scaling else saved
    sizes = [f"{size:,} in {cluster}" for cluster, size in enumerate(assigned.sizes.tolist())]
    lines = [
        *summary.reading_lines(source, dataset),
        ("Clusters", f"{result.k:,} from {origin}"),
        ("Rows", listed(sizes, summary.MOST_CLUSTERS)),
        ("Distance", f"{spread(assigned)}; for the clustered rows, {spread(result._rows.totals)}"),
        *(("Note", note) for note in dataset.notes),
    ]
    if out:
        lines.append(("Wrote", str(out)))
    summary.print_lines(lines)


def _center_names(result: Result) -> list[str | None] | None:
    if result.center_ids is None:
        return None
    return [None if name is None else str(name) for name in result.center_ids]


def _refuse_settled_options(reading: ReadOptions, schema: Schema, saved: Path) -> None:
    given = reading.given()
    if schema.kind == "matrix" and reading.kind in (None, Kind.MATRIX, Kind.PAIRS):
        given -= {"kind", "missing"}  # these say how the new costs are written
    if settled := [option for name, option in _SETTLED.items() if name in given]:
        raise ValueError(f"{settled[0]} does not apply: {saved} says how distance is measured. Leave it out.")


def _loaded(saved: Path) -> Result:
    result = foci.load(saved)
    if not isinstance(result, Result):
        raise ValueError(f"{saved} holds only a certificate. Give a file that --save wrote.")
    if not result.has_centers:
        raise ValueError(
            f"A {result.objective} result has no centres. Use foci.load(...).predict(new, data=clustered)."
        )
    if result._schema.kind == "items":
        raise ValueError(f"{saved} needs its Python function. Use foci.load(...).predict(new, data=items).")
    return result


def _with_saved_schema(reading: ReadOptions, schema: Schema) -> ReadOptions:
    kind = _KINDS[schema.kind]
    if schema.categories:
        kind = Kind.CATEGORIES
    elif schema.are_baskets:
        kind = Kind.BASKETS
    return replace(reading, kind=reading.kind or kind, metric=schema.metric if schema.has_coordinates else None)
