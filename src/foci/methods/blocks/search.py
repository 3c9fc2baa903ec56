"""Make the plan for a problem in blocks, and follow it."""

from foci._support.arrays import Array
from foci.methods.auto import Auto, second_search
from foci.methods.base import Evidence, Method, Run
from foci.methods.blocks.covers import cover_from_core, smallest_cover
from foci.methods.blocks.farthest import farthest_first
from foci.methods.blocks.plan import (
    BlockCore,
    BlockCoreset,
    CoverInRounds,
    FarthestInPasses,
    MoveInPasses,
    OfferInPasses,
    SearchSample,
    plan,
)
from foci.methods.blocks.problem import BlockProblem, Outcome
from foci.methods.blocks.sums import MergedAssignment, search_coreset, seed_on_coreset
from foci.methods.lloyd import LloydIterations


def solve_in_blocks(problem: BlockProblem, method: Method, start: Array, run: Run) -> Outcome:
    if not (again := second_search(method)):
        return _by_plan(problem, method, start, run)
    default = _by_plan(problem, Auto(), start, run)
    if not problem.cost(default.tally) or run.budget.expired():
        return default
    run.begin(again)
    longer = _by_plan(problem, method, start, run)
    better = min(longer, default, key=lambda outcome: problem.cost(outcome.tally))
    is_earned = default.evidence.farthest_first or longer.evidence.farthest_first
    return better._replace(evidence=Evidence(farthest_first=is_earned))


def _by_plan(problem: BlockProblem, method: Method, start: Array, run: Run) -> Outcome:
    match plan(problem.features(start), method, problem.tuning):
        case (BlockCoreset() as coreset, SearchSample() as search, OfferInPasses() as offers, MoveInPasses() as moves):
            return search_coreset(problem, start, coreset, search, offers, run).refine(moves)
        case (BlockCoreset() as coreset, SearchSample() as search, OfferInPasses() as offers):
            return search_coreset(problem, start, coreset, search, offers, run).outcome("done")
        case (BlockCoreset() as coreset, LloydIterations() as iterations):
            return MergedAssignment(problem, seed_on_coreset(problem, start, coreset, run), run).lloyd(iterations)
        case (LloydIterations() as iterations,):
            return MergedAssignment(problem, start, run).lloyd(iterations)
        case (BlockCore() as core, CoverInRounds() as rounds):
            return smallest_cover(problem, core, rounds, run)
        case (FarthestInPasses() as picks,):
            return farthest_first(problem, problem.fixed, picks, run)
        case (FarthestInPasses() as picks, BlockCore() as core, SearchSample() as search):
            return cover_from_core(problem, picks, core, search, run)
        case stages:
            raise AssertionError(f"No recipe follows {stages}.")
