"""Chunks, the runs of rows that are each one task, and the runner of those tasks for memory maps.

A task goes over its chunk a block at a time. A memory map's chunks are one block each, and Dask's are as it made them.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from foci._support.arrays import Array, Ints, read_only
from foci._support.threads import run_tasks, thread_count
from foci.spaces.inputs.large import is_dask
from foci.spaces.inputs.numbers import numeric_array

Reply = TypeVar("Reply")
Merge = Callable[[list[Reply]], Reply]
Task = Callable[[Array, Array | None, tuple[int, int]], Reply]
"""A pure function of a chunk's rows, their weights, and where it starts and stops among all rows."""

FAN_IN = 16  # replies that are merged at once
_CHUNKS_PER_THREAD = 8  # in one wave of tasks
_MOST_CHUNKS = 24  # in one wave, so that memory stays bounded on any number of threads

# A block should stay near the cache, and still be enough to pay for Python's part.
_BLOCK_VALUES = 1 << 20
_MOST_ROWS = 1 << 16
_WIDE_BLOCK_ROWS = 4096  # wide rows still get this many,
_WIDE_BLOCK_VALUES = 1 << 22  # within this many values
_LEAST_ROWS = 64


def block_height(width: int) -> int:
    width = max(width, 1)
    narrow = min(_BLOCK_VALUES // width, _MOST_ROWS)
    wide = min(_WIDE_BLOCK_VALUES // width, _WIDE_BLOCK_ROWS)
    return max(narrow, wide, _LEAST_ROWS)


def block_slices(rows: Array) -> list[slice]:
    height = block_height(rows[:1].size)
    return [slice(start, start + height) for start in range(0, len(rows), height)]


def merge_given(merge: Merge[Reply], replies: list[Any]) -> Any:
    """Merge the replies that are not None; None if all are."""
    given = [reply for reply in replies if reply is not None]
    if len(given) > 1:
        return merge(given)
    return given[0] if given else None


def fold(replies: Iterable[Reply], merge: Merge[Reply]) -> Reply:
    """Merge as they come, in a tree whose shape, and so every rounding, depends on their number alone."""
    levels: list[list[Reply]] = [[]]
    for reply in replies:
        for level in levels:
            level.append(reply)
            if len(level) < FAN_IN:
                break
            reply = merge(level[:])
            level.clear()
        else:
            levels.append([reply])
    return merge([reply for level in reversed(levels) for reply in level])


class Chunks(ABC):
    """Runs of rows. Tasks keep no state, so one that is lost can be run again."""

    array: Any
    starts: Ints
    """Each chunk's first row, and then the number of rows. It is all zeros until the chunks have been counted."""
    weights: Chunks | None = None

    @abstractmethod
    def each(self, task: Task[Reply], numbers: Sequence[int] | None = None) -> Iterator[Reply]:
        """The replies of all chunks, or of some, in order and a few at a time."""

    def gather(self, task: Task[Reply], merge: Merge[Reply]) -> Reply:
        return fold(self.each(task), merge)

    @abstractmethod
    def per_row(self, task: Task[Sequence[Array]], dtypes: Sequence[Any]) -> list[Any]:
        """Arrays over all rows, from a task that gives a chunk's part of each."""

    @abstractmethod
    def beside(self, weights: Any) -> Chunks:
        """One number a row, in the same chunks."""

    def check_threads(self) -> None:  # noqa: B027
        """Refuse a number of threads, if it is not ours to choose."""

    def _one_a_row(self, weights: Any) -> Any:
        n_rows = int(self.starts[-1])
        if weights.shape not in ((n_rows,), (n_rows, 1)):
            raise ValueError(
                f"`weights` needs one number for each of the {n_rows:,} rows, but has shape {weights.shape}."
            )
        return weights if weights.ndim == 1 else weights[:, 0]


class MappedChunks(Chunks):
    """Slices of an array, run on foci's own threads."""

    def __init__(self, array: Array, starts: Ints | None = None) -> None:
        self.array = np.asarray(array)
        if starts is None:
            height = block_height(self.array[:1].size)
            starts = np.append(np.arange(0, max(len(array), 1), height), len(array))
        self.starts = starts

    def each(self, task: Task[Reply], numbers: Sequence[int] | None = None) -> Iterator[Reply]:
        spans = list(pairwise(self.starts.tolist()))
        spans = spans if numbers is None else [spans[number] for number in numbers]

        def run(span: tuple[int, int]) -> Reply:
            part = slice(*span)
            return task(self.array[part], self.weights.array[part] if self.weights else None, span)

        wave = min(_CHUNKS_PER_THREAD * thread_count(), _MOST_CHUNKS)
        for start in range(0, len(spans), wave):
            yield from run_tasks(run, spans[start : start + wave])

    def per_row(self, task: Task[Sequence[Array]], dtypes: Sequence[Any]) -> list[Any]:
        arrays = [np.empty(len(self.array), dtype) for dtype in dtypes]
        for (start, stop), parts in zip(pairwise(self.starts), self.each(task), strict=True):
            for array, part in zip(arrays, parts, strict=True):
                array[start:stop] = part
        return [read_only(array) for array in arrays]

    def beside(self, weights: Any) -> Chunks:
        if is_dask(weights):
            raise ValueError("Dask weights go with Dask data. Give a memory map an array or a memory map of weights.")
        return MappedChunks(self._one_a_row(numeric_array(weights, "`weights`")), self.starts)
