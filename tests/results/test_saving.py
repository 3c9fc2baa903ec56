import datetime
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from enumeration import SPACES
from scipy.sparse import issparse

import foci
from foci._support import archive

PEOPLE = pd.DataFrame({"age": [20, 22, 24, 60, 62], "income": [1.0, 2, 3, 8, 9]}, index=list("abcde"))


@pytest.fixture
def reloaded(tmp_path):
    def reload(result):
        result.save(tmp_path / "saved.foci")
        return foci.load(tmp_path / "saved.foci")

    return reload


def assert_same(loaded, result):
    assert repr(loaded) == repr(result)
    for name in ("labels", "distances", "cost", "center_indices", "center_ids", "separation", "guarantee", "centers"):
        ours, theirs = (getattr(each, name) for each in (loaded, result))
        np.testing.assert_array_equal(*(value.toarray() if issparse(value) else value for value in (ours, theirs)))
    np.testing.assert_equal(loaded.table(), result.table())


@pytest.mark.parametrize("name", SPACES)
def test_every_space_comes_back(name, reloaded):
    space, table = SPACES[name](np.random.default_rng(0), 12)
    result = foci.cluster(space, 3, "kmedian", weights=np.arange(len(space)), method=foci.Lloyd())
    for loaded in (reloaded(result), pickle.loads(pickle.dumps(reloaded(result)))):
        assert_same(loaded, result)
        data = space if name in ("graph", "items") else None
        np.testing.assert_allclose(loaded.transform(space, data=data), table[:, result.center_indices], atol=1e-7)
        if data:
            with pytest.raises(ValueError, match=f"Pass the foci.{name.title()} as data="):
                loaded.predict(space)


@pytest.mark.parametrize("objective", ["kmeans", "kmedian"])
def test_columns_match_by_name_after_loading(objective, reloaded):
    result = foci.cluster(PEOPLE, 2, objective)
    loaded = reloaded(result)
    assert_same(loaded, result)
    assert loaded.predict(pl.from_pandas(PEOPLE[["income", "age"]])).tolist() == result.labels.tolist()
    np.testing.assert_equal(loaded.profile(data=PEOPLE[["income", "age"]]), result.profile())
    with pytest.raises(ValueError, match="lacks the column 'income'"):
        loaded.predict(PEOPLE[["age"]])
    with pytest.raises(ValueError, match="data="):
        loaded.profile()


def test_categories_and_packed_bits_keep_their_form(reloaded):
    day = datetime.date(2020, 1, 2)
    survey = {("q", 1): ["a", "a", None, "b"], "when": [day, day, 7, 7.5]}
    result = foci.cluster(foci.Bits.from_table(survey, "hamming", missing="category"), 2)
    assert reloaded(result).predict(survey).tolist() == result.labels.tolist()
    np.testing.assert_equal(reloaded(result).profile(data=survey), result.profile())
    packed = np.packbits(np.random.default_rng(0).random((20, 13)) < 0.4, axis=1)
    result = foci.cluster(foci.Bits(packed, "tanimoto", packed=True, n_bits=13), 3)
    assert reloaded(result).predict(packed).tolist() == result.labels.tolist()


@pytest.mark.parametrize(
    "ids",
    [
        [(0, "a"), "007", 2**70, None, b"\xff"],
        [float("inf"), 0.1, True, datetime.datetime(2020, 1, 2, 3), "\ud800"],
        pd.date_range("2020-01-01", periods=5),
    ],
)
def test_names_keep_their_types(ids, reloaded):
    result = foci.cluster(foci.Vectors(PEOPLE.to_numpy(), ids=ids), 5, "kmedian")
    assert list(map(repr, reloaded(result).center_ids)) == list(map(repr, result.center_ids))


def test_names_that_need_a_pickle(reloaded):
    sets = foci.Items([frozenset("ab"), frozenset("x")], lambda a, b: len(a ^ b))
    with pytest.warns(UserWarning, match="frozenset.*saved as text"):
        assert "frozenset({'x'})" in reloaded(foci.cluster(sets, 2)).center_ids
    with pytest.raises(TypeError, match=r"Interval.*into text"):
        reloaded(foci.cluster(foci.Bits.from_table({"age": pd.cut(PEOPLE.age, 2)}), 2))


