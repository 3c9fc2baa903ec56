"""The usual tool for each cell of `wide`. A call returns the cost that it reached, or None if that says nothing."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from threadpoolctl import ThreadpoolController

from benchmarks import matrices
from benchmarks.inputs import Edges, Packed, count
from benchmarks.peers import fasterpam_threads
from benchmarks.sides import Call, Run, Work

LARGEST_MATRIX = 20_000
_MOST_PAIRS = 2e8  # of points and centres; beyond this a peer takes minutes
_MOST_CALLS = 1e6  # of a Python function
_EARTH_RADIUS_KM = 6371.0088


class Cell(NamedTuple):
    k: int
    objective: str
    job: str
    """A method of foci, "predict" or "evaluate"."""


def size(data: Any) -> int:
    if isinstance(data, Edges):
        return int(max(data.sources.max(), data.targets.max())) + 1
    return len(data) if isinstance(data, list) else count(data)


def peer_name(work: Work, cell: Cell) -> str | None:
    """None where we know of no tool that does the job in reasonable time and memory."""
    n, is_free = size(work.data), cell.objective == "kmeans" and work.metric in ("euclidean", "cosine")
    is_listed = work.metric == "function"
    if n * cell.k > (_MOST_CALLS if is_listed else _MOST_PAIRS):
        return None
    if cell.job in ("predict", "evaluate"):
        return "argmin"
    if cell.job == "Gonzalez":
        return "NumPy loop"
    if is_free:
        return None if cell.job == "Swap" else "scikit-learn"
    if cell.objective == "kcenter" or n > LARGEST_MATRIX or (is_listed and n * n > _MOST_CALLS):
        return None
    return "alternating" if cell.job == "Lloyd" else "FasterPAM"


def each_cell(work: Work, run: Run, cells: list[Cell], weights: np.ndarray | None) -> Call:
    """A setup whose "seeds" are the cells. A cell's answer is its cost, and the seconds that its matrix took."""
    data = work.data.adjacency() if work.metric == "path" else work.data
    block = partial(_block, data, work.metric)
    controller = ThreadpoolController()

    @cache
    def whole(power: int) -> tuple[np.ndarray, float]:
        own = Run()
        matrix = own.once(lambda: _costs(_matrix(work, block), power, weights))
        return matrix, own.shared_seconds

    def means(cell: Cell) -> tuple[float, float]:
        from sklearn.cluster import KMeans

        with controller.limit(limits={"blas": 1}):  # its idle threads spin against OpenMP's
            model = KMeans(cell.k, random_state=0).fit(data, sample_weight=weights)
        return (None if work.metric == "cosine" else model.inertia_), 0

    def medoids(cell: Cell) -> tuple[float, float]:
        import kmedoids

        matrix, seconds = whole(1 + (cell.objective == "kmeans"))
        if cell.job == "Lloyd":
            return kmedoids.alternating(matrix, cell.k, init="random", random_state=0).loss, seconds
        return kmedoids.fasterpam(matrix, cell.k, random_state=0, n_cpu=threads[cell.k]).loss, seconds

    def farthest(cell: Cell) -> tuple[None, float]:
        nearest = block([0])[:, 0]
        for _ in range(cell.k - 1):
            nearest = np.minimum(nearest, block([nearest.argmax()])[:, 0])
        return None, 0

    def nearest(cell: Cell) -> tuple[None, float]:
        _nearest(data, work.metric, np.random.default_rng(0).choice(size(work.data), cell.k, replace=False))
        return None, 0

    swapped_ks = {cell.k for cell in cells if peer_name(work, cell) == "FasterPAM"}
    threads = {k: fasterpam_threads(whole(1)[0], k, run) for k in swapped_ks}
    jobs = {"scikit-learn": means, "alternating": medoids, "FasterPAM": medoids, "NumPy loop": farthest}
    return lambda at: jobs.get(peer_name(work, cells[at]), nearest)(cells[at])


def _costs(matrix: np.ndarray, power: int, weights: np.ndarray | None) -> np.ndarray:
    """In Fortran order, which suits kmedoids. The matrix is symmetric."""
    matrix = np.square(matrix) if power == 2 else matrix
    return (matrix if weights is None else matrix * weights.astype(matrix.dtype)).T


def _matrix(work: Work, block: Callable[[Any], np.ndarray]) -> np.ndarray:
    builders = {
        "euclidean": matrices.by_products,
        "tanimoto": matrices.by_numkong,
        "path": matrices.by_dijkstra,
        "given": np.asarray,
    }
    if work.metric in builders and not (work.metric == "euclidean" and size(work.data) < 1000):  # threads cost more
        return builders[work.metric](work.data)
    return np.ascontiguousarray(block(np.arange(size(work.data))), np.float32)


def _block(data: Any, metric: str, sites: Any) -> np.ndarray:
    """The distances from all points to some of them."""
    from scipy.spatial.distance import cdist
    from sklearn.metrics import pairwise

    if metric == "given":
        return data[sites].T
    if metric == "path":
        return dijkstra(data, indices=sites).T
    if metric == "function":
        return np.array([[math.dist(item, data[site]) for site in sites] for item in data])
    if isinstance(data, Packed):
        import numkong

        return np.asarray(
            numkong.jaccards_packed(data.packed, numkong.hammings_pack(data.packed[sites], dtype="uint1"))
        )
    if sparse.issparse(data):  # its rows have unit length
        return 1 - (data @ data[sites].T.toarray() if len(sites) == 1 else (data @ data[sites].T).toarray())
    if metric == "haversine":
        return pairwise.haversine_distances(np.radians(data), np.radians(data[sites])) * _EARTH_RADIUS_KM
    return cdist(data[sites], data, {"manhattan": "cityblock"}.get(metric, metric)).T


def _nearest(data: Any, metric: str, sites: np.ndarray) -> np.ndarray:
    from sklearn.metrics import pairwise_distances_argmin

    if metric == "path":
        return dijkstra(data, indices=sites, min_only=True, return_predecessors=True)[2]
    if metric in ("euclidean", "manhattan"):
        return pairwise_distances_argmin(data, data[sites], metric=metric)
    return _block(data, metric, sites).argmin(axis=1)
