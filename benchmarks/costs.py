"""What an answer costs, in plain float64 over all rows. It shares no code with foci or with any peer."""

from typing import Any

import numpy as np
from scipy.sparse.csgraph import dijkstra
from threadpoolctl import threadpool_limits

from benchmarks.inputs import count, dense, rows_of
from benchmarks.sides import Work


def cost(work: Work, centers: np.ndarray) -> float:
    """The objective's value for centres given as indices (1-D) or as coordinates (2-D)."""
    if len(centers) > work.k:
        raise ValueError(f"an answer has {len(centers)} centres, but k is {work.k}")
    with threadpool_limits(1):  # the blocks are too small for threads
        nearest = _nearest_distances(work.data, work.metric, centers)
    return float({"kmeans": nearest @ nearest, "kmedian": nearest.sum(), "kcenter": nearest.max()}[work.objective])


def _nearest_distances(data: Any, metric: str, centers: np.ndarray) -> np.ndarray:
    if metric == "path":
        return dijkstra(data.adjacency(), indices=centers, min_only=True)
    if metric == "edit":
        from rapidfuzz.distance import Levenshtein

        return np.array([min(Levenshtein.distance(word, data[at]) for at in centers) for word in data], np.float64)

    sites = dense(rows_of(data, centers)) if centers.ndim == 1 else centers.astype(np.float64)
    columns, site_squares = np.ascontiguousarray(sites.T), (sites * sites).sum(axis=1)
    step, nearest = min(4096, max(64, 2**18 // len(sites))), []
    for at in range(0, count(data), step):
        rows = rows_of(data, slice(at, at + step))
        products, squares = rows @ columns, (rows * rows).sum(axis=1)
        if metric == "tanimoto":
            unions = squares[:, None] + site_squares - products
            nearest.append(1 - np.divide(products, unions, out=np.ones_like(unions), where=unions > 0).max(axis=1))
        else:
            nearest.append(np.sqrt((squares + (site_squares - 2 * products).min(axis=1)).clip(0)))
    return np.concatenate(nearest)
