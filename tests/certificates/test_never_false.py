"""Every kind of bound against brute force, on tiny inputs whose distances are computed apart from foci."""

import warnings
from itertools import combinations, product

import numpy as np
import pytest
from enumeration import SPACES, costs_of
from scipy.optimize import linprog, minimize
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

import foci
from foci._support.budget import Budget
from foci.certificates.check.relaxations import as_free_medians, has_points_as_sites
from foci.certificates.check.witnesses import KINDS, Witness, proved_bound
from foci.certificates.search.median_boxes import search_box_multipliers
from foci.certificates.search.plan import point_multiplier_proofs, spread_rows
from foci.certificates.search.proofs import Clock

ORACLE_ERROR = 1 + 1e-12


def plain(rows):
    return foci.Vectors(rows), cdist(rows, rows)


def directed(rng, n):
    lengths = csr_array(rng.random((n, n)) * ((rng.random((n, n)) < 0.2) | np.roll(np.eye(n, dtype=bool), 1, 1)))
    return foci.Graph(lengths, directed=True), shortest_path(lengths)


def asymmetric(dtype, scale):
    def make(rng, n):
        table = (rng.random((n, n)) * (1 - np.eye(n)) * scale).astype(dtype)
        return foci.Matrix(table), table.astype(np.float64)

    return make


def nearly_whole(rng, n):
    """Whole but for a few cells, which must stop the rounding up."""
    table = rng.integers(1, 6, (n, n + 2)) - 0.5 * (rng.random((n, n + 2)) < 0.1)
    return foci.Matrix(table), table


def no_triangles(rng, n):
    items = rng.random(n)
    return foci.Items(items.tolist(), lambda a, b: abs(a - b) ** 3), abs(items[:, None] - items) ** 3


ALL_SPACES = SPACES | {
    "duplicates": lambda rng, n: plain(rng.integers(0, 3, (n, 2)) * 1.5),
    "offset": lambda rng, n: plain(1e12 + rng.normal(size=(n, 2))),
    "float32 offset": lambda rng, n: plain((1e6 + 9 * rng.normal(size=(n, 2))).astype(np.float32)),
    "tiny": lambda rng, n: plain(1e-30 * rng.normal(size=(n, 2))),
    "directed": directed,
    "asymmetric": asymmetric(np.float64, 1e9),
    "float32 matrix": asymmetric(np.float32, 0.3),
    "nearly whole": nearly_whole,
    "no triangles": no_triangles,
}


def random_weights(rng, n):
    weights = [np.ones(n), rng.integers(0, 4, n) * 1.0, rng.lognormal(0, 3, n)][rng.integers(3)]
    weights[:3] += weights[:3] == 0
    return weights


def random_case(name, objective, rng):
    """Someone's clustering, often poor, with the true optimum of its problem."""
    space, table = ALL_SPACES[name](rng, 8)
    weights, sites = random_weights(rng, len(table)), rng.permutation(table.shape[1])
    n_fixed, n_new = [(0, 1), (0, 2), (0, 3), (1, 1), (1, 2), (2, 0)][rng.integers(6)]
    fixed, candidates = sites[:n_fixed], sites[n_fixed : rng.integers(6, len(sites) + 1)]
    choices = np.array([[*fixed, *new] for new in combinations(candidates, n_new)])
    goal = foci.spaces.objectives.objective_named(objective, space.metric)
    costs = costs_of(table[weights > 0], choices, goal, weights[weights > 0])
    if costs.min() == np.inf:
        return random_case(name, objective, rng)
    chosen = costs.argmin() if rng.random() < 0.5 else rng.choice(np.flatnonzero(costs < np.inf))
    posing = {"candidates": candidates, "fixed": fixed, "weights": weights}
    return space, weights, foci.evaluate(space, objective, centers=choices[chosen], **posing), costs.min()


def other_witnesses(result, witness, rng):
    """The kinds that large inputs fall back on, and the found witness shaken: a checker must not trust the search."""
    problem = result._posed.problem
    n, typical = len(problem.space), result.cost / len(problem.space)
    if witness.kind == "prices":
        for spread, whole in product((0.05, 1), (False, True)):
            multipliers = witness.arrays["prices"] * rng.lognormal(0, spread, n)
            yield Witness("prices", {"prices": multipliers, "whole": np.array(whole)})
    if witness.kind == "packing":
        for radius in rng.uniform(0, 1.5, 6) * result.cost:
            yield Witness("packing", {**witness.arrays, "radius": np.array(radius), "reach": np.array(3 * radius)})
    if has_points_as_sites(problem) and problem.objective.is_sum:
        found = next(point_multiplier_proofs(problem, result._solution, Clock(Budget()))).witness
        yield found
        yield Witness(found.kind, {"prices": 2 * found.arrays["prices"], "parts": rng.integers(2, size=n)})
    if has_points_as_sites(problem) and not problem.objective.is_sum:
        for rows in spread_rows(problem, Budget()), np.unique(rng.integers(n, size=problem.k + 1)):
            if len(rows):
                yield Witness("spread", {"rows": rows})
    if KINDS["free_medians"].speaks_of(problem):
        arrays = {"prices": typical * rng.uniform(1, 2, n), "guess": np.array(0.0), "tolerance": np.array(0.01)}
        yield Witness("free_medians", arrays)


