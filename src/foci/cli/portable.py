"""An answer as a `Result` that speaks in the file's own names and units, for saving and drawing."""

from dataclasses import replace

import numpy as np

from foci.cli.answer import Answer
from foci.cli.files.options import Kind
from foci.results.result import Result


def portable(answer: Answer) -> Result:
    result, dataset, schema = answer.result, answer.dataset, answer.result._schema
    are_baskets = answer.source.options.kind == Kind.BASKETS
    if schema.kind == "matrix":
        schema = replace(schema, columns=None if dataset.space.site_ids is None else dataset.space.site_ids.tolist())
    elif schema.has_coordinates and (dataset.selection or are_baskets):
        schema = replace(schema, columns=dataset.feature_names, are_baskets=are_baskets)
    if dataset.scaling:
        result = replace(result, centers=answer.center_values)
    told = replace(
        result,
        center_ids=None if answer.center_names is None else np.array(answer.center_names, object),
        _schema=replace(schema, scaling=dataset.scaling),
    )
    vars(told)["_certificate"] = answer.certificate
    return told
