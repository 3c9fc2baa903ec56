import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import foci
from foci.spaces.tiled.space import TiledSpace
from foci.spaces.tiled.stored_tables import CondensedTable, StoredTable

METHODS = [foci.Auto(), foci.Gonzalez(), foci.Lloyd(), foci.Swap()]
D = squareform(pdist(np.random.default_rng(0).normal(size=(150, 2))))


def test_distances_run_from_row_to_column():
    result = foci.cluster(foci.Matrix([[0, 1], [9, 0]]), 1)
    assert (result.center_indices.tolist(), result.cost, result.centers) == ([1], 1, None)


def test_every_layout_gives_the_same():
    expected = foci.cluster(foci.Matrix(D), 6, method=foci.Swap())
    for form in (np.asfortranarray(D), squareform(D), D.tolist(), np.repeat(D, 2, axis=1)[:, ::2]):
        assert foci.cluster(foci.Matrix(form), 6, method=foci.Swap()).cost == expected.cost
    np.testing.assert_array_equal(expected.predict(D[:9]), expected.labels[:9])
    with pytest.raises(ValueError, match="all 150 sites"):
        expected.predict(D[:, :6])


@pytest.mark.parametrize("at", [(0, 1), (149, 3), (17, 140), (130, 129), (147, 148)])
def test_one_odd_entry_anywhere_is_noticed(at):
    table = D.copy()
    table[at] = 99
    np.testing.assert_array_equal(foci.Matrix(table).distances(np.arange(150)), table)
    with pytest.raises(ValueError, match="is_metric=True, but"):
        foci.Matrix(table, is_metric=True)
    for value in (np.nan, -1, 1e300):
        table[at] = table[at[::-1]] = value
        with pytest.raises(ValueError, match=f"row {min(at)}, column {max(at)}"):
            foci.Matrix(table)


def test_squared_distances_are_not_taken_for_a_metric():
    with pytest.raises(ValueError, match="is more than"):
        foci.Matrix(D**2, is_metric=True)


@pytest.mark.parametrize("method", METHODS, ids=repr)
@pytest.mark.parametrize("objective", ["kmeans", "kmedian", "kcenter"])
def test_islands(method, objective):
    islands = foci.Matrix(
        [[0, 1, np.inf, np.inf], [1, 0, np.inf, np.inf], [np.inf, np.inf, 0, 1], [np.inf, np.inf, 1, 0]]
    )
    assert foci.cluster(islands, 2, objective, method=method).cost == (1 if objective == "kcenter" else 2)
    with pytest.raises(ValueError, match="unreachable: 2, 3"):
        foci.cluster(islands, 1, objective, method=method, init=[0])


@pytest.mark.parametrize("method", METHODS, ids=repr)
def test_the_one_choice_that_reaches_everyone_is_found(method):
    reaches = np.array([[1, 0, 1], [1, 0, 1], [0, 1, 1], [0, 1, 1], [1, 0, 0], [0, 1, 0]])
    table = np.where(reaches, [5, 5, 1], np.inf)
    for seed in range(5):
        assert sorted(foci.cluster(foci.Matrix(table), 2, method=method, seed=seed).center_indices) == [0, 1]


def test_similarities_are_refused():
    with pytest.raises(ValueError, match="similarities"):
        foci.Matrix(np.exp(-D))


def test_rounding_dust_is_zero():
    table = D + 1e-16 * np.eye(150)
    table[3, 4] = table[4, 3] = -1e-16
    result = foci.cluster(foci.Matrix(table), 149)
    assert result.cost == 0
    assert table[3, 4] < 0


def test_a_frame_names_its_points_and_sites():
    square = pd.DataFrame(D[:3, :3], list("abc"), list("abc"))
    assert foci.cluster(foci.Matrix(square[["c", "a", "b"]]), 1).cost == D[:3, :3].sum(axis=0).min()
    costs = foci.Matrix(pd.DataFrame([[4, 1], [4, 2], [1, 3]], list("abc"), ["north", "south"]))
    assert foci.cluster(costs, 1).center_ids.tolist() == ["south"]
    assert costs.index_of(["south"]).tolist() == [1]


