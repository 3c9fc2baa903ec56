"""The runner for Dask: each pass is one graph, on the current client or else on the local scheduler."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np
from dask.base import get_scheduler

from foci._support.arrays import Array, Ints
from foci._support.threads import thread_count, using_threads
from foci.spaces.blocks.chunks import FAN_IN, Chunks, Merge, Reply, Task
from foci.spaces.inputs.large import is_dask
from foci.spaces.inputs.numbers import numeric_array

_FETCHED_AT_ONCE = 16


class DaskChunks(Chunks):
    def __init__(self, collection: Any, starts: Ints | None = None) -> None:
        self.array = _as_array(collection)
        self.starts = np.zeros(self.array.numblocks[0] + 1, np.int64) if starts is None else starts

    def _replies(self, task: Task[Reply]) -> Any:
        """A Dask array with one object for each chunk. Columns that are split over chunks are joined first."""
        spans = da.from_array(np.column_stack([self.starts[:-1], self.starts[1:]]), (1, 2), name=False)
        rows = "ij"[: self.array.ndim]
        weights = (self.weights.array, "i") if self.weights else (None, None)
        return _by_chunk(partial(_run, task), 1, object, self.array, rows, *weights, spans, "ik")

    def each(self, task: Task[Reply], numbers: Sequence[int] | None = None) -> Iterator[Reply]:
        replies = self._replies(task)
        wanted = list(range(len(replies)) if numbers is None else numbers)
        for start in range(0, len(wanted), _FETCHED_AT_ONCE):
            yield from _compute(replies.blocks[wanted[start : start + _FETCHED_AT_ONCE]])

    def gather(self, task: Task[Reply], merge: Merge[Reply]) -> Reply:
        replies = self._replies(task)
        while len(replies) > FAN_IN:
            replies = _by_chunk(partial(_merged, merge), 1, object, replies.rechunk(FAN_IN, method="tasks"), "i")
        return merge(list(_compute(replies)))

    def per_row(self, task: Task[Sequence[Array]], dtypes: Sequence[Any]) -> list[Any]:
        replies = self._replies(task)
        return [
            _by_chunk(partial(_part, place), self._lengths, dtype, replies, "i") for place, dtype in enumerate(dtypes)
        ]

    @property
    def _lengths(self) -> tuple[int, ...]:
        return tuple(np.diff(self.starts).tolist())

    def beside(self, weights: Any) -> Chunks:
        array = counted(weights) if is_dask(weights) else da.from_array(numeric_array(weights, "`weights`"), name=False)
        return DaskChunks(self._one_a_row(array).rechunk((self._lengths,), method="tasks"), self.starts)

    def check_threads(self) -> None:
        if _has_client():
            raise ValueError("`threads` does not apply on a Dask cluster. Start the workers with --nthreads.")


def from_loaders(loaders: Sequence[Callable[[], Array]], chunks: tuple[tuple[int, ...], ...], dtype: Any) -> Any:
    """An array whose chunks of rows are read where they are needed."""
    name = _new_name()
    graph = {(name, number, *[0] * (len(chunks) - 1)): (loader,) for number, loader in enumerate(loaders)}
    return da.Array(graph, name, chunks, dtype)


def _new_name() -> str:
    return f"foci-{uuid4().hex}"


def counted(collection: Any) -> Any:
    """As a Dask array whose chunks have known lengths."""
    array = _as_array(collection)
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape).any() else array


def _as_array(collection: Any) -> Any:
    if isinstance(collection, da.Array):
        return collection
    if not hasattr(collection, "to_dask_array"):
        raise TypeError(f"Of Dask's collections, foci takes arrays and data frames, not a {type(collection).__name__}.")
    dtypes = set(collection.dtypes) if collection.ndim == 2 else {collection.dtype}
    is_uniform = len(dtypes) == 1 and all(isinstance(dtype, np.dtype) for dtype in dtypes)
    if not is_uniform and all(dtype.kind in "biuf" for dtype in dtypes):
        collection = collection.astype(np.float64)  # or booleans beside numbers, and nullable types, come as objects
    elif not is_uniform and collection.ndim == 1:
        collection = collection.astype(object)  # names, of which Dask would warn
    return collection.to_dask_array()


def _by_chunk(function: Callable[..., Array], lengths: Any, dtype: Any, *arguments: Any) -> Any:
    return da.blockwise(
        function, "i", *arguments, name=_new_name(), meta=np.empty(0, dtype), adjust_chunks={"i": lengths},
        concatenate=True, align_arrays=False,
    )  # fmt: skip


def _has_client() -> bool:
    return hasattr(get_scheduler(), "__self__")


def _compute(replies: Any) -> Array:
    return replies.compute() if _has_client() else replies.compute(num_workers=thread_count())


def _as_object_array(reply: Any) -> Array:
    return np.fromiter([reply], object)


def _run(task: Task[Reply], rows: Array, weights: Array | None, span: Array) -> Array:
    with using_threads(1):  # Dask runs the chunks side by side
        return _as_object_array(task(rows, weights, tuple(span[0].tolist())))


def _merged(merge: Merge[Reply], replies: Array) -> Array:
    with using_threads(1):
        return _as_object_array(merge(list(replies)))


def _part(place: int, reply: Array) -> Array:
    return reply[0][place]
