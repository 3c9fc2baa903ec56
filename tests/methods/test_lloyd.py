"""Lloyd's iteration against the plain one, through every shortcut that it takes."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import foci
from foci.spaces.objectives import KMEANS


def plain_lloyd(X, centers, steps):
    for _ in range(steps):
        labels = cdist(X, centers, "sqeuclidean").argmin(axis=1)
        centers = np.array([X[labels == j].mean(axis=0, dtype=np.float64) for j in range(len(centers))])
    return centers, cdist(X, centers, "sqeuclidean").argmin(axis=1)


def blobs(rng, n, width, spread=4):
    return spread * rng.normal(size=(20, width))[rng.integers(20, size=n)] + rng.normal(size=(n, width))


@pytest.mark.parametrize(
    ("n", "width", "k", "spread", "dtype"),
    [
        (300, 3, 7, 4, np.float64),
        (40_001, 2, 201, 4, np.float64),  # on the grid
        (5000, 17, 30, 0, np.float64),
        (33_000, 16, 9, 1, np.float32),
        (9000, 65, 90, 50, np.float64),  # doubts are settled inside the screen
        (4000, 130, 260, 1, np.float64),  # bytes, where the processor has them
        (33_000, 129, 40, 0, np.float32),  # too large to widen
        (9000, 128, 256, 0.5, np.float64),  # blocks with gaps of their own
    ],
)
def test_dense_rows(n, width, k, spread, dtype):
    X = blobs(np.random.default_rng(0), n, width, spread).astype(dtype)
    centers, labels = plain_lloyd(X, X[:k], 5)
    result = foci.cluster(X, k, init=X[:k], method=foci.Lloyd(5, 0))
    np.testing.assert_array_equal(result.labels, labels)
    np.testing.assert_allclose(result.centers, centers, atol=1e-10)


@pytest.mark.parametrize(("width", "k"), [(1, 9), (3, 150), (26, 40), (64, 33), (128, 256)])
@pytest.mark.parametrize("trouble", ["ties", "outliers", "far apart", "tiny", "heavy tails", "offset", "straggler"])
def test_labels_are_exact_wherever_the_centers_go(width, k, trouble):
    rng = np.random.default_rng(1)
    X = blobs(rng, 12_000 if width < 4 else 2100 if width < 100 else 1500, width)
    if trouble == "ties":
        X = np.round(X / 3)
    elif trouble == "outliers":
        X[3], X[700] = 1e20, -9e36
    elif trouble == "far apart":
        X[::2] += 1e9
    elif trouble == "offset":
        X += 1e13
    elif trouble == "straggler":  # the grid's first guess at its radius misses this one
        X[-2] *= 9
    else:
        X *= 1e-60 if trouble == "tiny" else rng.lognormal(0, 3, X.shape)
    space, centers = foci.Vectors(X), X[:k]
    assignment = space.assign(centers, KMEANS, np.ones(len(X)))
    for step in range(12):
        np.testing.assert_array_equal(assignment.labels, space.nearest(assignment.centers, 2)[0][:, 0])
        centers = assignment.means() if step % 7 else X[rng.choice(len(X), k)]
        assignment.move(centers + 100 * np.ptp(X[:50]) * (step == 9) * (np.arange(k) == 0)[:, None])


@pytest.mark.parametrize(("density", "is_binary"), [(0.05, False), (0.05, True), (0.5, True)])
def test_sparse_and_binary_rows(density, is_binary):
    rng = np.random.default_rng(2)
    X = (rng.random((1500, 300)) < density) * (1.0 if is_binary else rng.random((1500, 300)))
    start = X[:20] + rng.normal(0, 1e-3, (20, 300))
    centers, _ = plain_lloyd(X, start, 1)
    for form in (X, csr_array(X)):
        result = foci.cluster(form, 20, init=start, method=foci.Lloyd(1, 0))
        np.testing.assert_allclose(result.centers, centers, atol=1e-12)
        converged = foci.cluster(form, 20, init=start, method=foci.Lloyd(tol=0))
        np.testing.assert_allclose(converged.distances, cdist(X, converged.centers).min(axis=1), atol=1e-6)


def test_stopping():
    X = blobs(np.random.default_rng(3), 3000, 2)
    settled = foci.cluster(X, 8, init=X[:8], method=foci.Lloyd(tol=0))
    assert settled.stop == "converged"
    np.testing.assert_allclose(plain_lloyd(X, settled.centers, 1)[0], settled.centers, atol=1e-12)
    assert foci.cluster(X, 8, init=X[:8], method=foci.Lloyd(2)).stop == "max_iter"
    centers, shift = X[:8], np.inf
    while shift > 0.01 * X.var(axis=0).mean():
        before, centers = centers, plain_lloyd(X, centers, 1)[0]
        shift = np.square(centers - before).sum()
    np.testing.assert_allclose(foci.cluster(X, 8, init=X[:8], method=foci.Lloyd(tol=0.01)).centers, centers)


@pytest.mark.parametrize(("objective", "total"), [("kmedian", np.sum), ("kcenter", np.max)])
def test_medoids_are_the_best_of_their_clusters(objective, total):
    X = blobs(np.random.default_rng(4), 500, 3)
    result = foci.cluster(X, 6, objective, method=foci.Lloyd())
    assert (result.stop, result.guarantee) == ("converged", None)
    for cluster in range(6):
        members = X[result.labels == cluster]
        best = total(cdist(members, members), axis=0).min()
        assert total(result.distances[result.labels == cluster]) == pytest.approx(best)


@pytest.mark.parametrize(("width", "metric"), [(2, "euclidean"), (3, "manhattan"), (30, "euclidean")])
@pytest.mark.parametrize("objective", ["kmeans", "kmedian", "kcenter"])
def test_bounds_do_not_rule_out_the_best_site_of_a_large_cluster(width, metric, objective):
    rng = np.random.default_rng(5)
    X, weights = blobs(rng, 4200, width, 1), rng.lognormal(size=4200)
    labels = (X[:, 0] > np.quantile(X[:, 0], 0.85)).astype(int)
    result = foci.evaluate(X, objective, labels=labels, metric=metric, weights=weights, candidates="points")
    for cluster, site in enumerate(result.center_indices):
        block, own = (
            cdist(X[labels == cluster], X, metric.replace("manhattan", "cityblock")),
            weights[labels == cluster],
        )
        costs = block.max(axis=0) if objective == "kcenter" else own @ block ** (1 + (objective == "kmeans"))
        assert costs[site] == pytest.approx(costs.min(), rel=1e-12)
