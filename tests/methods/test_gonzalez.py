import numpy as np
import pytest
from scipy.spatial.distance import cdist

import foci


def plain_picks(X, k, metric):
    picks, distances = [0], np.full(len(X), np.inf)
    while len(picks) < k:
        distances = np.minimum(distances, cdist(X, X[picks[-1:]], metric)[:, 0])
        picks.append(int(distances.argmax()))
    return picks


def farthest_first(data, k=None, **options):
    return foci.cluster(data, k, "kcenter", method=foci.Gonzalez(), **{"init": [0], **options})


@pytest.mark.parametrize(("n", "width"), [(200, 2), (5001, 1), (5001, 3), (5001, 7)])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_picks_and_labels_are_the_plain_ones(n, width, metric):
    X, name = np.random.default_rng(0).standard_t(2, (n, width)), metric.replace("manhattan", "cityblock")
    result = farthest_first(X, 150, metric=metric)
    assert result.center_indices.tolist() == plain_picks(X, 150, name)
    np.testing.assert_array_equal(result.labels, cdist(X, result.centers, name).argmin(axis=1))
    assert result.separation >= result.cost
    assert farthest_first(X, radius=result.cost, metric=metric).center_indices.tolist() == plain_picks(X, 150, name)


def test_among_many_ties_the_first_row_is_picked():
    B = np.random.default_rng(0).random((6000, 40)) < 0.08
    assert farthest_first(foci.Bits(B, "tanimoto"), 120).center_indices.tolist() == plain_picks(B, 120, "jaccard")


def test_a_grid_with_few_distinct_points():
    X = np.random.default_rng(0).integers(2, 9, (5000, 2))
    with pytest.warns(UserWarning, match="49 centres"):
        assert farthest_first(X, 60).cost == 0


def test_an_index_is_never_repeated():
    result = farthest_first([0, 100, 101], 2)
    assert (result.center_indices.tolist(), result.cost, result.guarantee.factor) == ([0, 2], 1, 2)


def test_another_start_earns_nothing():
    result = farthest_first([0, 1, 100, 200], 3, init=[0, 1])
    assert (result.cost, result.guarantee) == (99, None)


def test_a_cover_drops_a_start_that_serves_nobody():
    result = foci.cluster([[0, 0], [0, 0], [5, 5]], radius=1, init=[0, 1], method=foci.Gonzalez())
    assert result.sizes.tolist() == [2, 1]
