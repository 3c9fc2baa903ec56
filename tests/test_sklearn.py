import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import foci
from foci._support import threads
from foci.sklearn import KCenter, KMeans, KMedians, KMedoids

ROWS = make_blobs(90, 3, centers=4, cluster_std=2, random_state=0)[0]
ESTIMATORS = [KMeans, KMedians, KMedoids, KCenter]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_scikit_learns_checks(kind):
    reason = "as with scikit-learn's own KMeans, shuffling and repeating rows changes the random draws"
    expected = {f"check_sample_weight_equivalence_on_{form}_data": reason for form in ("dense", "sparse")}
    outcomes = check_estimator(kind(), expected_failed_checks=expected, on_skip=None)
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 50


@pytest.mark.parametrize("kind", [KMeans, KMedians, KMedoids])
def test_from_one_start_weights_act_as_copies(kind):
    weights = np.random.default_rng(0).integers(0, 4, len(ROWS))
    start = ROWS[weights > 0][:4]
    weighted = kind(4, init=start).fit(ROWS, sample_weight=weights)
    repeated = kind(4, init=start).fit(ROWS.repeat(weights, axis=0))
    assert weighted.inertia_ == pytest.approx(repeated.inertia_)
    assert weighted.score(ROWS, sample_weight=weights) == pytest.approx(-weighted.inertia_)


@pytest.mark.parametrize("form", [np.asarray, np.float32, csr_array])
@pytest.mark.parametrize("options", [{"tol": 0}, {"max_iter": 2}, {"tol": 0.01, "algorithm": "elkan"}])
def test_kmeans_follows_scikit_learn_from_the_same_start(form, options):
    rows = form(ROWS)
    ours, theirs = (kind(6, init=ROWS[:6], **options).fit(rows) for kind in (KMeans, cluster.KMeans))
    assert ours.labels_.tolist() == theirs.labels_.tolist()
    assert 0 <= ours.n_iter_ - theirs.n_iter_ <= (options.get("tol") == 0)
    assert ours.cluster_centers_.dtype == theirs.cluster_centers_.dtype
    for read in (
        lambda e: e.cluster_centers_,
        lambda e: e.inertia_,
        lambda e: e.transform(rows),
        lambda e: e.score(rows),
    ):
        np.testing.assert_allclose(read(ours), read(theirs), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("kind", "problem"),
    [(KMeans, {}), (KMedoids, {"objective": "kmedian"}), (KCenter, {"objective": "kcenter"}),
     (KMedians, {"objective": "kmedian", "metric": "manhattan", "candidates": "free"})],
)  # fmt: skip
def test_by_default_an_estimator_is_the_plain_call(kind, problem):
    fitted = kind(7, effort=2, random_state=3).fit(ROWS)
    plain = foci.cluster(ROWS, 7, method=foci.Auto(2), seed=np.random.RandomState(3), **problem)
    assert (fitted.labels_.tolist(), fitted.inertia_) == (plain.labels.tolist(), plain.cost)
    assert pickle.loads(pickle.dumps(fitted)).result_.predict(ROWS).tolist() == plain.labels.tolist()


def test_n_init_keeps_the_best_run():
    one, many = (KMeans(9, init="random", n_init=n, random_state=0).fit(ROWS).inertia_ for n in (1, 20))
    assert many < one
    with pytest.raises(ValueError, match="`effort` is for the default search, and `n_init`"):
        KMeans(3, n_init=10, effort=2).fit(ROWS)


def stretched(a, b):
    return np.abs(a - b) @ [1, 2, 3]


BITS = np.random.default_rng(0).random((40, 12)) < 0.4


