import pickle

import numpy as np
import pytest
from enumeration import SPACES
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.metrics import silhouette_score

import foci


@pytest.mark.parametrize("objective", ["kmeans", "kmedian", "kcenter"])
@pytest.mark.parametrize("name", ["euclidean", "tanimoto", "graph", "items"])
def test_costs_are_true_and_never_rise(name, objective):
    space, table = SPACES[name](np.random.default_rng(1), 16)
    sweep = foci.sweep(space, [5, 1, 2, 3, 7, 5], objective, candidates="points")
    assert list(sweep) == [1, 2, 3, 5, 7] and np.all(np.diff(sweep.table()["cost"]) <= 0)
    for (k, result), silhouette in zip(sweep.items(), sweep.table()["silhouette"], strict=True):
        nearest = table[:, result.center_indices].min(axis=1)
        assert result.k == k
        assert result.cost == pytest.approx(
            {"kmeans": nearest @ nearest, "kmedian": nearest.sum()}.get(objective, nearest.max())
        )
        expected = silhouette_score(table, result.labels, metric="precomputed") if k > 1 else np.nan
        assert silhouette == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("objective", ["diameter", "minsum", "minsum_squared"])
def test_objectives_without_centres(objective):
    sweep = foci.sweep(make_blobs(90, centers=[[0, 0], [20, 0], [0, 20]], random_state=0)[0], range(1, 8), objective)
    assert sweep.suggested == 3 and np.all(np.diff(sweep.table()["cost"]) <= 0)


def test_a_search_that_ends_higher_is_not_kept(monkeypatch):
    def afresh(self, problem, start, run):
        return foci.methods.base.Solution(problem.assign(np.arange(problem.k) + 10 * (problem.k == 1)), "done")

    monkeypatch.setattr(foci.Auto, "solve", afresh)
    sweep = foci.sweep(np.arange(21.0), [1, 2], "kmedian")
    assert sweep[2].k == 2 and sweep[2].cost < sweep[1].cost == 110


def test_a_step_on_the_shared_coreset_says_so():
    sweep = foci.sweep(np.random.default_rng(0).random((3000, 2)), [2, 3], method=foci.Auto(0.1))
    assert sweep[3].plan[0] == "start from the answer at k = 2"
    assert sweep[3].plan[1].startswith("search on the sweep's coreset")


def test_kcenter_keeps_farthest_firsts_guarantee():
    rows = np.random.default_rng(0).random((200, 2))
    picks, searched = (foci.sweep(rows, range(1, 7), "kcenter", method=m) for m in (foci.Gonzalez(), foci.Auto()))
    for k in picks:
        assert picks[k].center_indices.tolist() == picks[6].center_indices[:k].tolist()
        assert picks[k].guarantee.factor == searched[k].guarantee.factor == 2


def test_weights_fixed_centres_and_sites():
    rng = np.random.default_rng(0)
    rows, weights, sites = rng.normal(size=(40, 2)), rng.integers(0, 4, 40), rng.normal(size=(9, 2))
    sweep = foci.sweep(rows, range(2, 5), "kmedian", weights=weights, candidates=sites, fixed=[[3.0, 3.0]])
    assert all(result.centers[0].tolist() == [3, 3] for result in sweep.values())
    expected = silhouette_score(rows.repeat(weights, axis=0), sweep[4].labels.repeat(weights))
    assert sweep.table()["silhouette"][-1] == pytest.approx(expected, abs=1e-6)
    assert sweep[3].certify(1).problem.k == 3


def test_a_large_input_is_costed_on_all_its_rows():
    rows, weights = make_blobs(20_000, centers=5, random_state=0)[0], np.arange(20_000) % 7
    sweep = foci.sweep(rows, range(2, 7), weights=weights, fixed=[[0.0, 0.0]])
    for k, result in sweep.items():
        table = cdist(rows, result.centers, "sqeuclidean")
        assert result.k == k and not result.centers[0].any() and np.array_equal(result.labels, table.argmin(axis=1))
        assert result.cost == pytest.approx(weights @ table.min(axis=1))
    assert sweep[6].cost < 1.02 * foci.cluster(rows, 6, weights=weights, fixed=[[0.0, 0.0]]).cost


