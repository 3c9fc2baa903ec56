"""Local search for min-sum clustering: Σ w·w′·d, or d², over the pairs within each cluster.

A point's load in every cluster tells what each move would gain. A round takes the points that are nearest to moving,
moves and exchanges them until nothing helps, and then updates everyone's loads. The cost never rises, but no factor is
guaranteed. Time is O(n²) distances and O(n) more for each move; where loads come from means, O(nk) a round.
"""

from collections.abc import Iterator

import numpy as np

from foci._support.arrays import Floats, Ints, Labels
from foci._support.threads import checkpoint, even_slices, run_slices
from foci.kernels.search.pairs import descend, shift_sums
from foci.methods.base import Run
from foci.problem.problem import Problem
from foci.spaces.assignment import LEAST_GAIN
from foci.spaces.pairs import Moments, blocks, is_by_means, own_loads

MOST_LOADS = 1 << 22
"""The loads kept at once. Where n × k is more, the points take turns."""
CONTESTED = 512
"""The points of one round."""
_MOST_ROUNDS = 300
_MOST_TURNS = 20
_KICK_WORK = 3e7  # nanoseconds, for an effort of 1


def lower_sum(problem: Problem, labels: Labels, run: Run, effort: float) -> Labels:
    """Labels that cost no more than these."""
    search = _Search(problem, labels, run, effort)
    with run.budget.interruptible():
        if is_by_means(problem.space, problem.objective):
            search.by_means()
        else:
            search.by_pairs()
    return search.labels


class _Search:
    def __init__(self, problem: Problem, labels: Labels, run: Run, effort: float) -> None:
        assert problem.space.own_sites is not None
        self.problem, self.labels, self.run, self.effort = problem, labels.copy(), run, effort
        self.space, self.weights, self.sites = problem.space, problem.weights, problem.space.own_sites
        self.k, self.cap, self.cost = problem.k, np.inf, 0.0
        self.turns = even_slices(len(labels), -(-len(labels) * self.k // MOST_LOADS))

    def by_pairs(self) -> None:
        paid = self.weights * own_loads(self.space, self.problem.objective, self.weights, self.labels)
        self.cost = float(paid[paid < np.inf].sum() / 2)
        # One pair at the cap costs more than the start. So it changes no verdict, and keeps inf out of the loads.
        self.cap = (2 * self.cost if paid.max() < np.inf else 1e6 * self.cost or 1) / self.weights.min() ** 2
        for _ in range(_MOST_TURNS if self.cap else 0):
            changes = [self._settle(np.arange(turn.start, turn.stop)) for turn in self.turns]
            if len(changes) == 1 or not any(changes):
                return

    def _settle(self, rows: Ints) -> bool:
        """Rounds among some of the points, while the others stay. True if any moved."""
        everyone, sums = np.arange(len(self.labels)), np.zeros((len(rows), self.k + 1))
        self._shift(sums, rows, everyone, np.full_like(self.labels, self.k), self.labels)  # cluster k is nowhere
        for done in range(_MOST_ROUNDS + 20 * len(rows) // CONTESTED):
            self.run.budget.report("moving points", done)
            places = _most_eager(self._gains(rows, sums[:, :-1])[0], CONTESTED)
            before = self.labels[rows[places]]
            if not self._round(rows[places], sums[places, :-1]):
                break
            moved = np.flatnonzero(before != self.labels[rows[places]])
            self._shift(sums, rows, rows[places[moved]], before[moved], self.labels[rows[places[moved]]])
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
        """While many points would move, the keenest move at once: as many as will still lower the cost."""
        moments, share = Moments(self.space, self.weights, self.labels, self.k), 0.5
        for done in range(_MOST_ROUNDS):
            self.run.budget.report("moving points", done)
            self.cost = moments.cost
            runs = (np.arange(part.start, part.stop) for part in even_slices(len(self.labels), 16 * len(self.turns)))
            parts = [self._gains(rows, moments.loads(self.space, rows)) for rows in runs]
            gains, targets = map(np.concatenate, zip(*parts, strict=True))
            while (count := int(share * np.count_nonzero(gains > 0))) > CONTESTED:
                movers, labels = _most_eager(gains, count), self.labels.copy()
                labels[movers] = targets[movers]
                if (moved := Moments(self.space, self.weights, labels, self.k)).cost < self.cost:
                    self.labels, moments, share = labels, moved, min(1.5 * share, 1)
                    break
                share /= 3
            else:
                rows, share = _most_eager(gains, CONTESTED), min(1.5 * share, 1)
                if not self.cost or not self._round(rows, moments.loads(self.space, rows)):
                    return
                moments = Moments(self.space, self.weights, self.labels, self.k)
            if len(gains) > 64 * CONTESTED and moments.cost > self.cost * (1 - 1e-6 / self.effort):
                return

    def _gains(self, rows: Ints, sums: Floats) -> tuple[Floats, Labels]:
        """What the best move of each point gains for each unit of its weight, and where it leads."""
        each, labels, sums = np.arange(len(rows)), self.labels[rows], sums.copy()
        own, sums[each, labels] = sums[each, labels], np.inf
        targets = sums.argmin(axis=1)
        return own - sums[each, targets], targets.astype(np.int32)

    def _round(self, rows: Ints, sums: Floats) -> bool:
        """Move and exchange these points; if that gains nothing, shake them up first. True if the cost fell."""
        costs = np.hstack([block for _, block in self._pair_costs(rows, rows)])
        costs, sums, labels = np.ascontiguousarray(costs + costs.T) / 2, sums.T.copy(), self.labels[rows]
        weights, least, rng = self.weights[rows], LEAST_GAIN * self.cost, self.run.rng
        change = descend(costs, weights, sums, labels, labels.copy(), least)
        kick_work = 3e4 + 6 * len(rows) * (len(rows) + self.k)
        for _ in range(0 if change < -least else int(self.effort * min(_KICK_WORK / kick_work, 8 * len(rows)))):
            checkpoint()
            other_sums, other_labels, wanted = sums.copy(), labels.copy(), labels.copy()
            group = np.argsort(costs[rng.integers(len(rows))])[: rng.integers(1, 3 + 2 * len(rows) // self.k)]
            wanted[group] = rng.integers(self.k, size=len(group) if rng.random() < 0.3 else 1)
            if (gained := descend(costs, weights, other_sums, other_labels, wanted, least)) < -least:
                sums, labels, change = other_sums, other_labels, change + gained
        if change < -least:
            self.labels[rows] = labels
        return change < -least


def _most_eager(gains: Floats, count: int) -> Ints:
    return np.arange(len(gains)) if len(gains) <= count else np.sort(np.argpartition(-gains, count)[:count])
