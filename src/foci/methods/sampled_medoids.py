"""Centres on points when a pass over all candidates is too dear. Time is linear in the points; no factor is earned."""

from dataclasses import replace

import numpy as np

from foci.arrays import Centers, Ints
from foci.methods.base import Run
from foci.methods.feasibility import reaching_all
from foci.methods.lloyd import iterate
from foci.methods.recentering import recentering
from foci.methods.sampling import draw, sites_for
from foci.methods.seeding import fill, seeded, smaller
from foci.methods.swap import DEPTH, stabilize, swap_among
from foci.problem import Problem
from foci.spaces.assignment import Assignment

_SUMMARY_WORK = 1.5e9  # nanoseconds for one pass over the summary
_JUDGES = 16


def sampled_medoids(problem: Problem, start: Centers, run: Run, effort: float) -> Assignment:
    if problem.space.measures_by_search:
        assignment = reaching_all(problem, seeded(problem, start, run, DEPTH), run)
        return _swap_at_random(problem, assignment, run, int(40 * effort) + 1)
    assignment = problem.assign(_solve_summary(problem, start, run, effort))
    fill(problem, assignment, run)
    assignment = reaching_all(problem, assignment, run)
    round_work = len(problem.space) * (problem.k + 4 * _JUDGES) * problem.space.pair_work
    rounds = int(np.clip(_SUMMARY_WORK / round_work, 2, 6) * effort) + 1
    iterate(problem, assignment, run, rounds, recenter=recentering(problem, run, _JUDGES))
    return assignment


def _solve_summary(problem: Problem, start: Centers, run: Run, effort: float) -> Centers:
    affordable = (_SUMMARY_WORK * effort / problem.space.pair_work) ** 0.5
    size = int(max(min(affordable, effort * max(16_000, 200 * problem.k)), 10 * problem.k))
    small = smaller(problem, start, size, run)
    if len(problem.sites) > size:
        rows = np.arange(len(small.space))
        near = sites_for(small, rows if len(rows) <= 2 * size else run.rng.choice(rows, size, replace=False))
        sites = np.setdiff1d(np.union1d(near[near >= 0], start), problem.fixed)
        small = replace(small, candidates=sites, k=min(problem.k, len(sites) + len(problem.fixed)))
    assignment = seeded(small, start, run, DEPTH)
    return (stabilize(small, assignment, 1, run) if assignment.labels.min() >= 0 else assignment).centers


def _swap_at_random(problem: Problem, assignment: Assignment, run: Run, rounds: int) -> Assignment:
    """Try sites at every scale around each centre, and a few where points are served worst."""
    for done in range(rounds):
        run.budget.report("swapping", done, rounds)
        centers = None
        with run.budget.interruptible():
            centers = swap_among(problem, assignment, _sites_to_try(problem, assignment, run))
        if centers is not None:
            assignment.move(centers)
            fill(problem, assignment, run)
        if done + 1 < rounds and run.budget.expired():
            break
    return assignment


def _sites_to_try(problem: Problem, assignment: Assignment, run: Run) -> Ints:
    distances, rows = assignment.distances, [draw(assignment.costs + 1e-300, problem.k // 2 + 1, run.rng)]
    for members in assignment.members():
        if len(members) > 1:
            ranks = (len(members) * 10 ** run.rng.uniform(-2.3, -0.4, 2)).astype(np.int64) + 1
            rows.append(
                members[
                    np.argpartition(distances[members], ranks.clip(max=len(members) - 1))[
                        ranks.clip(max=len(members) - 1)
                    ]
                ]
            )
    sites = np.unique(sites_for(problem, np.concatenate(rows)))
    return run.rng.permutation(sites[sites >= 0])
