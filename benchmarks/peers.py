"""The peers, each at its best. A probe chooses among a peer's settings; conversions of the input are not timed."""

import os
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController

from benchmarks import matrices
from benchmarks.inputs import Packed, count, dense, distinct_rows, pack, rows_of, sample
from benchmarks.sides import Call, Run, Work, blas_kernel

LLOYD_ITERATIONS = 20
_THREADS = {"all threads": None, "1 BLAS thread": {"blas": 1}, "1 thread": {"blas": 1, "openmp": 1}}


def sklearn_lloyd(work: Work, run: Run) -> Call:
    from sklearn.cluster import KMeans

    settings = {"init": distinct_rows(work.data, work.k), "max_iter": LLOYD_ITERATIONS, "tol": 0}

    def fit(data: Any, algorithm: str) -> np.ndarray:
        return KMeans(work.k, algorithm=algorithm, **settings).fit(data).cluster_centers_

    few = sample(work.data, count(work.data) // 5)
    algorithm = run.fastest({"lloyd": "lloyd", "elkan": "elkan"}, lambda algorithm: fit(few, algorithm))
    run.notes.append(blas_kernel("scipy"))
    return lambda seed: fit(work.data, algorithm)


def sklearn_default(work: Work, run: Run) -> Call:
    """On binary rows. Those that come sparse are too wide to be made dense."""
    from sklearn.cluster import KMeans

    controller = ThreadpoolController()

    def fit(data: Any, limits: dict[str, int] | None = None, seed: int = 0) -> np.ndarray:
        with controller.limit(limits=limits):
            return KMeans(work.k, random_state=seed).fit(data).cluster_centers_

    def convert(rows: Any, form: Any, dtype: type) -> Any:
        return form(_floats(rows)).astype(dtype, copy=False)

    layouts = {"CSR": sparse.csr_array} | ({"dense": dense} if isinstance(work.data, Packed) else {})
    forms = {f"{name} {t.__name__}": (layouts[name], t) for name in layouts for t in (np.float32, np.float64)}
    trials = {form: convert(sample(work.data, 3000), *form) for form in forms.values()}
    one_blas_thread = {"blas": 1}  # its idle threads spin against OpenMP's
    data = convert(work.data, *run.fastest(forms, lambda form: fit(trials[form], one_blas_thread)))
    trials.clear()
    few = sample(data, 10_000)
    limits = run.fastest(_THREADS, lambda limits: fit(few, limits))
    run.notes.append(blas_kernel("scipy"))
    return lambda seed: fit(data, limits, seed)


def faiss_lloyd(work: Work, run: Run) -> Call:
    start = distinct_rows(work.data, work.k).astype(np.float32)
    return _faiss(work, run, start, niter=LLOYD_ITERATIONS, max_points_per_centroid=count(work.data))


def faiss_default(work: Work, run: Run) -> Call:
    return _faiss(work, run, None)


def superkmeans_default(work: Work, run: Run) -> Call:
    """Its training alone. Unlike foci, it labels no rows."""
    from superkmeans import SuperKMeans

    return lambda seed: SuperKMeans(work.k, work.data.shape[1], seed=seed).train(work.data)


def kmeans_estimator(work: Work, run: Run, module: str, estimator: str, **settings: int) -> Call:
    """A class like scikit-learn's `KMeans`, and built on it, at its defaults but for `settings`."""
    from sklearn.cluster import KMeans

    controller = ThreadpoolController()

    def fit(kind: type, data: np.ndarray, limits: dict[str, int] | None, seed: int = 0) -> np.ndarray:
        with controller.limit(limits=limits):
            return kind(n_clusters=work.k, random_state=seed, **settings).fit(data).cluster_centers_

    few, chosen = sample(work.data, 20_000), getattr(import_module(module), estimator)
    limits = run.fastest(_THREADS, lambda limits: fit(KMeans, few, limits))
    return lambda seed: fit(chosen, work.data, limits, seed)


def _faiss(work: Work, run: Run, start: np.ndarray | None, **settings: int) -> Call:
    # faiss brings an old OpenBLAS, which falls back to SSE on processors that are newer than it is.
    kernel = blas_kernel("numpy")
    os.environ["OPENBLAS_CORETYPE"] = "SkylakeX" if kernel in ("Cooperlake", "SapphireRapids") else kernel
    import faiss

    run.notes.append(blas_kernel("faiss"))
    data = dense(_floats(work.data)) if isinstance(work.data, Packed) else work.data

    def train(seed: int) -> np.ndarray:
        # min_points_per_centroid only silences a warning.
        kmeans = faiss.Kmeans(data.shape[1], work.k, seed=seed, min_points_per_centroid=1, **settings)
        kmeans.train(data, init_centroids=start)
        return kmeans.centroids

    return train


def superkmeans_lloyd(work: Work, run: Run) -> Call:
    """It takes no start, so it begins from random rows of its own."""
    from superkmeans import SuperKMeans

    settings = {"iters": LLOYD_ITERATIONS, "sampling_fraction": 1.0, "max_points_per_cluster": len(work.data)}
    settings |= {"hierarchical": False, "early_termination": False}
    return lambda seed: SuperKMeans(work.k, work.data.shape[1], seed=seed, **settings).train(work.data)


def fpsample_buckets(work: Work, run: Run) -> Call:
    from fpsample import bucket_fps_kdline_sampling

    def pick(height: int) -> np.ndarray:
        return bucket_fps_kdline_sampling(work.data, work.k, height, start_idx=0).astype(np.int64)

    height = run.fastest({f"height {height}": height for height in range(5, 11)}, pick)
    return lambda seed: pick(height)


def rdkit_maxmin(work: Work, run: Run) -> Call:
    from rdkit.DataStructs import CreateFromBinaryText
    from rdkit.SimDivFilters import MaxMinPicker

    bits = work.data if isinstance(work.data, Packed) else pack(work.data)
    vectors = [CreateFromBinaryText(row.tobytes()) for row in bits.packed]
    return lambda seed: np.array(MaxMinPicker().LazyBitVectorPick(vectors, len(vectors), work.k, firstPicks=[0]))


def fasterpam_given_matrix(work: Work, run: Run, dtype: type = np.float32) -> Call:
    return _fasterpam(matrices.by_products(work.data).astype(dtype, copy=False), work.k, run)


def matrix_then_fasterpam(work: Work, run: Run) -> Callable[..., Any]:
    builders: dict[str, Any] = {
        "euclidean": {"NumPy blocks": matrices.by_products, "pairwise_distances": matrices.by_scikit_learn},
        "tanimoto": {"NumKong": matrices.by_numkong},
        "path": {"SciPy's dijkstra": matrices.by_dijkstra},
        "edit": {"RapidFuzz": matrices.by_rapidfuzz},
    }[work.metric]
    if sparse.issparse(work.data):
        builders["sparse product"] = matrices.by_sparse_product
    matrix = run.once(run.fastest(builders, lambda build: build(sample(work.data, 3000))), work.data)
    run.notes[-1] += f" {run.shared_seconds:.2g} s"
    return _fasterpam(matrix, work.k, run)


def matrix_then_each_k(work: Work, run: Run, ks: list[int], seeds: int) -> Call:
    """As `for_each_k`, with one matrix, and the settings that are best at the work's own k."""
    call = matrix_then_fasterpam(work, run)
    return lambda at: call(at % seeds, ks[at // seeds])


def whole_matrix(work: Work, run: Run) -> Call:
    """FasterPAM, charged one call of the distance function for each pair of items."""
    n = len(work.data)
    call = matrix_then_fasterpam(work, run)

    def counted(seed: int) -> np.ndarray:
        run.calls[seed] = n * (n - 1) // 2
        return call(seed)

    return counted


def onebatchpam(work: Work, run: Run) -> Call:
    """At its own batch size, on float32 rows."""
    from onebatch import OneBatchPAM

    data = work.data.astype(np.float32)

    def fit(data: np.ndarray, n_jobs: int | None, seed: int = 0) -> np.ndarray:
        return np.array(OneBatchPAM(work.k, n_jobs=n_jobs, random_state=seed).fit(data).medoid_indices_, np.int64)

    few = sample(data, 20_000)
    n_jobs = run.fastest({"BLAS threads": None, f"{matrices.CORES} jobs": matrices.CORES}, lambda jobs: fit(few, jobs))
    return lambda seed: fit(data, n_jobs, seed)


def _fasterpam(matrix: np.ndarray, k: int, run: Run) -> Callable[..., Any]:
    """The matrix is symmetric, so its transpose is the same matrix in Fortran order, for nothing."""
    from kmedoids import fasterpam

    corner = matrix[:2000, :2000].copy()
    order = run.fastest(
        {"Fortran order": np.transpose, "C order": np.asarray},
        lambda order: fasterpam(order(corner), k, max_iter=1, random_state=0, n_cpu=1),
    )
    threads = fasterpam_threads(order(matrix), k, run)
    return lambda seed, k=k: fasterpam(order(matrix), k, random_state=seed, n_cpu=threads).medoids.astype(np.int64)


def fasterpam_threads(matrix: np.ndarray, k: int, run: Run) -> int:
    """Threads pay only on long rows, so this probe is two passes at full size."""
    from kmedoids import fasterpam

    return run.fastest(
        {"1 thread": 1, f"{matrices.CORES} threads": matrices.CORES},
        lambda threads: fasterpam(matrix, k, max_iter=2, random_state=0, n_cpu=threads),
    )


def _floats(data: Any) -> Any:
    return rows_of(data, slice(None), np.float32)
