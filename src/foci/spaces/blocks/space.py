"""Rows in blocks, each of them an ordinary `Vectors` or `Bits`. A question is put to every block, in one pass."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from foci._support.arrays import Array, Floats, Ints
from foci.spaces.blocks.answers import Picker, Placed, Sample, Tally
from foci.spaces.blocks.block import Block, Reader
from foci.spaces.blocks.chunks import Chunks, MappedChunks, Merge, Reply, block_slices, fold, merge_given
from foci.spaces.blocks.survey import survey
from foci.spaces.inputs.large import is_dask, is_large
from foci.spaces.inputs.names import as_names
from foci.spaces.inputs.numbers import as_rows, numeric_array
from foci.spaces.rows import RowSpace

Question = Callable[[Block], Reply]

_CORNER_ROWS = 256


class LargeDataInBlocks:
    """Makes a class of rows give a `BlockSpace` for data that is not to be held in memory."""

    def __new__(cls, X: Any = None, *arguments: Any, **options: Any) -> Any:
        if is_large(X):
            return BlockSpace(cls, X, *arguments, **options)
        return super().__new__(cls)


class BlockSpace:
    """What `Vectors` and `Bits` become when they are given a Dask collection or a large memory map.

    It implements `Passes`, whose members are described there.
    """

    is_read_in_blocks = True
    n_weightless = 0

    def __init__(self, kind: Reader, X: Any, metric: str | None = None, *packing: Any, **options: Any) -> None:
        ids = options.pop("ids", None)
        columns = options.pop("columns", list(getattr(X, "columns", ())) or None)
        options |= zip(("packed", "n_bits"), packing, strict=False)
        self.read = partial(kind, **options) if metric is None else partial(kind, metric=metric, **options)
        self.chunks = _chunks_of(X)
        if self.chunks.array.ndim not in (1, 2):
            raise ValueError(f"The data has {self.chunks.array.ndim} dimensions. Reshape it to one row for each point.")
        lengths, first_rows = survey(self.chunks, partial(_first_row, self.read, columns), _first)
        if first_rows is None:
            raise ValueError("The data has no rows.")
        self.chunks.starts = np.append(0, np.cumsum(lengths))
        self.example: RowSpace = self.read(_framed(first_rows, columns))
        if getattr(self.example, "longitude_first", False):
            raise ValueError(f"The columns are {columns}, but in blocks haversine takes latitude first. Swap them.")
        self.metric = self.example.metric
        self.width: int = first_rows.shape[1]
        self.mass = float(len(self))
        self._ids = X.index if ids is None and hasattr(X, "index") else ids
        if ids is not None and not is_dask(ids) and len(ids) != len(self):
            raise ValueError(f"`ids` has {len(ids):,} names, but {len(self):,} are needed.")

    def __len__(self) -> int:
        return int(self.chunks.starts[-1])

    def __repr__(self) -> str:
        return f"<{type(self.example).__name__} in blocks: {len(self):,} points, {self.metric} distance>"

    @property
    def n_sites(self) -> int:
        return len(self)

    @property
    def own_sites(self) -> range:
        return range(len(self))

    @property
    def ids(self) -> Array | None:
        """The names of all the rows, in memory."""
        return None if self._ids is None else self.names_at(np.arange(len(self)))

    site_ids = ids

    @cached_property
    def is_binary(self) -> bool:
        """Whether all the rows hold only 0 and 1. If the first does, it takes a pass to tell."""
        return self.example.is_binary and self._gather(_is_binary, all)

    @property
    def corner(self) -> Array:
        """The first rows and columns if the data is square, and else one row: enough to tell a table of distances."""
        size = min(len(self), _CORNER_ROWS) if len(self) == self.width else 1
        return self.values_at(np.arange(size))[:, :size] if size > 1 else np.zeros((1, 1))

    def weighted(self, weights: Any, check: Callable[[Array], float]) -> BlockSpace:
        """The same rows with weights. `check` refuses some weights or gives their total."""
        space = copy.copy(self)
        space.chunks = copy.copy(self.chunks)
        space.chunks.weights = self.chunks.beside(weights)
        mass, n_weightless = survey(space.chunks.weights, partial(_weighed, check), sum)[1]
        space.mass, space.n_weightless = float(mass), int(n_weightless)
        return space

    def label(self, centers: Placed) -> list[Any]:
        return self.per_row(centers.label, (np.int32, np.float64))

    def totals(self, centers: Placed, with_sums: bool = False, beyond: float = np.inf) -> Tally:
        merge = partial(Tally.merged, is_sum=centers.objective.is_sum)
        return self._gather(partial(centers.tally, with_sums=with_sums, beyond=beyond), merge)

    def costs_from(self, centers: Placed, others: Placed) -> Floats:
        return self._gather(partial(centers.costs_from, others=others), partial(np.sum, axis=0))

    def sample(self, draw: Question[Sample | None], merge: Merge[Sample]) -> Sample:
        return self._gather(draw, merge)

    def farthest(self, centers: Placed, pick: Picker, most: int) -> Tally:
        merge = partial(Tally.merged, is_sum=centers.objective.is_sum, most_picked=most)
        return self._gather(partial(centers.tally, pick=pick), merge)

    def _gather(self, question: Question[Reply | None], merge: Merge[Reply]) -> Reply:
        """The blocks' replies merged, near where they arise. A block may reply None, but not all of them."""
        merge_any = partial(merge_given, merge)
        return self.chunks.gather(partial(_ask, question, merge_any, self.read), merge_any)

    def each(self, question: Question[Sequence[Array]]) -> Iterator[Sequence[Array]]:
        """Arrays with an entry for each row, a chunk at a time."""
        return filter(None, self.chunks.each(partial(_ask, question, _joined, self.read)))

    def per_row(self, question: Question[Sequence[Array]], dtypes: Sequence[Any]) -> list[Any]:
        """The same arrays whole: lazy for Dask, and in memory for a memory map."""
        empty = [np.empty(0, dtype) for dtype in dtypes]
        return self.chunks.per_row(partial(_ask, question, partial(_joined, empty=empty), self.read), dtypes)

    def values_at(self, numbers: Ints) -> Array:
        """Some rows as the data has them. Only their chunks are read."""
        wanted, places = np.unique(numbers, return_inverse=True)
        chunks = np.unique(np.searchsorted(self.chunks.starts, wanted, "right") - 1).tolist()
        return np.concatenate(list(self.chunks.each(partial(_rows_among, wanted), chunks)))[places]

    def names_at(self, numbers: Ints) -> Array:
        """The input's names for some rows, or else their numbers. One beyond the rows has None."""
        if self._ids is None:
            return numbers
        is_named = numbers < len(self)
        rows = np.where(is_named, numbers, 0)
        if is_dask(self._ids):
            from foci.spaces.blocks.dask_chunks import counted

            names = counted(self._ids)[rows].compute()
        else:
            names = as_names(self._ids)[rows]
        if not is_named.all():
            names = names.astype(object)
            names[~is_named] = None
        return names


