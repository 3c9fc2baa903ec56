"""The plan of the default k-median: which stages run, and at what sizes."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from foci._support.text import counted
from foci.methods.graph_sites import effective_count
from foci.methods.kmedian.tuning import KMedianTuning
from foci.methods.lloyd import LloydIterations
from foci.methods.outlying import OfferOutlyingPoints
from foci.methods.plan import Plan, Stage, Step
from foci.methods.sampling import Coreset
from foci.methods.seeding import SEEDING, is_worth_a_coreset
from foci.methods.swap.search import SwapUntilStable
from foci.methods.swap.single import DEPTH
from foci.methods.weightless import weightless_share
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment
from foci.spaces.base import Space
from foci.spaces.metrics import METRICS
from foci.spaces.tiled.space import TiledSpace
from foci.spaces.tiled.tables import DenseTable


class KMedianFeatures(NamedTuple):
    """All that a plan depends on. The fields that end in `work` are the space's cost model."""

    n_points: int
    n_sites: int
    n_candidates: int
    k: int
    n_fixed: int
    is_free: bool
    weightless_share: float
    measures_by_search: bool
    pair_work: float
    listing_work: float
    scoring_work: float
    has_means: bool = False
    """Whether the rows are dense and the distance Euclidean, if only between unit vectors."""

    @classmethod
    def of(cls, problem: Problem, seeds: Assignment | None = None) -> "KMedianFeatures":
        """On a graph, the clusters of the `seeds` show how far a search from a site goes."""
        space = problem.space
        n_clusters = problem.k if seeds is None else effective_count(seeds)
        return cls(
            n_points=len(space),
            n_sites=space.n_sites,
            n_candidates=len(problem.sites),
            k=problem.k,
            n_fixed=len(problem.fixed),
            is_free=problem.is_free,
            weightless_share=weightless_share(problem),
            measures_by_search=space.measures_by_search,
            pair_work=space.pair_work,
            listing_work=space.listing_work(n_clusters),
            scoring_work=space.scoring_work(n_clusters),
            has_means=_has_means(space),
        )


def _has_means(space: Space) -> bool:
    is_dense = isinstance(space, TiledSpace) and isinstance(space.table, DenseTable)
    return is_dense and METRICS[space.metric].is_euclidean_inside


TABULATE = Step("make a table of the distances from every point to every site")
"""The table is a new problem, which gets a plan of its own."""
OFFER_HUBS = Step("offer the graph's hubs as centres")


@dataclass(frozen=True)
class MergeIntoLandmarks(Stage):
    count: int

    def __str__(self) -> str:
        return f"merge the points into about {self.count:,} landmarks"


@dataclass(frozen=True)
class SampleCandidates(Stage):
    count: int

    def __str__(self) -> str:
        return f"sample about {self.count:,} of the candidates"


@dataclass(frozen=True)
class ChooseCentralSites(Stage):
    """As many sites again are drawn at random."""

    n_groups: int
    sites_per_group: int

    def __str__(self) -> str:
        return f"keep the candidates in the middle of about {self.n_groups:,} groups of points, and some others"


@dataclass(frozen=True)
class RelaxAndAnneal(Stage):
    effort: float

    def __str__(self) -> str:
        return "improve the centres by Lagrangian relaxation and simulated annealing"


@dataclass(frozen=True)
class SwapNearby(Stage):
    rounds: int
    sites_per_center: int
    only_weightless: bool = False

    def __str__(self) -> str:
        sites = "sites of weight 0" if self.only_weightless else "sites"
        return f"swap each centre for {sites} near it, for at most {counted(self.rounds, 'round')}"


@dataclass(frozen=True)
class Validate(Stage):
    size: int

    def __str__(self) -> str:
        return "choose among the best sites on a larger validation sample"


@dataclass(frozen=True)
class SwapWithCentralSites(Stage):
    rounds: int
    sites_each: int
    sample_size: int
    """The points that judge a swap."""

    def __str__(self) -> str:
        return f"swap centres for sites in the middle of the clusters, for at most {counted(self.rounds, 'round')}"


@dataclass(frozen=True)
class SwapWithSome(Stage):
    count: int

    def __str__(self) -> str:
        return f"swap centres for {self.count:,} of the candidates, until none of those helps"


@dataclass(frozen=True)
class AssignAllPoints(Stage):
    depth: int

    def __str__(self) -> str:
        return "return to all the points and candidates"


@dataclass(frozen=True)
class RestartSwaps(Stage):
    count: int

    def __str__(self) -> str:
        return "repeat from new seeds, and keep the best"


def plan(features: KMedianFeatures, effort: float, tuning: KMedianTuning) -> Plan:
    if features.is_free:
        return _plan_for_free_centers(features, effort, tuning)
    pass_work = features.n_candidates * features.listing_work
    allowed_work = tuning.pass_work * effort
    if _is_worth_a_table(features, min(pass_work, allowed_work), tuning):
        return (TABULATE,)
    if pass_work <= allowed_work or features.n_candidates <= tuning.few_sites_per_center * features.k:
        return SEEDING, RelaxAndAnneal(effort * search_boost(features, tuning)), SwapUntilStable(1)
    smaller_plan = _plan_on_landmarks if features.measures_by_search else _plan_on_a_coreset
    stages = smaller_plan(features, effort, tuning)
    # The closing pass fades out as the input grows, so that neither cost nor time jumps where it stops being whole.
    share = (allowed_work / pass_work) ** 2
    if share >= tuning.least_closing_share:
        return *stages, SwapWithSome(math.ceil(share * features.n_candidates))
    return stages