@pytest.mark.parametrize("objective", ["kmedian", "kmeans", "kcenter"])
@pytest.mark.parametrize("name", ALL_SPACES)
def test_bounds_on_candidates_never_pass_the_optimum(name, objective):
    rng, shares = np.random.default_rng(list(f"{name} {objective}".encode())), []
    for _ in range(5):
        space, weights, result, optimum = random_case(name, objective, rng)
        certificate = result.certify(np.inf)
        assert certificate.lower_bound <= optimum * ORACLE_ERROR
        assert not certificate.optimal or result.cost <= optimum * (1 + 1e-8)
        assert foci.verify(space, certificate, weights=weights) == certificate.lower_bound
        for witness in other_witnesses(result, certificate.witness, rng):
            assert proved_bound(result._posed.problem, witness) <= optimum * ORACLE_ERROR, witness.kind
        shares.append(certificate.lower_bound / optimum if optimum else 1)
    assert max(shares) > 0.99  # or a bound of 0 would pass


def free_optimum(n, k, fixed_costs, cost_of_cluster, total=np.sum):
    """Over all labellings. The last label stands for the nearest fixed centre."""
    subsets = [np.flatnonzero(mask >> np.arange(n) & 1) for mask in range(2**n)]
    costs = np.array([cost_of_cluster(rows) if len(rows) else 0 for rows in subsets])
    labels = np.array(list(product(range(k + 1), repeat=n)))
    by_cluster = [costs[(labels == label) @ 2 ** np.arange(n)] for label in range(k)]
    return total(np.column_stack([*by_cluster, np.where(labels == k, fixed_costs, 0)]), axis=1).min()


FORMS = {
    "plane": lambda rng: (rows := rng.normal(size=(7, 2)), foci.Vectors(rows)),
    "wide": lambda rng: (rows := rng.normal(size=(7, 6)), foci.Vectors(rows)),
    "offset": lambda rng: (rows := 1e6 + rng.integers(0, 9, (7, 2)), foci.Vectors(rows.astype(np.float32))),
    "sparse": lambda rng: (rows := rng.normal(size=(7, 5)).clip(0), foci.Vectors(csr_array(rows))),
    "bits": lambda rng: (rows := rng.integers(0, 2, (7, 9)) * 1.0, foci.Bits(rows)),
    "cosine": lambda rng: (rows := rng.normal(size=(7, 3)), foci.Vectors(rows, "cosine")),
    "sparse cosine": lambda rng: (rows := rng.random((7, 5)), foci.Vectors(csr_array(rows), "cosine")),
}


@pytest.mark.parametrize("n_fixed", [0, 1])
@pytest.mark.parametrize("form", FORMS)
def test_bounds_on_free_means_never_pass_the_optimum(form, n_fixed):
    rng = np.random.default_rng(list(f"{form} {n_fixed}".encode()))
    (rows, space), weights = FORMS[form](rng), rng.integers(1, 4, 7) * 1.0
    is_cosine = space.metric == "cosine"

    def cost_of_cluster(members):
        some, mass = rows[members], weights[members]
        if is_cosine:
            return mass.sum() - np.linalg.norm(mass @ (some / np.linalg.norm(some, axis=1)[:, None]))
        return mass @ ((some - np.average(some, 0, mass)) ** 2).sum(axis=1)

    to_fixed = weights * cdist(rows, rows[:1], "cosine" if is_cosine else "sqeuclidean")[:, 0] if n_fixed else np.inf
    optimum = free_optimum(7, 2, to_fixed, cost_of_cluster)
    with warnings.catch_warnings(action="ignore"):  # of duplicates
        result = foci.cluster(space, 2 + n_fixed, "kmeans", weights=weights, fixed=[0] * n_fixed)
    certificate, problem = result.certify(30), result._posed.problem
    assert KINDS["free_means"].speaks_of(problem)
    assert 0.4 * optimum < certificate.lower_bound <= optimum * (1 + 1e-10)
    assert foci.verify(space, certificate, weights=weights) == certificate.lower_bound
    assert (
        0
        < proved_bound(problem, next(point_multiplier_proofs(problem, result._solution, Clock(Budget()))).witness)
        <= optimum
    )


