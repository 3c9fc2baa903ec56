"""Few centres that cover every point within a radius: a greedy cover, which a local search then thins."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from foci._support.arrays import Ints
from foci.kernels.search.set_cover import cover_greedily, keep_one_of_each
from foci.methods.base import Run
from foci.methods.cover_search import CoverSearch
from foci.methods.gonzalez import Gonzalez, complete_cover
from foci.methods.graph_sites import hubs
from foci.methods.kcenter.landmarks import contracted
from foci.methods.kcenter.plan import CoverAndThin, landmark_count
from foci.methods.kcenter.shrinking import recentered
from foci.methods.kcenter.tuning import KCenterTuning
from foci.methods.sampling import sites_for, some
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment
from foci.spaces.base import TooManyNeighbors

_LEAST_DENSITY = 1e-9  # to divide by, where the probes cover nothing


def fewest_centers(problem: Problem, start: Ints, run: Run, stage: CoverAndThin, tuning: KCenterTuning) -> Assignment:
    """Few centres that cover every point within the problem's radius. Given time, only fixed ones may be redundant."""
    if not stage.landmarks:
        run.begin(stage)
        return _thinned(problem, start, run, stage.effort, tuning)
    first = Gonzalez().solve(problem, start, run).assignment
    if run.budget.expired():
        return first
    stage = replace(stage, landmarks=landmark_count(problem.space.n_sites, len(first), stage.effort, tuning))
    run.begin(stage)
    searched = _thinned_on_landmarks(problem, start, first, run, stage, tuning)
    if len(searched) < len(first):
        return searched
    return _without_redundant(problem, first, run)[0]


def _thinned_on_landmarks(
    problem: Problem, start: Ints, first: Assignment, run: Run, stage: CoverAndThin, tuning: KCenterTuning
) -> Assignment:
    """Or on the whole graph, where landmarks would not do. If time runs out too soon, the `first` cover stands."""
    assert problem.radius is not None
    small = None
    if stage.landmarks:
        with run.budget.interruptible():
            small, _, nodes = contracted(problem, first, stage.landmarks, run, tuning)
    if run.budget.expired():
        return first
    if small is None or not len(small.space) or (small.radius or 0) < tuning.least_radius_kept * problem.radius:
        return _thinned(problem, start, run, stage.effort, tuning)
    cover = problem.assign(nodes[_thinned(small, small.fixed, run, stage.effort, tuning).centers])
    complete_cover(problem, cover, run)
    return _without_redundant(problem, cover, run)[0]


def _thinned(problem: Problem, start: Ints, run: Run, effort: float, tuning: KCenterTuning) -> Assignment:
    """A greedy cover without its redundant centres; then covers with fewer, for as long as the search finds them."""
    radius, n_fixed = problem.radius, len(problem.fixed)
    assert radius is not None
    best = _greedy_cover(problem, problem.assign(start), run, effort, tuning)
    best, covered_alone = _without_redundant(problem, best, run)
    if run.budget.expired():
        return best
    search = CoverSearch(problem, run, len(best), tuning.thinning_boost * effort, tuning.cover)
    share = tuning.first_share
    # The search covers only the hard points. Where those are few of many, a smaller radius covers the rest too.
    is_crowded = problem.points_are_candidates and len(problem.space) > tuning.crowded_points * len(best)
    margin = tuning.margin_per_share * share if is_crowded else 0
    while len(best) > n_fixed + 1 and not search.is_spent:
        count = max(1, int(share * (len(best) - n_fixed)))
        least_needed = n_fixed + np.argsort(covered_alone[n_fixed:], kind="stable")[:count]
        found = None
        with run.budget.interruptible():
            fewer = problem.assign(np.delete(best.centers, least_needed))
            found = _cover_from(fewer, count, radius * (1 - margin), search, effort, tuning)
        if found is not None:
            best, covered_alone = _without_redundant(problem, found, run)
        elif count == 1 and not margin:
            break
        else:
            share /= tuning.share_divisor
            margin = margin / tuning.share_divisor if count > 1 else 0
    return best


def _cover_from(
    fewer: Assignment, n_removed: int, aim: float, search: CoverSearch, effort: float, tuning: KCenterTuning
) -> Assignment | None:
    """Move these centres until they cover all. A near miss is mended, with fewer new centres than were removed."""
    problem = search.problem
    assert problem.radius is not None
    most_rounds, most_missed = None, 0
    if n_removed > 1:
        most_rounds, most_missed = tuning.thinning_rounds, int(tuning.near_miss_clusters * n_removed)
    size_to_beat = len(fewer) + n_removed
    for moved in islice(search.moves(fewer, aim), most_rounds):
        moved = recentered(problem, moved, search, tuning)
        missed_clusters = np.unique(moved.labels[moved.distances > problem.radius])
        if len(missed_clusters) <= most_missed:
            mending_effort = tuning.mending_effort * effort
            mended = _greedy_cover(problem, problem.assign(moved.centers), search.run, mending_effort, tuning)
            search.work -= tuning.mending_checks * search.check_work
            if len(mended) < size_to_beat:
                return mended
    return None


