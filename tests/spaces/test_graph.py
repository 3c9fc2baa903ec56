import pickle

import networkx as nx
import numpy as np
import pytest
from scipy.sparse import coo_array, csc_array, csr_array
from scipy.sparse.csgraph import dijkstra

import foci
from foci._support.threads import using_threads
from foci.spaces.base import TooManyNeighbors
from tests.streets import streets


@pytest.fixture(autouse=True, params=["table", "searches"])
def _both_ways(request, monkeypatch):
    if request.param == "searches":
        monkeypatch.setattr("foci.spaces.graph.SMALL_GRAPH", 0)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("method", [foci.Auto(0.2), foci.Gonzalez(), foci.Lloyd(), foci.Swap()], ids=repr)
def test_paths_run_from_point_to_center(directed, method):
    rng = np.random.default_rng(0)
    adjacency = csr_array(
        rng.integers(1, 20, (80, 80)) * ((rng.random((80, 80)) < 0.04) | np.roll(np.eye(80), 1, 1).astype(bool))
    )
    paths, weights = dijkstra(adjacency, directed), rng.integers(0, 3, 80)
    for objective in ("kmedian", "kcenter"):
        result = foci.cluster(foci.Graph(adjacency, directed), 5, objective, method=method, weights=weights, fixed=[9])
        np.testing.assert_array_equal(result.distances, paths[:, result.center_indices].min(axis=1))
        np.testing.assert_array_equal(result.labels, paths[:, result.center_indices].argmin(axis=1))
        np.testing.assert_array_equal(result.transform([7, 2, 7]), paths[np.ix_([7, 2, 7], result.center_indices)])
        assert not (directed and result.guarantee)


def test_zero_and_tiny_lengths_connect():
    for graph in (
        foci.Graph.from_edges([0, 1], [1, 2], [0, 1e-10]),
        foci.Graph(coo_array(([0, 1e-10], ([0, 1], [1, 2])), shape=(3, 3))),
    ):
        assert foci.cluster(graph, 1).cost == 1e-10


def test_an_edge_given_twice_has_its_shorter_length():
    multigraph = nx.MultiGraph([(0, 1, {"weight": 5}), (0, 1, {"weight": 2})])
    for graph in (foci.Graph.from_edges([0, 1], [1, 0], [2, 5]), foci.Graph(multigraph)):
        assert foci.cluster(graph, 1).cost == 2


def test_networkx_lengths_are_never_guessed():
    graph = nx.Graph([("a", "b", {"length": 3}), ("b", "c", {"length": 4, "toll": 1})])
    with pytest.raises(ValueError, match=r"\['length', 'toll'\]"):
        foci.Graph(graph)
    with pytest.raises(ValueError, match="1 of the 2 edges"):
        foci.Graph(graph, weight="toll")
    result = foci.cluster(foci.Graph(graph, weight="length"), 1)
    assert (result.center_ids.tolist(), result.cost) == (["b"], 7)
    assert foci.cluster(foci.Graph(graph, weight=None), 1).cost == 2


def test_names_of_any_kind():
    grid = foci.Graph(nx.grid_2d_graph(3, 3))
    result = foci.cluster(grid, 2, fixed=grid.index_of([(0, 0)]))
    assert result.center_ids[0] == (0, 0)
    assert result.predict([(0, 0)]).tolist() == [0]
    with pytest.raises(ValueError, match="index_of"):
        foci.cluster(grid, 2, fixed=[(0, 0)])
    with pytest.raises(ValueError, match="data="):
        pickle.loads(pickle.dumps(result)).predict([0])


def test_unreachable_nodes_are_named_unless_they_weigh_nothing():
    graph = foci.Graph.from_edges(["a", "x"], ["b", "y"], [1, 1])
    with pytest.raises(ValueError, match="'x', 'y'"):
        foci.cluster(graph, 1, init=[0])
    assert foci.cluster(graph, 1, weights=[1, 1, 0, 0]).labels.tolist() == [0, 0, -1, -1]