def test_the_sampled_silhouette_is_close():
    rows = make_blobs(3000, centers=4, random_state=0)[0]
    sweep = foci.sweep(rows, [4], method=foci.Lloyd())
    assert sweep.table()["silhouette"][0] == pytest.approx(silhouette_score(rows, sweep[4].labels), abs=0.03)


@pytest.mark.parametrize("objective", ["kmeans", "kmedian", "kcenter"])
@pytest.mark.parametrize(("k", "width"), [(2, 1), (4, 2), (7, 10)])
def test_blobs_suggest_their_number(objective, k, width):
    rows = make_blobs(300, width, centers=k, cluster_std=0.5, random_state=k + width)[0]
    sweep = foci.sweep(rows, range(1, 10), objective)
    assert sweep.suggested == k and f"k = {k}" in sweep.reason
    assert pickle.loads(pickle.dumps(sweep)).suggested == k


@pytest.mark.parametrize("n", [30, 300])
@pytest.mark.parametrize("width", [1, 2, 3, 50])
def test_noise_suggests_nothing(n, width):
    rng = np.random.default_rng(n + width)
    for rows in (rng.random((n, width)), rng.lognormal(size=(n, width)), rng.random((n, 20 + width)) < 0.5):
        assert foci.sweep(rows, range(1, 10)).suggested is None
        assert foci.sweep(rows, range(2, 6)).suggested is None


def test_points_with_no_distances_between_them():
    sweep = foci.sweep(foci.Matrix(np.random.default_rng(0).random((20, 6))), range(1, 4))
    assert sweep.suggested is None and np.isnan(sweep.table()["silhouette"]).all()
    assert "no distances" in sweep._repr_html_()


def test_a_time_limit_still_answers_every_k():
    sweep = foci.sweep(np.random.default_rng(0).random((300, 3)), range(2, 6), time_limit=1e-9)
    assert [(result.k, result.stop) for result in sweep.values()] == [(k, "time_limit") for k in range(2, 6)]


@pytest.mark.parametrize(
    ("ks", "message"),
    [(5, "such as range"), ([], "from 1 to"), (range(10**12), "at least 1"), (range(1, 10**12), "take steps"),
     ([2, 9], "only 4 rows"), ([1, 3], "2 centres are fixed")],
)  # fmt: skip
def test_bad_ks(ks, message):
    with pytest.raises((TypeError, ValueError), match=message):
        foci.sweep([0, 1, 5, 9], ks, fixed=[0, 1])


def two_parties(seed):
    """Votes whose silhouette is too low to suggest a k without an elbow."""
    rng = np.random.default_rng(seed)
    return (np.arange(300)[:, None] % 2 == np.arange(30) % 2) ^ (rng.random((300, 30)) < 0.15)


@pytest.mark.parametrize("objective", ["kmeans", "kmedian"])
def test_the_suggestion_can_be_the_first_k(objective):
    for ks in (range(1, 7), range(2, 9)):
        sweep = foci.sweep(two_parties(0), ks, objective, metric="hamming" if objective == "kmedian" else None)
        assert sweep.suggested == pickle.loads(pickle.dumps(sweep)).suggested == 2
        assert list(sweep) == list(ks)
    rows = 5 * np.eye(12)[np.arange(400) % 4] + np.random.default_rng(0).normal(size=(400, 12))
    sweep = foci.sweep(rows, range(4, 10))
    assert sweep.table()["silhouette"][0] < 0.5 and sweep.suggested == 4


def test_the_first_k_may_be_the_least_that_reaches_every_point():
    table = cdist(*[np.random.default_rng(0).random((60, 2))] * 2)
    table[:30, 30:] = table[30:, :30] = np.inf
    assert foci.sweep(foci.Matrix(table), range(2, 6)).suggested == 2
