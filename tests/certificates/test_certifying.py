import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, pdist

import foci
from foci._support import archive
from foci.certificates.check.witnesses import Witness

ROWS = np.random.default_rng(0).integers(0, 50, (40, 3)).astype(float)
BITS = np.random.default_rng(0).random((40, 20)) < 0.3
WORDS = ["a" * length for length in (1, 2, 3, 10, 11, 13)]


def by_length(first, second):
    return abs(len(first) - len(second))


def ring(lengths):
    return foci.Graph.from_edges(np.arange(8), np.roll(np.arange(8), 1), lengths)


@pytest.fixture(scope="module")
def certificate():
    return foci.cluster(ROWS, 3, "kmedian").certify()


def test_the_bound_is_for_the_problem_as_posed():
    on_points, free = (foci.cluster([0, 2], 1, candidates=where).certify() for where in ("points", "free"))
    assert (on_points.lower_bound, free.lower_bound) == (4, pytest.approx(2))
    assert on_points.optimal and free.optimal
    assert repr(on_points).endswith("1 centre among 2 candidates\n  cost: 4, lower bound: 4\n  optimal")


def test_anyones_clustering_gets_its_gap_rounded_up():
    certificate = foci.evaluate([0, 1, 2, 10, 11, 12], "kmedian", centers=[0, 3]).certify()
    assert (certificate.cost, certificate.lower_bound, certificate.optimal) == (6, 4, False)
    assert certificate.gap == pytest.approx(1 / 3)
    assert certificate.verdict == "no clustering is more than 33.4% cheaper"


def test_labels_that_are_not_the_nearest_centres_are_certified_at_their_own_cost():
    certificate = foci.evaluate([0, 1, 10, 11], labels=[0, 1, 0, 1]).certify()
    assert (certificate.cost, foci.verify([0, 1, 10, 11], certificate)) == (100, pytest.approx(1, rel=1e-3))


def test_a_cost_of_zero_is_optimal():
    certificate = foci.cluster([0, 0, 5], 2).certify()
    assert (certificate.lower_bound, certificate.gap, certificate.optimal) == (0, 0, True)


def test_a_radius_is_certified_for_the_centres_used():
    result = foci.cluster([0, 1, 2, 10, 11, 12], radius=3, init=[1, 4])
    certificate = result.certify()
    assert (certificate.problem.k, certificate.lower_bound) == (2, 1)


@pytest.mark.parametrize("objective", ["kmedian", "kmeans", "kcenter"])
def test_no_time_gives_a_true_bound(objective):
    certificate = foci.cluster(ROWS, 3, objective).certify(0)
    assert (foci.verify(ROWS, certificate), certificate.gap) == (0, 1)
    assert "nothing was proved" in repr(certificate)


@pytest.mark.parametrize("time_limit", [-1, float("nan"), "3"])
def test_a_bad_time_limit_is_refused(time_limit):
    with pytest.raises((ValueError, TypeError), match="time_limit"):
        foci.cluster(ROWS, 3).certify(time_limit)


@pytest.mark.parametrize("objective", ["kmedian", "kcenter"])
def test_the_bound_does_not_depend_on_threads(objective):
    result = foci.cluster(np.random.default_rng(0).random((1500, 2)), 3, objective, method=foci.Gonzalez())
    assert result.certify(np.inf, threads=1).lower_bound == result.certify(np.inf, threads=3).lower_bound


def sparse_case():
    rows = sparse.csr_array(ROWS * (ROWS > 20))
    return rows, foci.cluster(rows, 3, "kmedian", candidates=rows[:9] * 0.9, fixed=rows[20:21] * 1.1)


