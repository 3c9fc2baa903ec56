"""Which witnesses to seek for a problem, and what to fall back on when the input is too large for the best kind."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from foci._support.arrays import Centers, Ints
from foci._support.budget import Budget
from foci.certificates.check.bounds import point_discount, spread_bound
from foci.certificates.check.relaxations import as_free_means, as_free_medians, coordinates_of
from foci.certificates.check.witnesses import KINDS, NO_WITNESS, Witness
from foci.certificates.search.median_boxes import search_box_multipliers
from foci.certificates.search.packing import search_packing
from foci.certificates.search.pairs import search_apart, search_levels
from foci.certificates.search.proofs import Clock, Proof, witness_of
from foci.certificates.search.tuning import TUNING
from foci.lagrangian.multipliers import search_multipliers
from foci.methods.base import Run
from foci.methods.gonzalez import Gonzalez
from foci.problem.problem import Problem


def best_witness(problem: Problem, centers: Centers, budget: Budget, enough: float = np.inf) -> Witness:
    """The best witness found in time to check it, or the first to prove `enough`. `centers` is any finite solution."""
    if budget.remaining <= 0:
        return NO_WITNESS
    if _is_wanted("levels", problem):
        return witness_of("levels", levels=search_levels(problem, budget))
    if _is_wanted("apart", problem):
        rows = search_apart(problem, budget)
        return witness_of("apart", rows=rows) if len(rows) else NO_WITNESS
    clock = Clock(budget)
    search = _sum_proofs if problem.objective.is_sum else _radius_proofs
    with budget.interruptible():
        for proof in clock.improving(search(problem, centers, clock)):
            if proof.bound >= enough:
                break
    return clock.best.witness


def _is_wanted(kind: str, problem: Problem) -> bool:
    # A matrix can be read in linear time, so its certificates need not rest on its maker's word that it is a metric.
    if kind in ("point_prices", "spread") and problem.space.metric == "precomputed":
        return False
    return KINDS[kind].speaks_of(problem)


def _sum_proofs(problem: Problem, centers: Centers, clock: Clock) -> Iterator[Proof]:
    """Each search is tighter than the next, and gives up early if it cannot finish."""
    searches = {
        "prices": _multiplier_proofs,
        "free_means": _free_mean_proofs,
        "free_medians": _free_median_proofs,
        "point_prices": point_multiplier_proofs,
    }
    for kind, search in searches.items():
        if _is_wanted(kind, problem):
            yield from search(problem, centers, clock)
        if clock.best.bound > 0 or clock.budget.remaining <= 0:
            return


def _multiplier_proofs(problem: Problem, centers: Centers, clock: Clock) -> Iterator[Proof]:
    """Multipliers over all candidates. Where only near pairs are cheap and time is short, they are kept low."""
    reach = np.inf
    while True:
        found = None
        for found in search_multipliers(problem, problem.sites, centers, clock.budget, reach=reach):
            yield Proof(found.bound, witness_of("prices", prices=found.multipliers, whole=found.is_whole))
        if found or not problem.space.measures_by_search or clock.budget.remaining <= 0:
            return
        if reach == np.inf:
            reach = float(np.quantile(problem.space.nearest(centers)[1], TUNING.first_reach))
        else:
            reach *= TUNING.reach_shrink


def _free_mean_proofs(problem: Problem, centers: Centers, clock: Clock) -> Iterator[Proof]:
    # Other problems are spared importing a dozen modules.
    from foci.certificates.search.free_means.plan import free_mean_proofs

    points, weights = as_free_means(problem)
    return free_mean_proofs(points, weights, coordinates_of(problem, centers), problem.k, len(problem.fixed), clock)


def _free_median_proofs(problem: Problem, centers: Centers, clock: Clock) -> Iterator[Proof]:
    for found in search_box_multipliers(as_free_medians(problem), coordinates_of(problem, centers), clock.budget):
        witness = witness_of("free_medians", prices=found.multipliers, guess=found.guess, tolerance=found.tolerance)
        yield Proof(found.bound, witness)


def point_multiplier_proofs(problem: Problem, centers: Centers, clock: Clock) -> Iterator[Proof]:
    """Multipliers within random parts, each with its own points as sites: linear time, for at most half the optimum."""
    n, budget, discount = len(problem.space), clock.budget, point_discount(problem)
    affordable = budget.remaining / (TUNING.seconds_per_work * problem.space.pair_work * n)
    part_rows = max(TUNING.point_part_rows_per_center * problem.k, np.clip(affordable, *TUNING.point_part_rows))
    n_parts = max(1, n // int(part_rows))
    shuffled = np.random.default_rng(0).permutation(n)
    multipliers, parts = np.zeros(n), np.zeros(n, np.int64)
    stopwatch, allowed = Budget(), budget.remaining
    bound = check_seconds = 0.0
    for number, rows in enumerate(map(np.sort, np.array_split(shuffled, n_parts))):
        part = problem.on_rows(rows, problem.weights[rows])
        assert part.space.own_sites is not None
        deadline = allowed * (number + 1) / n_parts
        left = Budget(budget.remaining - TUNING.rough_reserve * check_seconds)
        best = None
        for best in search_multipliers(part, part.space.own_sites, centers, left, discount, TUNING.point_part_steps):
            if stopwatch.elapsed + TUNING.rough_reserve * (check_seconds + best.check_seconds) > deadline:
                break
        if best is None:
            break
        multipliers[rows] = best.multipliers
        parts[rows] = number
        bound += max(best.bound, 0)
        check_seconds += best.check_seconds
    yield Proof(bound, witness_of("point_prices", prices=multipliers, parts=parts))


def _radius_proofs(problem: Problem, centers: Centers, clock: Clock) -> Iterator[Proof]:
    """Points far apart are quick to find, and give the search for a packing its start."""
    spread: Ints = np.empty(0, np.int64)
    if _is_wanted("spread", problem):
        spread = spread_rows(problem, Budget(clock.budget.remaining / 2))
        yield Proof(spread_bound(problem, spread), witness_of("spread", rows=spread))
    if _is_wanted("packing", problem):
        yield from search_packing(problem, centers, spread, clock.best.bound, clock.budget)


def spread_rows(problem: Problem, budget: Budget) -> Ints:
    """Farthest-first picks, after any fixed sites: one more than there are centres to place."""
    own = problem.space.own_sites
    assert own is not None
    start = own[:0] if problem.is_free else problem.fixed
    count = problem.k - len(problem.fixed) + 1
    one_more = replace(problem, k=len(start) + count, candidates=np.setdiff1d(own, start), fixed=start)
    if len(one_more.sites) < count:
        return own[:0]
    picks = Gonzalez().solve(one_more, start, Run(np.random.default_rng(0), budget)).assignment.centers
    return np.flatnonzero(np.isin(own, picks[len(start) :]))
