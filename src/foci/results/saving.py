"""A result as one file: all but its data, and no pickle. docs/saving.md describes the contents."""

import datetime
import os
import warnings
from dataclasses import asdict
from typing import Any

import numpy as np

from foci._support import archive
from foci._support.arrays import Array, read_only
from foci.certificates.certificate import KIND as CERTIFICATE
from foci.certificates.certificate import Certificate
from foci.methods.base import Guarantee
from foci.problem.schema import Schema
from foci.problem.statement import Statement, field_of, rows_from_arrays, rows_to_arrays
from foci.results.pairwise import PairwiseResult
from foci.results.result import STOPS, NarrowResult, Result, new_result
from foci.spaces.inputs.categories import Categories
from foci.spaces.inputs.scaling import Scaling
from foci.spaces.matrix import ORDERS
from foci.spaces.narrowing import Narrowing
from foci.spaces.objectives import objective_named

RESULT = "result"


def save(result: Result, path: archive.FilePath) -> None:
    schema, statement, ids = result._schema, result._statement, result.center_ids
    optional = {"weights": result._weights, "center_indices": result.center_indices}
    arrays: dict[str, Array] = {"labels": result.labels, "distances": result.distances, "solution": result._solution}
    arrays |= {name: array for name, array in optional.items() if array is not None}
    arrays |= _within("problem", statement.arrays())
    if not isinstance(result, NarrowResult) and result.centers is not None:
        arrays |= rows_to_arrays("centers", result.centers)
    if schema.narrowing:
        arrays["kept_columns"] = schema.narrowing.kept
    if schema.scaling:
        arrays["scaling"] = np.stack(schema.scaling)
    if ids is not None and not ids.dtype.hasobject:
        arrays["center_ids"] = ids
    fields = {
        "problem": statement.fields(),
        "form": _schema_fields(schema),
        "cost": result.cost,
        "unit": result.unit,
        "stop": result.stop,
        "guarantee": result.guarantee and asdict(result.guarantee),
        "separation": _to_json(result.separation),
        "center_ids": _ids_to_json(ids) if ids is not None and ids.dtype.hasobject else None,
        "certificate": None,
    }
    if result.certificate:
        proof = result.certificate.stored()
        fields["certificate"] = proof.fields
        arrays |= _within(CERTIFICATE, proof.arrays)
    # A reader of version 1 would pass over these, and then misread new rows.
    needs_version_2 = schema.narrowing or schema.longitude_first or schema.order == "lower"
    archive.write(path, archive.Stored(RESULT, fields, arrays, version=2 if needs_version_2 else 1))


def load(path: archive.FilePath) -> Any:
    """The `Result` or `Certificate` that `save` wrote. Loading does not check a certificate: `verify` does."""
    stored = archive.read(path)
    if stored.kind not in (RESULT, CERTIFICATE):
        raise ValueError(f"{os.fspath(path)!r} holds a {stored.kind!r}, which this foci cannot read. Upgrade foci.")
    with archive.reporting_damage(path):
        return _restored(stored.fields, stored.arrays) if stored.kind == RESULT else Certificate.restored(stored)


def load_certificate(path: archive.FilePath) -> Certificate:
    """One saved alone, or with its result."""
    saved = load(path)
    certificate = saved.certificate if isinstance(saved, Result) else saved
    if certificate is None:
        raise ValueError(f"{os.fspath(path)!r} holds a result with no certificate. Certify it before saving it.")
    return certificate


def _restored(fields: Any, stored_arrays: Any) -> Result:
    arrays = {name: read_only(array) for name, array in stored_arrays.items()}
    statement = Statement.restored(fields["problem"], _inside("problem", stored_arrays))
    ids, guarantee = fields["center_ids"], fields["guarantee"]
    objective = objective_named(statement.objective, statement.metric)
    result = (PairwiseResult if objective.is_pairwise else new_result)(
        labels=arrays["labels"],
        distances=arrays["distances"],
        cost=field_of(fields, "cost", float),
        centers=rows_from_arrays("centers", arrays),
        center_indices=arrays.get("center_indices"),
        center_ids=arrays.get("center_ids") if ids is None else read_only(np.fromiter(map(_from_json, ids), object)),
        n_fixed=len(statement.fixed),
        metric=statement.metric,
        unit=fields["unit"],
        stop=fields["stop"],
        guarantee=guarantee and Guarantee(**guarantee),
        _objective=objective,
        _weights=arrays.get("weights"),
        _solution=stored_arrays["solution"],
        _schema=_restored_schema(fields["form"], statement.metric, arrays),
    )
    vars(result).update(_statement=statement, separation=_from_json(fields["separation"]))
    if proof := fields["certificate"]:
        stored = archive.Stored(CERTIFICATE, proof, _inside(CERTIFICATE, stored_arrays))
        vars(result)["_certificate"] = Certificate.restored(stored)
    _check(result, statement.n_rows)
    return result


