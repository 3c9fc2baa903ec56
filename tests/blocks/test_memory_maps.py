import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from large_inputs import bits, blobs, check_result, distances

import foci
from foci.results.rows import BlockRows
from foci.spaces.blocks.chunks import fold
from foci.spaces.inputs import large

X = blobs()


@pytest.mark.parametrize(
    ("objective", "metric", "candidates"),
    [
        ("kmeans", "euclidean", "auto"),
        ("kmeans", "cosine", "auto"),
        ("kmeans", "euclidean", "points"),
        ("kmedian", "euclidean", "auto"),
        ("kmedian", "euclidean", "free"),
        ("kmedian", "manhattan", "free"),
        ("kmedian", "chebyshev", "auto"),
        ("kmedian", "haversine", "auto"),
        ("kmedian", "tanimoto", "auto"),
        ("kmedian", "hamming", "free"),
        ("kcenter", "euclidean", "auto"),
        ("kcenter", "hamming", "auto"),
    ],
)
def test_cost_is_of_all_rows_and_near_that_in_memory(mapped, objective, metric, candidates):
    rows = bits() if metric in ("tanimoto", "hamming") else X[:, :2] if metric == "haversine" else X
    weights = np.random.default_rng(0).integers(4, size=len(rows)).astype(float)
    weights[600:1000] = 0
    options = {"metric": metric, "candidates": candidates, "weights": weights, "method": foci.Auto(0.3)}
    result, whole = foci.cluster(mapped(rows), 6, objective, **options), foci.cluster(rows, 6, objective, **options)
    assert isinstance(result._rows, BlockRows)
    assert result.k == 6
    check_result(result, rows, weights)
    assert result.cost <= whole.cost * (1.15 if objective == "kcenter" else 1.02)
    assert (result.guarantee and result.guarantee.factor) == (2 if objective == "kcenter" else None)


@pytest.mark.parametrize("form", ["float16", ">f4", "int16", "fortran", "line"])
def test_any_layout_gives_the_answer_of_float64(mapped, form):
    rows = np.round(X)
    rows = np.asfortranarray(rows) if form == "fortran" else rows[:, 0] if form == "line" else rows.astype(form)
    plain = np.array(rows, float, order="C").reshape(len(rows), -1)
    np.testing.assert_array_equal(foci.cluster(mapped(rows), 4).centers, foci.cluster(mapped(plain), 4).centers)


def test_packed_bits_with_names_and_a_fixed_row(mapped):
    rows, names = bits(), [f"m{row}" for row in range(6000)]
    space = foci.Bits(mapped(np.packbits(rows, axis=1)), "tanimoto", packed=True, n_bits=43, ids=names)
    result = foci.cluster(space, 5, "kcenter", fixed=~rows[:1], method=foci.Gonzalez())
    check_result(result, rows)
    assert result.center_indices[0] == 6000
    assert result.center_ids.tolist() == [None, *(names[row] for row in result.center_indices[1:])]
    np.testing.assert_array_equal(result.predict(space), result.labels)


@pytest.mark.parametrize("size", [{"k": 40}, {"radius": 2.5}])
def test_gonzalez_makes_the_picks_that_it_makes_in_memory(mapped, size):
    options = {"objective": "kcenter", "method": foci.Gonzalez(), "fixed": [4321], **size}
    result, whole = foci.cluster(mapped(X), **options), foci.cluster(X, **options)
    np.testing.assert_array_equal(result.center_indices, whole.center_indices)
    assert (result.cost, result.guarantee) == (pytest.approx(whole.cost), whole.guarantee)
    assert result.separation == pytest.approx(whole.separation)


@pytest.mark.parametrize("seed", range(3))
def test_the_factor_two_holds_where_the_optimum_is_known(mapped, seed):
    """Unit intervals far apart, with their ends and middles among the rows. A few rows alone hold the last."""
    rng = np.random.default_rng(seed)
    starts = 10.0 * np.arange(8)
    rows = np.concatenate([starts[rng.integers(7, size=6000)] + rng.random(6000), starts, starts + 0.5, starts + 1])
    result = foci.cluster(mapped(rng.permutation(rows)), 8, "kcenter", seed=seed, method=foci.Auto(0.1))
    assert result.cost <= result.guarantee.factor * 0.5


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("method", [foci.Lloyd(max_iter=3), foci.Lloyd()])
def test_lloyd_takes_the_steps_that_it_takes_in_memory(mapped, method, metric):
    options = {"init": [5, 6, 2000, 4000, 5999], "fixed": [[1.0, 2.0, 3.0]], "method": method, "metric": metric}
    result, whole = foci.cluster(mapped(X), 6, **options), foci.cluster(X, 6, **options)
    np.testing.assert_allclose(result.centers, whole.centers, atol=1e-9)
    assert result.stop == whole.stop


def test_refining_reaches_the_true_means(mapped):
    """The groups lie far apart, so no row changes cluster; and far from 0, where plain sums lose digits."""
    rows = X + 1000 * (np.arange(6000) % 3)[:, None]
    result = foci.cluster(mapped(rows + 1e9), 3)
    means = [rows[result.labels == cluster].mean(axis=0) for cluster in range(3)]
    np.testing.assert_allclose(result.centers - 1e9, means, rtol=0, atol=1e-6)


def test_refining_finds_the_best_row_of_all(mapped):
    result = foci.cluster(mapped(X), 1, "kmeans", candidates="points")
    assert result.center_indices[0] == distances(X, [X.mean(axis=0)], "euclidean").argmin()


