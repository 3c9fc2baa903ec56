"""`foci assign`: give the rows of a file to the clusters of a saved result."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import foci
from foci._support.arrays import Floats, Labels
from foci._support.display import number
from foci._support.text import counted, listed
from foci._support.threads import checked_threads, using_threads
from foci.cli import summary
from foci.cli.answer import write_labelled
from foci.cli.files.dataset import Dataset, describe_rows
from foci.cli.files.layout import check_totals_row
from foci.cli.files.names import Names
from foci.cli.files.options import Kind, ReadOptions
from foci.cli.files.reading import read_dataset
from foci.cli.files.selection import feature_names, find_features
from foci.cli.files.source import ARRAYS, Source
from foci.cli.files.table import Table
from foci.cli.files.tables import read_table
from foci.cli.files.workspace import open_workspace
from foci.cli.files.writing import check_outputs, check_table_format
from foci.problem.schema import Schema
from foci.results.result import Result
from foci.spaces.inputs.categories import MISSING
from foci.spaces.inputs.numbers import dense

_SETTLED = {"kind": "--as", "metric": "--metric", "scale": "--scale", "missing": "--missing", "weights": "--weights"}
_KINDS = {"vectors": Kind.VECTORS, "bits": Kind.BITS, "matrix": Kind.MATRIX, "graph": Kind.EDGES}


def assign(file: Path, saved: Path, reading: ReadOptions, out: Path | None, threads: int | None, as_json: bool) -> None:
    result = _loaded(saved)
    given = reading.given()
    if result._schema.kind == "matrix" and reading.kind in (None, Kind.MATRIX, Kind.PAIRS):
        given -= {"kind", "missing"}  # these say how the new costs are written
    if settled := [option for name, option in _SETTLED.items() if name in given]:
        raise ValueError(f"{settled[0]} does not apply: {saved} says how distance is measured. Leave it out.")
    if out:
        check_outputs({"--out": out}, [file, saved])
        check_table_format("--out", out)
    threads = checked_threads(threads)
    with open_workspace(threads) as workspace, using_threads(threads):
        source = Source(file, _with_saved_schema(reading, result._schema), workspace)
        dataset, labels, distances = _nearest(source, result, saved)
        if len(lost := np.flatnonzero(labels < 0)):
            raise ValueError(f"No centre can be reached from {listed(dataset.points.at(lost[:11]))}.")
        if out:
            names = None if result.center_ids is None else [None if n is None else str(n) for n in result.center_ids]
            write_labelled(out, dataset.rows, labels, labels, names, distances)
        sizes = np.bincount(labels, minlength=result.k).tolist()
        if as_json:
            spread = {"mean_distance": distances.mean(), "max_distance": distances.max()}
            print(
                json.dumps(
                    {"objective": result.objective, "k": result.k, "rows": len(labels), "sizes": sizes, **spread}
                )
            )
            return
        before = result.distances[result._all_weights > 0]
        lines = [
            ("Clusters", f"{result.k:,} from {saved}{', with its scaling' * bool(result._schema.scaling)}"),
            ("Rows", listed([f"{size:,} in {cluster}" for cluster, size in enumerate(sizes)], summary.MOST_CLUSTERS)),
            ("Distance", f"{_typical(distances, result)}; for the clustered rows, {_typical(before, result)}"),
            *(("Note", note) for note in dataset.notes),
        ]
        summary.print_lines(summary.reading_lines(source, dataset) + lines + ([("Wrote", str(out))] if out else []))


def _typical(distances: Floats, result: Result) -> str:
    unit = f" {result.unit}" if result.unit else ""
    return f"{number(distances.mean(), 4)}{unit} on average and {number(distances.max(), 4)}{unit} at most"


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
    kind = Kind.CATEGORIES if schema.categories else Kind.BASKETS if schema.are_baskets else _KINDS[schema.kind]
    return replace(reading, kind=reading.kind or kind, metric=schema.metric if schema.has_coordinates else None)


def _nearest(source: Source, result: Result, saved: Path) -> tuple[Dataset, Labels, Floats]:
    schema = result._schema
    is_table = source.suffix not in {*ARRAYS, ".fps"} and not schema.are_baskets
    if schema.has_coordinates and (schema.categories or (schema.columns is not None and is_table)):
        dataset = _read_by_name(source, schema, saved)
    else:
        dataset = read_dataset(source, {})
        dataset.notes = [note for note in dataset.notes if "--scale" not in note]
    if schema.has_coordinates:
        rows, result = _in_saved_items(dataset, result) if schema.are_baskets else (dataset.space, result)
        if schema.longitude_first and not is_table:
            rows = dataset.values  # an array has the fit's order of columns
        predictor = result._measuring(None)
        labels, distances = predictor.space_of(rows).nearest(predictor.centers)
    else:
        labels, distances = _nearest_sites(source, dataset, result, saved)
    return dataset, labels[:, 0], distances[:, 0]


def _nearest_sites(source: Source, dataset: Dataset, result: Result, saved: Path) -> tuple[Labels, Floats]:
    if source.options.kind != Kind.PAIRS:
        return dataset.space.nearest(_sites(dataset, result, saved))
    if result._schema.columns is None and result.center_ids is None:
        raise ValueError(f"The sites of {saved} have no names, so pairs cannot refer to them. Give a matrix.")
    # A centre that no pair names is unreachable from every row.
    assert dataset.sites is not None and result.center_ids is not None
    names = list(map(str, result.center_ids))
    clusters = np.array([cluster for cluster, name in enumerate(names) if name in dataset.sites], np.int32)
    if not len(clusters):
        raise ValueError(f"{source} has no pair with a centre of {saved}: {listed(names)}.")
    labels, distances = dataset.space.nearest(dataset.sites.find([names[cluster] for cluster in clusters], str(saved)))
    return np.where(labels < 0, -1, clusters[labels]), distances


def _sites(dataset: Dataset, result: Result, saved: Path) -> Any:
    """Where the centres are among this file's nodes or columns: by name, if both have names."""
    schema, space = result._schema, dataset.space
    if schema.kind == "graph" or (schema.columns is not None and space.site_ids is not None):
        assert result.center_ids is not None
        return (dataset.sites or dataset.points).find(list(map(str, result.center_ids)), f"The centres of {saved}")
    if space.n_sites != schema.width:
        raise ValueError(f"Each row must hold the distances to all {schema.width:,} sites, not to {space.n_sites:,}.")
    return result._solution


