"""Which stages the default k-means runs, and how large they are.

Few points are searched directly. Many are first reduced to a coreset, and that to micro-clusters. Many centres in many
dimensions are searched region by region. Every plan finishes on all the points.
"""

import math

from foci.methods.kmeans.cost_model import KMeansFeatures, grouping_work, hartigan_work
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
from foci.methods.lloyd import LloydIterations
from foci.methods.outlying import OfferOutlyingPoints
from foci.methods.plan import Plan
from foci.methods.sampling import Coreset


def plan(features: KMeansFeatures, effort: float, tuning: KMeansTuning = KMEANS_TUNING) -> Plan:
    if features.k in (1, features.n_fixed):
        return (PlainLloyd(tuning.lloyd_tol),)
    if _suits_regions(features, tuning):
        search = (*_sample_for_regions(features, effort, tuning), _regions(features, effort, tuning))
    else:
        search = _search_of_all_centers(features, effort, tuning)
    return (*search, *_finish(features, effort, tuning))


def plan_for_region(features: KMeansFeatures, effort: float, k_of_whole: int, tuning: KMeansTuning) -> Plan:
    """A region that is still large is divided again. Any other is searched on as many points as may be copied."""
    if _suits_regions(features, tuning) and features.k < k_of_whole / 2:
        return (_regions(features, effort, tuning),)
    size = _coreset_size(features, math.inf, tuning)
    return (*_coreset(features, size, tuning), Relocate(_search_work(features, effort, tuning)))


def _search_of_all_centers(features: KMeansFeatures, effort: float, tuning: KMeansTuning) -> Plan:
    work = _search_work(features, effort, tuning)
    stages = _coreset_and_micro_clusters(features, work, effort, tuning)
    count = 2 if work >= tuning.least_paired_work else 1
    return (*stages, Relocate(work, count))


def _search_work(features: KMeansFeatures, effort: float, tuning: KMeansTuning) -> float:
    """It is more passes over few points than over many, where a smaller problem makes up for it."""
    n = features.n_points
    if features.is_dense:
        per_center = tuning.center_work + tuning.center_work_per_column * features.width
        work = per_center * features.k * math.sqrt(n)
    else:  # sparse rows are seldom worth grouping, so they need whole passes
        passes = tuning.most_sparse_passes * math.sqrt(min(tuning.few_sparse_points / n, 1))
        work = max(passes, tuning.least_sparse_passes) * n * hartigan_work(features, tuning).visit
    return effort * (tuning.base_work + work)


def _coreset_and_micro_clusters(features: KMeansFeatures, work: float, effort: float, tuning: KMeansTuning) -> Plan:
    """Each only if it is worth making. Grouping may take as much work as a search."""
    usual_count = tuning.micro_clusters_per_center * features.k + tuning.further_micro_clusters
    count = int(usual_count * math.sqrt(max(effort, 1)))
    affordable = work / grouping_work(features, count, tuning)
    size = int(min(features.n_points, tuning.points_per_micro_cluster * count, affordable))

    saving = size * features.entries_per_row / (count * features.width)  # micro-clusters are dense
    only_polishes = features.n_start > features.n_fixed and effort < 1
    is_brief = work < tuning.least_grouped_work
    if saving < tuning.least_grouping_saving or is_brief or only_polishes:
        return _coreset(features, _coreset_size(features, work, tuning), tuning)
    return (*_coreset(features, size, tuning), MicroClusters(count))


def _coreset_size(features: KMeansFeatures, work: float, tuning: KMeansTuning) -> int:
    """As many points as this work visits once. The local search begins on fewer, if that is better."""
    affordable = work / hartigan_work(features, tuning).visit
    copyable = tuning.most_coreset_entries / (1 + features.entries_per_row)
    return int(max(min(affordable, copyable), tuning.least_points_per_center * features.k))


def _coreset(features: KMeansFeatures, size: int, tuning: KMeansTuning) -> Plan:
    if features.n_points > tuning.least_sample_saving * size:
        return (Coreset(size),)
    return ()


def _suits_regions(features: KMeansFeatures, tuning: KMeansTuning) -> bool:
    has_many_centers = features.k > tuning.least_regions * tuning.centers_per_region
    return has_many_centers and hartigan_work(features, tuning).visit > tuning.least_visit_for_regions


def _sample_for_regions(features: KMeansFeatures, effort: float, tuning: KMeansTuning) -> Plan:
    per_center = max(tuning.region_points_per_center * math.sqrt(effort), tuning.least_points_per_center)
    size = int(features.k * per_center)
    if features.n_points > tuning.least_sample_saving * size:
        return (UniformSample(size),)
    return ()


def _regions(features: KMeansFeatures, effort: float, tuning: KMeansTuning) -> Regions:
    rounds = int(tuning.region_rounds * math.sqrt(effort))
    if features.n_start:  # given centres are searched only in the rounds
        rounds = max(rounds, 1)
    effort_each = min(effort, math.sqrt(effort))  # so that the work of all rounds grows as the effort
    return Regions(rounds, effort_each)


def _finish(features: KMeansFeatures, effort: float, tuning: KMeansTuning) -> Plan:
    refine = LloydIterations(int(tuning.lloyd_iterations * effort), tuning.lloyd_tol / effort)
    stages = (OfferOutlyingPoints(), refine, LloydFallback(tuning.lloyd_tol))
    if features.k > 2:  # it takes two clusters to merge, and a third to split
        return (SplitAndMerge(), *stages)
    return stages