CASES = {
    "free": lambda: (ROWS, foci.cluster(ROWS, 3, fixed=[[1.5, 2, 3]])),
    "k-center": lambda: (ROWS, foci.cluster(ROWS, 3, "kcenter", metric="manhattan", candidates=np.arange(0, 40, 2))),
    "sites": lambda: (ROWS, foci.cluster(ROWS, 3, "kmedian", candidates=ROWS[:9] + 0.5, fixed=[[1.5, 2, 3]])),
    "centres off the points": lambda: (ROWS, foci.evaluate(ROWS, "kmedian", centers=ROWS[:3] + 0.5)),
    "sparse sites": sparse_case,
    "packed": lambda: (
        space := foci.Bits(np.packbits(BITS, axis=1), "tanimoto", packed=True, n_bits=20),
        foci.cluster(space, 3, fixed=np.packbits(~BITS[:1], axis=1)),
    ),
    "matrix": lambda: (table := cdist(ROWS, ROWS[:9] + 1), foci.cluster(foci.Matrix(table, False), 3)),
    "graph": lambda: (graph := ring(np.arange(8.0)), foci.cluster(graph, 2)),
    "words": lambda: (space := foci.Items(WORDS, by_length), foci.cluster(space, 2, candidates=["b", "bbbb", "b" * 9])),
}


@pytest.mark.parametrize("case", CASES)
def test_a_saved_certificate_verifies(case, tmp_path):
    data, result = CASES[case]()
    certificate = result.certify()
    certificate.save(tmp_path / "proof.foci")
    assert repr(foci.load(tmp_path / "proof.foci")) == repr(certificate)
    assert foci.verify(data, tmp_path / "proof.foci") == certificate.lower_bound > 0


@pytest.mark.parametrize("case", ["free", "sites", "graph"])
def test_a_pickled_result_needs_its_data(case):
    data, result = CASES[case]()
    copy = pickle.loads(pickle.dumps(result))
    assert copy.certify(data=data).lower_bound == pytest.approx(result.certify().lower_bound, rel=0.01)
    with pytest.raises(ValueError, match="data="):
        copy.certify()
    with pytest.raises(ValueError, match="not the data"):
        copy.certify(data=ring(np.ones(8)) if case == "graph" else 2 * data)


def test_sites_that_are_objects_verify_but_cannot_be_saved(tmp_path):
    space = foci.Items([tuple(word) for word in WORDS], by_length)
    certificate = foci.cluster(space, 2, fixed=[("b",)]).certify()
    assert foci.verify(space, certificate) == 6
    with pytest.raises(TypeError, match="no pickle"):
        certificate.save(tmp_path / "proof.foci")
    assert not list(tmp_path.iterdir())


def test_a_version_1_file_still_verifies():
    path = Path(__file__).with_name("version_1.foci")
    assert foci.verify([0, 1, 2, 10, 11, 13, 30], path, weights=[1, 2, 1, 1, 0, 3, 1]) == 5
    assert (
        str(foci.load(path).problem)
        == "kmedian of 7 points, euclidean distance, 1 fixed and 2 centres among 5 candidates"
    )


def test_a_file_of_another_kind_or_with_a_missing_part_is_refused(certificate, tmp_path):
    path = tmp_path / "proof.foci"
    certificate.save(path)
    stored = archive.read(path)
    for altered, message in [
        (stored._replace(kind="poem"), "holds a 'poem'"),
        (stored._replace(arrays={}), "damaged"),
        (stored._replace(fields=stored.fields | {"k": "3"}), "damaged"),
        (stored._replace(fields=stored.fields | {"metric": "\x1b[2J"}), "damaged"),
    ]:
        archive.write(path, altered)
        with pytest.raises(ValueError, match=message):
            foci.load(path)


def test_the_same_values_in_another_form_are_the_same_data(certificate):
    for form in (ROWS.astype(np.float32), ROWS.astype(int).tolist(), np.asfortranarray(ROWS), sparse.csr_array(ROWS)):
        assert foci.verify(form, certificate, weights=np.ones(40)) == pytest.approx(certificate.lower_bound)
    from_matrix = foci.cluster(foci.Matrix(cdist(ROWS, ROWS)), 3).certify()
    assert foci.verify(pdist(ROWS), from_matrix) == from_matrix.lower_bound
    twice = foci.Graph.from_edges([0, 1, 1, 2], [1, 0, 2, 1], [2, 5, 3, 3])
    assert foci.verify(twice, foci.cluster(foci.Graph.from_edges([0, 1], [1, 2], [2, 3]), 1).certify()) == 5


