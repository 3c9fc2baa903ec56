"""Rows of numbers, from a table or a NumPy or SciPy file."""

from typing import Any

import numpy as np

import foci
from foci.arrays import Array, Floats
from foci.files import selection
from foci.files.array_files import as_table, is_used_whole, numbered_rows
from foci.files.dataset import Dataset, describe_rows
from foci.files.layout import check_totals_row
from foci.files.names import Names
from foci.files.options import COLUMN_OPTIONS, ReadOptions
from foci.files.references import read_weights
from foci.files.source import ARRAYS, Source
from foci.files.table import Table
from foci.scaling import Scaling

DOMINANT_SHARE = 0.95


def read_vectors(source: Source, array: Any, claims: dict[str, str]) -> Dataset:
    options = source.options
    source.allow_only(COLUMN_OPTIONS | {"metric", "scale"}, "vectors")
    table = None if is_used_whole(source, array, claims) else as_table(source, array)
    chosen, notes = None, []
    if table is None:
        metric, values = options.metric or "euclidean", array.reshape(-1, 1) if array.ndim == 1 else array
        points, description = numbered_rows(source, values)
    else:
        if options.kind is None and not options.columns and source.suffix not in ARRAYS:
            selection.refuse_edge_list(table)
        chosen = selection.select_columns(table, options, claims, numeric=True)
        metric = selection.choose_metric(table, chosen, options)
        values = table.numbers(chosen.features, ", or the column with --exclude")
        notes = check_totals_row(table, values)
        table.check_range(chosen.features, values, metric)
        points, description = Names(table, chosen.identifier), describe_rows(table)
    weights = read_weights(source, points, notes)
    if not isinstance(values, np.ndarray):
        if options.scale:
            raise ValueError("--scale would make sparse rows dense. Scale them beforehand, or use --metric cosine.")
        return Dataset(foci.Vectors(values, metric), points, description, weights, notes=notes)

    if options.kind is None:
        selection.refuse_matrix(str(source), values)
    names = feature_names(table, chosen.features if chosen else [], values.shape[1])
    space = foci.Vectors(values, metric)
    scaling = _scaling(values, weights, metric, options, names, notes)
    if scaling:
        space = foci.Vectors(scaling.apply(values), metric)
    return Dataset(space, points, description, weights, None, chosen, table, values, names, scaling, notes)


def feature_names(table: Table | None, features: list[int], width: int) -> list[str]:
    if table is None:
        return [f"column{column + 1}" for column in range(width)]
    names: list[str] = []
    for column in features:
        title = table.title(column)
        length = table.select(f"len(c{column})", "LIMIT 1")[0][0] if table.is_list(column) else 0
        names += [f"{title}{place + 1}" for place in range(length)] or [title]
    return names


def _scaling(
    values: Array, weights: Floats | None, metric: str, options: ReadOptions, names: list[str], notes: list[str]
) -> Scaling | None:
    """With --scale, each column's mean and standard deviation. Without, a note if one column outweighs the rest."""
    if metric in ("haversine", "cosine"):
        if options.scale:
            raise ValueError(f"--scale does not apply to the {metric} distance. Leave it out, or choose a --metric.")
        return None
    if not options.scale:
        sample = np.asarray(values[:: len(values) // 5000 + 1], float)
        variances = (sample / (np.abs(sample).max() or 1)).var(axis=0)
        if np.count_nonzero(variances) > 1 and variances.max() >= DOMINANT_SHARE * variances.sum():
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
    return Scaling(mean * unit, np.where(spread > 1e-15, spread, 1) * unit)
