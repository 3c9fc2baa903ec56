"""A problem as posed, without its data and weights: what a certificate speaks of."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foci._support.archive import field_of
from foci._support.arrays import Array, Centers, Ints
from foci._support.text import counted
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
        where = f"among {counted(len(self.candidates) - self.n_joined, 'candidate')}"
        if self.n_joined:
            return f"{where} and {self.n_joined:,} of the given centres"
        return where

    def __str__(self) -> str:
        if self.objective in OBJECTIVES and OBJECTIVES[self.objective].is_pairwise:
            parts = counted(self.k, "cluster")
        else:
            parts = f"{counted(self.k - len(self.fixed), 'centre')} {self.where}"
        if len(self.fixed):
            parts = f"{len(self.fixed):,} fixed and {parts}"
        return f"{self.objective} of {self.n_rows:,} points, {self.metric} distance, {parts}"

    def fields(self) -> dict[str, Any]:
        return {
            name: getattr(self, name)
            for name in ("objective", "metric", "k", "n_rows", "has_separate_sites", "is_cover", "n_joined")
        }

    def arrays(self, for_pickle: bool = False) -> dict[str, Array]:
        arrays = {"fixed": self.fixed}
        if self.candidates is not None:
            arrays["candidates"] = self.candidates
        if self.site_rows is not None:
            arrays |= rows_to_arrays("site_rows", self.site_rows, for_pickle)
        return arrays

    @classmethod
    def restored(cls, fields: Any, arrays: Any) -> "Statement":
        return cls(
            word_of(fields, "objective"),
            word_of(fields, "metric"),
            field_of(fields, "k", int),
            field_of(fields, "n_rows", int),
            arrays.get("candidates"),
            arrays["fixed"],
            rows_from_arrays("site_rows", arrays),
            field_of(fields, "has_separate_sites", bool),
            fields.get("is_cover") is True,
            field_of(fields, "n_joined", int) if "n_joined" in fields else 0,
        )


def word_of(fields: Any, name: str) -> str:
    word = field_of(fields, name, str)
    if not (word.isidentifier() and word.isascii()):
        raise ValueError(f"the {name} is not a word")
    return word


def rows_to_arrays(name: str, rows: Any, for_pickle: bool = False) -> dict[str, Array]:
    """Dense rows, sparse rows or items. Only a pickle can hold items that are not text."""
    if is_sparse(rows):
        return {f"{name}/{part}": np.asarray(getattr(rows, part)) for part in (*_SPARSE_PARTS, "shape")}
    if isinstance(rows, np.ndarray) and (for_pickle or rows.dtype != object):
        return {name: rows}
    if not all(isinstance(row, str) and not row.endswith("\0") for row in rows):
        raise TypeError(
            "Candidates or centres given as Python objects cannot be saved, since the file holds no pickle. "
            "Add them to the items with weight 0, and name them by index."
        )
    return {name: np.array(list(rows), str)}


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
