"""Points as rows of bits: fingerprints, baskets, survey answers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from foci._support.arrays import Array, Ints
from foci.kernels.distance.curves import ROOT, Curve
from foci.spaces.blocks.space import LargeDataInBlocks
from foci.spaces.inputs.categories import Categories
from foci.spaces.inputs.large import refuse_large
from foci.spaces.inputs.names import in_columns, is_frame, row_names
from foci.spaces.inputs.numbers import as_rows, canonical_csr, is_sparse, numeric_array, refuse_first
from foci.spaces.rows import RowSpace, check_width, stacked
from foci.spaces.tiled.bit_table import BitTable, bit_table, is_zero_one, words_of_bytes
from foci.spaces.vectors import Vectors

METRICS = ("euclidean", "hamming", "tanimoto")


class Bits(LargeDataInBlocks, RowSpace):
    """Binary rows: a 0/1 or boolean array, frame or SciPy sparse matrix, or bytes as `numpy.packbits` lays them.

    `metric` is euclidean (the default; its square is the Hamming distance), hamming (a count) or tanimoto. With
    `packed`, name the metric, and give `n_bits` if the last byte is not full.
    """

    table: BitTable
    categories: Categories | None = None

    def __init__(
        self, X: Any, metric: str | None = None, packed: bool = False, n_bits: int | None = None, *, ids: Any = None
    ) -> None:
        if metric is None and packed:
            raise ValueError('Packed bits must name their metric: "tanimoto", "hamming" or "euclidean".')
        self.metric, self.is_metric, self._is_packed = "euclidean" if metric is None else metric, True, bool(packed)
        if self.metric not in METRICS:
            raise ValueError(f"Unknown metric {metric!r}. Bits take {', '.join(METRICS)}.")
        self.curve = Curve(ROOT) if self.metric == "euclidean" else Curve()
        self.columns = list(X.columns) if is_frame(X) and not packed else None
        values = canonical_csr(X) if is_sparse(X) else as_rows(numeric_array(X))
        self._is_sparse = is_sparse(values)
        self._hold(
            _unpacked_table(values, self.metric, n_bits, self.columns)
            if not packed
            else _packed_table(values, self.metric, n_bits)
        )
        self.ids = self.site_ids = row_names(X, ids, len(self))

    @classmethod
    def from_table(cls, table: Any, metric: str | None = None, *, missing: str = "error", ids: Any = None) -> Bits:
        """One bit for each level of each column of a data frame, a dict of columns or a 2-D array.

        A blank, None, NaN or "?" is refused unless `missing="category"`, which keeps them as one more level.
        """
        categories, matrix = Categories.learn(table, missing)
        space = cls(matrix, metric, ids=row_names(table, ids, matrix.shape[0]))
        space.categories, space.columns, space._is_sparse = categories, categories.bit_names, False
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
    room = 8 * packed.shape[1]
    width = room if n_bits is None else n_bits
    if not isinstance(width, int | np.integer) or not room - 8 < width <= room:
        raise ValueError(f"n_bits is {n_bits!r}, but {packed.shape[1]} bytes hold from {room - 7} to {room} bits.")
    if len(beyond := np.flatnonzero(packed[:, -1] & ((1 << int(room - width)) - 1))):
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
