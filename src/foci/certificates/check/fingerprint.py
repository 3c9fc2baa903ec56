"""A digest of data that depends on its values, and not on their type or layout.

It tells a mix-up of files from a false claim. No bound rests on it: the checker reads the data itself.
"""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from foci._support.arrays import Array
from foci._support.threads import even_slices
from foci.spaces.base import Space
from foci.spaces.graph import Graph
from foci.spaces.inputs.numbers import is_sparse
from foci.spaces.matrix import Matrix
from foci.spaces.rows import RowSpace
from foci.spaces.tiled.bit_table import BitTable
from foci.spaces.vectors import Vectors

_VALUES_AT_ONCE = 1 << 16


def fingerprint_of_space(space: Space) -> str:
    if isinstance(space, RowSpace) and isinstance(space.table, BitTable):
        return fingerprint_of_rows(space.table.as_csr())
    if isinstance(space, Vectors):
        return fingerprint_of_rows(space.values)
    if isinstance(space, Graph):
        return fingerprint_of_rows(_shortest_edges(space))
    if isinstance(space, Matrix):
        sites = np.arange(space.n_sites)
        blocks = even_slices(len(sites), 1 + len(sites) * len(space) // (16 * _VALUES_AT_ONCE), 16)
        return _digest(_row_sums(space.distances(sites[block]).T) for block in blocks)
    # Items show only their distances, and the last digits of those may differ between machines.
    fractions, exponents = np.frexp(space.distances(np.zeros(1, np.int64)))
    return fingerprint_of_rows(np.ldexp(fractions.astype(np.float32).astype(np.float64), exponents))


def fingerprint_of_rows(rows: Any) -> str:
    """Of a dense or CSR table. Both give the same."""
    count, width = rows.shape
    size = rows.nnz // 16 if is_sparse(rows) else count * width
    return _digest(_row_sums(rows[block]) for block in even_slices(count, 1 + size // _VALUES_AT_ONCE))


def _shortest_edges(graph: Graph) -> Array:
    """Rows (from, to, length) in order, without loops or the longer of repeated edges."""
    edges = graph._outgoing
    pairs = edges.owners().astype(np.int64) * len(graph) + edges.points
    order = np.lexsort((edges.values, pairs))
    firsts = order[np.diff(pairs[order], prepend=-1) > 0]
    table = np.column_stack([*np.divmod(pairs[firsts], len(graph)), edges.values[firsts]])
    return table[table[:, 0] != table[:, 1]]


def _digest(blocks: Iterator[Array]) -> str:
    digest = hashlib.sha256()
    for block in blocks:
        digest.update(block.astype("<u8").tobytes())
    return digest.hexdigest()


def _row_sums(rows: Any) -> Array:
    """Σ scrambled value × odd key of its column, modulo 2⁶⁴. Zeros add nothing, and any one change shows."""
    if not is_sparse(rows):
        return _bits(rows) @ _keys(np.arange(rows.shape[1]))
    running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(_bits(rows.data) * _keys(rows.indices))])
    return np.diff(running[rows.indptr])


def _bits(values: Array) -> Array:
    bits = np.add(values, 0.0, dtype=np.float64).view(np.uint64)  # adding 0 makes −0 into 0
    bits ^= bits >> 32
    return bits


def _keys(columns: Array) -> Array:
    keys = (columns.astype(np.uint64) + 1) * 0x9E3779B97F4A7C15
    return (keys ^ keys >> 29) * 0xBF58476D1CE4E5B9 | 1
