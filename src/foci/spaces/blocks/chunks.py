"""The seam between partitioned rows and whatever runs their tasks; and the runner for memory maps."""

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

Outcome = TypeVar("Outcome")
Merge = Callable[[list[Outcome]], Outcome]
Task = Callable[[Array, Array | None, tuple[int, int]], Outcome]
"""A pure function of a chunk's rows, their weights, and where it starts and stops among all rows."""

FAN_IN = 16
_MOST_AT_ONCE = 24  # blocks, so that memory stays bounded on any number of threads


def block_height(width: int) -> int:
    """Rows that stay near the cache, and are still enough to pay for Python's part."""
    return max(min(1 << 16, (1 << 20) // max(width, 1)), min(4096, (1 << 22) // max(width, 1)), 64)


def fold(outcomes: Iterable[Outcome], merge: Merge[Outcome]) -> Outcome:
    """Merge as they come, in a tree whose shape, and so every rounding, depends on their number alone."""
    levels: list[list[Outcome]] = [[]]
    for outcome in outcomes:
        for level in levels:
            level.append(outcome)
            if len(level) < FAN_IN:
                break
            outcome = merge(level[:])
            level.clear()
        else:
            levels.append([outcome])
    return merge([outcome for level in reversed(levels) for outcome in level])


class Chunks(ABC):
    """Runs of rows. Tasks keep no state, so one that is lost can be run again."""

    array: Any
    starts: Ints
    """Each chunk's first row, and then the number of rows. It is all zeros until the chunks have been counted."""
    weights: Chunks | None = None

    @abstractmethod
    def each(self, task: Task[Outcome], numbers: Sequence[int] | None = None) -> Iterator[Outcome]:
        """The outcomes of all chunks, or of some, in order and a few at a time."""

    def gather(self, task: Task[Outcome], merge: Merge[Outcome]) -> Outcome:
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

    def each(self, task: Task[Outcome], numbers: Sequence[int] | None = None) -> Iterator[Outcome]:
        spans = list(pairwise(self.starts.tolist()))
        spans = spans if numbers is None else [spans[number] for number in numbers]

        def run(span: tuple[int, int]) -> Outcome:
            part = slice(*span)
            return task(self.array[part], self.weights.array[part] if self.weights else None, span)

        wave = min(8 * thread_count(), _MOST_AT_ONCE)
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