def _check(result: Result, n_rows: int) -> None:
    """Kernels trust the centres' numbers and width, so a file's are checked first."""
    solution, schema, labels = result._solution, result._schema, result.labels
    if solution.ndim == 2:
        width = schema.narrowing.width if schema.narrowing else schema.width
        fits = solution.dtype == np.float64 and solution.shape[1] == width and np.isfinite(solution).all()
        fits = fits and schema.has_coordinates
    else:
        n_sites = np.inf if schema.has_coordinates else schema.width
        fits = solution.dtype == np.int64 and solution.ndim == 1 and np.all((solution >= 0) & (solution < n_sites))
        fits = fits and not schema.narrowing
    has_rows = schema.has_coordinates and not result._objective.is_pairwise
    if not fits or not result.k or (has_rows and result._center_rows.shape != (result.k, schema.width)):
        raise ValueError("the centres do not fit the columns")
    shapes = {array.shape for array in (labels, result.distances, result._weights) if array is not None}
    if shapes != {(n_rows,)} or labels.dtype != np.int32 or not -1 <= labels.min() <= labels.max() < result.k:
        raise ValueError("the labels do not fit the rows and centres")
    if result._objective.is_pairwise and not np.array_equal(np.unique(solution), np.arange(min(result.k, n_rows))):
        raise ValueError("a cluster has no rows")
    if result._objective.is_pairwise and not np.array_equal(solution, labels[result._all_weights != 0]):
        raise ValueError("the labels do not agree with the solution")
    if result.stop not in STOPS:
        raise ValueError("the reason for stopping is unknown")


def _within(folder: str, arrays: Any) -> dict[str, Array]:
    return {f"{folder}/{name}": array for name, array in arrays.items()}


def _inside(folder: str, arrays: Any) -> dict[str, Array]:
    return {name.removeprefix(f"{folder}/"): array for name, array in arrays.items() if name.startswith(f"{folder}/")}


def _schema_fields(schema: Schema) -> dict[str, Any]:
    categories = schema.categories
    try:
        columns = _to_json(schema.columns)
        levels = categories and [_to_json([name, levels]) for name, levels in categories.levels.items()]
    except TypeError as error:
        raise TypeError(
            f"A column or a category is named {error}. Turn such names into text, and cluster again."
        ) from None
    return {
        **{
            name: getattr(schema, name)
            for name in ("kind", "width", "is_packed", "are_baskets", "order", "longitude_first")
        },
        "columns": columns,
        "levels": levels,
        "keeps_missing": categories and categories.keeps_missing,
    }


def _restored_schema(fields: Any, metric: str, arrays: dict[str, Array]) -> Schema:
    levels, width, order = fields["levels"], field_of(fields, "width", int), fields.get("order")
    scaling, kept = arrays.get("scaling"), arrays.get("kept_columns")
    if order not in (None, *ORDERS):
        raise ValueError("the order of the condensed matrix is unknown")
    if kept is not None and not (kept.dtype == np.int64 and kept.ndim == 1 and np.all((kept >= 0) & (kept < width))):
        raise ValueError("the columns in use do not fit the data's")
    return Schema(
        field_of(fields, "kind", str),
        metric,
        width,
        _from_json(fields["columns"]),
        fields["is_packed"],
        Categories(dict(_from_json(levels)), fields["keeps_missing"]) if levels else None,
        None if scaling is None else Scaling(*scaling),
        fields["are_baskets"],
        order,
        bool(fields.get("longitude_first")),
        None if kept is None else Narrowing(kept, width),
    )


def _ids_to_json(ids: Array) -> list[Any]:
    try:
        return _to_json(list(ids))
    except TypeError as error:
        warnings.warn(f"A centre is named {error}. The centres' names are saved as text.", UserWarning, stacklevel=4)
        return [None if name is None else str(name) for name in ids]


_FROM_TEXT: dict[str, Any] = {
    "float": float,
    "bytes": bytes.fromhex,
    "datetime": datetime.datetime.fromisoformat,
    "date": datetime.date.fromisoformat,
}


def _to_json(name: Any) -> Any:
    """What JSON lacks becomes an object of one key, which names its type."""
    if isinstance(name, np.bool_ | np.integer | np.floating):
        name = name.item()
    if isinstance(name, float) and not np.isfinite(name):
        return {"float": str(name)}
    if name is None or isinstance(name, str | int | float):
        return name
    if isinstance(name, list | tuple):
        parts = [_to_json(part) for part in name]
        return parts if isinstance(name, list) else {"tuple": parts}
    if isinstance(name, bytes):
        return {"bytes": name.hex()}
    if isinstance(name, datetime.date) and name == name:  # pandas' NaT passes for a date
        return {"datetime" if isinstance(name, datetime.datetime) else "date": name.isoformat()}
    raise TypeError(f"by a {type(name).__name__}, which only a pickle could hold")


def _from_json(value: Any) -> Any:
    if isinstance(value, list):
        return [_from_json(part) for part in value]
    if not isinstance(value, dict):
        return value
    ((kind, content),) = value.items()
    return tuple(_from_json(content)) if kind == "tuple" else _FROM_TEXT[kind](content)
