"""Which space a bare array or frame stands for."""

import sys
from typing import Any

from foci.spaces.base import Space
from foci.spaces.bits import Bits
from foci.spaces.inputs.frames import metric_of
from foci.spaces.inputs.large import is_dask, is_large, refuse_large
from foci.spaces.inputs.names import is_frame
from foci.spaces.inputs.numbers import is_sparse
from foci.spaces.inputs.squares import square_marks
from foci.spaces.matrix import Matrix
from foci.spaces.metrics import ONLY_FOR_BITS
from foci.spaces.vectors import Vectors


def as_space(data: Any, metric: Any = None) -> Space:
    if metric != "precomputed":
        refuse_large(data)
    return space_for(data, metric)


def space_for(data: Any, metric: Any) -> Any:
    """A `Space` or, for data that is read in blocks, a `BlockSpace`."""
    if isinstance(data, Space) or hasattr(type(data), "is_read_in_blocks"):
        if metric not in (None, data.metric):
            raise ValueError(f"metric={metric!r}, but this {type(data).__name__} has its own: {data.metric}.")
        return data
    if "networkx" in sys.modules and isinstance(data, sys.modules["networkx"].Graph):
        raise TypeError("Pass a NetworkX graph as foci.Graph(graph), with weight= naming the edges' lengths.")
    if metric == "precomputed":
        return Matrix(data)
    if metric in ONLY_FOR_BITS:
        return Bits(data, metric)
    if metric is None and (is_frame(data) or (is_dask(data) and hasattr(data, "columns"))):
        metric = metric_of(data)
    space = Vectors(data, "euclidean" if metric is None else metric)
    marks = square_marks(space.corner if is_large(space) else space.values)  # type: ignore[attr-defined]
    if marks.has_zero_diagonal and marks.is_symmetric:
        offer = "foci.Graph(data) if it holds edges" if is_sparse(data) else "foci.Matrix(data) if it holds distances"
        raise ValueError(
            "The data is square, symmetric, non-negative and zero on its diagonal. "
            f"Pass {offer}, or foci.Vectors(data) if its rows are features."
        )
    return space
