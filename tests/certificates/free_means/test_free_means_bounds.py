import itertools
import tracemalloc
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from foci._support.budget import Budget
from foci._support.threads import using_threads
from foci.certificates.check import mean_boxes, mean_parts, rows
from foci.certificates.check.free_means import check
from foci.certificates.search.free_means import boxes, parts
from foci.certificates.search.free_means.peng_wei import Relaxation
from foci.certificates.search.free_means.plan import free_mean_proofs
from foci.certificates.search.proofs import Clock
from foci.certificates.search.tuning import TUNING
from foci.kernels.bounds.box_walk import LEAF, MAX_DEPTH


class Table:
    def __init__(self, data):
        self.data, self.dimension, self.most_asked = data, data.shape[1], 0

    def __len__(self):
        return self.data.shape[0]

    def dense(self, rows):
        self.most_asked = max(self.most_asked, len(rows))
        block = self.data[rows]
        return (block.toarray() if sparse.issparse(block) else block).astype(np.float64)


class Ticks(Budget):
    """A clock that advances each time it is read, so that a search is cut at the same place on any machine."""

    def __init__(self, readings):
        super().__init__(readings * 1e-3)
        self._readings = itertools.count()

    @property
    def elapsed(self):
        return next(self._readings) * 1e-3


def search(points, weights, k, centers, n_fixed, budget):
    """Ever better bounds, from 0 up, each with its witness's arrays."""
    clock = Clock(budget)
    yield 0.0, {}
    for proof in clock.improving(free_mean_proofs(points, weights, centers, k, n_fixed, clock)):
        yield proof.bound, proof.witness.arrays


def optimum(data, weights, k, fixed):
    """In exact arithmetic, by dynamic programming over subsets."""
    exact = np.vectorize(lambda value: Fraction(float(value)), otypes=[object])
    data, weights, fixed, n = exact(data), exact(weights), exact(fixed), len(data)
    members = [[i for i in range(n) if subset >> i & 1] for subset in range(2**n)]
    pairs = ((data[:, None] - data) ** 2).sum(axis=2) * weights * weights[:, None]
    alone = [pairs[np.ix_(rows, rows)].sum() / (2 * weights[rows].sum()) if rows else 0 for rows in members]
    best = alone
    if len(fixed):
        to_fixed = ((data[:, None] - fixed) ** 2).sum(axis=2).min(axis=1) * weights
        best = [to_fixed[rows].sum() for rows in members]
    for _ in range(k - max(len(fixed), 1)):
        best = [min(alone[t] + best[s ^ t] for t in range(s + 1) if t & s == t) for s in range(2**n)]
    return best[-1]


def cost(data, weights, centers):
    return weights @ cdist(data, centers, "sqeuclidean").min(axis=1)


def proved(data, centers, weights=None, n_fixed=0, budget=None):
    """The last bound and witness, having confirmed that the bounds rise and that the checker agrees with them."""
    weights, k = np.ones(data.shape[0]) if weights is None else weights, len(centers)
    found = list(search(Table(data), weights, k, centers, n_fixed, budget or Budget()))
    assert all(earlier[0] < later[0] for earlier, later in itertools.pairwise(found))
    for bound, witness in found[:2] + found[-2:]:
        assert bound <= check(Table(data), weights, k, centers[:n_fixed], witness) <= bound * (1 + 1e-6)
    return found[-1]


def tiny_problem(seed, dimension):
    random = np.random.default_rng([seed, dimension])
    n, k = random.integers(5, 8), random.integers(1, 5)
    both = random.normal(size=(n + k, dimension))
    if seed % 3 == 0:
        both = both.round()
        both[1] = both[0]
    if seed % 7 == 1:
        both[:2] += 1e6
    both = both * [1, 1e-40, 1e30, 1][seed % 4] + [0, 1e12, 0, 1e5, 0][seed % 5] * (seed % 4 != 1)
    data = both[:n].astype(np.float32) if seed % 4 == 3 else both[:n]
    weights = [np.ones(n), random.integers(1, 6, n) * 1.0, 10 ** random.uniform(-5, 5, n)][random.integers(3)]
    return data, weights, both[n:], int(random.integers(k + 1)) * (seed % 2)


def blobs(n, dimension, k, spread=3.0, seed=0):
    """Points, and centres at which Lloyd's iteration has all but stopped."""
    random = np.random.default_rng(seed)
    centers = random.normal(size=(k, dimension)) * spread
    data = centers[np.arange(n) % k] + random.normal(size=(n, dimension))
    for _ in range(10):
        labels = cdist(data, centers).argmin(axis=1)
        centers = np.array([data[labels == label].mean(axis=0) for label in range(k)])
    return data, centers


