"""Local searches on a k-means problem, or on smaller ones that stand in for it."""

import math
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Floats, Labels
from foci.methods.base import Run
from foci.methods.kmeans.cluster_means import centers_of
from foci.methods.kmeans.cost_model import (
    KMeansFeatures,
    features_of,
    grouping_work,
    hartigan_work,
    split_and_merge_work,
)
from foci.methods.kmeans.genetic_search import evolved
from foci.methods.kmeans.hartigan import HartiganState
from foci.methods.kmeans.micro_clusters import micro_clustered
from foci.methods.kmeans.parallel import run_independently
from foci.methods.kmeans.relocation import local_search
from foci.methods.kmeans.scaled_rows import ScaledRows
from foci.methods.kmeans.stages import GeneticSearch, ParallelSearches, Relocate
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
        self._is_evolved = False

    @property
    def points(self) -> Problem:
        return self.sample or self.problem

    @property
    def _smallest(self) -> Problem:
        return self.micro_clusters or self.points

    @property
    def _pass_work(self) -> float:
        """Over the smallest problem."""
        return len(self._smallest.space) * hartigan_work(self.features, self.tuning).visit

    def alone(self, stage: Relocate, run: Run) -> Findings:
        run.begin(stage)
        return self._search(self.sample, self.start, stage.work, run)

    def evolve(self, stage: GeneticSearch, run: Run) -> None:
        """Find a start for the next stage."""
        n_searches = stage.population * stage.generations
        if stage.work <= n_searches * self.tuning.least_genetic_passes * self._pass_work:
            return

        def improve(centers: Floats, own: Run) -> tuple[float, Floats]:
            centers = self._search(self._smallest, centers, stage.work / n_searches, own).centers
            return self._smallest.assign(centers).cost, centers

        run.begin(stage)
        self.start = evolved(improve, self.start, len(self.problem.fixed), stage, run)
        self._is_evolved = True

    def in_parallel(self, stage: ParallelSearches, run: Run) -> Findings:
        if self._is_evolved:
            work = self.tuning.share_after_genetic * stage.work
        elif self.micro_clusters:
            work = min(stage.work, (stage.most_passes * self._pass_work + stage.spare_work) * stage.effort)
        elif stage.fallback:
            return self.alone(stage.fallback, run)
        else:
            work = stage.work

        def search(number: int, own: Run) -> tuple[float, Findings] | None:
            if number == 0:
                return self._search_and_cost(self.micro_clusters, work, own)
            if own.budget.expired():
                return None
            return self._search_and_cost(self._coarser(work, own) or self.micro_clusters, work, own)

        run.begin(stage)
        outcomes = filter(None, run_independently(search, range(stage.count), run))
        return min(outcomes, key=lambda outcome: outcome[0])[1]

    def _coarser(self, work: float, run: Run) -> Problem | None:
        """Fewer micro-clusters than the first search has, if they are worth making."""
        tuning, finer = self.tuning, self._smallest
        per_center, further = tuning.coarse_micro_clusters
        count = per_center * finer.k + further
        affordable = work / grouping_work(features_of(finer), count, tuning)
        if tuning.least_coarse_saving * count <= len(finer.space) <= affordable:
            return micro_clustered(finer, count, run.rng, tuning)
        return None

    def _search_and_cost(self, micro_clusters: Problem | None, work: float, run: Run) -> tuple[float, Findings]:
        """Search on these, or else on `points`. Returns first what `points` cost; inf if there was no time to tell."""
        tuning, points = self.tuning, self.points
        share = tuning.micro_cluster_share if micro_clusters else tuning.paired_share
        found = self._search(micro_clusters or self.sample, self.start, share * work, run)
        if run.budget.expired():
            return math.inf, found
        assignment = filled_assignment(points, found.centers, run)
        if micro_clusters:
            iterate(points, assignment, run, tuning.ungrouping_steps)
            found = found._replace(centers=assignment.centers)
            visit = hartigan_work(self.features, tuning).visit
            can_repeat = work > tuning.least_passes_to_repeat * len(points.space) * visit
            if not self.sample and can_repeat and not run.budget.expired():
                found = self._search(None, found.centers, work / tuning.repeat_divisor, run)
                assignment = filled_assignment(points, found.centers, run)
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

        is_cheap_to_check = work > tuning.cheap_split_rounds * split_and_merge_work(self.features, tuning)
        is_thorough = work > tuning.thorough_passes * len(self.problem.space) * state.work_for.visit
        return Findings(
            centers_of(searched, labels),
            is_imprecise=state.is_imprecise,
            may_lack_clusters=is_cheap_to_check or (not is_thorough and state.separation > tuning.separation),
            saw_all=stand_in is None,
            stable_labels=labels if is_stable else None,
        )
