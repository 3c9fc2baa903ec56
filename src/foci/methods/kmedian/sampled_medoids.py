"""Centres on points when a pass over all candidates is too dear: search on a summary, then polish on all the points.

Time is linear in the points. No factor is earned.
"""

import math
from dataclasses import replace

import numpy as np

from foci._support.arrays import Centers, Ints
from foci.methods.base import Run
from foci.methods.centers.recentering import recentering
from foci.methods.feasibility import reaching_all
from foci.methods.kmedian.lagrangian_search import lagrangian_search
from foci.methods.lloyd import iterate
from foci.methods.sampling import coreset, draw, sites_for
from foci.methods.seeding import fill, seeded, smaller
from foci.methods.swap.search import DEPTH, swap_among
from foci.methods.weightless import weightless_around, weightless_share
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment

_SUMMARY_WORK = 1e9  # nanoseconds to measure the summary's points against its sites
_POINTS_A_SITE = 3  # in the summary
_JURY = 8  # times the summary's points
_FINALISTS_A_CENTER = 3
_JUDGES = 16
_LANDMARKS_A_CENTER = 150
_WEIGHTLESS_ROUNDS, _WEIGHTLESS_A_CENTER = 8, 12  # where nearly all sites are weightless


def sampled_medoids(problem: Problem, start: Centers, run: Run, effort: float) -> Assignment:
    return (_by_landmarks if problem.space.measures_by_search else _by_samples)(problem, start, run, effort)


def _by_landmarks(problem: Problem, start: Centers, run: Run, effort: float) -> Assignment:
    small = _on_landmarks(problem, run, effort)
    # Seeding adds centres a few at a time, which is quickest where every node keeps its distance.
    found = _searched(small, seeded(problem, start, run).centers, run, effort)
    assignment = _on_all(problem, found.centers, start, run, DEPTH)
    _swap_nearby(problem, assignment, run, rounds=round(3 * effort), each=3)
    _swap_in_weightless(problem, assignment, run, effort)
    return assignment


def _by_samples(problem: Problem, start: Centers, run: Run, effort: float) -> Assignment:
    small = _on_sample(problem, start, run, effort)
    centers = _searched(small, start, run, 2 * effort).centers
    if len(small.space) < len(problem.space) and not run.budget.expired():
        with run.budget.interruptible():
            centers = _after_a_hearing(problem, small, centers, run)
    assignment = _on_all(problem, centers, start, run)
    round_work = len(problem.space) * (problem.k + 4 * _JUDGES) * problem.space.pair_work
    rounds = int(np.ceil(np.clip(_SUMMARY_WORK / round_work, 2, 6) * effort))
    iterate(problem, assignment, run, rounds, recenter=recentering(problem, run, _JUDGES))
    return assignment


def _after_a_hearing(problem: Problem, small: Problem, centers: Centers, run: Run) -> Centers:
    """A small sample misjudges which groups deserve a centre, so medoids of finer groups are tried on more points."""
    k = max(min(_FINALISTS_A_CENTER * problem.k, len(small.sites)), len(centers))
    finer = seeded(replace(small, k=k), centers, run).centers
    larger = smaller(problem, centers, _JURY * len(small.space), run)
    groups = larger.assign(finer)
    finalists = recentering(larger, run, _JUDGES)(groups)
    sites = np.setdiff1d(np.union1d(finalists, centers), problem.fixed)
    jury = replace(coreset(larger, groups, _JURY * len(small.space), run.rng), candidates=sites)
    judged = jury.assign(centers, DEPTH)
    return lagrangian_search(jury, judged, run, 0.5).centers if judged.labels.min() >= 0 else centers


def _searched(small: Problem, start: Centers, run: Run, effort: float) -> Assignment:
    found = seeded(small, start, run, DEPTH)
    if found.labels.min() >= 0:
        found = lagrangian_search(small, found, run, effort)
        _swap_nearby(small, found, run, rounds=round(2 * effort**0.5), each=10)
    return found


