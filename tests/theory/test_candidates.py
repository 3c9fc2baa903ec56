from itertools import product

import numpy as np
import pytest
from scipy.sparse import eye_array
from scipy.spatial.distance import cdist

from foci.theory import centroid_candidates


@pytest.mark.parametrize("m", [1, 2, 3])
def test_holds_each_mean_once(m):
    bits = np.random.default_rng(m).integers(0, 2, (9, 4))
    sums = np.unique([sum(rows) for rows in product(bits, repeat=m)], axis=0)
    candidates = centroid_candidates(0.1 + 0.7 * bits, m)
    assert candidates.eps == 1 / m
    assert candidates.shape == sums.shape
    assert np.allclose(candidates, 0.1 + 0.7 * sums / m)
    assert not cdist(0.1 + 0.7 * bits, candidates[:]).min(axis=1).any()


@pytest.mark.parametrize("m", [1, 2, 4])
def test_some_candidate_nearly_matches_any_weighted_mean(m):
    rng = np.random.default_rng(m)
    points = np.eye(8) + 0.05 * rng.normal(size=(8, 8))
    costs = cdist(points, np.asarray(centroid_candidates(points, m)), "sqeuclidean")
    for weights in rng.dirichlet(np.ones(8), 50):
        assert (weights @ costs).min() <= (1 + 1 / m) * weights @ ((points - weights @ points) ** 2).sum(axis=1)


def test_cannot_be_changed_after_it_is_built():
    points = np.eye(3)
    candidates = centroid_candidates(points, 1)
    points[:] = 0
    assert candidates.data.sum() == 3
    with pytest.raises(ValueError, match="read-only"):
        np.asarray(candidates)[0] = 0


@pytest.mark.parametrize(("count", "m"), [(5_000, 2), (1_000, 1_000), (2, 10**9), (1, 10**12)])
def test_huge_sets_are_refused(count, m):
    with pytest.raises(ValueError, match="Lower m"):
        centroid_candidates(np.arange(count), m)


def test_huge_sparse_data_is_refused_before_it_is_expanded():
    with pytest.raises(ValueError, match="too many to copy"):
        centroid_candidates(eye_array(11_000, format="csr"), 1)
