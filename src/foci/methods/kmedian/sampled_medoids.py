"""The stages for centres on sites when a pass over all the candidates is too expensive.

They search a smaller problem, a coreset or a graph's landmarks, and then refine its centres on all the points. Time is
linear in the points. No factor is earned.
"""

import math
from dataclasses import replace

import numpy as np

from foci._support.arrays import Centers, Ints, is_among
from foci.methods import seeding
from foci.methods.base import Run
from foci.methods.centers.recentering import recentering
from foci.methods.feasibility import reaching_all
from foci.methods.graph_sites import effective_count, sites_of_each_cluster
from foci.methods.kmedian import plan
from foci.methods.kmedian.central_sites import central_and_random_sites, swap_with_central_sites
from foci.methods.kmedian.hubs import with_hubs
from foci.methods.kmedian.in_time import assigned_in_time, moved_in_time
from foci.methods.kmedian.lagrangian_search import TUNING as LAGRANGIAN_TUNING
from foci.methods.kmedian.lagrangian_search import lagrangian_search
from foci.methods.kmedian.tuning import KMedianTuning
from foci.methods.lloyd import LloydIterations
from foci.methods.outlying import OfferOutlyingPoints
from foci.methods.plan import Plan
from foci.methods.sampling import Coreset, coreset, draw, sites_for, some
from foci.methods.seeding import fill, keep_start_if_better, seeded, smaller
from foci.methods.swap.search import stabilize
from foci.methods.swap.single import DEPTH, swap_among
from foci.methods.weightless import weightless_around
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment


def sampled_medoids(
    problem: Problem, start: Centers, run: Run, stages: Plan, tuning: KMedianTuning, seeds: Assignment | None = None
) -> Assignment:
    """A large graph comes with its `seeds`, which begin with `start`."""
    is_lopsided = seeds is not None and effective_count(seeds) < len(seeds)
    current = problem  # the smaller problem, until a stage returns to all the points
    for stage in stages:
        match stage:
            case Coreset(size):
                run.begin(stage)
                current = smaller(problem, start, size, run)
            case plan.MergeIntoLandmarks(count):
                run.begin(stage)
                kept = seeds.centers if seeds is not None and is_lopsided else start[:0]
                with run.budget.interruptible():
                    current = _on_landmarks(problem, kept, count, run)
            case plan.SampleCandidates(count):
                run.begin(stage)
                near = sites_for(current, run.rng.permutation(len(current.space))[:count])
                near = np.append(near, _sites_of_heavy_points(problem, count))
                current = _with_candidates(current, np.union1d(near[near >= 0], start))
            case plan.ChooseCentralSites():
                run.begin(stage)
                with run.budget.interruptible():
                    sites = central_and_random_sites(problem, current, stage, run)
                    current = _with_candidates(current, np.union1d(sites, start))
            case seeding.SEEDING if seeds is None:
                found = _seeded(current, start, run)
            case seeding.SEEDING if seeds is not None:
                with run.budget.interruptible():
                    found = seeded(current, seeds.centers, run, DEPTH)
                if run.budget.expired():
                    return seeds
            case plan.RelaxAndAnneal(effort) if _reaches_all(found):
                run.begin(stage)
                searched = _with_candidates_by_cluster(current, found, run, effort) if is_lopsided else current
                found = lagrangian_search(searched, found, run, effort)
            case plan.SwapNearby() if _reaches_all(found):
                found = _swap_nearby(current, found, run, stage, tuning)
            case plan.Validate(size) if not run.budget.expired():
                run.begin(stage)
                with run.budget.interruptible():
                    found = _validated(problem, current, found, size, run, tuning)
            case plan.AssignAllPoints(depth):
                if current is not problem:
                    run.begin(stage)
                current = problem
                found = assigned_in_time(problem, found.centers, depth, run)
                found = keep_start_if_better(problem, start, found, found.depth)
                fill(problem, found, run)
                found = reaching_all(problem, found, run)
            case plan.OFFER_HUBS:
                found = with_hubs(problem, found, run, tuning)
            case OfferOutlyingPoints():
                stage.improve(problem, found, run)
            case plan.SwapWithCentralSites():
                found = swap_with_central_sites(problem, found, stage, run)
            case plan.SwapWithSome(count) if not run.budget.expired():
                run.begin(stage)
                sites = np.union1d(some(problem.sites, count, run.rng), found.centers)
                found = stabilize(_with_candidates(problem, sites), found, 1, run.unlisted())
                fill(problem, found, run)
            case LloydIterations():
                stage.refine(problem, found, run, recentering(problem, run, tuning.medoid_sample))
    return found


def _reaches_all(assignment: Assignment) -> bool:
    return bool(assignment.labels.min() >= 0)