def _is_worth_a_table(features: KMedianFeatures, most_work: float, tuning: KMedianTuning) -> bool:
    """On a graph with few points, one search from each of them is less work than a pass over the sites."""
    size = features.n_points * features.n_sites
    has_few_points = features.measures_by_search and features.n_points < features.n_candidates
    return has_few_points and size <= tuning.largest_table and size * features.pair_work < most_work


def search_boost(features: KMedianFeatures, tuning: KMedianTuning) -> float:
    """The multiple of the caller's effort that the Lagrangian search gets. It is largest where few would notice."""
    return max(_large_input_boost(features, tuning), _small_input_boost(features.n_points, tuning))


def _large_input_boost(features: KMedianFeatures, tuning: KMedianTuning) -> float:
    """The closing pass over all pairs takes quadratic time, and hides a longer search unless distances cost much."""
    most = tuning.most_boost
    if not features.measures_by_search:
        cheapness = tuning.plain_scoring_work * features.n_points / features.scoring_work
        most = min(max(cheapness, tuning.least_large_boost), most)
    return min((features.n_points / tuning.large_points) ** 2, most)


def _small_input_boost(n_points: int, tuning: KMedianTuning) -> float:
    """A small input is quick anyway. Up to a few hundred points get only what fits in a few milliseconds."""
    for_small = (tuning.small_points / n_points) ** 2
    for_tiny = max(n_points / tuning.tiny_points, tuning.tiny_boost)
    return min(for_small, for_tiny, tuning.most_boost)


def _search_of_a_smaller_problem(effort: float, tuning: KMedianTuning) -> list[Stage]:
    rounds = round(tuning.small_swap_rounds * effort**0.5)
    return [SEEDING, RelaxAndAnneal(effort), SwapNearby(rounds, tuning.small_swap_sites)]


def _plan_on_landmarks(features: KMedianFeatures, effort: float, tuning: KMedianTuning) -> Plan:
    stages: list[Stage] = []
    count = int(tuning.landmarks_per_center * max(features.k, tuning.least_counted_centers) * effort**0.5)
    if is_worth_a_coreset(features.n_points, count) and count >= tuning.least_landmarks_per_center * features.k:
        stages.append(MergeIntoLandmarks(count))
    stages += _search_of_a_smaller_problem(effort, tuning)
    stages += [AssignAllPoints(DEPTH), SwapNearby(round(tuning.graph_swap_rounds * effort), tuning.graph_swap_sites)]
    if share := features.weightless_share:
        rounds = math.ceil(tuning.weightless_rounds * share * effort**0.5)
        stages.append(SwapNearby(rounds, math.ceil(tuning.weightless_sites * share), only_weightless=True))
    return (*stages, OFFER_HUBS)


def _plan_on_a_coreset(features: KMedianFeatures, effort: float, tuning: KMedianTuning) -> Plan:
    """The coreset is about as large as the largest input that is searched whole. No stage measures many more pairs."""
    k = features.k
    pairs = tuning.pass_work * effort / max(features.pair_work, tuning.least_pair_work)
    least_size = tuning.least_central_coreset if features.has_means else tuning.least_coreset
    size = int(max(math.sqrt(pairs), least_size, tuning.least_points_per_center * k))
    n_sites = int(max(pairs / size, tuning.least_sites_per_center * k))
    has_coreset = is_worth_a_coreset(features.n_points, size)
    search_effort = tuning.coreset_boost * effort

    stages: list[Stage] = [Coreset(size)] if has_coreset else []
    if features.has_means:
        n_sites = max(min(n_sites, tuning.central_candidates_per_center * k), tuning.least_central_candidates)
        if features.n_candidates > n_sites:
            stages.append(ChooseCentralSites(n_sites // (2 * tuning.sites_per_group), tuning.sites_per_group))
        stages += [SEEDING, RelaxAndAnneal(search_effort), AssignAllPoints(1), OfferOutlyingPoints()]
        n_judges = tuning.judges_times * size
        rounds = min(math.ceil(pairs / (n_judges * tuning.central_sites * k)), tuning.central_rounds)
        stages.append(SwapWithCentralSites(rounds, tuning.central_sites, n_judges))
    else:
        if features.n_candidates > n_sites:
            stages.append(SampleCandidates(n_sites))
        stages += _search_of_a_smaller_problem(search_effort, tuning)
        if has_coreset:
            stages.append(Validate(tuning.validation_times * size))
        stages += [AssignAllPoints(1), OfferOutlyingPoints()]
    iterations = tuning.lloyd_iterations * effort
    if iterations >= 1 or not features.has_means:  # without means, only this stage seeks medoids among all the points
        stages.append(LloydIterations(math.ceil(iterations)))
    return tuple(stages)


def _plan_for_free_centers(features: KMedianFeatures, effort: float, tuning: KMedianTuning) -> Plan:
    stages: list[Stage] = [SEEDING, SwapUntilStable(1, recenters=True)]
    size = int(max(tuning.free_points, tuning.free_points_per_center * features.k) * effort**0.5)
    has_coreset = is_worth_a_coreset(features.n_points, size)
    n_searched = size if has_coreset else features.n_points
    pass_work = n_searched**2 * max(features.pair_work, tuning.least_pair_work)
    count = int(effort * min(max(tuning.restarts_work / pass_work, 1), tuning.most_restarts))
    if count and features.k - features.n_fixed > 1:
        stages.append(RestartSwaps(count))
    if has_coreset:
        return Coreset(size), *stages, AssignAllPoints(1), OfferOutlyingPoints(), LloydIterations()
    return *stages, OfferOutlyingPoints()
