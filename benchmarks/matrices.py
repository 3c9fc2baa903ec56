"""The quickest ways that we know to a whole float32 distance matrix, using every core."""

import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np
from scipy.sparse.csgraph import dijkstra
from threadpoolctl import threadpool_limits

from benchmarks.inputs import Edges, Packed, pack

CORES = len(os.sched_getaffinity(0))


def by_products(points: np.ndarray) -> np.ndarray:
    """One matrix product a block, whose roots are taken while it is still in cache."""
    centered = (points - points.mean(axis=0)).astype(np.float32)
    squares, ones = (centered * centered).sum(axis=1), np.ones(len(points), np.float32)
    left, right = np.c_[-2 * centered, squares, ones], np.c_[centered, ones, squares].T.copy()

    def fill(rows: slice, out: np.ndarray) -> None:
        np.sqrt(np.abs(np.matmul(left[rows], right, out=out), out=out), out=out)

    with threadpool_limits(1):
        return _by_blocks(len(points), fill)


def by_scikit_learn(points: np.ndarray) -> np.ndarray:
    from sklearn.metrics import pairwise_distances

    return pairwise_distances(points.astype(np.float32))


def by_numkong(bits: Any) -> np.ndarray:
    import numkong

    packed = (bits if isinstance(bits, Packed) else pack(bits)).packed
    columns = numkong.hammings_pack(packed, dtype="uint1")
    return _by_blocks(len(packed), lambda rows, out: np.copyto(out, numkong.jaccards_packed(packed[rows], columns)))


def by_sparse_product(bits: Any) -> np.ndarray:
    """Tanimoto distances of sparse rows, none of them empty."""
    rows = bits.astype(np.float32)
    columns, sizes = rows.T.tocsr(), rows.sum(axis=1)

    def fill(block: slice, out: np.ndarray) -> None:
        shared = (rows[block] @ columns).toarray()
        np.subtract(1, shared / (sizes[block, None] + sizes - shared), out=out)

    return _by_blocks(len(sizes), fill)


def by_dijkstra(edges: Edges) -> np.ndarray:
    """In processes, as SciPy's search holds the interpreter's lock; a small graph is done before they would start."""
    adjacency = edges.adjacency()
    if adjacency.shape[0] < 6000:
        return _paths(adjacency, slice(None))
    with ProcessPoolExecutor(CORES, get_context("spawn")) as pool:
        return _by_blocks(
            adjacency.shape[0], lambda rows, out: np.copyto(out, pool.submit(_paths, adjacency, rows).result())
        )


def _paths(adjacency: Any, sources: slice) -> np.ndarray:
    return dijkstra(adjacency, indices=np.arange(adjacency.shape[0])[sources]).astype(np.float32)


def by_rapidfuzz(words: list[str]) -> np.ndarray:
    from rapidfuzz import distance, process

    return process.cdist(words, words, scorer=distance.Levenshtein.distance, dtype=np.float32, workers=CORES)


def _by_blocks(n: int, fill: Callable[[slice, np.ndarray], Any], step: int = 64) -> np.ndarray:
    matrix = np.empty((n, n), np.float32)

    def fill_share(starts: np.ndarray) -> None:
        for at in starts:
            fill(slice(at, at + step), matrix[at : at + step])

    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(fill_share, np.array_split(np.arange(0, n, step), CORES)))
    np.fill_diagonal(matrix, 0)
    return matrix
