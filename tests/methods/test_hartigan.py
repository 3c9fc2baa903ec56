import numpy as np
import pytest
from scipy import sparse

import foci
from foci.kernels.search.relocation import HartiganWork
from foci.methods.kmeans.hartigan import HartiganState
from foci.methods.kmeans.scaled_rows import ScaledRows
from foci.methods.kmeans.tuning import KMEANS_TUNING


def plain_cost(X, weights, labels, fixed, metric):
    cost = 0.0
    for label in np.unique(labels):
        x, w = X[labels == label], weights[labels == label]
        center = fixed[label] if label < len(fixed) else w @ x / w.sum()
        cost += w @ np.square(x - center / (np.linalg.norm(center) if metric == "cosine" else 1)).sum(axis=1)
    return cost


@pytest.mark.parametrize(("k", "d"), [(5, 3), (20, 21), (70, 37)])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_moves_and_trials_save_what_they_report(k, d, form, metric):
    rng = np.random.default_rng(k)
    X = rng.normal(size=(301, d)) * ((rng.random((301, d)) < 0.5) | (np.arange(d) == 0))
    X /= np.linalg.norm(X, axis=1)[:, None] if metric == "cosine" else 1
    weights, order, fixed = rng.uniform(0.5, 4, 301), rng.permutation(301), X[:2]
    rows = ScaledRows(foci.Vectors(form(X), metric), weights, order)
    state = HartiganState(rows, k, fixed, HartiganWork(visit=20.0, move=50.0), KMEANS_TUNING)
    state.adopt(np.arange(301, dtype=np.int32) % k)

    def cost():
        return plain_cost(X[order], rows.weights.astype(float), state.labels, fixed, metric) / rows.unit**2

    first = cost()
    while state.visit(state.all_rows):
        assert first - cost() == pytest.approx(state.saved, abs=1e-5 * first)
    stable = cost()
    assert state.costs.sum() == pytest.approx(stable, rel=1e-4)
    state.relocate(3e6, 3e6, 0.0, rng)
    assert cost() < stable
    assert first - cost() == pytest.approx(state.saved, abs=1e-5 * first)
