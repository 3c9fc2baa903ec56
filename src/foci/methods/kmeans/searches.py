"""Local searches on a k-means problem, or on smaller ones that stand in for it."""

import math
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Floats, Labels
from foci.methods.base import Run
from foci.methods.kmeans.cluster_means import centers_of
from foci.methods.kmeans.cost_model import KMeansFeatures, features_of, hartigan_work
from foci.methods.kmeans.hartigan import HartiganState
from foci.methods.kmeans.parallel import run_independently
from foci.methods.kmeans.relocation import local_search
from foci.methods.kmeans.scaled_rows import ScaledRows
from foci.methods.kmeans.stages import Relocate
from foci.methods.kmeans.tuning import KMeansTuning
from foci.methods.lloyd import iterate
from foci.methods.seeding import filled_assignment
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment


class Findings(NamedTuple):
    centers: Floats
    is_imprecise: bool
    """Whether float32 may have misled the search."""
    may_lack_clusters: bool
    """Whether to run split-and-merge afterwards."""
    saw_all: bool = False
    """Whether every point took part."""
    stable_labels: Labels | None = None
    """If so and no single move helps, the clusters whose means the centres are."""
    assignment: Assignment | None = None
    """Of all the points to the centres, if it is at hand."""


class Searches:
    """Earlier stages may set a `sample` of the points, and `micro_clusters` of that."""

    sample: Problem | None = None
    micro_clusters: Problem | None = None

    def __init__(self, problem: Problem, features: KMeansFeatures, start: Floats, tuning: KMeansTuning) -> None:
        self.problem = problem
        self.features = features
        self.start = start
        self.tuning = tuning

    @property
    def points(self) -> Problem:
        return self.sample or self.problem

    def relocate(self, stage: Relocate, run: Run) -> Findings:
        run.begin(stage)
        if stage.count == 1:
            return self._search_down_to_points(stage.work, run)

        def search(number: int, own: Run) -> tuple[float, Findings] | None:
            if number > 0 and own.budget.expired():
                return None
            return self._with_cost(self._search_down_to_points(stage.work, own), own)

        outcomes = filter(None, run_independently(search, range(stage.count), run))
        return min(outcomes, key=lambda outcome: outcome[0])[1]

    def _search_down_to_points(self, work: float, run: Run) -> Findings:
        """On the micro-clusters if there are any, and on `points` if they get enough passes."""
        if not self.micro_clusters:
            return self._search(self.sample, self.start, work, run)
        tuning = self.tuning
        work_on_points = (1 - tuning.micro_cluster_share) * work
        found = self._search(self.micro_clusters, self.start, work - work_on_points, run)
        pass_work = len(self.points.space) * hartigan_work(self.features, tuning).visit
        if work_on_points < tuning.least_passes_on_points * pass_work or run.budget.expired():
            return found
        return self._search(self.sample, found.centers, work_on_points, run)

    def _with_cost(self, found: Findings, run: Run) -> tuple[float, Findings]:
        """First what `points` cost; inf if there is no time to tell."""
        if run.budget.expired():
            return math.inf, found
        assignment = filled_assignment(self.points, found.centers, run)
        if self.micro_clusters and not found.saw_all:  # their borders are too rough to tell which search did better
            iterate(self.points, assignment, run, self.tuning.mending_steps)
            found = found._replace(centers=assignment.centers)
        if not self.sample:
            found = found._replace(assignment=assignment)
        return assignment.cost, found

    def _search(self, stand_in: Problem | None, start: Floats, work: float, run: Run) -> Findings:
        """One local search, on the `stand_in` or else on all the points."""
        tuning, searched = self.tuning, stand_in or self.problem
        features = features_of(stand_in) if stand_in else self.features
        rows = ScaledRows(searched.space, searched.weights, run.rng.permutation(len(searched.space)))
        state = HartiganState(rows, searched.k, searched.fixed, hartigan_work(features, tuning), tuning)
        if len(start) > len(searched.fixed):
            state.adopt(searched.assign(start).labels[rows.order])
        is_stable = local_search(state, work, run)
        labels = np.empty(len(rows), np.int32)
        labels[rows.order] = state.labels
        # Noise is a large part of every distance between sparse rows, so their clusters never lie as far apart.
        separation = tuning.plain_separation if rows.is_dense else tuning.sparse_separation
        return Findings(
            centers_of(searched, labels),
            is_imprecise=state.is_imprecise,
            may_lack_clusters=state.separation > separation,
            saw_all=stand_in is None,
            stable_labels=labels if is_stable else None,
        )