def changed(values, *cell):
    other = np.array(values)
    other[cell] = ~other[cell] if other.dtype == bool else np.nextafter(other[cell], np.inf)
    return other


def test_other_data_is_an_error(certificate):
    table = cdist(ROWS, ROWS)
    for made, other in [
        (certificate, changed(ROWS, 7, 1)),
        (certificate, ROWS[::-1]),
        (certificate, ROWS[:, ::-1]),
        (certificate, ROWS[:-1]),
        (foci.cluster(foci.Matrix(table), 3).certify(), changed(table, 7, 1)),
        (foci.cluster(foci.Bits(BITS, "hamming"), 3).certify(), changed(BITS, 7, 1)),
        (foci.cluster(ring(np.arange(8.0)), 2).certify(), ring(changed(np.arange(8.0), 7))),
        (foci.cluster(foci.Items(WORDS, by_length), 2).certify(), foci.Items(WORDS[::-1], by_length)),
    ]:
        with pytest.raises(ValueError, match="other data"):
            foci.verify(other, made)
    with pytest.raises(ValueError, match="under the euclidean distance"):
        foci.verify(foci.Vectors(ROWS, "manhattan"), certificate)
    with pytest.raises(ValueError, match="other weights"):
        foci.verify(ROWS, certificate, weights=np.arange(40))
    with pytest.raises(TypeError, match="Expected a Certificate"):
        foci.verify(certificate, ROWS)


def test_a_claim_above_what_is_proved_is_an_error(certificate):
    arrays, problem = certificate.witness.arrays, certificate.problem
    for forgery, message in [
        ({"lower_bound": certificate.lower_bound * (1 + 1e-8)}, "proves only"),
        ({"lower_bound": float("nan")}, "proves only"),
        ({"cost": certificate.cost * 0.999}, "its centres cost"),
        ({"centers": np.arange(40)}, "do not solve"),
        ({"centers": np.array([0, 40])}, "do not fit"),
        ({"problem": replace(problem, k=4)}, "proves only"),
        ({"problem": replace(problem, k=0)}, "does not fit"),
        ({"problem": replace(problem, candidates=problem.candidates - 1)}, "do not fit"),
        ({"witness": Witness("prices", {**arrays, "prices": arrays["prices"] * 1.5})}, "proves only"),
        ({"witness": Witness("prices", {**arrays, "prices": np.full(40, 1e308)})}, "proves only"),
        ({"witness": Witness("prices", {**arrays, "prices": -arrays["prices"]})}, "needs prices"),
        ({"witness": Witness("prices", {**arrays, "prices": arrays["prices"][1:]})}, "needs prices"),
        ({"witness": Witness("spread", {"rows": np.arange(4)})}, "proves nothing"),
        ({"witness": Witness("free_means", {})}, "proves nothing"),
    ]:
        with pytest.raises(ValueError, match=message):
            foci.verify(ROWS, replace(certificate, **forgery))


def test_a_bound_on_points_is_not_accepted_for_free_centres():
    free, on_points = (foci.cluster([0, 2], 1, candidates=where).certify() for where in ("free", "points"))
    with pytest.raises(ValueError, match="proves nothing"):
        foci.verify([0, 2], replace(free, witness=on_points.witness))


def test_data_that_changed_since_clustering_is_noticed():
    rows = ROWS.copy()
    result = foci.cluster(rows, 3, "kmedian")
    rows *= 2
    with pytest.raises(ValueError, match="data changed"):
        result.certify()


def test_a_wasteful_cover_is_not_called_optimal(tmp_path):
    result = foci.cluster(np.arange(100.0), radius=1, method=foci.Gonzalez())
    assert result.k > 34
    result.certify().save(tmp_path / "proof")
    certificate = foci.load(tmp_path / "proof")
    assert (certificate.gap, certificate.optimal) == (0, False)
    assert "fewer" in certificate.verdict
