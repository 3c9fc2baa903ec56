"""Local search for the least diameter: ask for a smaller one, and move points until no cluster has a pair beyond it.

That is graph colouring, and few points decide it. So only the *hard* points are coloured. The others stay where they
are unless they clash with a hard one, and those still in a clash become hard. The diameter never rises, so the start's
factor is kept. Work is counted, not timed; memory is linear, beyond the hard points' bounded table.
"""

import numpy as np

from foci._support.arrays import Floats, Ints, Labels, members_of
from foci._support.threads import checkpoint
from foci.kernels.search.pairs import recolor
from foci.methods.base import Run
from foci.problem.problem import Problem
from foci.spaces.pairs import farthest, loads

_MOST_HARD = 3000
_WORK = 2e8  # nanoseconds, for an effort of 1
_CALL_WORK = 40_000
_MOVES_A_POINT = 10
_STRETCH = 50_000_000


def lower_diameter(problem: Problem, labels: Labels, run: Run, effort: float) -> Labels:
    """Labels whose diameter is no larger than that of these."""
    n = len(labels)
    work = effort * min(2e7 + 1e5 * n, max(_WORK, 2 * n * n * problem.space.pair_work / problem.k))
    with run.budget.interruptible():
        search, step = _Search(problem, run, work, effort), 0.1
        spans = search.spans(labels, np.arange(n), 0)
        while search.work > 0 and (diameter := spans.max()):
            run.budget.report("narrowing", work - search.work, work)
            target = min(diameter * (1 - step), np.nextafter(diameter, 0))
            found = search.attempt(labels, spans, target, search.work / 4 if step else search.work)
            if found is not None:
                labels = found
                # Spans too short to matter at the next target need not be exact, unless all are.
                spans = search.spans(labels, np.arange(n), floor := target * (1 - step) ** 2)
                spans = search.spans(labels, np.arange(n), 0) if spans.max() * (1 - step) < floor else spans
            elif step:
                step = step / 2.5 if step > 0.003 else 0
            else:
                break
    return labels


class _Search:
    def __init__(self, problem: Problem, run: Run, work: float, effort: float) -> None:
        assert problem.space.own_sites is not None
        self.space, self.sites, self.k, self.rng = problem.space, problem.space.own_sites, problem.k, run.rng
        self.work, self.patience = work, _MOVES_A_POINT * effort
        self.hard, self.table = np.empty(0, np.int64), np.empty((0, 0))

    def spans(self, labels: Labels, rows: Ints, floor: float) -> Floats:
        """The farthest that each of these points is from a fellow, where that is beyond `floor`."""
        found = np.zeros(len(rows))
        for members, places in zip(members_of(labels, self.k), members_of(labels[rows], self.k), strict=True):
            if len(places):
                found[places] = farthest(self.space, rows[places], members, floor)
                self._spend(len(places) * len(members) / 2)
        return found

    def attempt(self, labels: Labels, spans: Floats, target: float, work: float) -> Labels | None:
        """Move points, for at most so much work, until no pair within a cluster is beyond the target."""
        labels, rows, give_up_at = labels.copy(), np.arange(len(labels)), max(self.work - work, 0)
        while len(clashing := rows[spans > target]):
            if self.work <= give_up_at or not self._harden(labels, clashing, spans[spans > target]):
                return None
            before = labels.copy()
            if not self._color(labels, target, give_up_at):
                return None
            self._follow(labels, target)
            # Of any pair now in a clash, one has moved or both were in it before.
            rows = np.union1d(clashing, np.flatnonzero(labels != before))
            spans = self.spans(labels, rows, target)
        return labels

    def _harden(self, labels: Labels, clashing: Ints, spans: Floats) -> bool:
        """Add the worst points of each cluster and a few others; at first, some of every cluster. False if full."""
        fresh = clashing[np.argsort(-spans, kind="stable")]
        fresh, count = fresh[~np.isin(fresh, self.hard)], 16 + 4 * self.k + len(self.hard) // 8
        worst = [fresh[places[:4]] for places in members_of(labels[fresh], self.k)]
        others = [self.rng.choice(fresh, min(len(fresh), count), replace=False)]
        if not len(self.hard):
            others += [self.rng.permutation(members)[: 4 + 64 // self.k] for members in members_of(labels, self.k)]
        fresh = np.unique(np.concatenate(worst + others))
        if len(fresh) > _MOST_HARD - len(self.hard):
            fresh = self.rng.choice(fresh, _MOST_HARD - len(self.hard), replace=False)
            if not len(fresh):
                return False
        if len(fresh):
            old, self.hard = len(self.hard), np.concatenate([self.hard, fresh])
            block, self.table = self.space.distances(self.sites[fresh], self.hard), np.pad(self.table, (0, len(fresh)))
            block[old:] = np.maximum(block[old:], block[old:].T)
            self.table[:, old:], self.table[old:] = block, block.T
            self._spend(block.size)
        return True

    def _color(self, labels: Labels, target: float, give_up_at: float) -> bool:
        clashes, colors, is_done = (self.table > target).view(np.uint8), labels[self.hard], False
        # A colouring that is within reach is found early.
        give_up_at = max(give_up_at, self.work - self.patience * len(colors) * (len(colors) + 20 * self.k) - 1e5)
        while not is_done and self.work > give_up_at:
            checkpoint()
            counts, barred = (np.zeros((self.k, len(colors)), kind) for kind in (np.int32, np.int64))
            allowed = int(min(self.work - give_up_at, _STRETCH)) + 1
            left = recolor(clashes, colors, counts, barred, self.rng.integers(1 << 62), allowed)
            self.work -= allowed - left + clashes.size / 2
            is_done = not counts[colors, np.arange(len(colors))].any()
        labels[self.hard] = colors
        return is_done

    def _follow(self, labels: Labels, target: float) -> None:
        """Move each point that clashes with a hard fellow to the cluster whose hard points are least far from it."""
        groups = [self.sites[self.hard[places]] for places in members_of(labels[self.hard], self.k)]
        clusters = zip(members_of(labels, self.k), groups, strict=True)
        movers = np.concatenate([rows[loads(self.space, rows, sites) > target] for rows, sites in clusters])
        least = np.full(len(movers), np.inf)
        for cluster, sites in enumerate(groups if len(movers) else []):
            spans = loads(self.space, movers, sites)
            labels[movers[spans < least]], least = cluster, np.minimum(spans, least)
        self._spend((len(labels) / self.k + len(movers)) * len(self.hard), 2 * self.k)

    def _spend(self, pairs: float, calls: int = 1) -> None:
        self.work -= calls * _CALL_WORK + pairs * (1.5 + self.space.pair_work)
