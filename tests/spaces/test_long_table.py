import itertools
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import foci

ORIGINS, SITES, MINUTES = [1, 1, 2, 2, 3, 3], [1, 2, 1, 2, 1, 2], [40, 50, 45, 60, 30, 70]


@pytest.mark.parametrize("column", [list, np.array, pd.Series, pl.Series])
@pytest.mark.parametrize("name", [int, str, float])
def test_an_origin_is_not_the_site_of_the_same_name(column, name):
    origins, sites = (column([name(9 - number) for number in numbers]) for numbers in (ORIGINS, SITES))
    space = foci.Matrix.from_pairs(origins, sites, column(MINUTES))
    assert space.ids.tolist() == [name(8), name(7), name(6)]
    assert space.site_ids.tolist() == [name(8), name(7)]
    assert foci.cluster(space, 2).cost == 115


@pytest.mark.parametrize("costs", [[0, 5, 5, 0], [9, 1, 1, 9]])
def test_a_square_table_has_separate_sites_whatever_its_diagonal(costs):
    space = foci.Matrix.from_pairs([1, 1, 2, 2], [1, 2, 1, 2], costs)
    assert space.own_sites is None
    assert foci.cluster(space, 1).cost == costs[0] + costs[1]


@pytest.mark.parametrize("seed", range(6))
def test_absent_pairs_against_brute_force(seed, tmp_path):
    rng = np.random.default_rng(seed)
    table = np.where(rng.random((14, 7)) < 0.65, rng.random((14, 7)), np.inf)
    origins, sites = rng.permutation(np.argwhere(table < np.inf)).T
    space = foci.Matrix.from_pairs(origins, [f"s{site}" for site in sites], table[origins, sites])
    least = min(table[:, chosen].min(axis=1).sum() for chosen in itertools.combinations(range(7), 4))

    result = foci.cluster(space, 4)
    assert result.cost == pytest.approx(least)
    assert foci.evaluate(space, centers=space.index_of(result.center_ids)).cost == result.cost
    assert foci.sweep(space, [4, 5])[4].cost == pytest.approx(least)
    assert foci.verify(space, result.certify()) <= least * (1 + 1e-9)

    result.save(tmp_path / "fit.foci")
    backwards = foci.Matrix.from_pairs(origins[::-1], [f"s{site}" for site in sites[::-1]], table[origins, sites][::-1])
    label_of = dict(zip(space.ids, result.labels, strict=True))
    for kept in (result, foci.load(tmp_path / "fit.foci"), pickle.loads(pickle.dumps(result))):
        assert kept.predict(backwards).tolist() == [label_of[origin] for origin in backwards.ids]
        assert kept.certify(data=space).cost == result.cost


def test_new_pairs_are_matched_by_the_names_of_their_sites():
    result = foci.cluster(foci.Matrix.from_pairs(["x", "y"], ["a", "b"], [1, 2]), 2)
    new = foci.Matrix.from_pairs(["z", "z"], ["other", "b"], [0, 7])
    assert dict(zip(result.center_ids, result.transform(new)[0], strict=True)) == {"a": np.inf, "b": 7}
    with pytest.raises(ValueError, match="lack the clustered sites 'a', 'b'"):
        result.predict(foci.Matrix.from_pairs(["z", "z"], [0, 1], [0, 7]))
    with pytest.raises(ValueError, match="no column names"):
        foci.cluster(foci.Matrix([[1, 2]]), 1).predict(new)


@pytest.mark.parametrize(
    ("origins", "sites", "costs", "message"),
    [
        ([1, 2, 1, 1], ["a"] * 4, [3, 4, 3, 5], "Origin 1 and site 'a' have the cost 3.0 at row 0 and 5.0 at row 3"),
        ([1, None], [1, 2], [1, 1], "origin at row 1 is missing"),
        ([1, 2], np.array([np.nan, 2]), [1, 1], "site at row 0 is missing"),
        ([1, 2], pl.Series(["a", None]), [1, 1], "site at row 1 is missing"),
        ([1, 2], pd.Series([1, None], dtype="Int64"), [1, 1], "site at row 1 is missing"),
        ([1, 2], np.array(["2020", "NaT"], "M8[ns]"), [1, 1], "site at row 1 is missing"),
        (["a", ""], [1, 2], [1, 1], "origin at row 1 is missing"),
        ([1, 2], [1, 2], [1, np.nan], "row 1 is nan"),
        ([1, 2], [1, 2], [1, -1], "row 1 is -1"),
        ([1, 2], [1, 2], [1, None], "None at row 1"),
        ([1, 2], [1], [1, 1], "2 origins, 1 sites and 2 costs"),
        ([], [], [], "no pairs"),
        (range(30_000), range(30_000), np.ones(30_000), "limit is 500,000,000 cells"),
    ],
)
def test_bad_pairs_are_refused(origins, sites, costs, message):
    with pytest.raises(ValueError, match=message):
        foci.Matrix.from_pairs(origins, sites, costs)


def test_a_pair_may_be_repeated_with_the_same_cost():
    assert foci.cluster(foci.Matrix.from_pairs([1, 1], [2, 2], [3, 3]), 1).cost == 3