def _on_landmarks(problem: Problem, kept: Ints, count: int, run: Run) -> Problem:
    """Each point hands its weight to the nearest of some landmarks, which one search finds. Paths stay exact.

    The points on the `kept` sites are landmarks in any case.
    """
    space, weights = problem.space, problem.weights
    assert space.own_sites is not None
    # Half are drawn evenly, so that a light and remote region has some too.
    landmarks = np.unique(draw(weights / weights.sum() + 1 / len(space), count, run.rng))
    landmarks = np.union1d(landmarks, np.flatnonzero(is_among(space.own_sites, kept, space.n_sites)))
    cells = space.nearest(space.own_sites[landmarks])[0][:, 0]
    totals = np.bincount(np.where(cells >= 0, landmarks[cells], np.arange(len(space))), weights)
    rows = np.flatnonzero(totals)
    return problem.on_rows(rows, totals[rows].astype(np.float64))


def _sites_of_heavy_points(problem: Problem, count: int) -> Ints:
    """Those that outweigh what one of `count` even draws stands for. Such a draw would most likely miss them."""
    rows = np.flatnonzero(problem.weights > problem.weights.sum() / count)
    return sites_for(problem, rows) if len(rows) else rows


def _with_candidates(problem: Problem, sites: Ints) -> Problem:
    sites = np.setdiff1d(sites, problem.fixed)
    return replace(problem, candidates=sites, k=min(problem.k, len(sites) + len(problem.fixed)))


def _with_candidates_by_cluster(problem: Problem, found: Assignment, run: Run, effort: float) -> Problem:
    """An even draw of sites for all k centres would fall in the few large clusters, where each takes a long search."""
    each = math.ceil(LAGRANGIAN_TUNING.sites_per_center * effort**0.5)
    return replace(problem, candidates=sites_of_each_cluster(problem, found.centers, each, run.rng))


def _seeded(small: Problem, start: Centers, run: Run) -> Assignment:
    if len(start) < small.k:
        run.begin(seeding.SEEDING)
    return seeded(small, start, run, DEPTH)


def _validated(
    problem: Problem, small: Problem, found: Assignment, size: int, run: Run, tuning: KMedianTuning
) -> Assignment:
    """A small coreset misjudges which groups deserve a centre, so medoids of finer groups are tried on more points."""
    centers = found.centers
    n_groups = max(min(tuning.validation_sites_per_center * problem.k, len(small.sites)), len(centers))
    finer = seeded(replace(small, k=n_groups), centers, run).centers
    larger = smaller(problem, centers, size, run)
    groups = larger.assign(finer)
    medoids = recentering(larger, run, tuning.medoid_sample)(groups)
    sites = np.setdiff1d(np.union1d(medoids, centers), problem.fixed)
    sample = replace(coreset(larger, groups, size, run.rng), candidates=sites)
    on_sample = sample.assign(centers, DEPTH)
    if not _reaches_all(on_sample):
        return found
    return lagrangian_search(sample, on_sample, run, tuning.validation_effort)


def _swap_nearby(
    problem: Problem, found: Assignment, run: Run, stage: plan.SwapNearby, tuning: KMedianTuning
) -> Assignment:
    for done in range(stage.rounds):
        if not found.cost or run.budget.expired():
            break
        run.begin(stage)
        run.budget.report("swapping", done, stage.rounds)
        centers = None
        with run.budget.interruptible():
            if stage.only_weightless:
                sites = weightless_around(problem, found.centers, stage.sites_per_center, run.rng)
            else:
                sites = _sites_to_try(problem, found, stage.sites_per_center, run, tuning)
            if len(sites):
                centers = swap_among(problem, found, sites)
        if centers is not None:
            found = moved_in_time(problem, found, centers, run)
        elif stage.only_weightless:  # the next round would try much the same sites
            break
    return found


def _sites_to_try(problem: Problem, assignment: Assignment, each: int, run: Run, tuning: KMedianTuning) -> Ints:
    """`each` sites at every scale around each centre, and a few where points are served worst."""
    distances = assignment.distances
    rows = [draw(assignment.costs, problem.k // tuning.centers_per_costly_site + 1, run.rng)]
    shares = 10 ** run.rng.uniform(*tuning.nearby_share_exponents, (len(assignment), each))
    for members, share in zip(assignment.members(), shares, strict=True):
        if len(members) > 1:
            ranks = np.minimum((len(members) * share).astype(np.int64) + np.arange(1, each + 1), len(members) - 1)
            rows.append(members[np.argpartition(distances[members], ranks)[ranks]])
    sites = np.unique(sites_for(problem, np.concatenate(rows)))
    return run.rng.permutation(sites[sites >= 0])