def test_sites_given_as_rows(reloaded):
    result = foci.cluster(PEOPLE, 2, "kmedian", candidates=[[61, 8], [40, 5]], fixed=[[21, 1]])
    assert_same(reloaded(result), result)
    assert reloaded(result).predict(PEOPLE).tolist() == [0, 0, 0, 1, 1]
    words = foci.Items(["a", "bb", "cccccc"], lambda a, b: abs(len(a) - len(b)))
    result = foci.cluster(words, 2, fixed=["ddddddd"])
    assert reloaded(result).predict(["eeeee", "f"], data=words).tolist() == [0, 1]


@pytest.mark.parametrize("objective", ["diameter", "minsum", "minsum_squared"])
def test_results_without_centres(objective, reloaded):
    result = foci.cluster(PEOPLE, 2, objective, weights=[1, 0, 2, 1, 1])
    loaded = reloaded(result)
    assert_same(loaded, result)
    assert loaded.predict(PEOPLE, data=PEOPLE).tolist() == result.labels.tolist()
    np.testing.assert_equal(loaded.profile(data=PEOPLE), result.profile())
    assert "<th" in loaded._repr_html_() and loaded.certify(1, data=PEOPLE).lower_bound <= result.cost


def test_the_certificate_travels_with_the_result(reloaded, tmp_path):
    loaded = reloaded(foci.cluster(PEOPLE, 2, "kmedian"))
    with pytest.raises(ValueError, match="no certificate"):
        foci.verify(PEOPLE, tmp_path / "saved.foci")
    certificate = loaded.certify(1, data=PEOPLE[["income", "age"]])
    assert certificate.optimal
    assert repr(reloaded(loaded).certificate) == repr(certificate)
    assert foci.verify(PEOPLE, tmp_path / "saved.foci") == pytest.approx(loaded.cost)


def test_a_version_1_file_still_loads():
    """Written by `foci cluster people.csv -k 2 --objective kmedian --id name --scale --certify 1 --save FILE`."""
    result = foci.load(Path(__file__).with_name("result_version_1.foci"))
    assert dict(zip(result.center_ids, result.table()["age"], strict=True))["b"] == 22
    assert result.predict(PEOPLE[["income", "age"]]).tolist() == result.labels.tolist()
    scaled = (PEOPLE / PEOPLE.std(ddof=0)).to_numpy()
    assert result.cost == pytest.approx(np.linalg.norm(scaled - scaled[[1, 1, 1, 4, 4]], axis=1).sum())
    assert result.certificate.optimal and result.certify(1, data=PEOPLE).optimal


def test_files_that_are_not_whole_results(tmp_path):
    path = tmp_path / "saved.foci"
    foci.cluster(1 - np.eye(4), 2, metric="precomputed").save(path)
    whole, stored = path.read_bytes(), archive.read(path)
    assert all(name.endswith((".json", ".npy")) for name in zipfile.ZipFile(path).namelist())
    for content, message in [(whole[:-40], "cut off"), (b"x,y\n1,2\n", "not a foci file")]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=message):
            foci.load(path)
    for arrays in ({"solution": np.array([0, 99])}, {"labels": np.full(4, 2, np.int32)}):
        archive.write(path, stored._replace(arrays={**stored.arrays, **arrays}))
        with pytest.raises(ValueError, match="do not fit"):
            foci.load(path)


@pytest.mark.parametrize("objective", ["kmedian", "minsum"])
def test_reordered_data_is_not_taken_for_the_clustered_data(objective, tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2)), columns=["a", "b"])
    foci.cluster(frame, 3, objective).save(tmp_path / "result")
    loaded = foci.load(tmp_path / "result")
    assert len(loaded.profile(data=frame)["cluster"])
    with pytest.raises(ValueError, match="same order"):
        loaded.profile(data=frame[::-1])
