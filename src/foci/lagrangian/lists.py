"""The point-to-site pairs that a search works on: as many as fit in a cache of bounded size."""

from collections.abc import Callable, Iterator

import numpy as np

from foci._support.arrays import Floats, Ints
from foci._support.budget import Budget, OutOfTime
from foci._support.threads import even_slices, run_slices
from foci.kernels.bounds.multipliers import sum_gains
from foci.kernels.lists import Neighbors, joined
from foci.spaces.base import Space
from foci.spaces.batches import neighbor_batches

PAIRS_KEPT = 1_500_000
PAIRS_KEPT_PER_POINT = 16
LARGEST_TABLE = 2_000_000  # distances
_GAIN_WORK = 0.5  # nanoseconds for a pair
_WORK_AT_ONCE = 2e7  # nanoseconds
_CHECK_RESERVE = 1.5  # in timed passes over all sites
_START_UP_SECONDS, _START_UP_SHARE = 0.3, 0.1  # the second is of the time left


def gains_at(lists: Neighbors, multipliers: Floats) -> Floats:
    """ρ_j = Σ_i max(0, λ_i − cost_ij) for each site, from lists of costs."""
    gains = np.empty(lists.n_sites)

    def fill(part: slice) -> None:
        sum_gains(lists.starts[part.start : part.stop + 1], lists.points, lists.values, multipliers, gains[part])

    run_slices(fill, lists.n_sites, _GAIN_WORK * len(lists.points) / max(lists.n_sites, 1))
    return gains


Costing = Callable[[Neighbors], Neighbors]


class Pairs:
    """Fetches the lists of some sites, and keeps back the time that one pass over all of them takes."""

    def __init__(self, space: Space, sites: Ints, budget: Budget) -> None:
        self.space, self.sites, self.budget = space, sites, budget
        self.pass_seconds = 0.0
        """How long the checker is expected to take."""
        # Distances can be costly, so a small input's are computed once.
        is_small = len(space) * len(sites) <= LARGEST_TABLE and not space.measures_by_search
        self._table = self._fetch_table() if is_small else None

    @property
    def spare_seconds(self) -> float:
        return self.budget.remaining - _CHECK_RESERVE * self.pass_seconds

    def batches(self, order: Ints, radii: Floats) -> Iterator[Neighbors]:
        """The neighbours of `sites[order]`, in pieces."""
        if self._table is None:
            yield from self._fetch(self.sites[order], radii)
            return
        yield near_pairs(self._table[order], radii)

    def gather(self, order: Ints, radii: Floats, costing: Costing) -> Neighbors:
        """The lists of as many of `sites[order]` as fit, from the first on."""
        return as_many_as_fit(map(costing, self.batches(order, radii)), len(self.space))

    def _fetch(self, sites: Ints, radii: Floats) -> Iterator[Neighbors]:
        stopwatch = Budget()
        done = 0
        for batch in neighbor_batches(self.space, sites, radii):
            done += batch.n_sites
            self._note_pace(stopwatch, done)
            yield batch

    def _fetch_table(self) -> Floats:
        stopwatch = Budget()
        table = np.empty((len(self.sites), len(self.space)))
        for some in even_slices(len(self.sites), 1 + int(table.size * self.space.pair_work / _WORK_AT_ONCE)):
            table[some] = self.space.distances(self.sites[some]).T
            self._note_pace(stopwatch, some.stop)
        return table

    def _note_pace(self, stopwatch: Budget, sites_done: int) -> None:
        self.pass_seconds = stopwatch.elapsed * len(self.sites) / sites_done
        # The first few sites bear the cost of starting up, and say little about the rest.
        if self.spare_seconds <= 0 and stopwatch.elapsed > min(
            _START_UP_SECONDS, _START_UP_SHARE * self.budget.remaining
        ):
            raise OutOfTime


def near_pairs(block: Floats, radii: Floats) -> Neighbors:
    """The finite entries of a sites × points block that are within their point's radius."""
    pairs = np.flatnonzero(block <= np.minimum(radii, np.finfo(float).max))
    starts = np.searchsorted(pairs, np.arange(len(block) + 1) * len(radii))
    return Neighbors(starts, (pairs % len(radii)).astype(np.int32), block.ravel()[pairs])


def as_many_as_fit(batches: Iterator[Neighbors], n_points: int) -> Neighbors:
    """The lists of the batches' first sites, as far as they fit the cache."""
    room = max(PAIRS_KEPT, PAIRS_KEPT_PER_POINT * n_points)
    kept = []
    for batch in batches:
        starts = batch.starts[batch.starts <= room]
        kept.append(Neighbors(starts, batch.points[: starts[-1]], batch.values[: starts[-1]]))
        room -= starts[-1]
        if len(starts) < len(batch.starts):
            break
    return joined(kept)


def by_promise(in_use: Ints, gains: Floats, rng: np.random.Generator) -> Ints:
    """All sites, in the order to keep them: those in use, then two of the highest gain to each random one.

    The random ones stop multipliers from running away where no site of high gain happens to be.
    """
    rank = np.empty(len(gains))
    rank[np.argsort(-gains, kind="stable")] = np.arange(len(gains))
    turn = np.minimum(rank, 2 * rng.permutation(len(gains)))
    turn[in_use] = np.arange(-len(in_use), 0)
    return np.argsort(turn, kind="stable")
