"""Binary rows, as packed words or as lists of set bits, whichever the density favours.

Bit j of a row is bit j % 64 of its word j // 64. A key is the number of differing bits, or the Tanimoto distance.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from foci._support.arrays import Array, Floats, Ints, aligned
from foci._support.threads import run_slices
from foci.kernels.distance.bits import count_set_bits, list_set_bits, mirror_bytes
from foci.kernels.distance.tiles import ListedBits, PackedBits
from foci.kernels.simd import LANES
from foci.spaces.inputs.numbers import in_blocks, is_sparse
from foci.spaces.tiled.tables import (
    TileTable,
    check_columns,
    csr_entries,
    fill_lanes,
    is_worth_narrowing,
    side_by_side,
    wide_panels,
)

_MOST_LISTED = 1 << 27  # set bits; beyond this the lists would dwarf the packed rows
_VALUES_AT_ONCE = 1 << 17
_ROWS_AT_ONCE = 1 << 14
_FIRST_ROWS = 16  # tested before the rest, as most data fails at once
_BITS_A_WORD, _LISTING_OVERHEAD = 1.4, 15  # listed bits that take as long as one packed word, and as starting a row


def _as_words(data: Array, width: int, to_bytes: Any) -> Array:
    """`to_bytes` gives some rows as `numpy.packbits` lays them, with the first bit highest."""
    words = np.zeros((len(data), -(-width // 64)), "<i8")
    height = max(1, _VALUES_AT_ONCE // data.shape[1])

    def fill(part: slice) -> None:
        words[part].view(np.uint8)[:, : -(-width // 8)] = to_bytes(data[part])
        mirror_bytes(words[part].reshape(-1))

    run_slices(fill, len(data), 0.3 * data.shape[1], longest=height)
    return words


def words_of_bytes(packed: Array, width: int) -> Array:
    return _as_words(packed, width, np.asarray)


def is_zero_one(data: Any) -> bool:
    values = data.data if is_sparse(data) else data

    def holds(block: Array) -> bool:
        return not np.any(block != (block == 1))

    return values.dtype == bool or (holds(values[:_FIRST_ROWS]) and all(in_blocks(holds, values)))


def bit_table(data: Any, metric: str) -> BitTable:
    """From a dense or canonical CSR array of zeros and ones."""
    width = data.shape[1]
    check_columns(width)
    if not is_sparse(data):
        words = _as_words(data, width, lambda block: np.packbits(block != 0, axis=1))
        return BitTable(width, metric, words=words)
    return BitTable(width, metric, lists=(data.indptr.astype(np.int64), data.indices.astype(_column_type(width))))


def _column_type(width: int) -> Any:
    return np.uint16 if width <= 1 << 16 else np.uint32


class BitTable(TileTable):
    absolute_error = 1e-5

    def __init__(
        self, width: int, metric: str, words: Array | None = None, lists: tuple[Ints, Array] | None = None
    ) -> None:
        self.width, self.metric, self._words, self._lists = width, metric, words, lists
        if lists:
            self.counts = np.diff(lists[0])
        else:
            assert words is not None
            self.counts = counts = np.empty(len(words), np.int64)
            run_slices(lambda part: count_set_bits(words[part], counts[part]), len(words), 2 + words.shape[1] / 4)
        self.size, total = len(self.counts), int(self.counts.sum())
        n_words = -(-width // 64)
        # Whether sites are met by counting the bits of packed words, and not by lists.
        self.prunes = self._pops = total > self.size * (_BITS_A_WORD * n_words - _LISTING_OVERHEAD)
        # Whether real centres are met by a table for each nibble, which costs the same load as a listed bit.
        self._nibbles = lists is None and (total > self.size * width / 4 or (total > _MOST_LISTED and self._pops))
        self.row_work = 3 + (0.5 * n_words if self._pops else 5 + 0.35 * total / self.size)

    @cached_property
    def words(self) -> Array:
        if self._words is not None:
            return self._words
        return self._words_of(np.arange(self.size))

    @cached_property
    def lists(self) -> tuple[Ints, Array]:
        if self._lists:
            return self._lists
        starts = np.concatenate([[0], np.cumsum(self.counts)])
        columns, words = np.empty(starts[-1], _column_type(self.width)), self.words
        run_slices(lambda part: list_set_bits(words[part], starts[part], columns), self.size, 20 * self.row_work)
        return starts, columns

    @cached_property
    def _narrowed(self) -> tuple[Array, Array] | None:
        """Where most columns are empty, as with hashed features: those in use, and each set bit's place among them."""
        if self._pops or self._lists is None or not is_worth_narrowing(self.width // 8, len(self._lists[1])):
            return None
        used, places = np.unique(self._lists[1], return_inverse=True)
        return used, places.astype(used.dtype)

    def _words_of(self, numbers: Ints) -> Array:
        if self._words is not None:
            return self._words.take(numbers, axis=0)
        words = np.zeros((len(numbers), -(-self.width // 64)), "<i8")
        for start in range(0, len(numbers), _ROWS_AT_ONCE):
            owners, entries = csr_entries(self.lists[0], numbers[start : start + _ROWS_AT_ONCE])
            columns = self.lists[1][entries].astype(np.int64)
            np.add.at(words.reshape(-1), (start + owners) * words.shape[1] + (columns >> 6), 1 << (columns & 63))
        return words

    def points(self, is_native: bool = True) -> Any:
        is_packed = self._pops if is_native else self._nibbles
        if is_packed:
            return PackedBits(self.words, self.counts, self.metric == "tanimoto")
        starts, columns = self.lists
        if is_native and self._narrowed:
            columns = self._narrowed[1]
        return ListedBits(starts, columns, self.metric == "tanimoto")

    def panel_bytes(self, is_native: bool) -> int:
        if is_native and self._narrowed:
            return (len(self._narrowed[0]) + 64) * LANES
        site_bytes = 1 / 8 if self._pops else 1
        center_bytes = 32 if self._nibbles else 8
        bytes_a_bit = site_bytes if is_native else center_bytes
        return int((self.width + 64) * LANES * bytes_a_bit)

    def pack_sites(self, sites: BitTable, numbers: Ints) -> Array:
        if self._pops:
            return side_by_side(np.column_stack([sites._words_of(numbers), sites.counts[numbers]]), np.int64)
        numbers = fill_lanes(numbers)
        owners, entries = csr_entries(sites.lists[0], numbers)
        columns, width = sites.lists[1][entries], self.width
        if self._narrowed:  # a bit that no point has only adds to its site's count
            used = self._narrowed[0]
            places, width = np.searchsorted(used, columns), len(used)
            is_used = np.append(used, -1)[places] == columns
            owners, columns = owners[is_used], places[is_used]
        panels = aligned((len(numbers) // LANES, width + 8, LANES), np.uint8, zeroed=True)
        panels[owners // LANES, columns, owners % LANES] = 1
        panels[:, -8:] = sites.counts[numbers].astype(np.float64).view(np.uint8).reshape(-1, 8, LANES)
        return panels

    def pack_coordinates(self, coordinates: Floats) -> Array:
        """Against a real centre the key is a sum over bits, so it can be tabled for each bit or each nibble."""
        if not self._nibbles:
            return wide_panels(coordinates, self.metric == "euclidean", as_shares=True)
        centers = side_by_side(np.pad(coordinates, ((0, 0), (0, -self.width % 64))))
        terms = np.abs(centers[:, :, None] - np.arange(2.0)[:, None]).reshape(len(centers), -1, 2, 2, 2, LANES)
        terms = terms * terms if self.metric == "euclidean" else terms
        pairs = (terms[:, :, :, 1, :, None] + terms[:, :, :, 0, None]).reshape(len(centers), -1, 2, 4, LANES)
        tables = aligned((len(centers), pairs.shape[1], 4, 4, LANES))
        return np.add(pairs[:, :, 1, :, None], pairs[:, :, 0, None], out=tables).reshape(len(centers), -1, LANES)

    def unpacked(self, numbers: Ints) -> Array:
        return np.unpackbits(self._words_of(numbers).view(np.uint8), axis=1, count=self.width, bitorder="little")

    def coordinates(self, numbers: Ints) -> Floats:
        return self.unpacked(numbers).astype(np.float64)

    def as_csr(self) -> Any:
        from scipy.sparse import csr_array

        starts, columns = self.lists
        return csr_array((np.ones(len(columns), np.uint8), columns, starts), shape=(self.size, self.width))
