import copy
import io
import math
import pickle
from fractions import Fraction
from pathlib import Path

import joblib
import numpy as np
import pytest
from scipy.sparse import csr_array

import foci
from foci.sklearn import KCenter, KMeans, KMedians, KMedoids

HERE = Path(__file__).parent
X = np.array([[0, 0], [1, 0], [0, 1], [10, 10], [11, 10], [10, 12.0]])
ESTIMATORS = (KMeans, KMedoids, KMedians, KCenter)
METHODS = [foci.Auto(2), foci.Gonzalez(), foci.Lloyd(5), foci.Swap(2), foci.Exact(), foci.PTAS(0.5)]
PLACES = [(0, 0), (1, 0), (9, 9)]
FRACTIONS = {"a": [Fraction(1, 2), Fraction(1, 2), Fraction(1, 3)]}


def names_in(pickled):
    """The names of ours that loading it looks up."""
    names = set()

    class Recording(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    Recording(io.BytesIO(pickled)).load()
    return {name for name in names if name.startswith("foci")}


def through_joblib(value):
    joblib.dump(value, file := io.BytesIO())
    return joblib.load(io.BytesIO(file.getvalue()))


COPIERS = [lambda value: pickle.loads(pickle.dumps(value)), copy.deepcopy, through_joblib]


def test_a_pickle_names_only_what_is_public():
    result = foci.cluster(foci.Items(PLACES, math.dist), 2)
    results = [result, result.certify(0.1), foci.cluster(X, 2, "minsum"), foci.sweep(X, [1, 2, 3])]
    results.append(foci.cluster(foci.Bits.from_table(FRACTIONS), 2))
    assert names_in(pickle.dumps(results)) == {"foci.load"}
    for method in METHODS:
        assert names_in(pickle.dumps(method)) == {f"foci.{type(method).__name__}"}
    for kind in ESTIMATORS:
        assert names_in(pickle.dumps(kind(2).fit(X))) == {"foci.load", f"foci.sklearn.{kind.__name__}"}


@pytest.mark.parametrize("copied", COPIERS)
def test_a_pickle_keeps_what_a_file_cannot(copied):
    items = foci.Items(PLACES, math.dist, is_metric=True, ids=[frozenset("a"), frozenset("b"), frozenset("c")])
    result = foci.cluster(items, 2, fixed=[(9, 8)], weights=[2, 1, 1])
    certificate = result.certify(0.1)
    kept = copied(copied(result))
    assert kept.center_ids.tolist() == [None, frozenset("a")]
    assert kept.predict([(8, 8), (2, 0)]).tolist() == [0, 1]
    assert (repr(kept), kept.plan, kept.separation) == (repr(result), result.plan, result.separation)
    for proof in (kept.certificate, copied(certificate)):
        assert foci.verify(items, proof, weights=[2, 1, 1]) == pytest.approx(certificate.lower_bound)
    result = foci.cluster(foci.Bits.from_table(FRACTIONS), 2)
    assert copied(result).predict(FRACTIONS).tolist() == result.labels.tolist()


@pytest.mark.parametrize("copied", COPIERS)
def test_labels_are_carried_and_not_worked_out(copied):
    labels = [1, 0, 0, 0, 1, 1]
    assert copied(foci.evaluate(X, centers=[0, 3], labels=labels)).labels.tolist() == labels


def test_a_pickle_of_a_newer_format_is_refused():
    load, (contents,) = foci.cluster(X, 2).__reduce__()
    with pytest.raises(ValueError, match="Upgrade foci"):
        load(contents | {"version": 99})


@pytest.fixture(scope="module")
def released():
    """Made by foci 0.1.0 from X, with k = 2."""
    return foci.load_pickle(HERE / "release_0_1_0.pickle")


def test_released_results(released):
    distances = np.abs(X[:, None] - X).sum(axis=2)
    graph = foci.Graph.from_edges([0, 1, 2, 3, 4], [1, 2, 3, 4, 5], [1, 1, 9, 1, 1])
    for name, new, data in [
        ("means", X, None),
        ("medoids", X, None),
        ("sparse", csr_array(X + 1), None),
        ("bits", X > 0.5, None),
        ("categories", {"a": list("xxxyyy"), "b": list("uuvvww")}, None),
        ("matrix", distances, None),
        ("graph", range(6), graph),
        ("diameter", X, X),
    ]:
        for result in (released[name], pickle.loads(pickle.dumps(released[name]))):
            assert type(result) is foci.Result and result.k == 2
            own = result.transform(new, data=data)[np.arange(6), result.labels]
            np.testing.assert_allclose(own, result.distances, atol=1e-12)
    assert released["means"].cost == pytest.approx(14 / 3)
    assert names_in(pickle.dumps(released)) <= {f"foci.{name}" for name in foci.__all__} | {
        f"foci.sklearn.{kind.__name__}" for kind in ESTIMATORS
    }


def test_released_certificates_sweeps_and_methods(released):
    for certificate in (released["certificate"], released["medoids"].certificate):
        assert foci.verify(X, certificate, weights=[1, 2, 0, 1, 1, 1]) == pytest.approx(4)
    sweep = foci.sweep(X, [1, 2, 3])
    assert repr(released["sweep"]) == repr(sweep)
    np.testing.assert_allclose(released["sweep"].table()["silhouette"], sweep.table()["silhouette"])
    assert list(map(repr, released["methods"])) == list(map(repr, METHODS))


def test_released_estimators(released):
    with open(HERE / "release_0_1_0.joblib", "rb") as file:
        models = [foci.load_pickle(file), *(released[kind.__name__] for kind in ESTIMATORS)]
    for model in models:
        assert model.predict(X).tolist() == model.result_.predict(X).tolist() == model.labels_.tolist()
        assert model.get_params()["n_jobs"] is None


def test_released_results_that_hold_python_objects():
    released = foci.load_pickle(HERE / "release_0_1_0_objects.pickle")
    assert released["items"].predict([(8, 8), (2, 0)]).tolist() == [0, 1]
    assert foci.verify(foci.Items(PLACES, math.dist, is_metric=True), released["items"].certificate) == pytest.approx(2)
    assert released["fractions"].predict(FRACTIONS).tolist() == released["fractions"].labels.tolist()


def test_what_cannot_be_migrated_is_refused():
    with pytest.raises(ValueError, match=r"cannot be brought up to date: .*Vectors"):
        foci.load_pickle(io.BytesIO(pickle.dumps([foci.Vectors(X)])))
