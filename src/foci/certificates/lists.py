"""The point-to-site pairs that a search works on: as many as fit in a cache of bounded size."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from foci.arrays import Floats, Ints, Labels
from foci.budget import Budget
from foci.certificates.batches import neighbor_batches
from foci.kernels.pool import even_slices, run_slices
from foci.kernels.prices import sum_gains
from foci.spaces.base import Neighbors, Space
from foci.spaces.tables import csr_entries

PAIRS_KEPT = 1_500_000
PAIRS_KEPT_FOR_EACH_POINT = 16
LARGEST_TABLE = 2_000_000


class OutOfTime(Exception):
    """A search must stop now, to leave time for the checker."""


class Lists(NamedTuple):
    """The j-th site's points are points[starts[j]:starts[j + 1]], and `costs` is what each would cost there."""

    starts: Ints
    points: Labels
    costs: Floats

    @property
    def n_sites(self) -> int:
        return len(self.starts) - 1

    def of_sites(self, positions: Ints) -> "Lists":
        pairs = csr_entries(self.starts, positions)[1]
        return Lists(np.append(0, np.diff(self.starts)[positions].cumsum()), self.points[pairs], self.costs[pairs])

    def gains(self, prices: Floats) -> Floats:
        """ρ_j = Σ_i max(0, λ_i − cost_ij) for each site."""
        gains = np.empty(self.n_sites)

        def fill(part: slice) -> None:
            sum_gains(self.starts[part.start : part.stop + 1], self.points, self.costs, prices, gains[part])

        run_slices(fill, self.n_sites, 0.5 * len(self.points) / max(self.n_sites, 1))
        return gains


Costing = Callable[[Neighbors], Lists]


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
        return self.budget.remaining - 1.5 * self.pass_seconds

    def batches(self, order: Ints, radii: Floats) -> Iterator[Neighbors]:
        """The neighbours of `sites[order]`, in pieces."""
        if self._table is None:
            yield from self._fetch(self.sites[order], radii)
            return
        yield near_pairs(self._table[order], radii)

    def gather(self, order: Ints, radii: Floats, costing: Costing) -> Lists:
        """The lists of as many of `sites[order]` as fit, from the first on."""
        return joined(map(costing, self.batches(order, radii)), len(self.space))

    def _fetch(self, sites: Ints, radii: Floats) -> Iterator[Neighbors]:
        clock, done = Budget(), 0
        for batch in neighbor_batches(self.space, sites, radii):
            done += len(batch.starts) - 1
            self._note_pace(clock, done)
            yield batch

    def _fetch_table(self) -> Floats:
        clock, table = Budget(), np.empty((len(self.sites), len(self.space)))
        for some in even_slices(len(self.sites), 1 + int(table.size * self.space.pair_work / 2e7)):
            table[some] = self.space.distances(self.sites[some]).T
            self._note_pace(clock, some.stop)
        return table

    def _note_pace(self, clock: Budget, sites_done: int) -> None:
        self.pass_seconds = clock.elapsed * len(self.sites) / sites_done
        # The first few sites bear the cost of starting up, and say little about the rest.
        if self.spare_seconds <= 0 and clock.elapsed > min(0.3, self.budget.remaining / 10):
            raise OutOfTime


def near_pairs(block: Floats, radii: Floats) -> Neighbors:
    """The finite entries of a sites × points block that are within their point's radius."""
    pairs = np.flatnonzero(block <= np.minimum(radii, np.finfo(float).max))
    starts = np.searchsorted(pairs, np.arange(len(block) + 1) * len(radii))
    return Neighbors(starts, (pairs % len(radii)).astype(np.int32), block.ravel()[pairs])


def joined(batches: Iterator[Lists], n_points: int) -> Lists:
    """The lists of the batches' first sites, as far as they fit the cache."""
    room = max(PAIRS_KEPT, PAIRS_KEPT_FOR_EACH_POINT * n_points)
    lengths, points, costs = [np.zeros(1, np.int64)], [np.empty(0, np.int32)], [np.empty(0)]
    for batch in batches:
        starts = batch.starts[batch.starts <= room]
        lengths.append(np.diff(starts))
        points.append(batch.points[: starts[-1]])
        costs.append(batch.costs[: starts[-1]])
        room -= starts[-1]
        if len(starts) < len(batch.starts):
            break
    return Lists(np.concatenate(lengths).cumsum(), np.concatenate(points), np.concatenate(costs))


def by_promise(in_use: Ints, gains: Floats, rng: np.random.Generator) -> Ints:
    """All sites, in the order to keep them: those in use, then two of the highest gain to each random one.

    The random ones stop prices from running away where no site of high gain happens to be.
    """
    rank = np.empty(len(gains))
    rank[np.argsort(-gains, kind="stable")] = np.arange(len(gains))
    turn = np.minimum(rank, 2 * rng.permutation(len(gains)))
    turn[in_use] = np.arange(-len(in_use), 0)
    return np.argsort(turn, kind="stable")
