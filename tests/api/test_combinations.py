"""Every space × objective × candidates × method × conditions either gives a true answer or is refused.

What goes together is stated here as the docs state it, apart from the table that the code reads.
"""

from itertools import combinations, product

import numpy as np
import pytest
from enumeration import SPACES
from scipy.sparse import issparse
from scipy.spatial.distance import cdist

import foci
from foci.api.compatibility import SCOPES
from foci.spaces.objectives import OBJECTIVES

N, K = 7, 3
SOME = [0, 1, 3, 4, 6]
FIXED = [2]
METHODS = [foci.Auto(0.1), foci.Gonzalez(), foci.Lloyd(), foci.Swap(), foci.Exact(), foci.PTAS(0.5)]
CANDIDATES = ["auto", "free", "points", SOME]
CONDITIONS = [(), ("fixed",), ("radius",), ("fixed", "radius")]
PAIRWISE = ["diameter", "minsum", "minsum_squared"]
FREE = {
    "kmeans": ["euclidean", "cosine"],
    "kmedian": ["euclidean", "manhattan", "hamming"],
    "kcenter": ["euclidean", "chebyshev"],
}
WEIGHTS = np.tile([1.0, 2, 3, 0, 1, 2, 1], 2)
LABELLINGS = np.array(list(product(range(K), repeat=N)))


def line(rng, n):
    rows = rng.normal(size=(n, 1))
    return foci.Vectors(rows), cdist(rows, rows)


ALL_SPACES = {**SPACES, "line": line}


def wants_free(metric, objective, candidates, method):
    if candidates != "auto":
        return candidates == "free"
    by_default = method == "PTAS" or (objective == "kmeans" and method != "Gonzalez")
    return by_default and metric in FREE[objective]


def is_valid(name, metric, objective, candidates, method, conditions):
    if objective in PAIRWISE:
        is_solved = method in ("Auto", "Exact") or (method, objective) == ("Gonzalez", "diameter")
        return is_solved and candidates == "auto" and not conditions and name != "gaps"
    is_free = wants_free(metric, objective, candidates, method)
    if is_free and metric not in FREE[objective]:
        return False
    if "radius" in conditions:
        if objective != "kcenter" or method not in ("Auto", "Gonzalez", "Exact"):
            return False
        if method == "Exact" and is_free:
            return name == "line" and "fixed" not in conditions
    return method != "PTAS" or (is_free and metric == "euclidean")


def costs_with_centers(nearest, weights, objective, metric):
    """For each column of the points' distances."""
    nearest, weights = nearest[weights > 0], weights[weights > 0]
    if objective == "kcenter":
        return nearest.max(axis=0)
    return weights @ nearest ** (2 if objective == "kmeans" and metric != "cosine" else 1)


def costs_by_pairs(table, labellings, weights, objective):
    together = labellings[:, :, None] == labellings[:, None, :]
    pair_weights = np.outer(weights, weights)
    if objective == "diameter":
        return (together * table * (pair_weights > 0)).max(axis=(1, 2))
    return (together * pair_weights * table ** (2 if objective == "minsum_squared" else 1)).sum(axis=(1, 2)) / 2


def check_claims(result, best, is_best_the_optimum):
    """`best` is the cost of some allowed answer, so no factor may be beaten by it."""
    if result.guarantee:
        assert result.cost <= result.guarantee.factor * best + 1e-7
    if result.stop == "optimal" and is_best_the_optimum:
        assert result.cost == pytest.approx(best, abs=1e-7)


def check_centers(result, space, table, objective, options, is_free):
    weights, fixed = options["weights"], options.get("fixed", [])
    sites = [site for site in (SOME if options["candidates"] == SOME else range(N)) if site not in fixed]
    if result.center_indices is None:
        assert is_free
        rows, centers = (x.toarray() if issparse(x) else x for x in (space.site_rows(np.arange(N)), result.centers))
        to_centers = cdist(rows, centers, "cityblock" if space.metric in ("manhattan", "hamming") else space.metric)
    else:
        assert set(result.center_indices[len(fixed) :]) <= set(sites)
        to_centers = table[:, result.center_indices]
    np.testing.assert_allclose(to_centers[:, : len(fixed)], table[:, fixed], atol=1e-7)
    nearest = to_centers.min(axis=1)
    np.testing.assert_allclose(to_centers[np.arange(len(table)), result.labels][weights > 0], nearest[weights > 0])
    assert result.cost == pytest.approx(costs_with_centers(nearest, weights, objective, space.metric), abs=1e-7)

    def best_with(k):
        choices = np.array([fixed + list(others) for others in combinations(sites, k - len(fixed))], int)
        return costs_with_centers(table[:, choices].min(axis=2), weights, objective, space.metric).min()

    if "radius" not in options:
        assert result.k == K
        check_claims(result, best_with(K), not is_free)
        return
    assert result.cost <= options["radius"]
    assert result.guarantee is None
    if result.stop == "optimal" and result.k > 1:
        assert best_with(result.k - 1) > options["radius"]


def test_no_method_or_condition_is_left_out():
    assert [type(method) for method in METHODS] == list(SCOPES)
    assert {name for scope in SCOPES.values() for name in scope.conditions} == set(CONDITIONS[-1])


@pytest.mark.parametrize("name", ALL_SPACES)
@pytest.mark.parametrize("method", METHODS, ids=repr)
def test_solved_or_refused(name, method):
    space, table = ALL_SPACES[name](np.random.default_rng(1), N)
    weights, kind = WEIGHTS[: len(table)], type(method).__name__
    radius = 1.001 * max(np.quantile(table[table < np.inf], 0.3), table[:, SOME].min(axis=1).max())
    for objective, candidates, conditions in product(OBJECTIVES, CANDIDATES, CONDITIONS):
        options = {"candidates": candidates, "weights": weights, "method": method}
        options |= {"fixed": FIXED} if "fixed" in conditions else {}
        options |= {"radius": radius} if "radius" in conditions else {"k": K}
        if not is_valid(name, space.metric, objective, candidates, kind, conditions):
            with pytest.raises(ValueError, match=r"no centres|free centres|`radius`|distances among the points"):
                foci.cluster(space, objective=objective, **options)
            continue
        result = foci.cluster(space, objective=objective, **options)
        if objective in PAIRWISE:
            assert result.cost == pytest.approx(costs_by_pairs(table, result.labels[None], weights, objective)[0])
            check_claims(result, costs_by_pairs(table, LABELLINGS, weights, objective).min(), True)
        else:
            is_free = wants_free(space.metric, objective, candidates, kind)
            check_centers(result, space, table, objective, options, is_free)
        if kind == "Exact":
            assert result.stop == "optimal"