@pytest.mark.parametrize("is_condensed", [False, True])
def test_offsets_past_32_bits(tmp_path, is_condensed):
    n = 65_537 if is_condensed else 46_341
    entries = np.memmap(tmp_path / "holes", np.float32, "w+", shape=n * (n - 1) // 2 if is_condensed else (n, n))
    entries[-1 if is_condensed else (-1, -2)] = 7
    # Built from its table, since checking eight gigabytes of zeros would take too long.
    space = foci.Matrix.__new__(foci.Matrix)
    TiledSpace._hold(space, CondensedTable(entries, n) if is_condensed else StoredTable(entries))
    assert space.distances(np.array([n - 2]), np.array([n - 3, n - 1])).tolist() == [[0], [7]]


@pytest.mark.parametrize("shape", [(703, 703), (1001, 350), "condensed"])
def test_the_copy_by_columns_holds_the_same_distances(shape):
    rng = np.random.default_rng(0)
    space = foci.Matrix(rng.random(703 * 702 // 2 if shape == "condensed" else shape)).take(np.arange(5, 700))
    sites, copy = np.arange(space.n_sites), space.for_swaps()
    assert copy is not space
    np.testing.assert_array_equal(copy.distances(sites), space.distances(sites))


@pytest.mark.parametrize("method", [foci.Auto(), foci.Swap()], ids=repr)
def test_a_matrix_that_only_looks_symmetric_is_solved_as_it_is(method, monkeypatch):
    monkeypatch.setattr("foci.spaces.matrix.ALWAYS_COPIED", 0)
    table = squareform(pdist(np.random.default_rng(0).normal(size=(500, 2))))
    table[1:300, 1] = 0  # far from symmetric, in a column that the sample misses
    space = foci.Matrix(table)
    assert space.for_swaps().is_approximate
    result = foci.cluster(space, 4, method=method)
    assert 1 in result.center_indices
    np.testing.assert_array_equal(result.distances, table[:, result.center_indices].min(axis=1))
    assert foci.theory.is_stable(space, result.center_indices, np.arange(500), 1, "kmedian")


LOWER = D[np.tril_indices(len(D), -1)]


def test_a_condensed_matrix_is_read_in_its_order():
    space, sites = foci.Matrix(LOWER, order="lower"), np.arange(len(D))
    np.testing.assert_array_equal(space.distances(sites), D)
    np.testing.assert_array_equal(space.distances(sites[::-7]), D[:, ::-7])
    assert [foci.Matrix(form).order for form in (LOWER, D)] == ["upper", None]
    assert "lower order" in repr(space)
    assert "lower order" in repr(foci.cluster(space, 3))
    assert "upper order" in repr(foci.cluster(squareform(D), 3, metric="precomputed"))
    with pytest.raises(ValueError, match="for a condensed matrix"):
        foci.Matrix(D, order="upper")
    with pytest.raises(ValueError, match="not 'C'"):
        foci.Matrix(LOWER, order="C")


def test_a_bare_condensed_array_is_never_read_in_the_other_order(tmp_path):
    result = foci.cluster(foci.Matrix(LOWER, order="lower"), 5)
    result.save(tmp_path / "fit.foci")
    for kept in (result, foci.load(tmp_path / "fit.foci"), pickle.loads(pickle.dumps(result))):
        np.testing.assert_array_equal(kept.predict(LOWER), result.labels)
        certificate = kept.certify(data=LOWER)
        assert foci.verify(D, certificate) == pytest.approx(certificate.lower_bound)
    with pytest.raises(ValueError, match="other data"):
        foci.verify(LOWER, certificate)


@pytest.mark.parametrize("size", [3, 150])
@pytest.mark.parametrize(("half", "side"), [(np.triu, "below"), (np.tril, "above")])
def test_one_triangle_is_refused(half, side, size):
    with pytest.raises(ValueError, match=f"Every entry {side} the matrix's diagonal is 0"):
        foci.Matrix(half(D[:size, :size]))


def test_zeros_that_are_no_missing_triangle():
    nearly = np.triu(D)
    nearly[1, 0] = 1
    for matrix in (np.zeros((4, 4)), [[0, 1], [0, 0]], np.triu(np.full((3, 3), np.inf), 1), nearly, np.triu(D)[:5]):
        assert len(foci.Matrix(matrix)) == len(matrix)
