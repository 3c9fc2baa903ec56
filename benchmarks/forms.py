"""The spaces in which the gauntlet poses a shape. Each keeps the planted clusters apart."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

import foci
from benchmarks.plan_changes import PROBLEMS

ON_POINTS = ("kmeans-on-points", "kmedian", "kcenter")


@dataclass(frozen=True)
class Form:
    space: Callable[[np.ndarray], Any]
    """From the rows to the space in memory, in which answers are costed."""
    problems: tuple[str, ...]
    most_rows: float = math.inf
    given: Callable[[np.ndarray], Any] | None = None
    """What `cluster` is given, if not that space."""


def _directions(rows: np.ndarray) -> foci.Vectors:
    """Seen from far above, angles are in proportion to distances."""
    height = 2 * np.abs(rows).max()
    return foci.Vectors(np.column_stack([rows, np.full(len(rows), height)]), "cosine")


def _in_chunks(rows: np.ndarray) -> Any:
    import dask.array

    return dask.array.from_array(rows, (len(rows) // 5 + 1, -1))


VECTOR_FORMS = {
    "vectors": Form(foci.Vectors, tuple(PROBLEMS)),
    "manhattan": Form(lambda rows: foci.Vectors(rows, "manhattan"), ("kmedian", "kmedian-free", "kcenter")),
    "cosine": Form(_directions, ("kmeans", "kmedian")),
    "sparse": Form(lambda rows: foci.Vectors(sparse.csr_array(rows)), ("kmeans", "kmedian", "kcenter")),
    "matrix": Form(lambda rows: foci.Matrix(cdist(rows, rows)), ON_POINTS, 10_000),
    "items": Form(lambda rows: foci.Items(rows.tolist(), math.dist, is_metric=True), ON_POINTS, 10_000),
    "dask": Form(foci.Vectors, tuple(PROBLEMS), given=_in_chunks),
}
BIT_FORMS = {
    "bits": Form(lambda rows: foci.Bits(rows, "euclidean"), ("kmeans",)),
    "tanimoto": Form(lambda rows: foci.Bits(rows, "tanimoto"), ("kmedian", "kcenter")),
}
GRAPH_FORMS = {"graph": Form(lambda graph: graph, ON_POINTS)}
