"""The default for k-means with free centres: search on the points or on fewer, then finish on all of them.

The answer never costs more than the caller's start. No factor is guaranteed.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from foci._support.arrays import Floats
from foci.methods.base import Run, Solution
from foci.methods.kmeans.cost_model import KMeansFeatures, features_of
from foci.methods.kmeans.micro_clusters import micro_clustered
from foci.methods.kmeans.plan import plan, plan_for_region
from foci.methods.kmeans.regions import by_regions
from foci.methods.kmeans.searches import Findings, Searches
from foci.methods.kmeans.splitting import split_and_merge
from foci.methods.kmeans.stages import (
    LloydFallback,
    MicroClusters,
    PlainLloyd,
    Regions,
    Relocate,
    SplitAndMerge,
    UniformSample,
)
from foci.methods.kmeans.tuning import KMEANS_TUNING, KMeansTuning
from foci.methods.lloyd import LloydIterations, iterate
from foci.methods.outlying import OfferOutlyingPoints
from foci.methods.plan import Plan
from foci.methods.sampling import Coreset, coreset, sampled
from foci.methods.seeding import filled_assignment, keep_start_if_better, seeded
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment


def default_means(
    problem: Problem, start: Floats, run: Run, effort: float, tuning: KMeansTuning = KMEANS_TUNING
) -> Solution:
    features = features_of(problem, len(start))
    stages = plan(features, effort, tuning)
    runner = _KMeansRunner(problem, features, start, run, tuning)
    runner.follow(stages)
    return Solution(runner.assignment, "done")


class _KMeansRunner:
    """Runs the stages of a plan, and holds what each hands to the next."""

    found: Findings

    def __init__(
        self, problem: Problem, features: KMeansFeatures, start: Floats, run: Run, tuning: KMeansTuning
    ) -> None:
        self.problem = problem
        self.start = start
        self.run = run
        self.tuning = tuning
        self.searches = Searches(problem, features, start, tuning)
        self.is_rearranged = False

    @cached_property
    def assignment(self) -> Assignment:
        """Of all the points. The first stage after the search makes it, and the others improve it."""
        return self.found.assignment or filled_assignment(self.problem, self.found.centers, self.run)

    def follow(self, stages: Plan) -> None:
        problem, searches, run = self.problem, self.searches, self.run
        for stage in stages:
            match stage:
                case UniformSample(size):
                    run.begin(stage)
                    searches.sample = sampled(problem, problem.weights, size, run.rng)
                case Coreset(size):
                    run.begin(stage)
                    searches.sample = coreset(problem, None, size, run.rng)
                case MicroClusters(count):
                    run.begin(stage)
                    with run.budget.interruptible():
                        searches.micro_clusters = micro_clustered(searches.points, count, run.rng, self.tuning)
                case Relocate():
                    self.found = searches.relocate(stage, run)
                case Regions():
                    self.found = self._search_by_regions(stage)
                case SplitAndMerge():
                    self._split_and_merge(stage)
                case OfferOutlyingPoints():
                    self.is_rearranged |= stage.improve(problem, self.assignment, run)
                case LloydIterations():
                    self._refine(stage)
                case PlainLloyd():
                    self.assignment = self._by_lloyd(stage)
                case LloydFallback():
                    self._fall_back(stage)
                case _:
                    raise TypeError(f"{stage!r} is not a stage of k-means.")

    def _search_by_regions(self, stage: Regions) -> Findings:
        self.run.begin(stage)
        imprecise: list[bool] = []
        lacking: list[bool] = []

        def search_region(region: Problem, start: Floats, run: Run) -> Floats:
            features = features_of(region, len(start))
            unnoted = Run(run.rng, run.budget)
            runner = _KMeansRunner(region, features, start, unnoted, self.tuning)
            runner.follow(plan_for_region(features, stage.effort, self.problem.k, self.tuning))
            imprecise.append(runner.found.is_imprecise)
            lacking.append(runner.found.may_lack_clusters)
            return runner.found.centers

        centers = by_regions(self.searches.points, self.start, stage.rounds, search_region, self.run, self.tuning)
        half = len(imprecise) / 2  # of the regions
        return Findings(centers, is_imprecise=sum(imprecise) > half, may_lack_clusters=sum(lacking) > half)

    def _split_and_merge(self, stage: SplitAndMerge) -> None:
        if self.found.may_lack_clusters:
            self.run.begin(stage)
            self.is_rearranged = split_and_merge(self.problem, self.assignment, self.run, self.tuning)

    def _refine(self, stage: LloydIterations) -> None:
        """A search that saw every point leaves Lloyd's method little to do, unless float32 gave other labels."""
        found, assignment = self.found, self.assignment
        # After micro-clusters, the points may have got too few passes to settle.
        is_unsettled = self.searches.micro_clusters is not None and found.stable_labels is None
        if self.is_rearranged:  # new centres lie on points, so even the lowest effort must move them once
            replace(stage, max_iter=max(stage.max_iter, 1)).refine(self.problem, assignment, self.run)
        elif stage.max_iter and (is_unsettled or not found.saw_all):
            stage.refine(self.problem, assignment, self.run)
        elif found.stable_labels is not None and not np.array_equal(assignment.labels, found.stable_labels):
            LloydIterations().refine(self.problem, assignment, self.run)

    def _fall_back(self, stage: LloydFallback) -> None:
        found = self.assignment
        is_start_better = keep_start_if_better(self.problem, self.start, found, may_be_partial=True) is not found
        if is_start_better or (self.found.is_imprecise and found.cost > 0):
            by_lloyd = self._by_lloyd(stage)
            if by_lloyd.cost < found.cost:
                self.assignment = by_lloyd

    def _by_lloyd(self, stage: PlainLloyd | LloydFallback) -> Assignment:
        self.run.begin(stage)
        assignment = seeded(self.problem, self.start, self.run)
        iterate(self.problem, assignment, self.run, tol=stage.tol)
        return assignment
