import numpy as np
import pytest
from enumeration import SPACES, can_improve

import foci
from foci.spaces.objectives import objective_named
from foci.theory import centroid_candidates, is_stable, tight_example


@pytest.mark.parametrize(
    ("p", "d", "tie", "beyond"), [(1, 4, (3, 1), (31, 10)), (2, 6, (13, 5), (27, 10)), (3, 7, (7, 3), (12, 5))]
)
def test_tight_example_is_stable_just_up_to_the_papers_ratio(p, d, tie, beyond):
    for copies in tie, beyond:
        data, local, optimal = tight_example(d, *copies)
        assert is_stable(data, local, np.vstack([local, optimal]), p) is (copies == tie)
        assert is_stable(data, local, optimal, p) is (copies == tie)


@pytest.mark.parametrize("objective", ["kmeans", "kmedian", "kcenter"])
@pytest.mark.parametrize("kind", ["euclidean", "tanimoto", "matrix"])
def test_agrees_with_enumeration(kind, objective):
    verdicts = set()
    for seed in range(20):
        rng = np.random.default_rng(seed)
        space, table = SPACES[kind](rng, 10)
        centers, sites, p = np.array([1, 4, 8]), np.arange(4, 6 + seed % 3), 1 + seed % 2
        expected = not can_improve(table, centers, sites, p, objective_named(objective, space.metric), np.ones(10))
        assert is_stable(space, centers, sites, p, objective) is expected
        verdicts.add(expected)
    assert verdicts == {True, False}


@pytest.mark.parametrize("form", [np.asarray, foci.Bits])
def test_means_of_bits_against_points_and_centroids(form):
    bits = np.array([[0, 0, 0], [0, 0, 1], [1, 1, 0], [1, 1, 1]])
    best, worse = [[0, 0, 0.5], [1, 1, 0.5]], [[0, 0, 0.5], [1, 1, 0.9]]
    assert is_stable(form(bits), worse, "points", 2)
    assert not is_stable(form(bits), worse, centroid_candidates(bits, 2), 1)
    assert is_stable(form(bits), best, centroid_candidates(bits, 2), 2)


@pytest.mark.parametrize(
    ("centers", "candidates", "p", "words"),
    [
        ([], "points", 1, "empty"),
        ([0], "free", 1, "finite"),
        ([0], "points", 0, "at least 1"),
        ([[1.0, 2.0]], "points", 1, "`centers`"),
        (range(100), "points", 9, "Lower p"),
    ],
)
def test_refuses(centers, candidates, p, words):
    with pytest.raises(ValueError, match=words):
        is_stable(np.arange(500.0), centers, candidates, p)