@pytest.mark.parametrize("kind", [KMedoids, KCenter])
@pytest.mark.parametrize(
    ("metric", "rows"),
    [(metric, ROWS) for metric in ("l2", "cityblock", "chebyshev", "cosine", "sqeuclidean", "correlation", stretched)]
    + [("haversine", ROWS[:, :2] / 15), ("hamming", BITS), ("hamming", ROWS // 4), ("jaccard", BITS)]
    + [("seuclidean", ROWS), ("mahalanobis", ROWS), ("manhattan", csr_array(ROWS))],
)
def test_metrics_keep_scikit_learns_names_and_scales(kind, metric, rows):
    fitted = kind(3, metric=metric, random_state=0).fit(rows)
    table = pairwise_distances(rows, metric=metric)[:, fitted.result_.center_indices]
    assert fitted.inertia_ == pytest.approx(table.min(axis=1).sum() if kind is KMedoids else table.min(axis=1).max())
    assert fitted.score(rows) == pytest.approx(-fitted.inertia_)
    np.testing.assert_allclose(fitted.transform(rows[:9]), table[:9], atol=1e-6)
    np.testing.assert_allclose(table[np.arange(len(table)), fitted.predict(rows)], table.min(axis=1), atol=1e-6)


def test_an_empty_document_is_at_cosine_distance_1():
    fitted = KMedoids(3, "cosine", random_state=0).fit(csr_array(np.vstack([ROWS, np.zeros(3)])))
    assert fitted.result_.distances[-1] == 1 and fitted.transform([[0, 0, 0]]).tolist() == [[1, 1, 1]]


def test_precomputed():
    table = pairwise_distances(ROWS)
    fitted = KMedoids(4, "precomputed", random_state=0).fit(table)
    assert fitted.cluster_centers_ is None and fitted.predict(table[:5]).tolist() == fitted.labels_[:5].tolist()
    np.testing.assert_array_equal(fitted.transform(table[:5]), table[:5, fitted.medoid_indices_])
    assert GridSearchCV(KMedoids(metric="precomputed"), {"n_clusters": [1, 4]}, cv=2).fit(table).best_index_ == 1


def test_the_classic_medoid_options():
    def medoids(**options):
        return KMedoids(4, random_state=0, **options).fit(ROWS)

    central = np.argsort(pairwise_distances(ROWS).sum(axis=1))[:4]
    assert medoids(init="heuristic", max_iter=0).medoid_indices_.tolist() == central.tolist()
    assert medoids(init=ROWS[[7, 3, 5, 1]], method="pam", max_iter=0).medoid_indices_.tolist() == [7, 3, 5, 1]
    for init in ("random", "k-medoids++", "build"):
        assert medoids(init=init).result_.stop == "converged"
        assert foci.theory.is_stable(ROWS, medoids(init=init, method="pam").medoid_indices_, "points", 1, "kmedian")
    with pytest.warns(UserWarning, match="max_iter=5 does not stop it"):
        medoids(method="pam", max_iter=5)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_frames_pipelines_and_too_few_distinct_rows(kind):
    frame = pd.DataFrame(ROWS, columns=list("xyz"), index=[f"row {row}" for row in range(len(ROWS))])
    pipeline = make_pipeline(StandardScaler(), kind(4, random_state=0)).set_output(transform="pandas")
    assert pipeline.fit_transform(frame).index.equals(frame.index)
    result = pipeline[-1].result_
    assert set(result.profile()["column"]) == set("xyz")
    assert result.center_ids is None or result.center_ids.tolist() == frame.index[result.center_indices].tolist()
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(2\)"):
        assert kind(3).fit([[0, 1], [0, 1], [5, 5]]).transform([[1, 1]]).shape == (1, 3)


def test_centres_that_the_caller_sets_are_used():
    fitted = KMeans(4, random_state=0).fit(ROWS)
    fitted.cluster_centers_ = fitted.cluster_centers_[::-1]
    assert fitted.predict(ROWS).tolist() == (3 - fitted.labels_).tolist()


ON_POINTS = [
    KMedoids(3),
    KMedoids(3, method="pam"),
    *(KMedoids(3, init=init) for init in ("random", "heuristic", "k-medoids++", [[0, 0], [50, 0], [100, 0]])),
    KMedoids(3, metric="sqeuclidean"),
    KMedoids(3, metric=lambda one, other: np.abs(one - other).sum()),
    KCenter(3),
    KCenter(3, method="gonzalez"),
]


@pytest.mark.parametrize("model", ON_POINTS)
def test_a_row_of_weight_0_is_never_a_centre(model):
    ring = [[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1]]
    rows = np.concatenate([np.add(ring, [shift, 0.0]) for shift in (0, 50, 100)])
    weights = np.tile([0, 1, 1, 1, 1], 3)  # each hub would be the best centre
    for seed in range(3):
        fitted = model.set_params(random_state=seed).fit(rows, sample_weight=weights)
        assert weights[fitted.result_.center_indices].all()
        assert fitted.labels_.tolist() == fitted.predict(rows).tolist()


@pytest.mark.parametrize(
    "model", [*(kind(3) for kind in ESTIMATORS), KMeans(3, init="random"), KMedoids(3, init="random")]
)
def test_rows_of_weight_0_do_not_make_up_for_too_few_rows(model):
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(2\)"):
        model.fit([[0, 0], [1, 1], [5, 5], [9, 9]], sample_weight=[0, 1, 2, 0])
    assert set(model.cluster_centers_[:, 0]) == {1, 5}


@pytest.mark.parametrize("kind", ESTIMATORS)
@pytest.mark.parametrize("names", [["latitude", "longitude"], ["customer_id", "spend"]])
def test_the_names_of_columns_decide_nothing(kind, names):
    frame = pd.DataFrame({names[0]: np.arange(len(ROWS)), names[1]: ROWS[:, 0]})
    named, plain = (kind(3, random_state=0).fit(rows) for rows in (frame, frame.to_numpy()))
    assert named.inertia_ == plain.inertia_
    assert named.predict(frame).tolist() == named.result_.predict(frame).tolist() == plain.labels_.tolist()


@pytest.mark.parametrize("kind", ESTIMATORS)
@pytest.mark.parametrize(("n_jobs", "expected"), [(None, 1), (3, 3), (-1, 6), (-2, 5), (-99, 1)])
def test_n_jobs_sets_the_threads_of_every_call(monkeypatch, kind, n_jobs, expected):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr("foci.sklearn.base.processors", lambda: 6)
    model, counts = kind(3, n_jobs=n_jobs), set()
    with threads.checking(lambda: counts.add(threads.thread_count())):
        for call in (model.fit, model.predict, model.transform, model.score):
            counts.clear()
            call(ROWS)
            assert max(counts) == expected


def test_no_jobs_are_refused():
    with pytest.raises(ValueError, match="n_jobs"):
        KMeans(3, n_jobs=0).fit(ROWS)


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_a_pickle_without_n_jobs_predicts(kind):
    model = kind(3).fit(ROWS)
    del model.n_jobs
    loaded = pickle.loads(pickle.dumps(model))
    assert loaded.predict(ROWS).tolist() == model.labels_.tolist()
    assert loaded.get_params()["n_jobs"] is None


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_no_rows_are_refused_as_scikit_learn_does(kind):
    with pytest.raises(ValueError, match="0 sample"):
        kind(3).fit(ROWS).predict(ROWS[:0])


def test_a_fit_does_not_swap_the_warning_filters_that_other_threads_use():
    filters, are_same = warnings.filters, []
    with threads.checking(lambda: are_same.append(warnings.filters is filters)):
        KMeans(3).fit(ROWS)
    assert set(are_same) == {True}
