import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import foci

WIDTH = 1 << 16
COLUMNS = np.sort(np.random.default_rng(0).choice(WIDTH, 30, replace=False))
SCIPY_NAMES = {"manhattan": "cityblock", "hamming": "cityblock"}


def scattered(count, columns, seed, are_bits=False):
    rng = np.random.default_rng(seed)
    chosen = np.concatenate([rng.choice(columns, 5, replace=False) for _ in range(count)])
    values = np.ones(len(chosen)) if are_bits else rng.random(len(chosen)) + 0.5
    return sparse.csr_array((values, (np.repeat(np.arange(count), 5), chosen)), shape=(count, WIDTH))


@pytest.fixture(
    params=[
        (foci.Vectors, "euclidean", "kmeans"),
        (foci.Vectors, "cosine", "kmeans"),
        (foci.Vectors, "manhattan", "kmedian"),
        (foci.Bits, "euclidean", "kmeans"),
        (foci.Bits, "hamming", "kmedian"),
    ]
)
def case(request):
    """A space, its objective, its rows, and other rows that use further columns."""
    kind, metric, objective = request.param
    rows, others = scattered(40, COLUMNS[::2], 1, kind is foci.Bits), scattered(6, COLUMNS, 2, kind is foci.Bits)
    return kind(rows, metric), objective, rows, others


def plain_distances(rows, result):
    centers = result.centers.toarray() if sparse.issparse(result.centers) else result.centers
    assert centers.shape == (result.k, WIDTH)
    assert not np.delete(centers, COLUMNS, axis=1).any()
    return cdist(rows[:, COLUMNS].toarray(), centers[:, COLUMNS], SCIPY_NAMES.get(result.metric, result.metric))


def test_rows_of_other_columns_are_measured_truly(case, tmp_path):
    space, objective, rows, others = case
    result = foci.cluster(space, 5, objective, candidates="free", fixed=others[:1], init=others[1:3])
    assert result._solution.shape[1] <= len(COLUMNS) + 1
    np.testing.assert_allclose(result.distances, plain_distances(rows, result).min(axis=1), atol=1e-7)
    np.testing.assert_allclose(plain_distances(others[:1], result)[0, 0], 0, atol=1e-7)

    expected = plain_distances(others, result)
    result.save(tmp_path / "fit.foci")
    for kept in (result, foci.load(tmp_path / "fit.foci"), pickle.loads(pickle.dumps(result))):
        np.testing.assert_array_equal(kept.centers, result.centers)
        np.testing.assert_allclose(kept.transform(others), expected, atol=1e-7)
        np.testing.assert_allclose(expected[np.arange(6), kept.predict(others)], expected.min(axis=1), atol=1e-7)
        certificate = kept.certify(0.2, data=rows)
        assert foci.verify(rows, certificate) == pytest.approx(certificate.lower_bound)
    with pytest.raises(ValueError, match=r"other data|do not fit"):
        foci.verify(scattered(40, COLUMNS, 3, are_bits=True), certificate)


def test_given_centres_keep_their_own_columns(case):
    space, objective, rows, others = case
    result = foci.evaluate(space, objective, centers=others, candidates="free")
    np.testing.assert_array_equal(result.centers != 0, others.toarray() != 0)
    np.testing.assert_allclose(result.distances, plain_distances(rows, result).min(axis=1), atol=1e-7)


def test_sweeps_and_swaps(case):
    space, objective, rows, others = case
    results = [*foci.sweep(space, [2, 3, 4], objective, candidates="free").values()]
    results.append(foci.cluster(space, 3, "kcenter", fixed=others[:1], method=foci.Gonzalez()))
    results.append(foci.cluster(space, 3, objective, candidates="free", fixed=others[:1], method=foci.Swap()))
    for result in results:
        np.testing.assert_allclose(result.distances, plain_distances(rows, result).min(axis=1), atol=1e-7)
        np.testing.assert_allclose(result.transform(others), plain_distances(others, result), atol=1e-7)


def test_centres_on_points_of_a_free_problem_stay_sparse_rows():
    rows = scattered(40, COLUMNS, 1)
    result = foci.cluster(rows, 3, "kcenter", candidates="free", method=foci.Gonzalez())
    assert (result.centers != rows[result.center_indices]).nnz == 0
    np.testing.assert_array_equal(result.predict(rows), result.labels)


def test_tables_name_the_callers_columns():
    rows = scattered(40, COLUMNS, 1)
    result = foci.cluster(rows, 3)
    for center, listed in zip(result.centers, result.table()["center"], strict=True):
        assert listed == {column: center[column] for column in np.flatnonzero(center)}
    profile = result.profile()
    np.testing.assert_allclose(profile["mean"], result.centers[profile["cluster"], profile["column"]], atol=1e-12)


def test_memory_follows_the_columns_in_use(tmp_path):
    def everything(width):
        rng = np.random.default_rng(0)
        entries = rng.random(1000), (np.repeat(np.arange(200), 5), rng.integers(width, size=1000))
        rows = sparse.csr_array(entries, shape=(200, width))
        result = foci.cluster(rows, 100, fixed=rows[:2])
        foci.verify(rows, result.certify(0.2))
        result.save(tmp_path / "fit.foci")
        for kept in (foci.load(tmp_path / "fit.foci"), pickle.loads(pickle.dumps(result))):
            assert kept.predict(rows).tolist() == result.labels.tolist()
            assert "100 free centres" in kept._repr_html_()
        result.profile()

    everything(WIDTH)  # compiling takes memory of its own
    tracemalloc.start()
    try:
        everything(1 << 24)
        assert tracemalloc.get_traced_memory()[1] < 100e6, "one dense centre takes 134 MB"
    finally:
        tracemalloc.stop()
