"""Few centres that cover every point within a radius: a greedy cover, which a local search then thins."""

import math
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from foci._support.arrays import Ints, first_of_each
from foci.kernels.lists import Neighbors
from foci.kernels.search.set_cover import cover_greedily, keep_one_of_each
from foci.methods.base import Run
from foci.methods.cover_search import CoverSearch, all_of, check_work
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
from foci.spaces.graph import Graph


def fewest_centers(problem: Problem, start: Ints, run: Run, stage: CoverAndThin, tuning: KCenterTuning) -> Assignment:
    """Few centres that cover every point within the problem's radius. Given time, only fixed ones may be redundant."""
    if not stage.landmarks:
        run.begin(stage)
        return _thinned(problem, problem.assign(start), run, stage.effort, tuning)
    first = Gonzalez().solve(problem, start, run).assignment
    if run.budget.expired():
        return first
    on_hubs = _start_on_hubs(problem, start, len(first), run, tuning)
    count = landmark_count(problem.space.n_sites, len(first), stage.effort, tuning)
    # Around hubs all paths are short, and landmarks would blur them.
    stage = replace(stage, landmarks=0 if on_hubs else count)
    run.begin(stage)
    if stage.landmarks:
        searched = _thinned_on_landmarks(problem, first, run, stage, tuning)
    elif on_hubs or not run.budget.expired():
        searched = _thinned(problem, on_hubs or problem.assign(start), run, stage.effort, tuning)
    else:
        return first
    if len(searched) < len(first):
        return searched
    return _without_redundant(problem, first, run)[0]


def _start_on_hubs(
    problem: Problem, start: Ints, size_to_beat: int, run: Run, tuning: KCenterTuning
) -> Assignment | None:
    """The start and some of the largest hubs, if those beat the size even with a centre for every point they miss."""
    ranked = hubs(problem, size_to_beat)
    best, count = None, 1
    with run.budget.interruptible():
        while count < size_to_beat and count <= len(ranked):
            tried = problem.assign(first_of_each(np.concatenate([start, ranked[:count]])))
            size = len(tried) + np.count_nonzero(tried.distances > (problem.radius or 0.0))
            if size < size_to_beat:
                best, size_to_beat = tried, int(size)
            count *= tuning.hub_growth
    return best


def _thinned_on_landmarks(
    problem: Problem, first: Assignment, run: Run, stage: CoverAndThin, tuning: KCenterTuning
) -> Assignment:
    """If time runs out before there are landmarks, the `first` cover stands."""
    with run.budget.interruptible():
        small, _, nodes = contracted(problem, first, stage.landmarks, run, tuning)
    if run.budget.expired() or not len(small.space):
        return first
    # Half of the effort is kept for the whole graph, where each point that the landmarks hid could cost a centre.
    effort = stage.effort / 2
    on_landmarks = _thinned(small, small.assign(small.fixed), run, effort, tuning)
    return _thinned(problem, problem.assign(nodes[on_landmarks.centers]), run, effort, tuning)


def _thinned(problem: Problem, start: Assignment, run: Run, effort: float, tuning: KCenterTuning) -> Assignment:
    """A greedy cover without its redundant centres; then covers with fewer, for as long as the search finds them."""
    radius, n_fixed = problem.radius, len(problem.fixed)
    assert radius is not None
    _cover_greedily(problem, start, run, effort * tuning.greedy_work, tuning)
    best, covered_alone = _without_redundant(problem, start, run)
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
            found = _cover_from(fewer, count, radius * (1 - margin), search, tuning)
        if found is not None:
            best, covered_alone = _without_redundant(problem, found, run)
        elif count == 1 and not margin:
            break
        else:
            share /= tuning.retreat
            margin = margin / tuning.retreat if count > 1 else 0
    return best


