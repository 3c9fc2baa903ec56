"""Local search for the least diameter: ask for a smaller one, and move points until no cluster has a pair beyond it.

That is graph colouring, and few points decide it. So only the *hard* points are coloured. The others stay where they
are unless they clash with a hard one, and those still in a clash become hard. The diameter never rises, so the start's
factor is kept. Work is counted, not timed; memory is linear, beyond the hard points' bounded table.
"""

from dataclasses import dataclass

import numpy as np

from foci._support.arrays import Floats, Ints, Labels, members_of
from foci._support.threads import checkpoint
from foci.kernels.search.pairs import recolor
from foci.methods.base import Run
from foci.methods.plan import Step
from foci.problem.problem import Problem
from foci.spaces.pairs import farthest, loads

_RECOLOR = Step("lower the diameter by graph colouring of the points that decide it")


@dataclass(frozen=True)
class DiameterTuning:
    """Work is in rough nanoseconds, and budgets are for an effort of 1. `python -m benchmarks.essay` tests a change."""

    # The budget is `usual_work` or some passes over the pairs within clusters, but no more than small inputs need.
    usual_work: float = 2e8
    passes: int = 2
    small_work: float = 2e7
    small_point_work: float = 1e5
    attempt_share: float = 0.25  # of the work left; the last attempt gets it all
    first_step: float = 0.1  # the share of the diameter that an attempt takes off
    step_divisor: float = 2.5  # after a failure
    least_step: float = 0.003  # after a failure with this step, any smaller diameter will do

    most_hard: int = 3000  # points
    worst_per_cluster: int = 4  # the points that become hard after each colouring, beside the next three
    new_hard: int = 16
    new_hard_per_cluster: int = 4
    old_hard_per_new: int = 8
    first_hard: int = 64  # spread over the clusters at first, beside the next
    first_hard_per_cluster: int = 4

    moves_per_point: int = 10  # that one colouring is allowed
    move_cluster_work: float = 20  # of a move, for each cluster; it takes 1 more for each hard point
    coloring_work: float = 1e5  # that a colouring is allowed beside its moves
    work_at_once: int = 50_000_000  # between looks at the clock
    call_work: float = 40_000  # of a question to the space
    pair_overhead_work: float = 1.5  # for each pair, beside its distance


DIAMETER_TUNING = DiameterTuning()


def lower_diameter(
    problem: Problem, labels: Labels, run: Run, effort: float, tuning: DiameterTuning = DIAMETER_TUNING
) -> Labels:
    """Labels whose diameter is no larger than that of these."""
    n = len(labels)
    everyone = np.arange(n)
    passes_work = tuning.passes * n * n * problem.space.pair_work / problem.k
    work = effort * min(tuning.small_work + tuning.small_point_work * n, max(tuning.usual_work, passes_work))
    step = tuning.first_step
    run.begin(_RECOLOR)
    with run.budget.interruptible():
        search = _Recoloring(problem, run, work, effort, tuning)
        spans = search.spans(labels, everyone, 0)
        while search.work > 0 and (diameter := spans.max()):
            run.budget.report("narrowing", work - search.work, work)
            target = min(diameter * (1 - step), np.nextafter(diameter, 0))
            found = search.attempt(labels, spans, target, search.work * tuning.attempt_share if step else search.work)
            if found is not None:
                labels = found
                # Spans too short to matter at the next target need not be exact, unless all are.
                floor = target * (1 - step) ** 2
                spans = search.spans(labels, everyone, floor)
                if spans.max() * (1 - step) < floor:
                    spans = search.spans(labels, everyone, 0)
            elif step:
                step = step / tuning.step_divisor if step > tuning.least_step else 0
            else:
                break
    return labels


