"""How a result describes its clusters: `table`, `profile` and a notebook's view."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array

import foci

SHOPS = {"cost": [1.0, 2, 3, 1, 2, 3], "area": [10.0, 11, 12, 50, 51, 52], "floors": [1.0] * 6}
SURVEY = {"pet": ["cat"] * 3 + ["dog"] * 3, "home": ["flat", "flat", "house", "house", "house", "house"]}


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("objective", ["kmeans", "kmedian"])
def test_tables_become_frames_with_the_inputs_names(frame, objective):
    result = foci.cluster(frame(SHOPS), 2, objective)
    table, profile = frame(result.table()), frame(result.profile())
    assert list(table.columns)[:6] == ["cluster", "center", "rows", "weight", "cost", "radius"]
    assert sorted(table["area"]) == [11, 51] and table["cost"].sum() == pytest.approx(result.cost)
    assert list(table["cost (center)"]) == result.centers[:, 0].tolist()
    assert list(profile["column"]) == ["area", "cost"] * 2  # a constant column sets nothing apart


def test_the_index_names_the_centres():
    result = foci.cluster(pd.DataFrame(SHOPS, index=list("abcdef")), 2, "kmedian")
    assert sorted(result.table()["center"]) == ["b", "e"]


@pytest.mark.parametrize("form", [np.asarray, csr_array, lambda rows: rows + 1e9])
def test_profile_against_numpy(form):
    rng = np.random.default_rng(0)
    rows, weights, labels = rng.integers(0, 9, (60, 6)) * 1.0, rng.integers(0, 4, 60), np.arange(60) % 3
    profile = pd.DataFrame(foci.evaluate(form(rows), labels=labels, weights=weights).profile(top=2))
    copies, clusters = rows.repeat(weights, axis=0), labels.repeat(weights)
    for cluster, part in profile.groupby("cluster"):
        difference = copies[clusters == cluster].mean(axis=0) - copies.mean(axis=0)
        effect = difference / copies.std(axis=0)
        top = np.argsort(-abs(difference if form is csr_array else effect))[:2]
        assert part["column"].tolist() == top.tolist()
        np.testing.assert_allclose(part["effect"], effect[top], atol=1e-6)
        np.testing.assert_allclose(part["mean"] - part["overall"], difference[top], atol=1e-6)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("metric", ["euclidean", "hamming"])
def test_categories_are_told_by_column_and_level(frame, metric):
    result = foci.evaluate(foci.Bits.from_table(frame(SURVEY), metric), labels=[0, 0, 0, 1, 1, 1])
    table, profile = frame(result.table()), frame(result.profile())
    assert (list(table["pet"]), list(table["home"])) == (["cat", "dog"], ["flat", "house"])
    assert list(profile["level"]) == ["cat", "flat", "dog", "house"]
    assert list(profile["mean"]) == pytest.approx([1, 2 / 3, 1, 1])
    assert list(profile["overall"]) == pytest.approx([1 / 2, 1 / 3, 1 / 2, 2 / 3])


def test_longitudes_are_averaged_the_short_way():
    result = foci.evaluate([[0, 178], [0, -179], [0, 10], [0, 12]], labels=[0, 0, 1, 1], metric="haversine")
    assert result.profile()["mean"] == pytest.approx([179.5, 11])


def test_points_without_columns_are_described_by_a_table():
    area = np.array(SHOPS["area"])
    result = foci.cluster(foci.Matrix(abs(area[:, None] - area)), 2)
    assert sorted(result.profile(1, data=pd.DataFrame(SHOPS))["mean"]) == pytest.approx([11, 51])
    with pytest.raises(ValueError, match="no columns"):
        result.profile()
    with pytest.raises(ValueError, match="has 2 rows"):
        result.profile(data=[1, 2])


def test_a_notebook_shows_a_table_of_text():
    frame = pd.DataFrame({"<i>x": np.arange(60.0)}, index=[f"<b>{row}" for row in range(60)])
    page = foci.cluster(frame, 55, "kcenter", method=foci.Gonzalez())._repr_html_()
    assert "&lt;b&gt;" in page and "&lt;i&gt;x" in page and "<b>" not in page and "<i>" not in page
    assert page.count("<tr>") == 52 and "and 5 more" in page
    assert ">10.5<" in foci.cluster([0, 1, 10, 11], 2)._repr_html_()
