"""Which witnesses to seek for a problem, and what to fall back on when the input is too large for the best kind."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from foci._support.arrays import Centers, Ints
from foci._support.budget import Budget
from foci.certificates.check.bounds import point_discount, spread_bound
from foci.certificates.check.relaxations import as_free_means, as_free_medians, coordinates_of
from foci.certificates.check.witnesses import KINDS, NO_WITNESS, Witness
from foci.certificates.search.median_boxes import search_box_multipliers
from foci.certificates.search.packing import search_packing
from foci.lagrangian.multipliers import search_multipliers
from foci.methods.base import Run
from foci.methods.gonzalez import Gonzalez
from foci.problem.problem import Problem


class Proof(NamedTuple):
    bound: float
    """What the search believes. Only the checker's word counts."""
    witness: Witness


def best_witness(problem: Problem, centers: Centers, budget: Budget, enough: float = np.inf) -> Witness:
    """The best witness found in time to check it, or the first to prove `enough`. `centers` is any finite solution."""
    best = Proof(0.0, NO_WITNESS)
    if budget.remaining <= 0 or not KINDS["none"].speaks_of(problem):
        return best.witness
    if problem.objective.is_pairwise:
        return _pairwise_witness(problem, budget)
    with budget.interruptible():
        for proof in (_sum_proofs if problem.objective.is_sum else _radius_proofs)(problem, centers, budget):
            best = proof if proof.bound > best.bound else best
            if best.bound >= enough:
                break
    return best.witness


def _pairwise_witness(problem: Problem, budget: Budget) -> Witness:
    from foci.certificates.search.pairs import search_apart, search_levels

    if problem.objective.is_sum:
        return Witness("levels", {"levels": search_levels(problem, budget)})
    rows = search_apart(problem, budget)
    return Witness("apart", {"rows": rows}) if len(rows) else NO_WITNESS


def _proof(bound: float, kind: str, **arrays: Any) -> Proof:
    return Proof(bound, Witness(kind, {name: np.asarray(array) for name, array in arrays.items()}))


def _sum_proofs(problem: Problem, centers: Centers, budget: Budget) -> Iterator[Proof]:
    """Each search is tighter than the next, and gives up early if it cannot finish."""
    for search in (_multiplier_proofs, _free_mean_proofs, _free_median_proofs, _part_proofs):
        has_proved = False
        for proof in search(problem, centers, budget):
            has_proved = has_proved or proof.bound > 0
            yield proof
        if has_proved or budget.remaining <= 0:
            return


def _free_mean_proofs(problem: Problem, centers: Centers, budget: Budget) -> Iterator[Proof]:
    if KINDS["free_means"].speaks_of(problem):
        means = as_free_means(problem)
        from foci.certificates.search.free_means.planner import search

        for bound, arrays in search(*means, problem.k, coordinates_of(problem, centers), len(problem.fixed), budget):
            yield _proof(bound, "free_means", **arrays)


def _free_median_proofs(problem: Problem, centers: Centers, budget: Budget) -> Iterator[Proof]:
    if KINDS["free_medians"].speaks_of(problem):
        medians = as_free_medians(problem)
        for found in search_box_multipliers(medians, coordinates_of(problem, centers), budget):
            yield _proof(
                found.bound, "free_medians", prices=found.multipliers, guess=found.guess, tolerance=found.tolerance
            )


def _part_proofs(problem: Problem, centers: Centers, budget: Budget) -> Iterator[Proof]:
    if _may_use_triangles(problem):
        yield proof_by_parts(problem, centers, budget)


def _multiplier_proofs(problem: Problem, centers: Centers, budget: Budget) -> Iterator[Proof]:
    """Prices over all candidates. Where only near pairs are cheap and time is short, they are kept low."""
    reach, found = np.inf, None
    while not problem.is_free:
        for found in search_multipliers(problem, problem.sites, centers, budget, reach=reach):
            yield _proof(found.bound, "prices", prices=found.multipliers, whole=found.is_whole)
        if found or not problem.space.measures_by_search or budget.remaining <= 0:
            return
        reach = 0.6 * reach if reach < np.inf else float(np.quantile(problem.space.nearest(centers)[1], 0.75))


def proof_by_parts(problem: Problem, centers: Centers, budget: Budget) -> Proof:
    """Prices within random parts, each with its own points as sites: linear time, for at most half the optimum."""
    n = len(problem.space)
    affordable = budget.remaining / (4e-9 * problem.space.pair_work * n)
    n_parts = max(1, n // int(max(20 * problem.k, min(affordable, 600), 100)))
    shuffled = np.random.default_rng(0).permutation(n)
    multipliers, parts = np.zeros(n), np.zeros(n, np.int64)
    clock, allowed, bound, check_seconds = Budget(), budget.remaining, 0.0, 0.0
    for number, rows in enumerate(map(np.sort, np.array_split(shuffled, n_parts))):
        part, best = problem.on_rows(rows, problem.weights[rows]), None
        assert part.space.own_sites is not None
        deadline, left = allowed * (number + 1) / n_parts, Budget(budget.remaining - 1.5 * check_seconds)
        for best in search_multipliers(part, part.space.own_sites, centers, left, point_discount(problem), steps=60):
            if clock.elapsed + 1.5 * (check_seconds + best.check_seconds) > deadline:
                break
        if best is None:
            break
        multipliers[rows], parts[rows] = best.multipliers, number
        bound, check_seconds = bound + max(best.bound, 0), check_seconds + best.check_seconds
    return _proof(bound, "point_prices", prices=multipliers, parts=parts)


def _radius_proofs(problem: Problem, centers: Centers, budget: Budget) -> Iterator[Proof]:
    spread = (
        spread_rows(problem, Budget(budget.remaining / 2)) if _may_use_triangles(problem) else np.empty(0, np.int64)
    )
    proved = spread_bound(problem, spread)
    yield _proof(proved, "spread", rows=spread)
    if not problem.is_free:
        for rows, weights, radius, bound in search_packing(problem, centers, spread, proved, budget):
            yield _proof(bound, "packing", rows=rows, weights=weights, radius=radius, reach=bound)


def spread_rows(problem: Problem, budget: Budget) -> Ints:
    """Farthest-first picks, after any fixed sites: one more than there are centres to place."""
    own = problem.space.own_sites
    assert own is not None
    start, count = own[:0] if problem.is_free else problem.fixed, problem.k - len(problem.fixed) + 1
    one_more = replace(problem, k=len(start) + count, candidates=np.setdiff1d(own, start), fixed=start)
    if len(one_more.sites) < count:
        return own[:0]
    picks = Gonzalez().solve(one_more, start, Run(np.random.default_rng(0), budget)).assignment.centers
    return np.flatnonzero(np.isin(own, picks[len(start) :]))


def _may_use_triangles(problem: Problem) -> bool:
    """A matrix can be read in linear time, so its certificates need not rest on its maker's word."""
    return (
        KINDS["point_prices" if problem.objective.is_sum else "spread"].speaks_of(problem)
        and problem.space.metric != "precomputed"
    )