class _Recoloring:
    def __init__(self, problem: Problem, run: Run, work: float, effort: float, tuning: DiameterTuning) -> None:
        assert problem.space.own_sites is not None
        self.space, self.sites, self.k = problem.space, problem.space.own_sites, problem.k
        self.rng, self.work, self.tuning = run.rng, work, tuning
        self.moves_per_point = tuning.moves_per_point * effort
        self.hard = np.empty(0, np.int64)
        self.table = np.empty((0, 0))
        """The distances between the hard points."""

    def spans(self, labels: Labels, rows: Ints, floor: float) -> Floats:
        """The farthest that each of these points is from another of its cluster, where that is beyond `floor`."""
        found = np.zeros(len(rows))
        for members, places in zip(members_of(labels, self.k), members_of(labels[rows], self.k), strict=True):
            if len(places):
                found[places] = farthest(self.space, rows[places], members, floor)
                self._spend(len(places) * len(members) / 2)
        return found

    def attempt(self, labels: Labels, spans: Floats, target: float, work: float) -> Labels | None:
        """Move points, for at most so much work, until no pair within a cluster is beyond the target."""
        labels = labels.copy()
        rows = np.arange(len(labels))
        give_up_at = max(self.work - work, 0)
        while len(clashing := rows[spans > target]):
            if self.work <= give_up_at or not self._add_hard_points(labels, clashing, spans[spans > target]):
                return None
            before = labels.copy()
            if not self._color(labels, target, give_up_at):
                return None
            self._follow(labels, target)
            # Of any pair now in a clash, one has moved or both were in it before.
            rows = np.union1d(clashing, np.flatnonzero(labels != before))
            spans = self.spans(labels, rows, target)
        return labels

    def _add_hard_points(self, labels: Labels, clashing: Ints, spans: Floats) -> bool:
        """Add the worst points of each cluster and a few others; at first, some of every cluster. False if full."""
        tuning, n_old = self.tuning, len(self.hard)
        fresh = clashing[np.argsort(-spans, kind="stable")]
        fresh = fresh[~np.isin(fresh, self.hard)]
        parts = [fresh[places[: tuning.worst_per_cluster]] for places in members_of(labels[fresh], self.k)]
        count = tuning.new_hard + tuning.new_hard_per_cluster * self.k + n_old // tuning.old_hard_per_new
        parts.append(self.rng.choice(fresh, min(len(fresh), count), replace=False))
        if not n_old:
            each = tuning.first_hard_per_cluster + tuning.first_hard // self.k
            parts += [self.rng.permutation(members)[:each] for members in members_of(labels, self.k)]
        fresh = np.unique(np.concatenate(parts))
        if len(fresh) > tuning.most_hard - n_old:
            fresh = self.rng.choice(fresh, tuning.most_hard - n_old, replace=False)
            if not len(fresh):
                return False
        if len(fresh):
            self.hard = np.concatenate([self.hard, fresh])
            columns = self.space.distances(self.sites[fresh], self.hard)
            columns[n_old:] = np.maximum(columns[n_old:], columns[n_old:].T)
            self.table = np.pad(self.table, (0, len(fresh)))
            self.table[:, n_old:], self.table[n_old:] = columns, columns.T
            self._spend(columns.size)
        return True

    def _color(self, labels: Labels, target: float, give_up_at: float) -> bool:
        """Recolour the hard points, in `labels`. True if no two of a cluster are then beyond the target."""
        tuning, n_hard = self.tuning, len(self.hard)
        clashes = (self.table > target).view(np.uint8)
        colors = labels[self.hard]
        # A colouring that is within reach is found early.
        moves_work = self.moves_per_point * n_hard * (n_hard + tuning.move_cluster_work * self.k)
        give_up_at = max(give_up_at, self.work - moves_work - tuning.coloring_work)
        is_done = False
        while not is_done and self.work > give_up_at:
            checkpoint()
            counts, barred = np.zeros((self.k, n_hard), np.int32), np.zeros((self.k, n_hard), np.int64)
            allowed = int(min(self.work - give_up_at, tuning.work_at_once)) + 1
            left = recolor(clashes, colors, counts, barred, self.rng.integers(1 << 62), allowed)
            self.work -= allowed - left + clashes.size / 2
            is_done = not counts[colors, np.arange(n_hard)].any()
        labels[self.hard] = colors
        return is_done

    def _follow(self, labels: Labels, target: float) -> None:
        """Move each point that clashes with a hard one to the cluster whose hard points are least far from it."""
        groups = [self.sites[self.hard[places]] for places in members_of(labels[self.hard], self.k)]
        clusters = zip(members_of(labels, self.k), groups, strict=True)
        movers = np.concatenate([rows[loads(self.space, rows, sites) > target] for rows, sites in clusters])
        if len(movers):
            least = np.full(len(movers), np.inf)
            for cluster, sites in enumerate(groups):
                spans = loads(self.space, movers, sites)
                labels[movers[spans < least]] = cluster
                least = np.minimum(spans, least)
        self._spend((len(labels) / self.k + len(movers)) * len(self.hard), calls=2 * self.k)

    def _spend(self, pairs: float, calls: int = 1) -> None:
        self.work -= calls * self.tuning.call_work + pairs * (self.tuning.pair_overhead_work + self.space.pair_work)
