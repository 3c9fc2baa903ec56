"""A problem as posed, without its data and weights: what a certificate speaks of."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foci._support.arrays import Array, Centers, Ints
from foci.spaces.inputs.numbers import is_sparse
from foci.spaces.objectives import OBJECTIVES

_SPARSE_PARTS = ("data", "indices", "indptr")


@dataclass(frozen=True, eq=False)
class Statement:
    objective: str
    metric: str
    k: int
    n_rows: int
    candidates: Ints | None
    """The numbers of the sites where a centre that is not fixed may lie; None if centres are free."""
    fixed: Centers
    """Site numbers, or coordinates if centres are free."""
    site_rows: Any
    """Sites that were given as rows, or None. They are numbered after the points, unless they are separate."""
    has_separate_sites: bool
    is_cover: bool = False
    """Whether few centres were asked for, within a radius. Then k is how many were used."""
    n_joined: int = 0
    """How many of `candidates` were not named as such, but are centres that were given to be evaluated."""

    @property
    def where(self) -> str:
        """Where the centres that are not fixed may lie, in words."""
        if self.candidates is None:
            return "anywhere"
        named = len(self.candidates) - self.n_joined
        where = f"among {named:,} candidate" if named == 1 else f"among {named:,} candidates"
        if self.n_joined:
            return f"{where} and {self.n_joined:,} of the given centres"
        return where

    def __str__(self) -> str:
        fixed = f"{len(self.fixed):,} fixed and " if len(self.fixed) else ""
        new = self.k - len(self.fixed)
        parts = f"{fixed}{new:,} centre{'s' * (new != 1)} {self.where}"
        if self.objective in OBJECTIVES and OBJECTIVES[self.objective].is_pairwise:
            parts = f"{new:,} cluster{'s' * (new != 1)}"
        return f"{self.objective} of {self.n_rows:,} points, {self.metric} distance, {parts}"

    def fields(self) -> dict[str, Any]:
        return {
            name: getattr(self, name)
            for name in ("objective", "metric", "k", "n_rows", "has_separate_sites", "is_cover", "n_joined")
        }

    def arrays(self) -> dict[str, Array]:
        arrays, rows = {"fixed": self.fixed}, self.site_rows
        if self.candidates is not None:
            arrays["candidates"] = self.candidates
        return arrays if rows is None else arrays | rows_to_arrays("site_rows", rows)

    @classmethod
    def restored(cls, fields: Any, arrays: Any) -> "Statement":
        words = [field_of(fields, name, str) for name in ("objective", "metric")]
        if not all(word.isidentifier() and word.isascii() for word in words):
            raise ValueError("the objective or the metric is not a word")
        return cls(
            words[0],
            words[1],
            field_of(fields, "k", int),
            field_of(fields, "n_rows", int),
            arrays.get("candidates"),
            arrays["fixed"],
            rows_from_arrays("site_rows", arrays),
            field_of(fields, "has_separate_sites", bool),
            fields.get("is_cover") is True,
            field_of(fields, "n_joined", int) if "n_joined" in fields else 0,
        )


def field_of(fields: Any, name: str, kind: type) -> Any:
    if not isinstance(fields[name], kind):
        raise ValueError(f"{name} is not a {kind.__name__}")
    return fields[name]


def rows_to_arrays(name: str, rows: Any) -> dict[str, Array]:
    if is_sparse(rows):
        return {f"{name}/{part}": np.asarray(getattr(rows, part)) for part in (*_SPARSE_PARTS, "shape")}
    return {name: _plain(rows)}


def rows_from_arrays(name: str, arrays: Any) -> Any:
    rows = arrays.get(name)
    if f"{name}/shape" in arrays:
        from scipy.sparse import csr_array

        parts = tuple(arrays[f"{name}/{part}"] for part in _SPARSE_PARTS)
        rows = csr_array(parts, arrays[f"{name}/shape"], copy=True)
        rows.check_format()
    elif rows is not None and rows.dtype.kind == "U":
        rows = rows.tolist()
    return rows


def _plain(rows: Any) -> Array:
    if isinstance(rows, np.ndarray) and rows.dtype != object:
        return rows
    if all(isinstance(row, str) and not row.endswith("\0") for row in rows):
        return np.array(list(rows), str)
    raise TypeError(
        "Candidates or centres given as Python objects cannot be saved, since the file holds no pickle. "
        "Add them to the items with weight 0, and name them by index."
    )