def _greedy_cover(
    problem: Problem, assignment: Assignment, run: Run, effort: float, tuning: KCenterTuning
) -> Assignment:
    """Open the site that covers the most uncovered points. Where the lists would be too long, samples stand in."""
    space, most_listed = problem.space, tuning.cover.most_listed
    radius = problem.radius or 0.0
    scale = min(effort, tuning.most_round_scale)
    work = effort * tuning.greedy_work
    while len(uncovered := np.flatnonzero(assignment.distances > radius)):
        run.budget.report("covering", len(space) - len(uncovered), len(space))
        if work <= 0 or run.budget.expired():
            complete_cover(problem, assignment, run)
            break
        by_site = None
        with run.budget.interruptible(), suppress(TooManyNeighbors):
            rows, sites = _affordable(problem, uncovered, scale, run.rng, tuning)
            by_site = space.take(rows).neighbors(sites, np.full(len(rows), radius), limit=most_listed)
        if by_site is None:
            scale /= tuning.scale_divisor
            work -= tuning.listed_pair_work * most_listed
            continue
        listing_work = tuning.listed_pair_work * len(by_site.points)
        work -= tuning.round_set_up_work + listing_work + tuning.round_point_work * len(space)
        if not space.measures_by_search:
            work -= len(rows) * len(sites) * space.pair_work

        gains = np.diff(by_site.starts)
        least_gain = 1
        if len(rows) != len(uncovered) or len(sites) != len(problem.sites):
            # A site that covers little of a sample may be a poor choice, and waits until more of the rest can be seen.
            least_gain = max(gains.max() // tuning.least_gain_divisor, 1)
        picks, is_covered = np.empty(len(sites), np.int64), np.zeros(len(rows), bool)
        count = cover_greedily(by_site, by_site.transposed(len(rows)), gains, least_gain, is_covered, picks)
        assignment.add(sites[picks[:count]])
    return assignment


def _affordable(
    problem: Problem, rows: Ints, scale: float, rng: np.random.Generator, tuning: KCenterTuning
) -> tuple[Ints, Ints]:
    """As many of these points, and of the sites, as can be listed against each other in one round."""
    space, sites = problem.space, problem.sites
    most_listed = scale * tuning.round_pairs
    most_measured = scale * tuning.round_work / space.pair_work
    if len(rows) * len(sites) <= min(most_listed, most_measured):
        return rows, sites
    seen = rows if space.measures_by_search else some(rows, tuning.probe_points, rng)
    probes = sites_for(problem, some(rows, tuning.probe_sites, rng))
    covered = space.take(seen).neighbors(probes, np.full(len(seen), problem.radius or 0.0))
    density = len(covered.points) / (len(seen) * covered.n_sites)
    if space.measures_by_search:  # a search takes as long for a few points as for all
        n_rows = len(rows)
        n_sites = int(most_listed / (density * n_rows))
    else:
        pairs = min(most_listed / max(density, _LEAST_DENSITY), most_measured)
        n_rows = min(len(rows), int(max(pairs**0.5, pairs / len(sites))) + 1)
        n_sites = int(pairs / n_rows)
    rows = some(rows, n_rows, rng)
    n_sites = max(n_sites, 2)
    if n_sites < len(sites):  # half lie at the points, and half anywhere
        sites = np.union1d(sites_for(problem, some(rows, n_sites // 2, rng)), some(sites, n_sites // 2, rng))
        sites = np.union1d(sites, hubs(problem.on_rows(rows, np.ones(len(rows))), n_sites // 2))
    return rows, sites


def _without_redundant(problem: Problem, cover: Assignment, run: Run) -> tuple[Assignment, Ints]:
    """The cover by the centres that are needed, and how many points each alone covers; as far as time allows.

    A point may lie within the radius of thousands of centres, so each round goes by its nearest two.
    """
    assert problem.radius is not None
    centers, covered_alone = cover.centers, np.zeros(len(cover), np.int64)
    with run.budget.interruptible():
        while not run.budget.expired():
            cover = problem.assign(centers, 2)
            labels, distances = cover.nearest
            is_covered_twice = distances[:, 1] <= problem.radius
            covered_alone = np.bincount(labels[~is_covered_twice, 0], minlength=len(centers))
            is_kept = covered_alone > 0
            is_kept[: len(problem.fixed)] = True
            if is_kept.all():
                break
            keep_one_of_each(labels[is_covered_twice], is_kept)
            centers = centers[is_kept]
    return cover, covered_alone