def _cover_from(
    fewer: Assignment, n_removed: int, aim: float, search: CoverSearch, tuning: KCenterTuning
) -> Assignment | None:
    """Move these centres until they cover all. A near miss is mended, with fewer new centres than were removed."""
    problem = search.problem
    assert problem.radius is not None
    size_to_beat = len(fewer) + n_removed
    most_rounds = tuning.thinning_rounds if n_removed > 1 else None
    for moved in islice(search.moves(fewer, aim), most_rounds):
        moved = recentered(problem, moved, search, tuning)
        missed_clusters = np.unique(moved.labels[moved.distances > problem.radius])
        if len(missed_clusters) < n_removed:
            mended = problem.assign(moved.centers)
            search.work -= search.check_work
            search.work -= _cover_greedily(problem, mended, search.run, search.work, tuning)
            if len(mended) < size_to_beat:
                return mended
    return None


def _cover_greedily(problem: Problem, assignment: Assignment, run: Run, work: float, tuning: KCenterTuning) -> float:
    """Open the site that covers the most uncovered points, until all are covered. Returns the work that it took.

    Where the lists would be too long, samples stand in. Once the `work` is spent, farthest-first does the rest.
    """
    space = problem.space
    spent = 0.0
    while len(uncovered := np.flatnonzero(assignment.distances > (problem.radius or 0.0))):
        run.budget.report("covering", len(space) - len(uncovered), len(space))
        by_site = None
        if spent < work and not run.budget.expired():
            with run.budget.interruptible(), suppress(TooManyNeighbors):
                # Half of the work is kept for the points that this round leaves.
                rows, sites = _affordable(problem, uncovered, (work - spent) / 2, run.rng, tuning)
                by_site, listing_work = _lists(problem, rows, sites, work, tuning)
        if by_site is None:
            complete_cover(problem, assignment, run)
            return max(spent, work)

        gains = np.diff(by_site.starts)
        least_gain = 1
        if len(rows) != len(uncovered) or len(sites) != len(problem.sites):
            # A site that covers little of a sample may be a poor choice, and waits until more of the rest can be seen.
            least_gain = max(gains.max() // tuning.least_gain_divisor, 1)
        picks, is_covered = np.empty(len(sites), np.int64), np.zeros(len(rows), bool)
        count = cover_greedily(by_site, by_site.transposed(len(rows)), gains, least_gain, is_covered, picks)
        assignment.add(sites[picks[:count]])
        spent += listing_work + tuning.cover.listed_pair_work * len(by_site.points)
        spent += check_work(problem, count, tuning.cover)
    return spent


def _lists(
    problem: Problem, rows: Ints, sites: Ints, most_work: float, tuning: KCenterTuning
) -> tuple[Neighbors, float]:
    """Which of these points each of these sites covers, and the work to measure that."""
    space, radius, most_listed = problem.space.take(rows), problem.radius or 0.0, tuning.cover.most_listed
    if isinstance(space, Graph):
        return space.within(sites, radius, most_listed, most_work)
    by_site = space.neighbors(sites, np.full(len(rows), radius), limit=most_listed)
    return by_site, len(rows) * len(sites) * space.pair_work


def _affordable(
    problem: Problem, rows: Ints, work: float, rng: np.random.Generator, tuning: KCenterTuning
) -> tuple[Ints, Ints]:
    """As many of these points, and of the sites, as can be listed against each other in one round."""
    space, sites = problem.space, problem.sites
    most_measured = work / space.pair_work
    if len(rows) * len(sites) <= min(tuning.round_pairs, most_measured):
        return rows, sites
    # A search takes as long for a few points as for all.
    seen = rows if space.measures_by_search else some(rows, math.ceil(most_measured**0.5), rng)
    probes = sites_for(problem, some(rows, tuning.probe_sites, rng))
    probed, probe_work = _lists(problem, seen, probes, work, tuning)
    times_the_probe = min(tuning.round_pairs / (len(probed.points) + 1), work / probe_work)
    pairs = times_the_probe * len(seen) * len(probes)
    if not space.measures_by_search:
        rows = some(rows, math.ceil(max(pairs**0.5, pairs / len(sites))), rng)
    if pairs < len(rows) * len(sites):  # half lie at the points, and half anywhere
        half = math.ceil(pairs / len(rows) / 2)
        at_points, anywhere = sites_for(problem, some(rows, half, rng)), some(sites, half, rng)
        sites = all_of(problem, at_points, anywhere, hubs(problem.on_rows(rows, np.ones(len(rows))), half))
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
