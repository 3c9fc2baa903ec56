"""From the versioned format back to a result. The contents may be anyone's, so they are checked."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from foci._support.archive import Stored, field_of, inside
from foci._support.arrays import Array, read_only
from foci._support.json_values import from_json
from foci.certificates.certificate import Certificate
from foci.methods.base import Guarantee
from foci.problem.schema import Schema
from foci.problem.statement import Statement, rows_from_arrays, word_of
from foci.results.centers import held_centers
from foci.results.result import Result
from foci.results.rows import BlockRows, ClusterTotals, HeldRows
from foci.results.wording import STOPS
from foci.spaces.inputs.categories import Categories
from foci.spaces.inputs.scaling import Scaling
from foci.spaces.items import Items
from foci.spaces.matrix import ORDERS
from foci.spaces.narrowing import Narrowing
from foci.spaces.objectives import objective_named

_ROWS_A_PART = 1 << 20


def restored(stored: Stored) -> Result:
    fields, problem = stored.fields, stored.fields["problem"]
    arrays = {name: read_only(array) for name, array in stored.arrays.items()}
    solution = stored.arrays["solution"]  # as writable as a search leaves it, so that the same kernels serve
    schema = _schema(fields["form"], word_of(problem, "metric"), arrays)
    objective = objective_named(problem["objective"], schema.metric)
    known = {"separation": from_json(fields["separation"])}
    rows: HeldRows | BlockRows
    if blocks := fields.get("blocks"):
        rows = _block_rows(arrays, field_of(blocks, "is_weighted", bool), len(solution))
        n_fixed = field_of(blocks, "n_fixed", int)
    else:
        k = int(solution.max()) + 1 if objective.is_pairwise else len(solution)
        rows = HeldRows(arrays["labels"], arrays["distances"], arrays.get("weights"), objective, k)
        known["_statement"] = Statement.restored(problem, inside("problem", stored.arrays))
        n_fixed = len(known["_statement"].fixed)
    if fields["center_ids"] is not None:
        arrays["center_ids"] = read_only(np.fromiter(from_json(fields["center_ids"]), object))
    if fields["certificate"]:
        certificate = Stored("certificate", fields["certificate"], inside("certificate", stored.arrays))
        known["_certificate"] = Certificate.restored(certificate)
    if "items" in fields:
        known["_predictor"] = Items(*fields["items"]).predictor(np.arange(len(solution)))
    result = Result(
        cost=field_of(fields, "cost", float),
        center_indices=arrays.get("center_indices"),
        center_ids=arrays.get("center_ids"),
        n_fixed=n_fixed,
        unit=fields["unit"],
        stop=fields["stop"],
        guarantee=fields["guarantee"] and Guarantee(**fields["guarantee"]),
        _objective=objective,
        _solution=solution,
        _centers=held_centers(schema, solution, rows_from_arrays("centers", arrays)),
        _rows=rows,
        _schema=schema,
        plan=tuple(map(str, fields.get("plan", ()))),
    )
    result._remember(**known)
    _check_centers(result)
    _check_rows(result, field_of(problem, "n_rows", int))
    if result.stop not in STOPS:
        raise ValueError("the reason for stopping is unknown")
    return result


def _schema(fields: Any, metric: str, arrays: dict[str, Array]) -> Schema:
    levels, width, order = fields["levels"], field_of(fields, "width", int), fields.get("order")
    scaling, kept = arrays.get("scaling"), arrays.get("kept_columns")
    if order not in (None, *ORDERS):
        raise ValueError("the order of the condensed matrix is unknown")
    if kept is not None and not _are_numbers_below(kept, width):
        raise ValueError("the columns in use do not fit the data's")
    return Schema(
        kind=field_of(fields, "kind", str),
        metric=metric,
        width=width,
        columns=from_json(fields["columns"]),
        is_packed=fields["is_packed"],
        categories=Categories(dict(from_json(levels)), fields["keeps_missing"]) if levels else None,
        scaling=None if scaling is None else Scaling(*scaling),
        are_baskets=fields["are_baskets"],
        order=order,
        longitude_first=bool(fields.get("longitude_first")),
        narrowing=None if kept is None else Narrowing(kept, width),
    )


def _block_rows(arrays: dict[str, Array], is_weighted: bool, k: int) -> BlockRows:
    sizes, totals = arrays["sizes"], ClusterTotals(**inside("totals", arrays))
    if any(column.shape != (k,) for column in (sizes, *totals)):
        raise ValueError("the clusters' totals do not fit the centres")
    whole = arrays["labels"], arrays["distances"]
    return BlockRows(sizes, totals, is_weighted, lambda: whole, partial(_in_parts, whole))


def _in_parts(arrays: Sequence[Array]) -> Iterator[list[Array]]:
    for start in range(0, len(arrays[0]), _ROWS_A_PART):
        yield [array[start : start + _ROWS_A_PART] for array in arrays]


def _are_numbers_below(array: Array, limit: float) -> bool:
    return array.dtype == np.int64 and array.ndim == 1 and bool(np.all((array >= 0) & (array < limit)))


def _check_centers(result: Result) -> None:
    """Kernels trust the centres' numbers and width."""
    solution, schema = result._solution, result._schema
    if solution.ndim == 2:
        width = schema.narrowing.width if schema.narrowing else schema.width
        is_sound = solution.dtype == np.float64 and np.isfinite(solution).all()
        fits = is_sound and schema.has_coordinates and solution.shape[1] == width
    else:
        n_sites = np.inf if schema.has_coordinates else schema.width
        fits = _are_numbers_below(solution, n_sites) and not schema.narrowing
    if fits and schema.has_coordinates and result.has_centers:
        fits = result._centers.rows.shape == (len(solution), schema.width)
    if not fits or not len(solution):
        raise ValueError("the centres do not fit the columns")


def _check_rows(result: Result, n_rows: int) -> None:
    rows, labels, solution = result._rows, result.labels, result._solution
    k = rows.k if isinstance(rows, HeldRows) else len(solution)
    shapes = {labels.shape, rows.distances.shape, (len(rows),)}
    if isinstance(rows, HeldRows) and rows.is_weighted:
        shapes.add(rows.weights.shape)
    if shapes != {(n_rows,)} or labels.dtype != np.int32 or not -1 <= labels.min() <= labels.max() < k:
        raise ValueError("the labels do not fit the rows and centres")
    if result.has_centers:
        return
    if len(np.unique(solution)) != k:
        raise ValueError("a cluster has no rows")
    if not np.array_equal(solution, labels[rows.weights != 0]):
        raise ValueError("the labels do not agree with the solution")
