"""A pandas series that has the data's names in another order is refused, and the advice in the message works."""

import dask.array as da
import dask.dataframe as dd
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import foci

NAMES = list("cab")
FRAME = pd.DataFrame({"x": [0.0, 1.0, 5.0], "y": 0.0}, index=NAMES)
TABLE = pd.DataFrame(abs(FRAME.x.to_numpy()[:, None] - FRAME.x.to_numpy()), NAMES, NAMES)

SPACES = {
    "vectors": lambda: foci.Vectors(FRAME),
    "vectors with ids": lambda: foci.Vectors(FRAME.to_numpy(), ids=NAMES),
    "dates": lambda: foci.Vectors(FRAME.set_axis(pd.date_range("2020-01-01", periods=3, tz="UTC"))),
    "bits": lambda: foci.Bits(np.eye(3), "hamming", ids=NAMES),
    "matrix": lambda: foci.Matrix(TABLE),
    "pairs": lambda: foci.Matrix.from_pairs(list("ccaabb"), list("NSNSNS"), [1, 9, 2, 8, 7, 3]),
    "edges": lambda: foci.Graph.from_edges(["c", "a"], ["a", "b"], [1, 4]),
    "networkx": lambda: foci.Graph(nx.path_graph(NAMES), weight=None),
    "tuples as nodes": lambda: foci.Graph(nx.grid_2d_graph(1, 3), weight=None),
    "items": lambda: foci.Items([0, 1, 5], lambda a, b: abs(a - b), ids=NAMES),
}


def reversed_series(values, names):
    return pd.Series(dict(zip(names.tolist(), values, strict=True)))[::-1]


@pytest.mark.parametrize("name", SPACES)
def test_weights_and_labels(name):
    space = SPACES[name]()
    weights = reversed_series([1, 1, 10], space.ids)
    expected = foci.cluster(space, 1, "kmedian", weights=[1, 1, 10])
    certificate = expected.certify()
    for call in (
        lambda given: foci.cluster(space, 1, "kmedian", weights=given).cost,
        lambda given: foci.sweep(space, [1], "kmedian", weights=given)[1].cost,
        lambda given: foci.evaluate(space, "kmedian", centers=expected.center_indices, weights=given).cost,
        lambda given: foci.verify(space, certificate, weights=given),
    ):
        with pytest.raises(ValueError, match=r"another order.*weights\.loc\[space\.ids\]"):
            call(weights)
        assert call(weights.loc[space.ids]) == pytest.approx(expected.cost)
    labels = reversed_series([0, 0, 1], space.ids)
    with pytest.raises(ValueError, match="`labels` has the data's index in another order"):
        foci.evaluate(space, "kmedian", labels=labels)
    assert foci.evaluate(space, "kmedian", labels=labels.loc[space.ids]).labels.tolist() == [0, 0, 1]


@pytest.mark.parametrize("name", SPACES)
@pytest.mark.parametrize("argument", ["candidates", "fixed", "init", "centers"])
def test_masks(name, argument):
    space = SPACES[name]()
    mask = reversed_series(np.arange(space.n_sites) == 0, space.site_ids)

    def call(given):
        if argument == "centers":
            return foci.evaluate(space, "kmedian", centers=given)
        return foci.cluster(space, 1, "kmedian", method=foci.Lloyd(0), **{argument: given})

    with pytest.raises(ValueError, match=f"`{argument}` has .* in another order"):
        call(mask)
    assert call(mask.loc[space.site_ids]).center_indices.tolist() == [0]


def test_a_mask_over_sites_given_as_rows():
    sites = FRAME.set_axis(list("xyz"))
    with pytest.raises(ValueError, match="names of the sites in another order"):
        foci.cluster(FRAME, 2, candidates=sites, fixed=(sites.x == 0)[::-1])


def test_a_default_index_is_refused_only_where_it_could_be_names():
    weights = pd.Series([10, 1, 1])
    with pytest.raises(ValueError, match="another order"):
        foci.cluster(foci.Graph(nx.path_graph([2, 0, 1]), weight=None), 1, weights=weights)
    for nodes in ([0, 1, 2], [3, 1, 2], NAMES):
        graph = foci.Graph(nx.path_graph(nodes), weight=None)
        assert foci.cluster(graph, 1, weights=weights).center_indices.tolist() == [0]


def test_data_in_blocks():
    frame = FRAME.sort_index()
    for data in (dd.from_pandas(frame, npartitions=2), foci.Vectors(da.from_array(frame.to_numpy()), ids=frame.index)):
        for options in ({"weights": frame.x[::-1]}, {"fixed": (frame.x == 0)[::-1]}):
            with pytest.raises(ValueError, match="another order"):
                foci.cluster(data, 1, **options)
        assert foci.cluster(data, 1, weights=frame.x).centers[0, 0] == pytest.approx(26 / 6)
