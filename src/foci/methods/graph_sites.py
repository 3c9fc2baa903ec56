"""What an even sample of a graph's nodes misses: its hubs, and clusters that are far smaller than the rest."""

import numpy as np

from foci._support.arrays import Ints, first_of_each, is_among, ranks_within
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment
from foci.spaces.graph import Graph
from foci.spaces.path_trees import tree_medians

_LOPSIDED = 3  # times the mean size: with the typical point in a larger cluster, the sizes count as uneven


def hubs(problem: Problem, count: int) -> Ints:
    """The `count` candidates with the most edges in, and as many with the most weight one edge away, best first.

    A hub can be a far better centre than any node beside it. Only a graph has any, and a regular one has none.
    """
    graph = problem.space
    if not isinstance(graph, Graph):
        return problem.sites[:0]
    sites = _candidates_among(problem, graph.hubs)
    if len(graph) == graph.n_sites and not np.ptp(problem.weights):
        return sites[:count]
    ascending = np.sort(sites)
    by_weight = ascending[np.argsort(-graph.adjacent_weights(problem.weights)[ascending], kind="stable")]
    return first_of_each(np.concatenate([sites[:count], by_weight[:count]]))


def _candidates_among(problem: Problem, nodes: Ints) -> Ints:
    return nodes[is_among(nodes, problem.sites, problem.space.n_sites)]


def on_highest_degrees(problem: Problem) -> Assignment:
    """The assignment to the fixed centres and the candidates with the most edges in."""
    assert isinstance(problem.space, Graph)
    highest = _candidates_among(problem, problem.space.nodes_by_degree)[: problem.k]
    return problem.assign(first_of_each(np.concatenate([problem.fixed, highest]))[: problem.k])


def crossroads_of_each_cluster(problem: Problem, assignment: Assignment) -> Ints:
    """In each cluster its largest hub, and the node that most of its paths pass, which may have few edges."""
    assert isinstance(problem.space, Graph)
    ranked = _candidates_among(problem, problem.space.hubs)
    largest = ranked[np.unique(assignment.clusters_at(ranked), return_index=True)[1]]
    medians = tree_medians(problem.space, assignment.centers, problem.weights)
    return np.union1d(largest, _candidates_among(problem, medians))


def effective_count(assignment: Assignment) -> int:
    """How many clusters of equal size would make a graph's searches go as far as these do.

    That is their number, unless many centres serve few points, as on small islands.
    """
    k = len(assignment)
    if not assignment.space.measures_by_search:
        return k
    sizes = assignment.sizes.astype(np.float64)
    if not sizes.any():
        return k
    count = round(sizes.sum() ** 2 / np.sum(sizes**2))
    return count if _LOPSIDED * count < k else k


def sites_of_each_cluster(problem: Problem, centers: Ints, each: int, rng: np.random.Generator) -> Ints:
    """The centres that are candidates, and `each` random candidates from the cluster of every centre, ascending."""
    sites = rng.permutation(problem.sites)
    clusters = problem.space.with_points_at(sites[:0], sites).labels(centers) + 1  # cluster 0 reaches no centre
    return np.union1d(sites[ranks_within(clusters, len(centers) + 1) < each], centers[len(problem.fixed) :])
