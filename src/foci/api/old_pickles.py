"""`load_pickle`: the pickles of foci 0.1.0, which name its internal classes.

Each such class is read into a stand-in. The fields of a result, a certificate or a sweep are then rewritten as version
1 of the format, and restored from that. So nothing here depends on where a class lives today.
"""

import gc
import os
import pickle
from types import SimpleNamespace
from typing import Any, BinaryIO
from weakref import WeakSet

import numpy as np
from joblib.numpy_pickle import NumpyUnpickler
from joblib.numpy_pickle_utils import _validate_fileobject_and_memmap

import foci
from foci._support.archive import FilePath, Stored, within
from foci._support.json_values import as_object
from foci.api.loading import restored
from foci.problem.statement import rows_to_arrays

_KEPT_CLASSES = ("Result", "Certificate", "Sweep", "Auto", "Exact", "Gonzalez", "Lloyd", "PTAS", "Swap")


def load_pickle(file: FilePath | BinaryIO) -> Any:
    """Read what `pickle` or `joblib.dump` wrote with foci 0.1.0. Any pickle can run code: read only your own.

    Args:
        file: Its name, or a binary file. It may hold results, certificates, sweeps, methods and estimators, among
            other objects. It may not hold spaces, such as a `Graph`.

    Returns:
        What was pickled. Pickled again, it opens with plain `pickle.load` or `joblib.load`.

    Example:
        >>> import io, pickle
        >>> foci.load_pickle(io.BytesIO(pickle.dumps([foci.Auto(2)])))[0].effort
        2
    """
    if isinstance(file, str | os.PathLike):
        with open(file, "rb") as opened:
            return load_pickle(opened)
    stand_ins: WeakSet[_OldObject] = WeakSet()
    with _validate_fileobject_and_memmap(file, "") as (decompressed, _):
        loaded = _Unpickler(decompressed, stand_ins).load()
    gc.collect()  # any that outlive this lie outside the objects that were rewritten
    if names := sorted({type(each).__name__ for each in stand_ins}):
        raise ValueError(
            f"The pickle holds objects that cannot be brought up to date: {', '.join(names)}. "
            "With the foci that wrote it, pickle only its results, certificates, sweeps, methods and estimators."
        )
    return loaded


class _OldObject:
    """Keeps what an old class was called with, and takes its attributes."""

    alive: WeakSet["_OldObject"]
    arguments: tuple[Any, ...]
    read = None  # the one method that the old pickles refer to

    def __new__(cls, *arguments: Any) -> "_OldObject":
        self = super().__new__(cls)
        self.arguments = arguments
        cls.alive.add(self)
        return self


class _Unpickler(NumpyUnpickler):
    dispatch = NumpyUnpickler.dispatch.copy()

    def __init__(self, file: BinaryIO, stand_ins: WeakSet[_OldObject]) -> None:
        super().__init__("", file, ensure_native_byte_order=True)
        self._stand_ins = stand_ins

    def find_class(self, module: str, name: str) -> Any:
        if not module.startswith("foci."):
            return super().find_class(module, name)
        if module.startswith("foci.sklearn"):
            return getattr(foci.sklearn, name)
        if name in _KEPT_CLASSES:
            return getattr(foci, name)
        if name == "PairwiseResult":
            return foci.Result
        return type(name, (_OldObject,), {"alive": self._stand_ins})

    def load_build(self) -> None:
        """The step at which an empty object is given its pickled attributes. Ours get rewritten ones."""
        empty, attributes = self.stack[-2:]
        if rewrite := _REWRITERS.get(type(empty)):
            self.stack[-1] = vars(restored(rewrite(SimpleNamespace(**attributes))))
        super().load_build()

    dispatch[pickle.BUILD[0]] = load_build


def _problem(statement: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    names = ("objective", "metric", "k", "n_rows", "has_separate_sites", "is_cover")
    arrays = _arrays(fixed=statement.fixed, candidates=statement.candidates, site_rows=statement.site_rows)
    return {name: getattr(statement, name) for name in names}, arrays


def _arrays(**values: Any) -> dict[str, Any]:
    arrays: dict[str, Any] = {}
    for name, value in values.items():
        if value is not None:
            arrays |= rows_to_arrays(name, value, for_pickle=True)
    return arrays


def _certificate(old: Any) -> Stored:
    fields, arrays = _problem(old.problem)
    fields |= {name: getattr(old, name) for name in ("lower_bound", "cost", "data_fingerprint", "weights_fingerprint")}
    fields["witness"], witness = old.witness.arguments
    return Stored("certificate", fields, arrays | {"centers": old.centers} | within("witness", witness))


def _result(old: Any) -> Stored:
    form, categories = old._form, old._form.categories
    problem, problem_arrays = _problem(old._statement)
    fields = {
        "problem": problem,
        "form": {
            **{name: getattr(form, name) for name in ("kind", "width", "is_packed", "are_baskets")},
            "columns": as_object(form.columns),
            "levels": categories and as_object(categories.levels.items()),
            "keeps_missing": categories and categories.keeps_missing,
        },
        "cost": old.cost,
        "unit": old.unit,
        "stop": old.stop,
        "guarantee": old.guarantee
        and {name: getattr(old.guarantee, name) for name in ("factor", "against", "theorem", "has_centers")},
        "separation": old.separation,
        "center_ids": None,
        "certificate": None,
    }
    arrays = within("problem", problem_arrays) | _arrays(
        labels=old.labels,
        distances=old.distances,
        weights=old._weights,
        solution=old._solution,
        centers=old.centers,
        center_indices=old.center_indices,
        center_ids=old.center_ids,
        scaling=form.scaling and np.stack(form.scaling.arguments),
    )
    if certificate := getattr(old, "_certificate", None):
        stored = certificate.stored(for_pickle=True)
        fields["certificate"] = stored.fields
        arrays |= within("certificate", stored.arrays)
    if form.kind == "items" and old._predictor:
        _, centers, *_ = old._predictor.arguments
        fields["items"] = centers._measure.arguments
    return Stored("result", fields, arrays)


def _sweep(old: Any) -> Stored:
    shapes = {k: shape.arguments for k, shape in old._shapes.items()}
    return Stored("sweep", {"results": old._results, "shapes": shapes, "suggestion": None}, {})


_REWRITERS = {foci.Result: _result, foci.Certificate: _certificate, foci.Sweep: _sweep}
