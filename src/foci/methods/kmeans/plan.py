"""Which stages the default k-means runs, and how large they are.

Few points are searched directly. Many are first reduced to a coreset, and that to micro-clusters. Many centres in many
dimensions are searched region by region. Every plan finishes on all the points.
"""

import math

from foci.methods.kmeans.cost_model import KMeansFeatures, grouping_work, hartigan_work
from foci.methods.kmeans.stages import (
    GeneticSearch,
    LloydFallback,
    MicroClusters,
    ParallelSearches,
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
        return (PlainLloyd(tuning.plain_lloyd_tol),)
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
    return (*_coreset(features, size, tuning), Relocate(effort * _search_work(features, tuning)))


def _search_of_all_centers(features: KMeansFeatures, effort: float, tuning: KMeansTuning) -> Plan:
    work = effort * _search_work(features, tuning)
    stages = _coreset_and_micro_clusters(features, work, effort, tuning)
    if effort >= tuning.least_genetic_effort:
        stages += (GeneticSearch(tuning.population, tuning.generations, work),)

    lone_search = None
    if features.is_binary and not any(isinstance(stage, Coreset) for stage in stages):
        lone_search = Relocate(work)
    elif features.is_binary or features.n_points < tuning.least_paired_points or work < tuning.least_paired_work:
        lone_search = Relocate(tuning.lone_share * work)
    if lone_search and not any(isinstance(stage, MicroClusters | GeneticSearch) for stage in stages):
        return (*stages, lone_search)

    k = features.k
    is_easy = k <= tuning.most_easy_centers or k * features.entries_per_row <= tuning.most_easy_entries
    searches = ParallelSearches(
        count=1 if is_easy else 2,
        work=work,
        most_passes=tuning.micro_cluster_passes * k,
        spare_work=tuning.spare_work_per_point * max(features.n_points - tuning.points_without_spare_work, 0),
        effort=effort,
        fallback=lone_search,
    )
    return (*stages, searches)


def _search_work(features: KMeansFeatures, tuning: KMeansTuning) -> float:
    """At an effort of 1. It is more passes over few points than over many, where a coreset makes up for it."""
    n, k = features.n_points, features.k
    visit = hartigan_work(features, tuning).visit
    if features.is_binary:
        least, root_of_bits, most = tuning.binary_passes
        passes = min(least + math.sqrt(n * features.entries_per_row) / root_of_bits, most)
        passes_if_small = tuning.small_binary_passes * min((tuning.small_binary_points / n) ** 2, 1)
        return tuning.binary_base_work + n * visit * max(passes, passes_if_small)
    per_visit, per_center = tuning.narrow_visit
    slowdown = max(1, visit / (per_visit + per_center * k))
    for_width = min(slowdown, tuning.most_width_bonus) * slowdown**tuning.width_power
    per_point, per_root = tuning.work_per_center
    return tuning.base_work + (k + tuning.extra_centers) * (per_point * n + per_root * math.sqrt(n)) * for_width


def _coreset_and_micro_clusters(features: KMeansFeatures, work: float, effort: float, tuning: KMeansTuning) -> Plan:
    """Each only if it is worth making."""
    visit = hartigan_work(features, tuning).visit
    low_effort, high_effort = min(effort, 1), max(effort, 1)
    per_center, further = tuning.micro_clusters
    count = int((per_center * features.k + further) * high_effort**tuning.micro_clusters_power)

    least_each, wanted_each = tuning.points_per_micro_cluster
    wanted = max(wanted_each * count, tuning.least_grouped_coreset) * math.sqrt(low_effort)
    share = tuning.binary_grouping_share if features.is_binary else tuning.grouping_share
    affordable = (share * work + tuning.spare_grouping_work * low_effort) / grouping_work(features, count, tuning)
    size = int(min(features.n_points, wanted, affordable))

    only_polishes = features.n_start > features.n_fixed and effort < 1
    is_brief = features.n_points * visit * low_effort**2 < tuning.least_pass_for_grouping
    if size < least_each * count or only_polishes or is_brief:
        visits = work / visit / math.sqrt(high_effort)
        return _coreset(features, _coreset_size(features, visits, tuning), tuning)
    return (*_coreset(features, size, tuning), MicroClusters(count))


def _coreset_size(features: KMeansFeatures, visits: float, tuning: KMeansTuning) -> int:
    """For a search that can afford so many `visits`."""
    passes = tuning.dense_coreset_passes if features.is_dense else tuning.sparse_coreset_passes
    wanted = min(tuning.wanted_points_per_center * features.k, visits / tuning.least_coreset_passes)
    size = min(max(visits / passes, wanted), tuning.most_coreset_entries / (1 + features.entries_per_row))
    least, least_per_center = tuning.least_coreset
    return int(max(size, least, least_per_center * features.k))


def _coreset(features: KMeansFeatures, size: int, tuning: KMeansTuning) -> Plan:
    pass_work = features.n_points * hartigan_work(features, tuning).visit
    if features.n_points > tuning.least_sample_saving * size and pass_work > tuning.least_pass_for_coreset:
        return (Coreset(size),)
    return ()


def _suits_regions(features: KMeansFeatures, tuning: KMeansTuning) -> bool:
    has_many_centers = features.k > tuning.least_regions * tuning.centers_per_region
    return has_many_centers and hartigan_work(features, tuning).visit > tuning.least_visit_for_regions


def _sample_for_regions(features: KMeansFeatures, effort: float, tuning: KMeansTuning) -> Plan:
    least, usual = tuning.region_points_per_center
    size = int(features.k * max(usual * math.sqrt(effort), least))
    if features.n_points > tuning.least_region_sample_saving * size:
        return (UniformSample(size),)
    return ()


def _regions(features: KMeansFeatures, effort: float, tuning: KMeansTuning) -> Regions:
    base, per_effort = tuning.region_rounds
    rounds = int(math.log2(base + per_effort * effort))
    if features.n_start:  # given centres are searched only in the rounds
        rounds = max(rounds, 1)
    return Regions(rounds, effort / (1 + rounds))


def _finish(features: KMeansFeatures, effort: float, tuning: KMeansTuning) -> Plan:
    max_iter = int(tuning.lloyd_iterations * effort**tuning.lloyd_iterations_power)
    refine = LloydIterations(max_iter, tuning.lloyd_tol / effort)
    stages = (OfferOutlyingPoints(), refine, LloydFallback(tuning.plain_lloyd_tol))
    if features.k > 2:  # it takes two clusters to merge, and a third to split
        return (SplitAndMerge(), *stages)
    return stages