def _read_by_name(source: Source, schema: Schema, saved: Path) -> Dataset:
    """The fit's columns, wherever they stand. --columns names others to take their places, in the fit's order."""
    source.allow_only({"columns", "id", "skip_rows", "metric"}, "a table whose columns are already chosen")
    table, options = read_table(source), source.options
    wanted = list(map(str, schema.categories.levels if schema.categories else schema.columns or []))
    if schema.longitude_first:
        wanted.reverse()
    features = table.columns(options.columns, "--columns") if options.columns else _find(table, wanted, schema, saved)
    if len(feature_names(table, features)) != len(wanted):
        raise ValueError(
            f"{saved} needs {counted(len(wanted), 'column')}: {listed(wanted)}. {table.describe_columns()}"
        )
    notes = []
    if schema.categories:
        space = schema.read(_levels(table, features, schema))
    elif schema.kind == "bits":
        space = schema.read(table.flags(features, blank_is_no=False))
    else:
        values = table.numbers(features)
        table.check_range(features, values, schema.metric)
        space, notes = foci.Vectors(values, schema.metric), check_totals_row(table, values)
    points = Names(table, table.column(options.id, "--id") if options.id else None)
    used = listed([table.title(column) for column in features])
    return Dataset(space, points, f"{describe_rows(table)}; used {used}", notes=notes)


def _find(table: Table, wanted: list[str], schema: Schema, saved: Path) -> list[int]:
    found = find_features(table, wanted, schema.metric)
    if missing := [repr(name) for name, column in zip(wanted, found, strict=True) if column is None]:
        raise ValueError(
            f"{table.label} lacks the column{'s' * (len(missing) > 1)} {listed(missing)}, which {saved} needs. "
            f"{table.describe_columns()} Under other names, list them all with --columns: {listed(wanted)}."
        )
    return [column for column in dict.fromkeys(found) if column is not None]


def _levels(table: Table, features: list[int], schema: Schema) -> dict[Any, list[Any]]:
    """Each cell as the level that is written the same way."""
    columns = {}
    for column, (name, levels, _) in zip(features, schema.level_spans(), strict=True):
        spelt = {str(level): level for level in levels} | ({"": MISSING} if MISSING in levels else {})
        (cells,) = table.arrays([table.word(column)])
        is_known = np.fromiter(map(spelt.__contains__, cells), bool, len(cells))
        table.require(is_known, [column], f"is none of the clustered data's values there: {listed(levels)}.")
        columns[name] = [spelt[cell] for cell in cells]
    return columns


def _in_saved_items(dataset: Dataset, result: Result) -> tuple[Any, Result]:
    """Baskets over the saved items and then any new ones, and the result widened to match: no centre has those."""
    from scipy.sparse import csr_array

    schema, baskets = result._schema, dataset.space.table.as_csr()  # type: ignore[attr-defined]
    numbers = {item: place for place, item in enumerate(schema.columns or [])}
    places = np.array([numbers.setdefault(item, len(numbers)) for item in dataset.feature_names])
    width = len(numbers)
    if width > schema.width:
        dataset.notes.append(
            f"No centre has the {counted(width - schema.width, 'item')} that the clustered baskets lacked."
        )
    centers, solution = csr_array(result.centers, copy=True), result._solution
    centers.resize(result.k, width)
    solution = dense(centers).astype(np.float64) if solution.ndim == 2 else solution
    widened = replace(result, centers=centers, _solution=solution, _schema=replace(schema, width=width, columns=None))
    return csr_array((baskets.data, places[baskets.indices], baskets.indptr), shape=(baskets.shape[0], width)), widened