@pytest.mark.parametrize("dimension", [1, 2, 3, 4, 9])
def test_bounds_are_true_and_close_on_tiny_inputs(dimension):
    ratios = []
    for seed in range(24):
        data, weights, centers, n_fixed = tiny_problem(seed, dimension)
        _, witness = proved(data, centers, weights, n_fixed)
        bound = check(Table(data), weights, len(centers), centers[:n_fixed], witness)
        best = optimum(data, weights, len(centers), centers[:n_fixed])
        assert bound <= best, seed
        ratios.append(bound / best if best else 1)
    assert np.median(ratios) > 0.99
    assert np.mean(ratios) > 0.9


def random_tree(random, dimension, depth):
    if not depth or random.random() < 0.1:
        return [LEAF]
    return [random.integers(dimension), *(box for _ in "lu" for box in random_tree(random, dimension, depth - 1))]


@pytest.mark.parametrize("dimension", [2, 9])
def test_no_altered_witness_proves_too_much(dimension):
    random, positive = np.random.default_rng(1), 0
    for seed in range(20):
        data, weights, centers, n_fixed = tiny_problem(seed, dimension)
        k, fixed = len(centers), centers[:n_fixed]
        _, witness = proved(data, centers, weights, n_fixed)
        best = optimum(data, weights, k, fixed)
        for size in [1e-12, 1e-6, 1e-2, 1, 10] * 2 if witness else []:
            altered = dict(witness)
            altered["prices"] = witness["prices"] * np.exp(size * random.normal(size=witness["prices"].shape))
            if size == 1 and "splits" in witness:
                altered["splits"] = np.array(random_tree(random, dimension, 8), np.int8)
            if size == 1 and "floors" in witness:
                altered["floors"] = random.normal(-0.2, 0.2, witness["floors"].shape).astype(np.float16)
            bound = check(Table(data), weights, k, fixed, altered)
            assert bound <= best
            positive += bound > 0
    assert positive > 80


@pytest.mark.parametrize("dimension", [2, 9])
def test_a_witness_proves_only_what_holds_of_the_data_it_is_checked_on(dimension):
    data, centers = blobs(7, dimension, 2)
    bound, witness = proved(data, centers)
    assert check(Table(data / 2), np.ones(7), 2, centers[:0], witness) <= optimum(data / 2, np.ones(7), 2, centers[:0])
    assert check(Table(data), np.ones(7), 3, centers[:0], witness) <= optimum(data, np.ones(7), 3, centers[:0]) < bound


def test_a_tree_bounds_the_gain_everywhere_and_closely():
    data, centers = blobs(60, 2, 3, spread=1)
    weights = np.random.default_rng(0).uniform(1, 3, 60)
    bound, witness = proved(data, centers, weights)
    order, multipliers = witness["rows"], witness["prices"]
    grid = np.stack(np.meshgrid(*[np.linspace(data.min(), data.max(), 300)] * 2), axis=-1).reshape(-1, 2)
    highest = ((multipliers - cdist(grid, data[order], "sqeuclidean")).clip(0) @ weights[order]).max()
    assert bound <= weights[order] @ multipliers - 3 * highest <= bound * 1.001


@pytest.mark.parametrize(
    ("n", "dimension", "k", "gap"), [(400, 1, 4, 1e-3), (1500, 2, 8, 1e-3), (300, 3, 5, 1e-3), (300, 20, 4, 0.02)]
)
@pytest.mark.parametrize("poor", [False, True])
def test_the_bound_is_close_whatever_centres_it_starts_from(n, dimension, k, gap, poor):
    data, centers = blobs(n, dimension, k, spread=5 if dimension < 4 else 1)
    bound, _ = proved(data + 1e8, centers * (1000 if poor else 1) + 1e8)
    assert 1 - gap < bound / cost(data, 1.0 * np.ones(n), centers) <= 1


@pytest.mark.parametrize("dimension", [2, 12])
def test_badly_placed_fixed_centres_raise_the_bound(dimension):
    data, centers = blobs(200, dimension, 3, spread=100)
    placed = np.vstack([centers[0] + 2, centers[1:]])
    bound, _ = proved(data, placed, n_fixed=1)
    assert 0.999 < bound / cost(data, np.ones(200), placed) <= 1
    assert bound > 1.2 * cost(data, np.ones(200), centers)


@pytest.mark.parametrize("dimension", [2, 12])
def test_weights_act_as_copies(dimension):
    data, centers = blobs(80, dimension, 4, spread=1)
    copies = np.random.default_rng(0).integers(1, 5, 80)
    weighted, repeated = proved(data, centers, copies * 1.0)[0], proved(data.repeat(copies, axis=0), centers)[0]
    assert weighted == pytest.approx(repeated, rel=2e-3)


