"""Rows of numbers, from a table or a NumPy or SciPy file."""

from typing import Any

import numpy as np

import foci
from foci._support.arrays import Array, Floats
from foci._support.text import counted
from foci.cli.files import selection
from foci.cli.files.array_files import as_table, is_used_whole, numbered_rows
from foci.cli.files.dataset import Dataset, describe_rows
from foci.cli.files.links import refuse_links
from foci.cli.files.names import Names
from foci.cli.files.options import COLUMN_OPTIONS, ReadOptions
from foci.cli.files.references import read_weights
from foci.cli.files.source import ARRAYS, Source
from foci.cli.files.table import Table
from foci.cli.files.totals import check_totals_row
from foci.spaces.inputs.scaling import Scaling
from foci.spaces.inputs.squares import square_marks

_DOMINANT_SHARE = 0.95  # of the variance
_ROWS_FOR_SPREAD = 5000
_CONSTANT_SPREAD = 1e-15  # as a share of the column's largest value


def read_vectors(source: Source, array: Any, claims: dict[str, str]) -> Dataset:
    options = source.options
    source.allow_only(COLUMN_OPTIONS | {"metric", "scale"}, "vectors")
    if is_used_whole(source, array, claims):
        dataset = _from_array(source, array)
    else:
        dataset = _from_table(source, as_table(source, array), claims)
    read_weights(source, dataset)
    values, metric = dataset.values, dataset.space.metric
    if values is None:
        if options.scale:
            raise ValueError("--scale would make sparse rows dense. Scale them beforehand, or use --metric cosine.")
        return dataset
    if options.kind is None:
        refuse_matrix(str(source), values)
    dataset.scaling = _scaling(values, dataset.weights, metric, options, dataset.feature_names, dataset.notes)
    if dataset.scaling:
        dataset.space = foci.Vectors(dataset.scaling.apply(values), metric)
    return dataset


def _from_array(source: Source, array: Any) -> Dataset:
    values = array.reshape(-1, 1) if array.ndim == 1 else array
    dataset = Dataset(foci.Vectors(values, source.options.metric or "euclidean"), *numbered_rows(source, values))
    if isinstance(values, np.ndarray):
        dataset.values = values
        dataset.feature_names = [f"column{column + 1}" for column in range(values.shape[1])]
    return dataset


def _from_table(source: Source, table: Table, claims: dict[str, str]) -> Dataset:
    options = source.options
    if options.kind is None and not options.columns and source.suffix not in ARRAYS:
        refuse_links(table)
    chosen = selection.select_columns(table, options, claims, numeric=True)
    metric = selection.choose_metric(table, chosen, options)
    values = table.numbers(chosen.features, ", or the column with --exclude")
    notes = check_totals_row(table, values)
    if options.metric is None and metric == "euclidean":
        notes += selection.degrees_note(table, chosen)
    table.check_range(chosen.features, values, metric)
    return Dataset(
        foci.Vectors(values, metric),
        Names(table, chosen.identifier),
        describe_rows(table),
        selection=chosen,
        selected_from=table,
        values=values,
        feature_names=selection.feature_names(table, chosen.features),
        notes=notes,
    )


def refuse_matrix(label: str, values: Array) -> None:
    """Refuses a square table with the zero diagonal of distances or the symmetry of similarities."""
    marks = square_marks(values)
    if marks.has_zero_diagonal or (marks.is_symmetric and len(values) > 2):
        raise ValueError(
            f"{label} looks like a matrix of distances or similarities: {counted(len(values), 'row')} by as many "
            "columns. Pass --as matrix for distances, or --as vectors to cluster its rows as features."
        )


def _scaling(
    values: Array, weights: Floats | None, metric: str, options: ReadOptions, names: list[str], notes: list[str]
) -> Scaling | None:
    """With --scale, each column's mean and standard deviation. Without, a note if one column outweighs the rest."""
    if metric in ("haversine", "cosine"):
        if options.scale:
            raise ValueError(f"--scale does not apply to the {metric} distance. Leave it out, or choose a --metric.")
        return None
    if not options.scale:
        sample = np.asarray(values[:: len(values) // _ROWS_FOR_SPREAD + 1], float)
        variances = (sample / (np.abs(sample).max() or 1)).var(axis=0)
        if np.count_nonzero(variances) > 1 and variances.max() >= _DOMINANT_SHARE * variances.sum():
            notes.append(
                f"Column {names[variances.argmax()]!r} holds nearly all the spread, so it decides the clusters. "
                "If the columns have different units, pass --scale."
            )
        return None
    unit = np.maximum(np.abs(values.min(axis=0), dtype=float), values.max(axis=0))
    unit[unit == 0] = 1
    shrunk = values / unit  # so that squares neither overflow nor vanish, and a constant column's mean is exact
    mean = np.average(shrunk, axis=0, weights=weights)
    spread = np.sqrt(np.average((shrunk - mean) ** 2, axis=0, weights=weights))
    return Scaling(mean * unit, np.where(spread > _CONSTANT_SPREAD, spread, 1) * unit)
