import numpy as np
import pytest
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
    with pytest.raises(ValueError, match="not among the candidates"):
        foci.evaluate(X, "kmedian", centers=centers, candidates="points")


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