@pytest.mark.parametrize("length", [-1, np.nan])
def test_a_bad_length_names_its_edge(length):
    with pytest.raises(ValueError, match=r"edge \('b', 'c'\)"):
        foci.Graph.from_edges(["a", "b"], ["b", "c"], [1, length])


def test_predict_agrees_where_paths_tie_only_after_rounding():
    result = foci.cluster(foci.Graph.from_edges([0, 2, 1, 3], [2, 3, 3, 4], [0.1, 0.2, 0.3, 1]), 2, fixed=[0, 1])
    np.testing.assert_array_equal(result.predict(range(5)), result.labels)


@pytest.mark.parametrize("layout", ["coo", "csr", "csc"])
def test_repeated_entries_of_an_adjacency_are_refused(layout):
    def adjacency(ends):
        if layout == "coo":
            return coo_array(([2.0, 1.0, 5.0], ([0, 0, 0], ends)), shape=(4, 4))
        return {"csr": csr_array, "csc": csc_array}[layout](([2.0, 1.0, 5.0], ends, [0, 3, 3, 3, 3]), shape=(4, 4))

    repeated = adjacency([1, 2, 1])
    with pytest.raises(ValueError, match=r"more than once.*sum_duplicates\(\).*Graph.from_edges"):
        foci.Graph(repeated)
    repeated.sum_duplicates()
    assert foci.Graph(repeated).distances(np.array([1]))[0, 0] == 7
    assert foci.Graph(adjacency([3, 2, 1])).distances(np.array([1]))[0, 0] == 5


def test_points_that_the_fixed_centers_miss_are_named_when_no_candidate_is_left():
    with pytest.raises(ValueError, match="unreachable: 2, 3"):
        foci.cluster(foci.Graph.from_edges([0, 2], [1, 3], [1.0, 1]), 1, candidates=[0], fixed=[0])


@pytest.mark.parametrize("lengths", [[1], [0, 1, 2], [1, 7, 1000, 2**30]], ids=["hops", "zeros", "every scale"])
def test_searches_go_on_where_they_stopped(lengths, monkeypatch):
    monkeypatch.setattr("foci.spaces.center_search.EDGES_AT_ONCE", 50)
    rng = np.random.default_rng(0)
    ends = np.nonzero(rng.random((300, 300)) < 0.012)
    adjacency = csr_array((rng.choice(lengths, len(ends[0])) * 1.0, ends), shape=(300, 300))
    graph, centers = foci.Graph(adjacency, directed=True), rng.permutation(300)[:20]
    table = dijkstra(adjacency)[:, centers]
    labels, distances = graph.nearest(centers, 3)
    np.testing.assert_array_equal(distances, np.sort(table)[:, :3])
    np.testing.assert_array_equal(labels, np.where(distances < np.inf, np.argsort(table, kind="stable")[:, :3], -1))

    rows = np.arange(0, 300, 2)
    near, listed = graph.take(rows).neighbors(centers, distances[rows, 2]), np.full((150, 20), np.inf)
    listed[near.points, near.owners()] = near.values
    np.testing.assert_array_equal(listed, np.where(table <= distances[:, 2:], table, np.inf)[rows])


def test_labels_that_were_merged_are_not_taken_for_new_ones_where_paths_round():
    graph = foci.Graph.from_edges([0, 2, 1, 3], [2, 3, 3, 4], [0.1, 0.2, 0.3, 1])
    result = foci.cluster(graph, 2, "kcenter", init=[0], candidates=[0, 1], method=foci.Gonzalez())
    np.testing.assert_array_equal(result.predict(range(5)), result.labels)


@pytest.mark.parametrize("threads", [1, 2])
def test_searches_are_held_to_their_work(threads):
    graph, sites = foci.Graph(streets(40, False)), np.arange(0, 1600, 5)
    with using_threads(1):
        lists, work = graph.within(sites, 100, 10**6, np.inf)
    with using_threads(threads):
        assert np.array_equal(graph.within(sites, 100, 10**6, work)[0].points, lists.points)
        with pytest.raises(TooManyNeighbors):
            graph.within(sites, 100, 10**6, work - 1)
