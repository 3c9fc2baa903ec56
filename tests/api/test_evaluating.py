from itertools import combinations

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import foci

X = np.random.default_rng(0).normal(size=(60, 3))
LABELS = np.arange(60) % 3


def test_labels_stay_and_get_their_best_centers():
    groups = [X[j::3] for j in range(3)]
    means = foci.evaluate(X, labels=np.array(["a", "b", "c"])[LABELS])
    np.testing.assert_array_equal(means.labels, LABELS)
    np.testing.assert_allclose(means.centers, [group.mean(axis=0) for group in groups])
    assert means.cost == pytest.approx(sum(group.var(axis=0).sum() * 20 for group in groups))
    for objective, total in [("kmedian", np.sum), ("kcenter", np.max)]:
        best = total([total(cdist(group, X), axis=0).min() for group in groups])
        assert foci.evaluate(X, objective, labels=LABELS).cost == pytest.approx(best)


def test_centers_as_indices_mask_or_rows():
    for centers in ([4, 9], np.isin(np.arange(60), [4, 9]), X[[4, 9]]):
        result = foci.evaluate(X, "kmedian", centers=centers)
        assert result.center_indices.tolist() == [4, 9]
        assert result.cost == pytest.approx(cdist(X, X[[4, 9]]).min(axis=1).sum())


def test_centers_off_the_points():
    centers = X[:2] + 0.1
    result = foci.evaluate(X, "kmedian", centers=centers)
    np.testing.assert_array_equal(result.centers, centers)
    assert result.cost == pytest.approx(cdist(X, centers).min(axis=1).sum())
    assert foci.evaluate(X, "kmedian", centers=centers, candidates="points").cost == result.cost


def test_labels_follow_their_centers_when_fixed_ones_come_first():
    result = foci.evaluate(X, "kmedian", centers=[0, 1, 2], labels=LABELS, fixed=[2])
    assert result.center_indices.tolist() == [2, 0, 1]
    np.testing.assert_array_equal(result.center_indices[result.labels], LABELS)
    assert result.cost == pytest.approx(np.linalg.norm(X - X[LABELS], axis=1).sum())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "`centers`"),
        ({"labels": LABELS[:5]}, "60 rows"),
        ({"labels": LABELS - 1}, "Row 0 has the label -1"),
        ({"labels": LABELS, "centers": [0, 1]}, "from 0 to 1"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        foci.evaluate(X, **options)


SITES, TODAY = [5, 6, 7, 8], [1, 6]


@pytest.mark.parametrize(
    ("data", "centers", "candidates"),
    [
        (X, TODAY, SITES),
        (X, X[TODAY], SITES),
        (X, X[TODAY], X[SITES]),
        (foci.Matrix(cdist(X, X)), TODAY, SITES),
        (foci.Matrix(cdist(X, X[:9])), TODAY, SITES),
        (foci.Graph(csr_array(cdist(X, X))), TODAY, SITES),
        (foci.Items(range(60), lambda a, b: np.linalg.norm(X[a] - X[b])), TODAY, SITES),
    ],
)
@pytest.mark.parametrize("weights", [np.ones(60), np.arange(60.0) % 3])
def test_centers_that_are_no_candidates_join_them(data, centers, candidates, weights, tmp_path):
    def cost(sites):
        return weights @ cdist(X, X[list(sites)]).min(axis=1)

    result = foci.evaluate(data, "kmedian", centers=centers, candidates=candidates, weights=weights)
    assert result.cost == pytest.approx(cost(TODAY))
    result.certify().save(tmp_path / "proof.foci")
    certificate = foci.load(tmp_path / "proof.foci")
    assert "among 4 candidates and 1 of the given centres" in repr(certificate)
    least = min(map(cost, combinations([1, *SITES], 2)))
    assert 0.9 * least < foci.verify(data, certificate, weights=weights) <= least
