"""For `foci assign`: reading a file in the form of a saved result, and finding each row's nearest centre."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

import foci
from foci._support.arrays import Array, Floats, Labels
from foci._support.text import counted, listed
from foci.cli.files.array_files import is_read_in_blocks
from foci.cli.files.dataset import Dataset, describe_rows
from foci.cli.files.large import BlockNames, ParquetRows, is_large_parquet, numbered_blocks, read_in_blocks
from foci.cli.files.names import Names
from foci.cli.files.options import COLUMN_OPTIONS, Kind
from foci.cli.files.reading import read_dataset
from foci.cli.files.selection import feature_names, find_features
from foci.cli.files.source import ARRAYS, PARQUET, Source
from foci.cli.files.table import Table
from foci.cli.files.tables import read_table
from foci.cli.files.totals import check_totals_row
from foci.problem.schema import Schema
from foci.results.in_blocks import NewBlocks
from foci.results.result import Result
from foci.spaces.base import Space
from foci.spaces.inputs.categories import MISSING
from foci.spaces.inputs.large import opened
from foci.spaces.inputs.numbers import dense

_MOST_LOST_NAMED = 11


def nearest_centers(source: Source, result: Result, saved: Path) -> tuple[Dataset, Iterable[Sequence[Array]]]:
    """What was read, and the labels and distances of one run of its rows after another."""
    if _is_in_blocks(source, result._schema, saved):
        dataset = _read_in_blocks(source, result._schema, saved)
        return dataset, NewBlocks(result._predictor_on(None), result._schema, dataset.space).parts()
    if result._schema.has_coordinates:
        dataset, (labels, distances) = _nearest_by_coordinates(source, result, saved)
    else:
        dataset = read_dataset(source, {})
        labels, distances = _nearest_sites(source, dataset, result, saved)
    if len(lost := np.flatnonzero(labels < 0)):
        raise ValueError(f"No centre can be reached from {listed(dataset.points.at(lost[:_MOST_LOST_NAMED]))}.")
    return dataset, [(labels[:, 0], distances[:, 0])]


def _is_in_blocks(source: Source, schema: Schema, saved: Path) -> bool:
    can_be = source.options.kind in (Kind.VECTORS, Kind.BITS)
    if source.path.is_dir():
        if not can_be:
            raise ValueError(
                f"A folder is read in blocks, as vectors or bits, but {saved} needs {source.options.kind}."
            )
        return True
    if source.path.suffix.lower() not in PARQUET:
        return not source.options.given() & COLUMN_OPTIONS and is_read_in_blocks(source)
    has_dask_extra = all(map(find_spec, ("dask", "pyarrow")))  # without it, a file is read whole
    return can_be and has_dask_extra and source.options.skip_rows is None and is_large_parquet(source, schema.width)


def _read_in_blocks(source: Source, schema: Schema, saved: Path) -> Dataset:
    """Its `space` may be the bare rows, in the fit's order of columns, for the schema to read."""
    is_array = source.suffix in ARRAYS
    if source.options.packed or not (is_array or schema.columns):
        return read_in_blocks(source, on_dask=False)[0]
    if is_array:
        source.allow_only({"metric"}, "rows")
        array = opened(source.path)
        return Dataset(array, *numbered_blocks(source, array))
    source.options.allow_only({"columns", "id", "metric"}, "Parquet that is read in blocks")
    rows = ParquetRows(source)
    features = _features(source, rows.head, schema, saved)
    numbers = rows.numbers(features, schema.width)
    points = BlockNames(rows.table, _identifier(source, rows.head))
    description = f"{rows.description}; used {listed([rows.head.title(column) for column in features])}"
    return Dataset(numbers[:, ::-1] if schema.longitude_first else numbers, points, description)


def _nearest_by_coordinates(source: Source, result: Result, saved: Path) -> tuple[Dataset, tuple[Labels, Floats]]:
    schema = result._schema
    is_table = source.suffix not in {*ARRAYS, ".fps"} and not schema.are_baskets
    if schema.categories or (schema.columns is not None and is_table):
        dataset = _read_by_name(source, schema, saved)
    else:
        dataset = read_dataset(source, {})
        dataset.notes = [note for note in dataset.notes if "--scale" not in note]
    if schema.are_baskets:
        return dataset, _nearest_to_baskets(dataset, result)
    rows = dataset.values if schema.longitude_first and not is_table else dataset.space  # an array has the fit's order
    predictor = result._predictor_on(None)
    return dataset, predictor.space_of(rows).nearest(predictor.centers)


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
    source.allow_only({"columns", "id", "skip_rows", "metric"}, "a table whose columns are already chosen")
    table = read_table(source)
    features = _features(source, table, schema, saved)
    notes = []
    space: Space
    if schema.categories:
        space = schema.read(_levels(table, features, schema))
    elif schema.kind == "bits":
        space = schema.read(table.flags(features, blank_is_no=False))
    else:
        values = table.numbers(features)
        table.check_range(features, values, schema.metric)
        space = foci.Vectors(values, schema.metric)
        notes = check_totals_row(table, values)
    used = listed([table.title(column) for column in features])
    return Dataset(space, Names(table, _identifier(source, table)), f"{describe_rows(table)}; used {used}", notes=notes)


def _identifier(source: Source, table: Table) -> int | None:
    return table.column(source.options.id, "--id") if source.options.id else None


def _features(source: Source, table: Table, schema: Schema, saved: Path) -> list[int]:
    """The fit's columns, wherever they stand, with a latitude first. --columns names others to take their places."""
    wanted = list(map(str, schema.categories.levels if schema.categories else schema.columns or []))
    if schema.longitude_first:
        wanted.reverse()
    if source.options.columns:
        features = table.columns(source.options.columns, "--columns")
    else:
        features = _find(table, wanted, schema, saved)
    if len(feature_names(table, features)) != len(wanted):
        raise ValueError(
            f"{saved} needs {counted(len(wanted), 'column')}: {listed(wanted)}. {table.describe_columns()}"
        )
    return features


def _find(table: Table, wanted: list[str], schema: Schema, saved: Path) -> list[int]:
    found = find_features(table, wanted, schema.metric)
    if missing := [repr(name) for name, column in zip(wanted, found, strict=True) if column is None]:
        noun = "column" if len(missing) == 1 else "columns"
        raise ValueError(
            f"{table.label} lacks the {noun} {listed(missing)}, which {saved} needs. "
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


def _nearest_to_baskets(dataset: Dataset, result: Result) -> tuple[Labels, Floats]:
    """The baskets are measured over the saved items and then any new ones, which no centre has."""
    from scipy.sparse import csr_array

    schema = result._schema
    baskets = dataset.space.table.as_csr()  # type: ignore[attr-defined]
    numbers = {item: place for place, item in enumerate(schema.columns or [])}
    places = np.array([numbers.setdefault(item, len(numbers)) for item in dataset.feature_names])
    width = len(numbers)
    if width > schema.width:
        dataset.notes.append(
            f"No centre has the {counted(width - schema.width, 'item')} that the clustered baskets lacked."
        )
    centers = csr_array(result._centers.rows, copy=True)
    centers.resize(result.k, width)
    solution = dense(centers).astype(np.float64) if result._solution.ndim == 2 else result._solution
    predictor = replace(schema, width=width, columns=None, narrowing=None).predictor(solution, centers)
    assert predictor is not None
    rows = csr_array((baskets.data, places[baskets.indices], baskets.indptr), shape=(baskets.shape[0], width))
    return predictor.space_of(rows).nearest(predictor.centers)