@pytest.mark.parametrize("dimension", [2, 1500])
def test_one_centre_or_only_fixed_ones_are_exact(dimension):
    data, centers = blobs(50, dimension, 3)
    weights = np.linspace(1, 2, 50)
    mean = np.average(data, axis=0, weights=weights)[None]
    assert proved(data, centers[:1], weights)[0] == pytest.approx(cost(data, weights, mean), rel=1e-10)
    assert proved(data, centers, weights, n_fixed=3)[0] == pytest.approx(cost(data, weights, centers), rel=1e-10)


@pytest.mark.parametrize("dimension", [2, 9])
def test_no_more_distinct_points_than_centres_prove_zero(dimension):
    data = np.random.default_rng(0).normal(size=(3, dimension)).repeat(100, axis=0)
    assert proved(data, data[:3]) == (0, {})


def test_the_spectral_bound_is_the_trailing_singular_values():
    data, _ = blobs(100, 8, 3)
    weights = np.linspace(1, 4, 100)
    scaled = (data - np.average(data, axis=0, weights=weights)) * np.sqrt(weights)[:, None]
    bound = mean_parts.plain_bound(Table(data + 1e6), weights, 3, data[:0], np.arange(100))
    assert bound == pytest.approx((np.linalg.svd(scaled, compute_uv=False)[2:] ** 2).sum(), rel=1e-8)


def test_nearly_flat_data_of_high_dimension_gets_boxes():
    random = np.random.default_rng(0)
    data = random.random((200, 2)) @ random.normal(size=(2, 30)) + 1e-4 * random.normal(size=(200, 30))
    assert proved(data, data[:6])[1]["axes"].shape == (30, 2)


@pytest.mark.parametrize(("dimension", "n_fixed"), [(1, 0), (2, 0), (2, 1), (3, 0)])
def test_a_grid_gives_a_bound_on_all_the_rows(dimension, n_fixed):
    data, centers = blobs(30_000, dimension, 3)
    bound, witness = proved(data, centers, n_fixed=n_fixed, budget=Ticks(1000))
    assert len(witness["rows"]) == 30_000 > 2 * len(witness["prices"])
    assert 0.97 < bound / cost(data, np.ones(30_000), centers) <= 1


@pytest.mark.parametrize("dimension", [1, 2, 3, 5])
@pytest.mark.parametrize("step", [2.0**-70, 0.25, 2.0, 64.0])
def test_a_grid_adds_at_most_its_variance_to_any_cost_and_all_of_it_to_one_centre(dimension, step):
    random = np.random.default_rng(0)
    data, weights = random.normal(size=(3000, dimension)), 10 ** random.uniform(-3, 3, 3000)
    data[:50], data[50:60] = data[:50].round(), data[50:60] * 100
    grid = mean_boxes.on_grid(mean_boxes.StandIn(data, weights, data[:0], 0.0, 0.0), step)
    assert grid.weights.sum() == pytest.approx(weights.sum(), rel=1e-11)
    assert len(grid.points) < 2000 or step < 1
    for k in (1, 2, 5, 20):
        centers = random.normal(size=(k, dimension))
        ratio = (cost(grid.points, grid.weights, centers) - grid.variance) / cost(data, weights, centers)
        assert ratio <= 1 + 1e-13
        assert k > 1 or ratio > 1 - 1e-7


@pytest.mark.parametrize("dimension", [1, 2])
def test_bounds_through_a_grid_are_true_on_tiny_inputs(dimension, monkeypatch):
    monkeypatch.setattr(boxes, "TUNING", replace(TUNING, gridless_points=1, gridless_points_per_center=4))
    gridded = 0
    for seed in range(16):
        data, weights, centers, n_fixed = tiny_problem(seed, dimension)
        best = optimum(data, weights, len(centers), centers[:n_fixed])
        copies = Table(data.repeat(16, axis=0))
        for bound, witness in search(copies, weights.repeat(16) / 16, len(centers), centers, n_fixed, Ticks(1500)):
            assert bound <= best, seed
            gridded += "step" in witness and witness["step"][0] > 0
    assert gridded > 30


def test_a_few_steps_prove_most_of_the_cost_even_with_many_centres():
    data, centers = blobs(400, 16, 50)
    weights, squares = np.ones(400), cdist(data, data, "sqeuclidean")
    relaxation = Relaxation(squares, weights, weights * np.inf, 50)
    for _ in range(5):
        relaxation.step()
    bound = mean_parts.peng_wei_bound(
        squares, weights, 50, relaxation.multipliers(), relaxation.floors(), relaxation.scale
    )
    assert 0.9 < bound / cost(data, weights, centers) <= 1


