"""The best centre of each cluster: a mean, median or ball's centre if free, else the site that serves it cheapest."""

from collections.abc import Callable

import numpy as np

from foci._support.arrays import Centers, Floats, Ints, Labels, members_of
from foci.methods.base import Run
from foci.methods.centers.clusters import ChosenClusters
from foci.methods.centers.medoids import contending_costs, rival_sites, shortlist, sites_nearby
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment
from foci.spaces.tiled.means import MeanAssignment, means_of

Recenter = Callable[[Assignment], Centers]

# The net pull, as a share of its cluster's weight, at which a geometric median is good enough.
_ROUGH = 1e-3  # while points still change clusters
_FINE = 1e-9
_LEAST_GAIN = 1e-12  # of a cluster's cost; less is rounding, and moves no medoid


def recentering(problem: Problem, run: Run, sample: int | None = None) -> Recenter:
    """A function from an assignment to new centres. With `sample`, medoids are sought in linear time, not exactly."""
    if problem.is_free:
        return _means if problem.objective.name == "kmeans" else _FreeRecentering(problem, run)
    settled: dict[int, Ints] = {}  # for a centre's site, the members for which it was the best

    def medoids(assignment: Assignment) -> Centers:
        centers = assignment.centers.copy()
        distances = assignment.distances
        is_open = np.zeros(problem.space.n_sites, bool)
        is_open[centers] = True
        with run.budget.interruptible():
            rivals = sites_nearby(problem, assignment) if sample else rival_sites(problem, assignment)
            for cluster, members in enumerate(assignment.members()):
                site = int(centers[cluster])
                if cluster < len(problem.fixed) or not len(members) or np.array_equal(settled.get(site, ()), members):
                    continue
                sites = rivals(cluster, members)
                sites = sites[~is_open[sites]]
                if sample and problem.objective.is_sum:
                    sites = shortlist(problem, members, sites, sample, run.rng)
                totals = contending_costs(problem, members, sites)
                current = problem.objective.total(problem.objective.costs(distances[members], problem.weights[members]))
                if len(sites) and totals.min() < current * (1 - _LEAST_GAIN):
                    is_open[site] = False
                    settled.pop(site, None)
                    centers[cluster] = site = int(sites[totals.argmin()])
                    is_open[site] = True
                settled[site] = members
        return centers

    return medoids


def best_centers(problem: Problem, labels: Labels, k: int) -> Centers:
    """The best centre for each of k given clusters, among all the candidates."""
    sizes = np.bincount(labels, minlength=k)
    if not sizes.all():
        raise ValueError(f"All the rows of cluster {sizes.argmin()} have weight 0, so it has no centre.")
    clusters = members_of(labels, k)
    if problem.is_free:
        first_points = problem.centers_at(problem.sites[[members[0] for members in clusters]])
        if problem.objective.name == "kmeans":
            return means_of(problem.space, problem.weights, labels, first_points)
        return _rule_for(problem)(ChosenClusters(problem, labels, sizes > 0), first_points, _FINE)
    return problem.sites[[contending_costs(problem, members, problem.sites).argmin() for members in clusters]]


def _means(assignment: Assignment) -> Centers:
    assert isinstance(assignment, MeanAssignment)
    return assignment.means()


def _rule_for(problem: Problem) -> Callable[[ChosenClusters, Floats, float], Floats]:
    from foci.methods.centers import balls, medians

    is_euclidean = problem.space.metric == "euclidean"
    if problem.objective.is_sum:
        return medians.geometric_medians if is_euclidean else medians.coordinate_medians
    return balls.ball_centers if is_euclidean else balls.midranges


class _FreeRecentering:
    """Recentres only the clusters that have gained or lost a point, or whose centre someone else has moved."""

    def __init__(self, problem: Problem, run: Run) -> None:
        self.problem = problem
        self.budget = run.budget
        self.rule = _rule_for(problem)
        self.is_iterative = problem.objective.is_sum and problem.space.metric == "euclidean"
        self.centers: Centers = np.empty(0)
        self.labels = np.empty(0, np.int32)
        self.is_rough = np.empty(0, bool)
        """For each centre, whether it is yet to be found finely."""

    def __call__(self, assignment: Assignment) -> Centers:
        labels, centers = assignment.labels.copy(), assignment.centers.copy()
        precision = _ROUGH
        if centers.shape == self.centers.shape:
            is_due = (centers != self.centers).any(axis=1)
            moved = np.flatnonzero(labels != self.labels)
            is_due[labels[moved]] = is_due[self.labels[moved]] = True
            if not is_due.any():
                is_due = self.is_rough
                precision = _FINE
            self.is_rough = (self.is_rough | is_due) & (self.is_iterative and precision == _ROUGH)
        else:
            is_due = np.ones(len(centers), bool)
            self.is_rough = np.full(len(centers), self.is_iterative)
        is_due &= assignment.sizes > 0
        is_due[: len(self.problem.fixed)] = False
        with self.budget.interruptible():
            if is_due.any():
                centers[is_due] = self.rule(ChosenClusters(self.problem, labels, is_due), centers[is_due], precision)
        self.labels, self.centers = labels, centers.copy()
        return centers