def test_refining_moves_a_centre_among_boolean_rows(mapped):
    rows = np.random.default_rng(0).random((20_000, 40)) < 0.3
    rows[12_345] = False
    result = foci.cluster(mapped(rows), 1, "kmeans", candidates="points")
    assert result.center_indices.tolist() == [12_345]


def test_a_lone_far_row_gets_its_centre(mapped):
    rows = np.vstack([X[:3000], [1e5, 0, 0], X[3000:]])
    assert 1 in foci.cluster(mapped(rows), 7).sizes


def test_an_idle_start_is_replaced(mapped):
    check_result(foci.cluster(mapped(X), 3, init=[[1e6, 0, 0], [2e6, 0, 0], [0, 0, 0]], method=foci.Lloyd(1)), X)


@pytest.mark.parametrize("objective", ["kmeans", "kmedian", "kcenter"])
def test_fewer_distinct_rows_than_k(mapped, objective):
    rows = np.repeat(X[:3], [5000, 1, 999], axis=0)
    with pytest.warns(UserWarning, match="3 centres already stand"):
        result = foci.cluster(mapped(rows), 5, objective)
    assert (result.cost, sorted(result.sizes)) == (0, [1, 999, 5000])


@pytest.mark.parametrize("objective", ["kmeans", "kmedian", "kcenter"])
def test_time_limit_gives_k_centres_their_true_cost_and_no_factor(mapped, objective):
    result = foci.cluster(mapped(X), 6, objective, time_limit=1e-9)
    assert (result.k, result.stop, result.guarantee) == (6, "time_limit", None)
    check_result(result, X)


def test_threads_do_not_change_the_answer(mapped):
    one, three = (foci.cluster(mapped(X), 9, threads=threads) for threads in (1, 3))
    np.testing.assert_array_equal(one.centers, three.centers)
    assert "6,000 points" in repr(one)
    assert "radius" in one._repr_html_()


def test_merging_keeps_the_order_at_every_depth():
    for count in (1, 15, 16, 17, 256, 273):
        assert fold(([n] for n in range(count)), lambda parts: [n for p in parts for n in p]) == list(range(count))


def test_a_bad_value_is_named_by_its_row_in_the_whole_input(mapped):
    rows = X.copy()
    rows[5432, 1], rows[5900, 0], rows[1234] = np.nan, np.inf, 0
    with pytest.raises(ValueError, match="NaN at row 5432, column 1"):
        foci.cluster(mapped(rows), 3)
    with pytest.raises(ValueError, match="Row 1234 is all zeros"):
        foci.cluster(mapped(rows), 3, metric="cosine")
    with pytest.raises(ValueError, match="-1 at row 4000"):
        foci.cluster(mapped(X), 3, weights=np.where(np.arange(6000) == 4000, -1, 1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": foci.Swap()}, "Swap needs all the rows"),
        ({"objective": "diameter"}, "diameter needs all the rows"),
        ({"candidates": [1, 2, 3]}, "`candidates` other than"),
        ({"objective": "kcenter", "candidates": "free"}, "free centres needs all"),
        ({"objective": "kmedian", "method": foci.Lloyd()}, "Lloyd, for anything but"),
        ({"objective": "kmedian", "init": [1]}, "`init`, for centres on the points"),
        ({"k": None, "radius": 1, "method": foci.Auto(2)}, "`effort`"),
        ({"k": 7000}, "only 6,000 rows"),
        ({"init": [1, 2, 3, 4]}, "makes 4 centres"),
        ({"fixed": [6000]}, "numbered 0 to 5999"),
        ({"weights": np.ones(5)}, "each of the 6,000 rows"),
        ({"weights": np.zeros(6000)}, "All weights are 0"),
    ],
)
def test_refusals(mapped, options, message):
    with pytest.raises(ValueError, match=message):
        foci.cluster(mapped(X), **{"k": 3, **options})


def test_what_needs_all_rows_is_refused(mapped, tmp_path):
    data = mapped(X)
    result = foci.cluster(data, 3)
    for call in (
        result.certify,
        result.profile,
        lambda: foci.plot.clusters(result),
        lambda: foci.theory.hull_angle(data),
        lambda: result.transform(data),
        lambda: foci.evaluate(data, centers=result.centers),
        lambda: foci.sweep(foci.Vectors(data), [2, 3]),
    ):
        with pytest.raises(ValueError, match="read in blocks"):
            call()
    with pytest.raises(ValueError, match="square, symmetric"):
        foci.cluster(mapped(distances(X[:400], X[:400], "euclidean")), 3)
    assert foci.evaluate(np.asarray(data), centers=result.centers).cost == pytest.approx(result.cost)


def test_a_small_file_is_clustered_as_its_array_is(tmp_path):
    np.save(tmp_path / "x.npy", X)
    np.testing.assert_array_equal(foci.cluster(tmp_path / "x.npy", 5).centers, foci.cluster(X, 5).centers)


def test_a_large_file_is_never_copied(tmp_path, monkeypatch):
    monkeypatch.setattr(large, "MOST_IN_MEMORY", 0)
    rows = np.tile(blobs(1 << 16, 16).astype(np.float16), (32, 1))
    np.save(tmp_path / "x.npy", rows)
    options = {"threads": 1, "method": foci.Auto(0.1)}
    foci.cluster(np.load(tmp_path / "x.npy", mmap_mode="r")[:100_000], 6, **options)  # compiling takes memory too
    tracemalloc.start()
    foci.cluster(tmp_path / "x.npy", 6, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes / 2


def test_ordinary_calls_do_not_import_dask():
    code = (
        "import sys, foci.cli.runs; foci.Vectors([1, 2]); assert not {'dask', 'foci.api.in_blocks'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