def _on_all(problem: Problem, centers: Centers, start: Centers, run: Run, depth: int = 1) -> Assignment:
    """All points, assigned to the summary's centres; or to the caller's, if the summary misled."""
    assignment = problem.assign(centers, depth)
    if len(start) == problem.k and (given := problem.assign(start, depth)).cost < assignment.cost:
        assignment = given
    fill(problem, assignment, run)
    return reaching_all(problem, assignment, run)


def _on_landmarks(problem: Problem, run: Run, effort: float) -> Problem:
    """Each point hands its weight to the nearest of some landmarks, which one search finds. Paths stay exact."""
    space, weights, size = problem.space, problem.weights, int(_LANDMARKS_A_CENTER * max(problem.k, 30) * effort**0.5)
    if len(space) < 2 * size or size < 4 * problem.k:
        return problem
    assert space.own_sites is not None
    # Half are drawn evenly, so that a light and remote region has some too.
    landmarks = np.unique(draw(weights / weights.sum() + 1 / len(space), size, run.rng))
    cells = space.nearest(space.own_sites[landmarks])[0][:, 0]
    totals = np.bincount(np.where(cells >= 0, landmarks[cells], np.arange(len(space))), weights)
    rows = np.flatnonzero(totals)
    return problem.on_rows(rows, totals[rows].astype(np.float64))


def _on_sample(problem: Problem, start: Centers, run: Run, effort: float) -> Problem:
    """A summary of the points, and candidates near some of them."""
    affordable = (_SUMMARY_WORK * effort / problem.space.pair_work / _POINTS_A_SITE) ** 0.5
    n_sites = int(max(min(affordable, effort * max(8000, 80 * problem.k)), 5 * problem.k))
    small = smaller(problem, start, _POINTS_A_SITE * n_sites, run)
    if len(problem.sites) <= n_sites:
        return small
    near = sites_for(small, run.rng.permutation(len(small.space))[:n_sites])
    sites = np.setdiff1d(np.union1d(near[near >= 0], start), problem.fixed)
    return replace(small, candidates=sites, k=min(problem.k, len(sites) + len(problem.fixed)))


def _swap_nearby(problem: Problem, assignment: Assignment, run: Run, rounds: int, each: int) -> None:
    """Try sites at every scale around each centre, and a few where points are served worst."""
    for done in range(rounds):
        if not assignment.cost or run.budget.expired():
            return
        run.budget.report("swapping", done, rounds)
        centers = None
        with run.budget.interruptible():
            centers = swap_among(problem, assignment, _sites_to_try(problem, assignment, run, each))
        if centers is not None:
            assignment.move(centers)
            fill(problem, assignment, run)


def _swap_in_weightless(problem: Problem, assignment: Assignment, run: Run, effort: float) -> None:
    """Try the weightless sites around each centre, the more of them and the longer the more common they are."""
    share = weightless_share(problem)
    rounds, each = math.ceil(_WEIGHTLESS_ROUNDS * share * effort**0.5), math.ceil(_WEIGHTLESS_A_CENTER * share)
    for done in range(rounds):
        if not assignment.cost or run.budget.expired():
            return
        run.budget.report("swapping", done, rounds)
        centers = None
        with run.budget.interruptible():
            sites = weightless_around(problem, assignment.centers, each, run.rng)
            centers = swap_among(problem, assignment, sites) if len(sites) else None
        if centers is None:
            return
        assignment.move(centers)
        fill(problem, assignment, run)


def _sites_to_try(problem: Problem, assignment: Assignment, run: Run, each: int) -> Ints:
    distances, rows = assignment.distances, [draw(assignment.costs, problem.k // 4 + 1, run.rng)]
    shares = 10 ** run.rng.uniform(-2.7, -0.7, (len(assignment), each))
    for members, share in zip(assignment.members(), shares, strict=True):
        if len(members) > 1:
            ranks = np.minimum((len(members) * share).astype(np.int64) + np.arange(1, each + 1), len(members) - 1)
            rows.append(members[np.argpartition(distances[members], ranks)[ranks]])
    sites = np.unique(sites_for(problem, np.concatenate(rows)))
    return run.rng.permutation(sites[sites >= 0])