def test_parts_cover_all_the_rows_alike_at_any_thread_count(monkeypatch):
    monkeypatch.setattr(parts, "TUNING", replace(TUNING, part_rows=(128, 256, 250)))
    data, centers = blobs(1001, 16, 4, spread=1)
    with using_threads(1):
        bound, witness = proved(data, centers)
    with using_threads(3):
        assert proved(data, centers)[0] == bound
    assert len(witness["sizes"]) == 5
    assert sorted(witness["rows"]) == list(range(1001))
    assert 0.96 < bound / cost(data, np.ones(1001), centers) <= 1


@pytest.mark.parametrize("dimension", [2, 16])
def test_a_search_cut_anywhere_is_true_and_more_time_helps(dimension):
    data, centers = blobs(3000, dimension, 4)
    with using_threads(1):
        bounds = [proved(data, centers, budget=Ticks(readings))[0] for readings in (0, 3, 10, 30, 100, 300, 600)]
    assert bounds[0] == 0
    assert 0.7 < bounds[-1] / cost(data, np.ones(3000), centers) <= 1
    assert max(bounds) <= cost(data, np.ones(3000), centers)


def test_wide_sparse_data_is_never_made_dense_whole(monkeypatch):
    data = sparse.random_array((120, 4000), density=0.01, rng=0, format="csr")
    centers = data[:3].toarray()
    expected = proved(data.toarray(), centers)[0]
    monkeypatch.setattr(rows, "_TILE_ENTRIES", 25 * 4000)
    table = Table(data)
    *_, (bound, witness) = search(table, np.ones(120), 3, centers, 0, Budget())
    assert check(table, np.ones(120), 3, centers[:0], witness) >= bound == pytest.approx(expected, rel=1e-3)
    assert table.most_asked <= 25


def test_memory_is_linear_in_the_rows():
    data, centers = blobs(100_000, 16, 4)
    proved(data[:200], centers)
    tracemalloc.start()
    with using_threads(1):
        bound, witness = proved(data, centers, budget=Ticks(1500))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(witness["rows"]) == 100_000
    assert bound > 0.7 * cost(data, np.ones(100_000), centers)
    assert peak < 600 * 100_000


def with_first(value):
    return lambda array: np.concatenate([np.array([value], array.dtype), array[1:]])


@pytest.mark.parametrize(
    ("dimension", "name", "alter"),
    [
        (2, "rows", with_first(-1)),
        (2, "rows", with_first(30)),
        (2, "rows", np.zeros_like),
        (2, "rows", lambda rows: rows[:0]),
        (2, "rows", lambda rows: rows * 1.0),
        (2, "prices", with_first(-1)),
        (2, "prices", with_first(np.nan)),
        (2, "prices", lambda multipliers: multipliers * 0 + 1e308),
        (2, "prices", lambda multipliers: multipliers[1:]),
        (2, "prices", list),
        (2, "origin", with_first(np.inf)),
        (2, "origin", with_first(1e308)),
        (2, "axes", lambda axes: axes * 1.0001),
        (2, "axes", lambda axes: axes[:, [0, 0]]),
        (2, "axes", lambda axes: axes[:, :0]),
        (2, "splits", lambda splits: splits[:-1]),
        (2, "splits", lambda splits: splits[:0]),
        (2, "splits", lambda splits: np.tile(splits, 2)),
        (2, "splits", with_first(2)),
        (2, "splits", with_first(-2)),
        (2, "splits", lambda _: np.array([0] * MAX_DEPTH + [LEAF] * (MAX_DEPTH + 1), np.int8)),
        (2, "step", with_first(0.3)),
        (2, "step", with_first(-1)),
        (2, "step", with_first(64)),
        (2, "extra", lambda _: np.zeros(1)),
        (9, "rows", np.zeros_like),
        (9, "sizes", with_first(31)),
        (9, "sizes", with_first(0)),
        (9, "sizes", lambda _: np.full(4, 2**62)),
        (9, "floors", with_first(np.nan)),
        (9, "floors", lambda floors: floors[1:]),
        (9, "prices", lambda multipliers: multipliers * 0 + 1e308),
        (9, "scales", with_first(np.inf)),
        (9, "scales", lambda scales: scales[:0]),
    ],
)
def test_malformed_witnesses_are_refused(dimension, name, alter, witnesses):
    data, witness = witnesses[dimension]
    with pytest.raises(ValueError, match="witness"):
        check(Table(data), np.ones(30), 3, data[:0], {**witness, name: alter(witness.get(name))})


@pytest.fixture(scope="module")
def witnesses():
    problems = {dimension: blobs(30, dimension, 3) for dimension in (2, 9)}
    return {dimension: (data, proved(data, centers)[1]) for dimension, (data, centers) in problems.items()}
