"""Which space a bare array or frame stands for."""

import sys
from typing import Any

import numpy as np

from foci.spaces.base import Space
from foci.spaces.bits import Bits
from foci.spaces.inputs.frames import metric_of
from foci.spaces.inputs.large import is_dask, is_large, refuse_large
from foci.spaces.inputs.names import is_frame
from foci.spaces.inputs.numbers import is_sparse
from foci.spaces.matrix import Matrix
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
    if metric in ("hamming", "tanimoto"):
        return Bits(data, metric)
    if metric is None and (is_frame(data) or (is_dask(data) and hasattr(data, "columns"))):
        metric = metric_of(data)
    space = Vectors(data, "euclidean" if metric is None else metric)
    if _looks_like_distances(space.corner if is_large(space) else space.values):  # type: ignore[attr-defined]
        offer = "foci.Graph(data) if it holds edges" if is_sparse(data) else "foci.Matrix(data) if it holds distances"
        raise ValueError(
            "The data is square, symmetric, non-negative and zero on its diagonal. "
            f"Pass {offer}, or foci.Vectors(data) if its rows are features."
        )
    return space


def _looks_like_distances(values: Any) -> bool:
    if not values.shape[0] == values.shape[1] > 1 or values.min() < 0:
        return False
    dust = 1e-6 * float(values.max())
    if values.diagonal().max() > dust:
        return False
    rows, columns = values[:256].astype(np.float64), values[:, :256].T.astype(np.float64)
    return bool(abs(rows - columns).max() <= dust)
