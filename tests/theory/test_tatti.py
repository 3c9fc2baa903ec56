import math

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from foci.theory import swap_factor, tight_example


@pytest.mark.parametrize("p", [1, 2, 3, 10])
def test_factor_meets_the_published_ones(p):
    assert swap_factor(p, 0) == swap_factor(p, -0.5) == 3 + 2 / p
    assert swap_factor(p, 1) == pytest.approx((3 + 2 / p) ** 2)
    assert swap_factor(p, 0, eps=1) == pytest.approx(4 + 2 / p)


def test_factor_is_the_root_of_the_papers_quadratic():
    factor = swap_factor(2, 0.4, eps=0.25)
    assert factor == pytest.approx(3 + 2 / 2 + 0.25 + 2 * 0.4 * 1.5 * math.sqrt(factor))


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ((0, 0), ValueError, "p must be at least 1"),
        ((1.5, 0), ValueError, "whole number"),
        ((1, 90), ValueError, "between -1 and 1"),
        ((1, math.nan), ValueError, "between -1 and 1"),
        ((1, (0.0, 1.0)), TypeError, "upper"),
        ((1, 0, -1), ValueError, "eps"),
    ],
)
def test_factor_refuses(arguments, error, words):
    with pytest.raises(error, match=words):
        swap_factor(*arguments)


@pytest.mark.parametrize(("d", "n", "m"), [(2, 1, 1), (4, 3, 1), (6, 13, 5)])
def test_tight_example_has_the_papers_costs(d, n, m):
    data, local, optimal = tight_example(d, n, m)
    assert np.unique(data, axis=0).shape == (d * d, d * (n + m))
    assert np.isin(data, [0, 1]).all()
    for centers, copies in (local, n), (optimal, m):
        costs = cdist(data, centers, "sqeuclidean")
        assert costs.min(axis=1) == pytest.approx(copies * (1 - 1 / d))
        assert np.allclose([data[costs.argmin(axis=1) == cluster].mean(axis=0) for cluster in range(d)], centers)


def test_huge_tight_example_is_refused():
    with pytest.raises(ValueError, match="Lower d"):
        tight_example(10_000, 3, 1)
