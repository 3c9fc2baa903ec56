"""What sets each cluster apart: the columns in which its mean is farthest from that of all rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from foci._support.arrays import Array, Floats, Ints, Labels, members_of
from foci._support.display import number, shortened
from foci.problem.schema import Schema
from foci.spaces.inputs.names import as_names
from foci.spaces.inputs.numbers import dense, is_sparse
from foci.spaces.rows import RowSpace

_VALUES_AT_ONCE = 1 << 20
_VALUES_A_SPARSE_ROW = 256  # as a guess
_VARIANCE_ROUNDING = 1e-12  # as a share of the mean square; a column with less is constant


def counted_members(labels: Labels, weights: Floats, k: int) -> list[Ints]:
    """Each cluster's rows of positive weight."""
    rows = np.flatnonzero(weights)
    return [rows[places] for places in members_of(labels[rows], k)]


def profile(space: RowSpace, schema: Schema, labels: Labels, weights: Floats, k: int, top: int) -> dict[str, Array]:
    overall, spread = _moments(space, np.flatnonzero(weights), weights)
    # In standard deviations the rarest bits and words would always come first.
    is_counted = space.is_binary or is_sparse(space.point_rows(np.arange(1)))
    spans = [span for _, _, span in schema.level_spans()]
    parts = []
    for cluster, members in enumerate(counted_members(labels, weights, k)):
        if not len(members):
            continue
        mean = _moments(space, members, weights)[0]
        difference = mean - overall
        if space.metric == "haversine":
            east = _longitude_column(space)
            difference[east] = _east_of(overall[east], mean[east])
        effect = np.divide(difference, spread, out=np.zeros(len(mean)), where=spread > 0)
        scores = np.abs(difference if is_counted else effect)
        most_in_excess = [span.start + difference[span].argmax() for span in spans]  # a level of each category
        columns = np.array(most_in_excess) if spans else np.flatnonzero(spread)
        if len(columns) > top:
            columns = np.sort(columns[np.argpartition(-scores[columns], top)[:top]])
        columns = columns[np.argsort(-scores[columns], kind="stable")]
        shown = schema.scaling.undo(mean) if schema.scaling else mean
        parts.append((np.full(len(columns), cluster), columns, shown[columns], effect[columns]))
    clusters, columns, means, effects = map(np.concatenate, zip(*parts, strict=True))
    overall = schema.scaling.undo(overall) if schema.scaling else overall
    return {
        "cluster": clusters,
        **_names(schema, columns),
        "mean": means,
        "overall": overall[columns],
        "effect": effects,
    }


def traits(table: dict[str, Array], are_shares: bool) -> list[str]:
    """Each row of a profile in words."""
    names = [f"column {name}" if isinstance(name, int) else shortened(name, 30) for name in table["column"].tolist()]
    if "level" in table:
        names = [f"{name} = {shortened(level, 20)}" for name, level in zip(names, table["level"], strict=True)]
    are_shares = are_shares or "level" in table
    means, overall = ([f"{v:.0%}" if are_shares else number(v, 3) for v in table[key]] for key in ("mean", "overall"))
    return [f"{name}: {mean} (overall {usual})" for name, mean, usual in zip(names, means, overall, strict=True)]


def _names(schema: Schema, columns: Ints) -> dict[str, Array]:
    if schema.narrowing:
        columns = schema.narrowing.kept[columns]
    if not schema.categories:
        return {"column": columns if schema.columns is None else as_names(schema.columns)[columns]}
    names, levels = zip(*((name, level) for name, levels, _ in schema.level_spans() for level in levels), strict=True)
    if len(set(map(type, levels))) > 1:  # a column of a Polars frame has one type
        levels = tuple(map(str, levels))
    return {"column": as_names(names)[columns], "level": as_names(levels)[columns]}


def _moments(space: RowSpace, rows: Ints, weights: Floats) -> tuple[Floats, Floats]:
    """Each column's weighted mean and standard deviation."""
    first = space.point_rows(rows[:1])
    total = weights[rows].sum()
    # Measured from a row of the data, a column far from zero keeps its digits.
    origin = np.zeros(first.shape[1]) if is_sparse(first) or space.is_binary else dense(first)[0].astype(np.float64)
    east = _longitude_column(space)
    sums, squares = np.zeros(len(origin)), np.zeros(len(origin))
    for part, block in _row_batches(space, rows, _VALUES_A_SPARSE_ROW if is_sparse(first) else len(origin)):
        offsets = block.astype(np.float64) if is_sparse(block) or space.is_binary else block - origin
        if space.metric == "haversine":
            offsets[:, east] = _east_of(0, offsets[:, east])
        shares = weights[part] / total
        sums += shares @ offsets
        squares += shares @ (offsets if space.is_binary else offsets * offsets)
    mean = origin + sums
    variance = squares - sums * sums
    if space.metric == "haversine":
        mean[east] = _east_of(0, mean[east])
    return mean, np.sqrt(np.where(variance > _VARIANCE_ROUNDING * squares, variance, 0))


def _longitude_column(space: RowSpace) -> int:
    return 0 if getattr(space, "longitude_first", False) else 1


def _row_batches(space: RowSpace, rows: Ints, width: int) -> Iterator[tuple[Ints, Any]]:
    height = max(1, _VALUES_AT_ONCE // width)
    for start in range(0, len(rows), height):
        yield rows[start : start + height], space.point_rows(rows[start : start + height])


def _east_of(origin: Any, longitude: Any) -> Any:
    """Degrees the short way round."""
    return (longitude - origin + 180) % 360 - 180
