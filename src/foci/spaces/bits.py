"""Points as rows of bits: fingerprints, baskets, survey answers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from foci._support.arrays import Array, Ints
from foci.spaces.blocks.space import LargeDataInBlocks
from foci.spaces.inputs.categories import Categories
from foci.spaces.inputs.large import refuse_large
from foci.spaces.inputs.names import in_columns, is_frame, row_names
from foci.spaces.inputs.numbers import as_rows, canonical_csr, is_sparse, numeric_array, refuse_first
from foci.spaces.metrics import BIT_METRICS, METRICS
from foci.spaces.rows import RowSpace, check_width, stacked
from foci.spaces.tiled.bit_table import BitTable, bit_table, is_zero_one, words_of_bytes
from foci.spaces.vectors import Vectors


class Bits(LargeDataInBlocks, RowSpace):
    """Points as rows of bits.

    Args:
        X: A 0/1 or boolean array, data frame or SciPy sparse matrix; or bytes, with `packed`.
        metric: "euclidean" (the default; its square is the Hamming distance), "hamming" (a count) or "tanimoto".
        packed: Whether X holds bytes as `numpy.packbits` lays them. The metric must then be named.
        n_bits: The length of a packed row, if its last byte is not full.
        ids: The rows' names. By default a pandas index.

    Example:
        >>> baskets = foci.Bits([[1, 1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 1]], "tanimoto")
        >>> foci.cluster(baskets, 2, "kcenter").cost
        0.5
    """

    table: BitTable
    categories: Categories | None = None

    def __init__(
        self, X: Any, metric: str | None = None, packed: bool = False, n_bits: int | None = None, *, ids: Any = None
    ) -> None:
        if metric is None and packed:
            raise ValueError('Packed bits must name their metric: "tanimoto", "hamming" or "euclidean".')
        self.metric = "euclidean" if metric is None else metric
        if self.metric not in BIT_METRICS:
            raise ValueError(f"Unknown metric {metric!r}. Bits take {', '.join(BIT_METRICS)}.")
        self.is_metric, self.curve = METRICS[self.metric].is_metric, METRICS[self.metric].curve
        self._is_packed = bool(packed)
        self.columns = list(X.columns) if is_frame(X) and not packed else None
        values = canonical_csr(X) if is_sparse(X) else as_rows(numeric_array(X))
        self._is_sparse = is_sparse(values)
        if packed:
            self._hold(_packed_table(values, self.metric, n_bits))
        else:
            self._hold(_unpacked_table(values, self.metric, n_bits, self.columns))
        self.ids = self.site_ids = row_names(X, ids, len(self))

    @classmethod
    def from_table(cls, table: Any, metric: str | None = None, *, missing: str = "error", ids: Any = None) -> Bits:
        """Categories as bits: one for each level of each column.

        Args:
            table: A data frame, a dict of columns or a 2-D array.
            metric: As for `Bits`.
            missing: "error" refuses a blank, None, NaN or "?". "category" keeps them as one more level.
            ids: The rows' names. By default a pandas index.

        Returns:
            A `Bits`, whose results read new rows in the table's form.

        Example:
            >>> shirts = foci.Bits.from_table({"color": ["red", "red", "blue"], "size": ["S", "M", "L"]}, "hamming")
            >>> foci.cluster(shirts, 2, "kmedian").cost
            2.0
        """
        categories, matrix = Categories.learn(table, missing)
        space = cls(matrix, metric, ids=row_names(table, ids, matrix.shape[0]))
        space.categories, space.columns = categories, categories.bit_names
        space._is_sparse = False
        return space

    @property
    def is_two_valued(self) -> bool:
        return True

    def _reader(self) -> Callable[[Any], RowSpace]:
        return partial(
            read_like,
            metric=self.metric,
            width=self.table.width,
            packed=self._is_packed,
            columns=self.columns,
            categories=self.categories,
        )

    def _rows_at(self, numbers: Ints) -> Any:
        return self.table.as_csr()[numbers] if self._is_sparse else self.table.unpacked(numbers)

    def _followed_by(self, other: RowSpace) -> RowSpace:
        return self.like(stacked(self.table.as_csr(), other.point_rows(np.arange(len(other)))))


def _unpacked_table(values: Any, metric: str, n_bits: int | None, columns: list[Any] | None) -> BitTable:
    if n_bits not in (None, values.shape[1]):
        raise ValueError(
            f"n_bits is {n_bits}, but the data has {values.shape[1]} columns. For bytes, pass packed=True."
        )
    if not is_zero_one(values):
        advice = "Bits take only 0 and 1. For bytes pass packed=True, for presence X > 0, and for counts use Vectors."
        refuse_first(values, lambda block: block != (block == 1), advice, columns)
    return bit_table(values, metric)


def _packed_table(packed: Array, metric: str, n_bits: int | None) -> BitTable:
    if is_sparse(packed) or packed.dtype != np.uint8:
        raise TypeError(f"Packed bits must be a dense uint8 array, as numpy.packbits gives, not {packed.dtype}.")
    most = 8 * packed.shape[1]
    width = most if n_bits is None else n_bits
    if not isinstance(width, int | np.integer) or not most - 8 < width <= most:
        raise ValueError(f"n_bits is {n_bits!r}, but {packed.shape[1]} bytes hold from {most - 7} to {most} bits.")
    if len(beyond := np.flatnonzero(packed[:, -1] & ((1 << int(most - width)) - 1))):
        raise ValueError(f"Row {beyond[0]} has a bit set beyond n_bits. The first bit must be each byte's highest.")
    return BitTable(int(width), metric, words=words_of_bytes(packed, int(width)))


def read_like(
    rows: Any, metric: str, width: int, packed: bool, columns: list[Any] | None, categories: Categories | None
) -> RowSpace:
    """Rows in the data's form, or as plain bits, or under the Euclidean distance as any real coordinates."""
    refuse_large(rows)
    if isinstance(rows, RowSpace):
        if rows.metric != metric:
            raise ValueError(f"These rows are under the {rows.metric} distance, but the data is under {metric}.")
        return check_width(rows, width)
    if categories and categories.describes(rows):
        return Bits(categories.encode(rows), metric, ids=row_names(rows, None, len(rows)) if is_frame(rows) else None)
    rows = in_columns(rows, columns)
    if packed and np.ndim(rows) == 2 and np.shape(rows)[1] == -(-width // 8) != width:
        return Bits(rows, metric, packed=True, n_bits=width)
    return check_width(Vectors(rows) if metric == "euclidean" else Bits(rows, metric), width)
