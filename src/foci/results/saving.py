"""A result in the versioned format, for a file or a pickle: all but its data. `restoring` is the way back."""

from __future__ import annotations

import warnings
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from foci._support.archive import Stored, Streamed, within
from foci._support.arrays import Array
from foci._support.json_values import NeedsPickle, as_object, to_json
from foci.problem.schema import Schema
from foci.problem.statement import rows_to_arrays
from foci.results.rows import BlockRows
from foci.spaces.items import Items

if TYPE_CHECKING:
    from foci.results.result import Result

KIND = "result"


def stored(result: Result, for_pickle: bool) -> Stored:
    """A pickle also keeps what a file cannot: names of any type, and the function and the centres of `Items`."""
    fields, arrays = _rows_and_problem(result, for_pickle)
    fields |= {
        "form": _schema_fields(result._schema, for_pickle),
        "cost": result.cost,
        "unit": result.unit,
        "stop": result.stop,
        "plan": list(result.plan),
        "guarantee": result.guarantee and asdict(result.guarantee),
        "separation": to_json(result.separation),
        "center_ids": None,
        "certificate": None,
    }
    arrays |= _schema_arrays(result._schema) | {"solution": result._solution}
    if not result._centers.is_narrow and result.centers is not None:
        arrays |= rows_to_arrays("centers", result.centers)
    if result.center_indices is not None:
        arrays["center_indices"] = result.center_indices
    if (ids := result.center_ids) is not None:
        if ids.dtype.hasobject and not for_pickle:
            fields["center_ids"] = _ids_to_json(ids)
        else:
            arrays["center_ids"] = ids
    if result.certificate:
        certificate = result.certificate.stored(for_pickle)
        fields["certificate"] = certificate.fields
        arrays |= within("certificate", certificate.arrays)
    if for_pickle and result._schema.kind == "items" and result.has_centers and result._predictor:
        centers = result._predictor.sites
        assert isinstance(centers, Items)
        fields["items"] = (list(centers._measure.items), centers._measure.distance, centers.is_metric)
    return Stored(KIND, fields, arrays, _oldest_version(result))


def _oldest_version(result: Result) -> int:
    if isinstance(result._rows, BlockRows):
        return 3
    schema = result._schema
    # A reader of version 1 would pass over these, and then misread new rows.
    return 2 if schema.narrowing or schema.longitude_first or schema.order == "lower" else 1


def _rows_and_problem(result: Result, for_pickle: bool) -> tuple[dict[str, Any], dict[str, Any]]:
    rows = result._rows
    if isinstance(rows, BlockRows):
        # It cannot be certified, so it has no statement, which would list every row as a candidate.
        problem = {"objective": result.objective, "metric": result.metric, "n_rows": len(rows)}
        fields = {"problem": problem, "blocks": {"n_fixed": result.n_fixed, "is_weighted": rows.is_weighted}}
        return fields, _block_arrays(rows, for_pickle)
    arrays: dict[str, Array] = {"labels": rows.labels, "distances": rows.distances}
    if rows.given_weights is not None:
        arrays["weights"] = rows.given_weights
    return {"problem": result._statement.fields()}, arrays | within("problem", result._statement.arrays(for_pickle))


def _block_arrays(rows: BlockRows, for_pickle: bool) -> dict[str, Any]:
    arrays = {"sizes": rows.sizes, **within("totals", rows.totals._asdict())}
    if for_pickle:
        return arrays | {"labels": np.asarray(rows.labels), "distances": np.asarray(rows.distances)}
    return arrays | {
        "labels": Streamed(np.dtype(np.int32), len(rows), lambda: (labels for labels, _ in rows.parts())),
        "distances": Streamed(np.dtype(np.float64), len(rows), lambda: (distances for _, distances in rows.parts())),
    }


def _schema_fields(schema: Schema, for_pickle: bool) -> dict[str, Any]:
    names = ("kind", "width", "is_packed", "are_baskets", "order", "longitude_first")
    fields = {name: getattr(schema, name) for name in names}
    encode, categories = as_object if for_pickle else to_json, schema.categories
    try:
        fields["columns"] = encode(schema.columns)
        fields["levels"] = categories and [encode([name, levels]) for name, levels in categories.levels.items()]
    except NeedsPickle as error:
        raise TypeError(
            f"A column or a category is named by {error}. Turn such names into text, and cluster again."
        ) from None
    return fields | {"keeps_missing": categories and categories.keeps_missing}


def _schema_arrays(schema: Schema) -> dict[str, Array]:
    arrays: dict[str, Array] = {}
    if schema.narrowing:
        arrays["kept_columns"] = schema.narrowing.kept
    if schema.scaling:
        arrays["scaling"] = np.stack(schema.scaling)
    return arrays


def _ids_to_json(ids: Array) -> list[Any]:
    try:
        return to_json(list(ids))
    except NeedsPickle as error:
        warnings.warn(f"A centre is named by {error}. The centres' names are saved as text.", UserWarning, stacklevel=4)
        return [None if name is None else str(name) for name in ids]
