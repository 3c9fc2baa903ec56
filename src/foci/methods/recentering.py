"""The best centre of each cluster: its mean if centres are free, else the site that serves it at least cost."""

from collections.abc import Callable

import numpy as np

from foci.arrays import Centers, Floats, Ints, Labels
from foci.methods.base import Run
from foci.problem import Problem
from foci.spaces.assignment import Assignment
from foci.spaces.means import MeanAssignment, means_of

Recenter = Callable[[Assignment], Centers]

_BLOCK = 1 << 19  # distances held at once


def recentering(problem: Problem, run: Run, sample: int | None = None) -> Recenter:
    """A function from an assignment to new centres. With `sample`, medoids are sought in linear time, not exactly."""
    if problem.is_free:
        return _means
    settled: dict[int, Ints] = {}

    def medoids(assignment: Assignment) -> Centers:
        centers, distances = assignment.centers.copy(), assignment.distances
        is_open = np.zeros(problem.space.n_sites, bool)
        is_open[centers] = True
        with run.budget.interruptible():
            for cluster, members in enumerate(assignment.members()):
                site = int(centers[cluster])
                if cluster < len(problem.fixed) or not len(members) or np.array_equal(settled.get(site, ()), members):
                    continue
                sites = sites_for_cluster(problem, members)
                sites = sites[~is_open[sites]]
                if sample:
                    sites = _shortlist(problem, members, sites, sample, run.rng)
                totals = cluster_costs(problem, members, sites)
                current = problem.objective.total(problem.objective.costs(distances[members], problem.weights[members]))
                if len(sites) and totals.min() < current * (1 - 1e-12):
                    centers[cluster] = sites[totals.argmin()]
                    is_open[site], is_open[centers[cluster]] = False, True
                settled[int(centers[cluster])] = members
                settled.pop(site if site != centers[cluster] else -1, None)
        return centers

    return medoids


def best_centers(problem: Problem, labels: Labels, k: int) -> Centers:
    """The best centre for each of k given clusters, among all the candidates."""
    sizes = np.bincount(labels, minlength=k)
    if not sizes.all():
        raise ValueError(f"All the rows of cluster {sizes.argmin()} have weight 0, so it has no centre.")
    clusters = np.split(np.argsort(labels, kind="stable"), np.cumsum(sizes)[:-1])
    if problem.is_free:
        first_points = problem.centers_at(problem.sites[[members[0] for members in clusters]])
        return means_of(problem.space, problem.weights, labels, first_points)
    return problem.sites[[cluster_costs(problem, members, problem.sites).argmin() for members in clusters]]


def _means(assignment: Assignment) -> Centers:
    assert isinstance(assignment, MeanAssignment)
    return assignment.means()


def sites_for_cluster(problem: Problem, members: Ints) -> Ints:
    """Where a cluster's centre is sought: on its own points if those are the candidates, else on every candidate."""
    own = problem.space.own_sites
    return (
        own[members]
        if own is not None and problem.points_are_candidates and len(problem.sites) <= len(own)
        else problem.sites
    )


def cluster_costs(problem: Problem, members: Ints, sites: Ints, weights: Floats | None = None) -> Floats:
    """What these points would cost if all were served from each of the sites."""
    objective, totals = problem.objective, np.empty(len(sites))
    weights, width = problem.weights[members] if weights is None else weights, max(16, _BLOCK // len(members))
    for start in range(0, len(sites), width):
        block = problem.space.distances(sites[start : start + width], members)
        if objective.is_sum:
            totals[start : start + width] = np.einsum(
                "i,ij->j", weights, block * block if objective.power == 2 else block
            )
        else:
            totals[start : start + width] = block.max(axis=0)
    return totals


def _shortlist(problem: Problem, members: Ints, sites: Ints, sample: int, rng: np.random.Generator) -> Ints:
    """Judge all sites on the same few points, keep the best quarter, and repeat with four times the points.

    This is correlated sequential halving (Baharav and Tse, 2019).
    """
    weights = problem.weights[members]
    # Sorting by exponential clocks draws by weight without replacement.
    judges = np.argsort(rng.exponential(size=len(members)) / weights)
    totals, seen = np.zeros(len(sites)), 0
    while sample < len(members) and len(sites) > 4:
        fresh = judges[seen:sample]
        totals += cluster_costs(problem, members[fresh], sites, np.maximum(weights[fresh], weights.sum() / sample))
        best = np.argsort(totals, kind="stable")[: max(4, len(sites) // 4)]
        sites, totals, seen, sample = sites[best], totals[best] / 4, sample, 4 * sample  # a judge now stands for fewer
    return sites