def median_cost(rows, weights, metric):
    """What some centre costs, and so no less than the best."""
    if metric == "chebyshev":  # t_i ≥ ±(x_i − c), as a linear programme
        (n, d), signs = rows.shape, np.array([1, -1])[:, None, None]
        table = np.hstack(
            [(signs * np.tile(np.eye(d), (n, 1))).reshape(-1, d), -np.tile(np.eye(n).repeat(d, 0), (2, 1))]
        )
        return linprog(np.r_[np.zeros(d), weights], table, (signs * rows).ravel(), bounds=(None, None)).fun
    if metric == "manhattan":
        return sum((weights @ abs(column[:, None] - column)).min() for column in rows.T)
    found = minimize(lambda center: weights @ np.linalg.norm(rows - center, axis=1), rows.mean(axis=0)).fun
    return min(found, (weights @ cdist(rows, rows)).min())


@pytest.mark.parametrize(("dimension", "n_fixed"), [(1, 0), (2, 1), (3, 0)])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
def test_boxes_never_pass_the_optimum_of_free_medians(metric, dimension, n_fixed):
    rng = np.random.default_rng(dimension)
    rows, weights = rng.normal(size=(5, dimension)), rng.uniform(1, 3, 5)
    to_fixed = weights * cdist(rows, rows[:1], metric.replace("manhattan", "cityblock"))[:, 0] if n_fixed else np.inf
    optimum = free_optimum(5, 2, to_fixed, lambda members: median_cost(rows[members], weights[members], metric))
    result = foci.evaluate(
        rows, "kmedian", centers=np.arange(2 + n_fixed), metric=metric, weights=weights, fixed=[0] * n_fixed
    )
    *_, best = search_box_multipliers(as_free_medians(result._posed.problem), result.centers, Budget())
    arrays = {"prices": best.multipliers, "guess": np.asarray(best.guess), "tolerance": np.asarray(best.tolerance)}
    assert 0.8 * optimum < proved_bound(result._posed.problem, Witness("free_medians", arrays)) <= optimum


@pytest.mark.parametrize("objective", ["kmedian", "kmeans", "kcenter"])
def test_sites_and_fixed_centres_given_as_rows(objective):
    rng = np.random.default_rng(0)
    for is_separate in (True, False) * 3:
        rows, sites, fixed = (rng.normal(size=(count, 2)) for count in (9, 6, 1))
        sites = sites if is_separate else rows
        table, goal = cdist(rows, np.r_[fixed, sites]), foci.spaces.objectives.OBJECTIVES[objective]
        choices = [(0, *new) for new in combinations(range(1, len(sites) + 1), 2)]
        optimum = costs_of(table, choices, goal, np.ones(9)).min()
        result = foci.cluster(rows, 3, objective, candidates=sites if is_separate else "points", fixed=fixed)
        certificate = result.certify()
        assert 0.7 * optimum < certificate.lower_bound <= optimum * ORACLE_ERROR
        assert foci.verify(rows, certificate) == certificate.lower_bound


@pytest.mark.parametrize("n_fixed", [0, 1])
@pytest.mark.parametrize("metric", ["manhattan", "hamming", "chebyshev"])
def test_free_medians_and_free_k_center(metric, n_fixed):
    """Under Chebyshev's distance a cluster's least radius is half its widest range."""
    rng, shares = np.random.default_rng(n_fixed), []
    for dimension in (2, 5, 9):
        rows = rng.integers(0, 2, (6, 9 + dimension)) * 1.0 if metric == "hamming" else rng.normal(size=(6, dimension))
        is_sum, weights = metric != "chebyshev", np.ones(6)
        to_fixed = cdist(rows, rows[:1], "cityblock" if is_sum else metric)[:, 0] if n_fixed else np.inf

        def cost(members, rows=rows, is_sum=is_sum, weights=weights):
            some = rows[members]
            return median_cost(some, weights[members], "manhattan") if is_sum else np.ptp(some, axis=0).max() / 2

        optimum = free_optimum(6, 2, to_fixed, cost, np.sum if is_sum else np.max)
        posing = {"metric": metric, "candidates": "free", "fixed": [0] * n_fixed}
        certificate = foci.cluster(rows, 2 + n_fixed, "kmedian" if is_sum else "kcenter", **posing).certify(np.inf)
        assert foci.verify(rows, certificate) == certificate.lower_bound <= optimum
        shares.append(certificate.lower_bound / optimum)
    assert max(shares) > 0.45


def test_half_the_distance_is_not_claimed_under_cosine():
    angles = np.radians([0, 60, 120])
    result = foci.evaluate(np.c_[np.cos(angles), np.sin(angles)], "kcenter", centers=[1], metric="cosine")
    bound = proved_bound(result._posed.problem, Witness("spread", {"rows": np.array([0, 2])}))
    assert 0.37 < bound < result.cost == pytest.approx(0.5)
