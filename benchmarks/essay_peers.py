"""The peers of `essay.py`. They run in the peers' environment, and conversions of the input are not timed."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks.sides import Call, Run, Work


def complete_linkage(work: Work, run: Run) -> Call:
    from scipy.cluster.hierarchy import fcluster, linkage

    return lambda seed: fcluster(linkage(work.data, "complete"), work.k, "maxclust")


def pyclustering_medians(work: Work, run: Run) -> Call:
    """Its C++ core, from scikit-learn's greedy k-means++, which is not timed.

    In 0.10.1.2 the core's centres are not the medians of its clusters, so `plain_medians` is the yardstick for cost.
    """
    from pyclustering.cluster.kmedians import kmedians
    from pyclustering.utils.metric import distance_metric, type_metric

    starts = _starts(work)

    def call(seed: int) -> np.ndarray:
        model = kmedians(work.data, starts[seed % 5], ccore=True, metric=distance_metric(type_metric.MANHATTAN))
        return np.array(model.process().get_medians())

    return call


def plain_medians(work: Work, run: Run) -> Call:
    """The iteration of pyclustering's much slower Python path, in NumPy, from the same starts."""
    starts = _starts(work)

    def call(seed: int) -> np.ndarray:
        centers = starts[seed % 5]
        for _ in range(100):
            labels, before = cdist(work.data, centers, "cityblock").argmin(axis=1), centers
            centers = np.array([np.median(work.data[labels == label], axis=0) for label in np.unique(labels)])
            if np.array_equal(centers, before):
                break
        return centers

    return call


def _starts(work: Work) -> list[np.ndarray]:
    from sklearn.cluster import kmeans_plusplus

    return [kmeans_plusplus(work.data, work.k, random_state=seed)[0] for seed in range(5)]


def ckmeans(work: Work, run: Run) -> Call:
    from ckmeans_1d_dp import ckmeans

    def call(values: Any, method: str) -> np.ndarray:
        return np.reshape(ckmeans(values, work.k, method=method).centers, (-1, 1))

    values = work.data.ravel()
    method = run.fastest({"linear": "linear", "loglinear": "loglinear"}, lambda method: call(values[:50_000], method))
    return lambda seed: call(values, method)


def kmeans1d(work: Work, run: Run) -> Call:
    from kmeans1d import cluster

    values = work.data.ravel().tolist()
    return lambda seed: np.reshape(cluster(values, work.k).centroids, (-1, 1))
