"""What every result keeps to, for every space and objective with centres. See also test_combinations.py."""

import itertools
import pickle

import numpy as np
import pytest
from enumeration import SPACES
from scipy.sparse import issparse
from scipy.spatial.distance import cdist

import foci
from foci.spaces.objectives import has_free_centers

METHODS = [foci.Auto(0.2), foci.Gonzalez(), foci.Lloyd(), foci.Swap()]
OBJECTIVES = ["kmeans", "kmedian", "kcenter"]
N = 40


def cost_of(distances, weights, objective, metric):
    if objective == "kcenter":
        return distances[weights > 0].max()
    power = 2 if objective == "kmeans" and metric != "cosine" else 1
    return weights[weights > 0] @ distances[weights > 0] ** power


def check(result, space, to_centers, weights, objective, k):
    nearest = to_centers.min(axis=1)
    assert result.labels.dtype == np.int32
    assert result.k == k
    np.testing.assert_allclose(result.distances, nearest, atol=1e-7)
    np.testing.assert_allclose(result.transform(space), to_centers, atol=1e-7)
    np.testing.assert_array_equal(result.labels, result.transform(space).argmin(axis=1))
    np.testing.assert_array_equal(result.predict(space), result.labels)
    np.testing.assert_array_equal(result.sizes, np.bincount(result.labels, minlength=k))
    assert result.cost == pytest.approx(cost_of(nearest, weights, objective, space.metric))
    total = np.max if objective == "kcenter" else np.sum
    assert total(result.table()["cost"]) == pytest.approx(result.cost)
    assert result.guarantee is None or space.is_metric


@pytest.mark.parametrize("name", SPACES)
@pytest.mark.parametrize("method", METHODS, ids=repr)
def test_centers_on_points(name, method):
    rng = np.random.default_rng(1)
    space, table = SPACES[name](rng, N)
    weights = rng.integers(0, 4, len(table)) * 1.0
    candidates = np.arange(0, N, 2) if name != "gaps" else np.arange(30)
    for objective, is_constrained in itertools.product(OBJECTIVES, [False, True]):
        options = {"weights": weights, "fixed": [7, 1], "candidates": candidates} if is_constrained else {}
        options = {"candidates": "points", "method": method, **options}
        result = foci.cluster(space, 6, objective, **options)
        indices = result.center_indices
        check(result, space, table[:, indices], weights if is_constrained else np.ones(len(table)), objective, 6)
        assert len(set(indices)) == 6
        if is_constrained:
            assert indices[:2].tolist() == [7, 1]
            assert np.isin(indices[2:], candidates).all()
        elif name != "gaps":
            assert result.sizes.all()
            among = table[np.ix_(indices, indices)]
            assert result.separation == pytest.approx(among[~np.eye(6, dtype=bool)].min())
        np.testing.assert_array_equal(foci.cluster(space, 6, objective, **options).center_indices, indices)
        del options["method"]
        assert foci.evaluate(space, objective, centers=indices, **options).cost == pytest.approx(result.cost)


@pytest.mark.parametrize("name", SPACES)
@pytest.mark.parametrize("method", METHODS, ids=repr)
def test_free_centers_are_found_or_refused(name, method):
    rng = np.random.default_rng(2)
    space, _ = SPACES[name](rng, N)
    weights = rng.integers(0, 4, len(space)) * 1.0
    for objective in OBJECTIVES:
        options = {"candidates": "free", "method": method, "weights": weights, "fixed": [3]}
        if not has_free_centers(objective, space.metric):
            with pytest.raises(ValueError, match="free"):
                foci.cluster(space, 4, objective, **options)
            continue
        result = foci.cluster(space, 4, objective, **options)
        rows, centers = (x.toarray() if issparse(x) else x for x in (space.site_rows(np.arange(N)), result.centers))
        metric = {"manhattan": "cityblock", "hamming": "cityblock"}.get(space.metric, space.metric)
        check(result, space, cdist(rows, centers, metric), weights, objective, 4)
        assert result.distances[3] == pytest.approx(0, abs=1e-7)
        assert result.sizes[1:].all()


@pytest.mark.parametrize("name", SPACES)
@pytest.mark.parametrize("method", METHODS[:2], ids=repr)
def test_a_radius_is_met(name, method):
    space, table = SPACES[name](np.random.default_rng(3), N)
    radius = max(np.quantile(table[table < np.inf], 0.2), table.min(axis=1).max()) * (1 + 1e-9)
    result = foci.cluster(space, radius=radius, method=method, fixed=[5])
    covers = table[:, result.center_indices] <= radius
    assert covers.any(axis=1).all()
    assert result.cost <= radius
    assert result.center_indices[0] == 5
    if isinstance(method, foci.Auto):
        assert covers[covers.sum(axis=1) == 1].any(axis=0)[1:].all(), "a centre is redundant"


@pytest.mark.parametrize("name", sorted(set(SPACES) - {"items"}))
@pytest.mark.parametrize("method", METHODS, ids=repr)
def test_no_time_at_all_still_gives_k_centers(name, method):
    space, _ = SPACES[name](np.random.default_rng(4), N)
    for objective in OBJECTIVES if name != "gaps" else []:
        result = foci.cluster(space, 5, objective, method=method, time_limit=0)
        assert (result.k, result.stop, result.guarantee) == (5, "time_limit", None)
        assert result.sizes.all()
    copy = pickle.loads(pickle.dumps(result := foci.cluster(space, 8, method=method)))
    np.testing.assert_array_equal(copy.predict(space, data=space), result.labels)
    assert copy.separation == result.separation


@pytest.mark.parametrize("method", METHODS, ids=repr)
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_sites_and_fixed_centers_given_as_rows(method, objective):
    rng = np.random.default_rng(5)
    X, sites, fixed = rng.normal(size=(300, 3)), rng.normal(size=(200, 3)), rng.normal(size=(2, 3))
    for candidates, table in [(sites, sites), ("points", X)]:
        result = foci.cluster(X, 7, objective, method=method, candidates=candidates, fixed=fixed)
        check(result, foci.Vectors(X), cdist(X, result.centers), np.ones(300), objective, 7)
        np.testing.assert_array_equal(result.centers, np.vstack([fixed, table[result.center_indices[2:]]]))
        assert result.center_indices[:2].tolist() == [len(table)] * 2
        assert "2 fixed, 5 new" in repr(result)


def test_a_pickle_leaves_the_data_behind():
    X = np.random.default_rng(0).normal(size=(2000, 50))
    assert len(pickle.dumps(foci.cluster(X, 3, "kmedian", method=foci.Gonzalez()))) < X.nbytes / 10
