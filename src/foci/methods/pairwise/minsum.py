"""Local search for min-sum clustering: Σ w·w′·d, or d², over the pairs within each cluster.

A point's *load* in a cluster is what it would pay there, so its loads tell what each move would gain. A round takes the
points that are nearest to moving, moves and exchanges them until nothing helps, and then updates everyone's loads. The
cost never rises, but no factor is guaranteed. Time is O(n²) distances and O(n) more for each move; where loads come
from means, O(nk) a round.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from foci._support.arrays import Floats, Ints, Labels
from foci._support.threads import checkpoint, even_slices, run_slices
from foci.kernels.search.pairs import descend, shift_sums
from foci.methods.base import Run
from foci.methods.plan import Step
from foci.problem.problem import Problem
from foci.spaces.assignment import LEAST_GAIN
from foci.spaces.pairs import Moments, blocks, is_by_means, own_loads

_MOVE_POINTS = Step("move and exchange points between clusters while that lowers the cost")
_STAND_IN_FOR_INF = 1e6  # times the finite part of the cost


@dataclass(frozen=True)
class MinsumTuning:
    """Work is in rough nanoseconds, and budgets are for an effort of 1. `python -m benchmarks.essay` tests a change."""

    most_loads: int = 1 << 22  # kept at once; where n × k is more, the points take turns
    most_turns: int = 20  # for each point
    round_points: int = 512
    most_rounds: int = 300
    rounds_per_point: int = 20  # further rounds, where loads come from pairs

    # Where loads come from means, many points move at once.
    first_share: float = 0.5  # of the points that would gain
    share_growth: float = 1.5  # after a move that helps
    share_divisor: float = 3  # after one that does not
    parts_per_turn: int = 16  # in which the loads are computed
    large_rounds: int = 64  # an input that fills more rounds than this stops at the next
    least_progress: float = 1e-6  # of the cost, in one round

    # Perturbations, after a round that gains nothing
    kicks_work: float = 3e7  # for all of them
    kicks_per_point: int = 8  # the most
    kick_work: float = 3e4  # for one, however small
    kick_pair_work: float = 6
    kicked_clusters: int = 2  # the most points in one, in mean sizes of a cluster
    scatter_chance: float = 0.3  # that each of them goes to a random cluster of its own


MINSUM_TUNING = MinsumTuning()


def lower_sum(
    problem: Problem, labels: Labels, run: Run, effort: float, tuning: MinsumTuning = MINSUM_TUNING
) -> Labels:
    """Labels that cost no more than these."""
    search = _PointMoves(problem, labels, run, effort, tuning)
    run.begin(_MOVE_POINTS)
    with run.budget.interruptible():
        if is_by_means(problem.space, problem.objective):
            search.by_means()
        else:
            search.by_pairs()
    return search.labels


class _PointMoves:
    def __init__(self, problem: Problem, labels: Labels, run: Run, effort: float, tuning: MinsumTuning) -> None:
        assert problem.space.own_sites is not None
        self.problem, self.run, self.effort, self.tuning = problem, run, effort, tuning
        self.space, self.weights, self.sites, self.k = (
            problem.space,
            problem.weights,
            problem.space.own_sites,
            problem.k,
        )
        self.labels = labels.copy()
        self.cost = 0.0
        self.cap = np.inf
        self.share = tuning.first_share
        self.turns = even_slices(len(labels), math.ceil(len(labels) * self.k / tuning.most_loads))

    def by_pairs(self) -> None:
        paid = self.weights * own_loads(self.space, self.problem.objective, self.weights, self.labels)
        self.cost = float(paid[paid < np.inf].sum() / 2)
        # One pair at the cap costs more than the start. So it changes no verdict, and keeps inf out of the loads.
        beyond_start = 2 * self.cost if paid.max() < np.inf else (_STAND_IN_FOR_INF * self.cost or 1)
        self.cap = beyond_start / self.weights.min() ** 2
        if not self.cap:
            return
        for _ in range(self.tuning.most_turns):
            changes = [self._settle(np.arange(turn.start, turn.stop)) for turn in self.turns]
            if len(changes) == 1 or not any(changes):
                return

    def _settle(self, rows: Ints) -> bool:
        """Rounds among some of the points, while the others stay. True if any moved."""
        tuning = self.tuning
        # The loads are built by moving everyone in from an extra cluster, number k.
        sums = np.zeros((len(rows), self.k + 1))
        self._shift(sums, rows, np.arange(len(self.labels)), np.full_like(self.labels, self.k), self.labels)
        for done in range(tuning.most_rounds + tuning.rounds_per_point * len(rows) // tuning.round_points):
            self.run.budget.report("moving points", done)
            places = _largest(self._gains(rows, sums[:, :-1])[0], tuning.round_points)
            chosen = rows[places]
            before = self.labels[chosen]
            if not self._round(chosen, sums[places, :-1]):
                break
            has_moved = before != self.labels[chosen]
            self._shift(sums, rows, chosen[has_moved], before[has_moved], self.labels[chosen[has_moved]])
        return done > 0

    def _shift(self, sums: Floats, rows: Ints, movers: Ints, left: Labels, joined: Labels) -> None:
        for part, costs in self._pair_costs(rows, movers):
            moves = self.weights[movers[part]], left[part], joined[part]
            run_slices(lambda some: shift_sums(costs[some], *moves, sums[some]), len(rows), costs.shape[1])  # noqa: B023

    def _pair_costs(self, rows: Ints, others: Ints) -> Iterator[tuple[slice, Floats]]:
        for part, block in blocks(self.space, self.sites[others], rows):
            with np.errstate(over="ignore"):
                block = block * block if self.problem.objective.power == 2 else block
            yield part, np.minimum(block, self.cap, order="C")

    def by_means(self) -> None:
        tuning, n = self.tuning, len(self.labels)
        moments = Moments(self.space, self.weights, self.labels, self.k)
        for done in range(tuning.most_rounds):
            self.run.budget.report("moving points", done)
            self.cost = moments.cost
            slices = even_slices(n, tuning.parts_per_turn * len(self.turns))
            parts = (np.arange(part.start, part.stop) for part in slices)
            moves = [self._gains(rows, moments.loads(self.space, rows)) for rows in parts]
            gains, targets = map(np.concatenate, zip(*moves, strict=True))
            moved = self._move_many(gains, targets)
            if moved is None:
                rows = _largest(gains, tuning.round_points)
                if not self.cost or not self._round(rows, moments.loads(self.space, rows)):
                    return
                moved = Moments(self.space, self.weights, self.labels, self.k)
            moments = moved
            self.share = min(tuning.share_growth * self.share, 1)
            is_large = n > tuning.large_rounds * tuning.round_points
            if is_large and moments.cost > self.cost * (1 - tuning.least_progress / self.effort):
                return

    def _move_many(self, gains: Floats, targets: Labels) -> Moments | None:
        """Move those that gain most at once, as many as will still lower the cost. None if a round could hold them."""
        while (count := int(self.share * np.count_nonzero(gains > 0))) > self.tuning.round_points:
            movers = _largest(gains, count)
            labels = self.labels.copy()
            labels[movers] = targets[movers]
            moments = Moments(self.space, self.weights, labels, self.k)
            if moments.cost < self.cost:
                self.labels = labels
                return moments
            self.share /= self.tuning.share_divisor
        return None

    def _gains(self, rows: Ints, sums: Floats) -> tuple[Floats, Labels]:
        """What the best move of each point gains for each unit of its weight, and where it leads."""
        each, labels = np.arange(len(rows)), self.labels[rows]
        own = sums[each, labels]
        elsewhere = sums.copy()
        elsewhere[each, labels] = np.inf
        targets = elsewhere.argmin(axis=1)
        return own - elsewhere[each, targets], targets.astype(np.int32)

    def _round(self, rows: Ints, sums: Floats) -> bool:
        """Move and exchange these points; if that gains nothing, perturb them first. True if the cost fell."""
        costs = np.hstack([block for _, block in self._pair_costs(rows, rows)])
        costs = np.ascontiguousarray(costs + costs.T) / 2
        sums, labels, weights = sums.T.copy(), self.labels[rows], self.weights[rows]
        least_gain = LEAST_GAIN * self.cost
        change = descend(costs, weights, sums, labels, labels.copy(), least_gain)
        n_kicks = 0 if change < -least_gain else self._kick_count(len(rows))
        for _ in range(n_kicks):
            checkpoint()
            other_sums, other_labels = sums.copy(), labels.copy()
            other_change = descend(costs, weights, other_sums, other_labels, self._kicked(labels, costs), least_gain)
            if other_change < -least_gain:
                sums, labels = other_sums, other_labels
                change += other_change
        if change < -least_gain:
            self.labels[rows] = labels
        return change < -least_gain

    def _kick_count(self, n_points: int) -> int:
        tuning = self.tuning
        kick_work = tuning.kick_work + tuning.kick_pair_work * n_points * (n_points + self.k)
        return int(self.effort * min(tuning.kicks_work / kick_work, tuning.kicks_per_point * n_points))

    def _kicked(self, labels: Labels, costs: Floats) -> Labels:
        """The labels after a random point and some of its nearest are sent elsewhere."""
        rng = self.run.rng
        nearest = np.argsort(costs[rng.integers(len(labels))])
        most = 2 + self.tuning.kicked_clusters * len(labels) // self.k
        group = nearest[: rng.integers(1, most + 1)]
        is_scattered = rng.random() < self.tuning.scatter_chance
        kicked = labels.copy()
        kicked[group] = rng.integers(self.k, size=len(group) if is_scattered else 1)
        return kicked


def _largest(gains: Floats, count: int) -> Ints:
    """The places of the `count` largest gains, ascending."""
    if len(gains) <= count:
        return np.arange(len(gains))
    return np.sort(np.argpartition(-gains, count)[:count])
