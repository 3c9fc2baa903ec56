import itertools
import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import foci
from foci.methods.kmeans.micro_clusters import micro_clustered
from foci.methods.kmeans.tuning import KMEANS_TUNING
from foci.problem.posing import pose

FORMS = ["dense", "sparse", "bits"]
KINDS = [(form, "euclidean") for form in FORMS] + [("dense", "cosine"), ("sparse", "cosine")]


def rows(form, n, d=12, seed=0):
    """Data in one form, and the same as a dense array."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    if form != "dense":
        is_set = rng.random((n, d)) < 0.3
        is_set[np.arange(n), rng.integers(d, size=n)] = True
        X = is_set * (1.0 if form == "bits" else X)
    return {"dense": X, "sparse": sparse.csr_array(X), "bits": X.astype(bool)}[form], X


def blobs(n, k, d, spread, seed=0):
    """Separated clusters of very different sizes, and what their own means cost."""
    rng = np.random.default_rng(seed)
    labels = np.r_[np.arange(k).repeat(5), (k * rng.random(n - 5 * k) ** 3).astype(int)]
    X = rng.normal(size=(k, d))[labels] + spread * rng.normal(size=(n, d))
    return X, partition_cost(X, labels, np.ones(n))


def partition_cost(X, labels, weights, metric="euclidean"):
    cost = 0.0
    for label in np.unique(labels):
        x, w = X[labels == label], weights[labels == label]
        if metric == "cosine":
            cost += w.sum() - np.linalg.norm(w @ (x / np.linalg.norm(x, axis=1)[:, None]))
        else:
            cost += w @ np.square(x - w @ x / w.sum()).sum(axis=1)
    return cost


@pytest.mark.parametrize(("form", "metric"), KINDS)
def test_tiny_inputs_reach_the_optimum(form, metric):
    data, X = rows(form, 8, 5)
    weights = np.random.default_rng(1).uniform(0.2, 5, 8)
    labelings = (np.array((0, *rest)) for rest in itertools.product(range(3), repeat=7))
    best = min(partition_cost(X, labels, weights, metric) for labels in labelings)
    assert foci.cluster(data, 3, metric=metric, weights=weights).cost == pytest.approx(best)


@pytest.mark.parametrize(("form", "metric"), KINDS)
def test_no_single_move_helps_a_small_answer(form, metric):
    data, X = rows(form, 60)
    weights = np.random.default_rng(1).uniform(0.2, 5, 60)
    result = foci.cluster(data, 5, metric=metric, weights=weights)
    assert result.cost == pytest.approx(partition_cost(X, result.labels, weights, metric))
    for row, label in itertools.product(range(60), range(5)):
        moved = np.where(np.arange(60) == row, label, result.labels)
        assert partition_cost(X, moved, weights, metric) > result.cost * (1 - 1e-5)


@pytest.mark.parametrize(
    ("n", "k", "d"), [(2000, 40, 4), (60_000, 25, 3), (3000, 30, 60), (3000, 200, 400), (30_000, 400, 8)]
)
def test_separated_clusters_are_all_found(n, k, d):
    X, planted = blobs(n, k, d, 0.004)
    assert foci.cluster(X, k).cost <= planted * (1 + 1e-9)


def test_separated_binary_clusters_are_all_found():
    rng = np.random.default_rng(0)
    labels = np.r_[np.arange(100).repeat(5), (100 * rng.random(4500) ** 2).astype(int)]
    X = (rng.random((100, 256)) < 0.1)[labels] ^ (rng.random((5000, 256)) < 0.005)
    assert foci.cluster(X, 100).cost <= 1.01 * partition_cost(X.astype(float), labels, np.ones(5000))


@pytest.mark.parametrize(("form", "metric"), KINDS)
def test_fixed_centers_stay_and_the_others_are_means(form, metric):
    data, X = rows(form, 200)
    result = foci.cluster(data, 7, metric=metric, fixed=[3, 11])
    if metric == "cosine":
        X = X / np.linalg.norm(X, axis=1)[:, None]
    means = np.array([X[result.labels == label].mean(axis=0) for label in range(2, 7)])
    if metric == "cosine":
        means /= np.linalg.norm(means, axis=1)[:, None]
    np.testing.assert_allclose(result.centers, np.vstack([X[[3, 11]], means]), atol=1e-12)
    assert result.cost < foci.cluster(data, 7, metric=metric, fixed=[3, 11], method=foci.Lloyd()).cost


@pytest.mark.parametrize("n", [400, 30_000])
@pytest.mark.parametrize("effort", [0.01, 1])
def test_never_costlier_than_the_start(n, effort):
    X = rows("dense", n, 3)[0]
    good = foci.cluster(X, 12, method=foci.Auto(3), seed=1)
    assert foci.cluster(X, 12, init=good.centers, method=foci.Auto(effort)).cost <= good.cost


def test_a_start_that_serves_nobody_is_put_to_use():
    X, planted = blobs(500, 6, 3, 0.004)
    assert foci.cluster(X, 6, init=1e4 + np.eye(3)).cost <= planted * (1 + 1e-9)


@pytest.mark.parametrize("form", FORMS)
def test_more_effort_costs_less(form):
    data = rows(form, 1500, 20)[0]
    costs = [sum(foci.cluster(data, 30, method=foci.Auto(e), seed=s).cost for s in range(4)) for e in (0.02, 1, 20)]
    assert costs[0] > costs[1] > costs[2]


@pytest.mark.parametrize(("n", "effort"), [(40_000, 1), (1000, 20)])
def test_threads_change_nothing(n, effort):
    X = rows("dense", n, 6)[0]
    one, three = (foci.cluster(X, 15, method=foci.Auto(effort), threads=threads) for threads in (1, 3))
    np.testing.assert_array_equal(one.centers, three.centers)
    assert one.plan == three.plan


@pytest.mark.parametrize(("form", "metric"), KINDS)
def test_no_time_still_gives_k_clusters(form, metric):
    result = foci.cluster(rows(form, 5000)[0], 20, metric=metric, time_limit=0, fixed=[0])
    assert result.stop == "time_limit"
    assert len(result.sizes) == 20
    assert result.sizes.all()


@pytest.mark.parametrize("form", FORMS)
def test_every_distinct_point_gets_a_center(form):
    X = np.unique(rows(form, 15)[1], axis=0).repeat(7, axis=0)
    data = sparse.csr_array(X) if form == "sparse" else X
    assert foci.cluster(data, len(X) // 7).cost == pytest.approx(0, abs=1e-12)
    with pytest.warns(UserWarning, match="every distinct point"):
        assert len(foci.cluster(data, 30).centers) == len(X) // 7


@pytest.mark.parametrize(("scale", "shift"), [(1e-90, 0), (1e90, 0), (1, 1e9)])
def test_units_and_origin_do_not_matter(scale, shift):
    X, planted = blobs(600, 20, 3, 0.004)
    assert foci.cluster(X * scale + shift, 20).cost == pytest.approx(planted * scale**2, rel=1e-3, abs=0)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_clusters_too_fine_for_float32_are_found(form):
    X, planted = blobs(300, 3, 3, 0.004)
    assert foci.cluster(form(np.vstack([X, X + 1e9])), 6).cost == pytest.approx(2 * planted, rel=1e-3)


@pytest.mark.parametrize("form", FORMS)
def test_weights_of_very_different_sizes(form):
    data, weights = rows(form, 400)[0], 10 ** np.random.default_rng(2).uniform(-12, 12, 400)
    lloyd = foci.cluster(data, 12, weights=weights, method=foci.Lloyd())
    assert foci.cluster(data, 12, weights=weights).cost <= lloyd.cost * (1 + 1e-9)


def test_regions_beat_lloyd_and_keep_what_was_given():
    X = rows("dense", 2000, 400)[0] * 0.97 ** np.arange(400)
    lloyd = foci.cluster(X, 200, method=foci.Lloyd())
    one, three = (foci.cluster(X, 200, threads=threads) for threads in (1, 3))
    np.testing.assert_array_equal(one.centers, three.centers)
    assert "regions" in one.plan[0]
    assert one.cost < lloyd.cost
    assert one.sizes.all()
    assert foci.cluster(X, 200, init=lloyd.centers, method=foci.Auto(0.1)).cost < lloyd.cost
    fixed = foci.cluster(X, 200, fixed=np.arange(40), method=foci.Auto(0.1))
    np.testing.assert_array_equal(fixed.centers[:40], X[:40])
    assert len(fixed.centers) == 200


def test_regions_with_few_distinct_points_or_no_time():
    X = rows("dense", 210, 400)[0].repeat(np.r_[500, np.ones(209, int)], axis=0)
    assert foci.cluster(X, 210, method=foci.Auto(0.1)).cost == pytest.approx(0, abs=1e-12)
    hurried = foci.cluster(X, 200, time_limit=0)
    assert len(hurried.sizes) == 200
    assert hurried.sizes.all()


def test_a_high_effort_keeps_fixed_centers():
    X = rows("dense", 300, 3)[0]
    thorough = foci.cluster(X, 12, fixed=[5, 2], method=foci.Auto(20))
    assert any("best of 2 runs" in stage for stage in thorough.plan)
    np.testing.assert_array_equal(thorough.centers[:2], X[[5, 2]])
    assert thorough.cost < foci.cluster(X, 12, fixed=[5, 2], method=foci.Auto(0.05)).cost


@pytest.mark.parametrize(("form", "metric"), KINDS)
def test_micro_clusters_keep_the_weighted_sum_of_their_points(form, metric):
    data, X = rows(form, 300)
    rng = np.random.default_rng(3)
    weights, X = rng.uniform(0.2, 5, 300), X / np.linalg.norm(X, axis=1)[:, None] if metric == "cosine" else X
    micro = micro_clustered(pose(data, 3, "kmeans", metric=metric, weights=weights).problem, 25, rng, KMEANS_TUNING)
    assert 6 <= len(micro.space) <= 25
    np.testing.assert_allclose(micro.weights @ micro.space.coordinates(np.arange(len(micro.space))), weights @ X)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_many_points_with_fixed_centers_and_weights(metric):
    X, weights = rows("dense", 20_000, 5)[0], np.random.default_rng(4).lognormal(size=20_000)
    options = {"metric": metric, "weights": weights, "fixed": [3, 11]}
    result, lloyd = foci.cluster(X, 30, **options), foci.cluster(X, 30, method=foci.Lloyd(), **options)
    np.testing.assert_array_equal(result.centers[:2], lloyd.centers[:2])
    np.testing.assert_array_equal(result.labels, result.predict(X))
    assert result.cost < lloyd.cost


@pytest.mark.parametrize("n", [2000, 5000])
def test_a_few_far_points_are_not_overlooked(n):
    ratios = []
    for seed in range(8):
        X = np.random.default_rng(seed).standard_t(2, (n, 2))
        ratios.append(
            foci.cluster(X, 3).cost / min(foci.cluster(X, 3, method=foci.Lloyd(), seed=s).cost for s in range(5))
        )
    assert np.mean(ratios) < 1.01


def test_wide_sparse_rows_are_not_grouped_into_dense_ones():
    data = sparse.random_array((4000, 50_000), density=4e-4, rng=np.random.default_rng(0), format="csr")
    foci.cluster(data[:1600], 20)  # so that compiling is not counted
    tracemalloc.start()
    foci.cluster(data, 20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * (20 * 50_000 * 8)