def _chunks_of(data: Any) -> Chunks:
    if not is_dask(data):
        return MappedChunks(data)
    from foci.spaces.blocks.dask_chunks import DaskChunks

    return DaskChunks(data)


def _weighed(check: Callable[[Array], float], weights: Array) -> Floats:
    return np.array([check(weights), np.count_nonzero(weights == 0)])


def _is_binary(block: Block) -> bool:
    return block.space.is_binary


def _ask(
    question: Question[Any], merge: Merge[Any], read: Reader, rows: Array, weights: Array | None, span: tuple[int, int]
) -> Any:
    if len(rows) != span[1] - span[0]:
        raise ValueError(
            f"The chunk at row {span[0]} had {span[1] - span[0]:,} rows, and now has {len(rows):,}. "
            "The data must be the same at every pass: persist it, or write it to files."
        )
    blocks = (
        Block(rows[part], None if weights is None else weights[part], span[0] + part.start, read)
        for part in block_slices(rows)
    )
    return fold(map(question, blocks), merge)


def _first(replies: list[Any]) -> Any:
    return next(iter(replies), None)


def _joined(parts: list[Sequence[Array]], empty: Sequence[Array] = ()) -> Sequence[Array]:
    return [np.concatenate(column) for column in zip(*parts, strict=True)] if parts else empty


def _rows_among(wanted: Ints, rows: Array, _: Any, span: tuple[int, int]) -> Array:
    return as_rows(numeric_array(rows[wanted[(span[0] <= wanted) & (wanted < span[1])] - span[0]]))


def _first_row(read: Reader, columns: list[Any] | None, values: Array) -> Array:
    read(_framed(values, columns))
    return as_rows(numeric_array(values[:1])).copy()


def _framed(values: Array, columns: list[Any] | None) -> Any:
    """With its columns' names, for checks and messages."""
    if columns is None:
        return values
    import pandas as pd

    return pd.DataFrame(values, columns=columns, copy=False)
