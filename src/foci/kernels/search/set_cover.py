"""Covering points with sites, on lists of which covers which. They know nothing of the space."""

from typing import NamedTuple

import numpy as np

from foci._support.arrays import Array, Ints, Labels
from foci.kernels.compile import kernel, step
from foci.kernels.lists import Neighbors
from foci.kernels.search.draws import next_draw

_TABU_LOSS = 1 << 60  # so that a centre that has just moved is not chosen to close
_LONG_AGO = -4  # a step, before any that is tabu
_MOST_SCANNED = 48  # centres in one step
_MOST_TRIED = 32  # sites in one step
_STEP_WORK, _SITE_WORK, _PAIR_WORK = 200, 20, 3  # nanoseconds


@kernel
def cover_greedily(
    by_site: Neighbors, by_point: Neighbors, gains: Ints, least: int, is_covered: Array, picks: Ints
) -> int:
    """Open the site that covers the most uncovered points, if `least` or more. `gains` starts as the lists' sizes."""
    count = 0
    level = 0
    for gain in gains:
        level = max(level, gain)
    while level >= least:  # gains only fall, so one scan opens every site that has the top gain
        top = level
        level = 0
        for site in range(len(gains)):
            if gains[site] == top:
                picks[count] = site
                count += 1
                for e in range(by_site.starts[site], by_site.starts[site + 1]):
                    point = by_site.points[e]
                    if not is_covered[point]:
                        is_covered[point] = True
                        for f in range(by_point.starts[point], by_point.starts[point + 1]):
                            gains[by_point.points[f]] -= 1
            level = max(level, gains[site])
    return count


@kernel
def keep_one_of_each(pairs: Labels, is_kept: Array) -> None:
    """Of each pair of centres that has none kept, keep the earlier. So the latest of those in doubt is never kept."""
    for pair in range(len(pairs)):
        one, other = pairs[pair, 0], pairs[pair, 1]
        if not (is_kept[one] or is_kept[other]):
            is_kept[min(one, other)] = True


class Cover(NamedTuple):
    """The state of a search for k sites that cover every point."""

    open_sites: Ints
    penalties: Ints
    """For each point. It grows while the point is uncovered, so that hard points come first."""
    counts: Labels
    """How many centres cover each point."""
    owners: Labels
    """The exclusive-or of the centres that cover the point: its owner, when there is one."""
    loss: Ints
    """For each centre, the penalties of the points that it alone covers."""
    uncovered: Labels
    places: Labels
    """Where each point that is not covered stands in `uncovered`."""
    changed_at: Ints
    """For each site, the step at which it last opened or closed."""
    relief: Ints
    """Scratch to score one site: what it takes off each centre's loss. Zero between uses."""


def new_cover(open_sites: Ints, penalties: Ints, n_sites: int) -> Cover:
    counts, owners, uncovered, places = np.zeros((4, len(penalties)), np.int32)
    loss, relief = np.zeros((2, len(open_sites)), np.int64)
    uncovered[:] = places[:] = np.arange(len(penalties))
    changed_at = np.full(n_sites, _LONG_AGO)
    return Cover(open_sites, penalties, counts, owners, loss, uncovered, places, changed_at, relief)


@step
def _toggle(by_site: Neighbors, cover: Cover, center: int, sign: int, n_uncovered: int) -> int:
    """Open a centre at its site, or with sign -1 close it. Returns how many points are then uncovered."""
    site = cover.open_sites[center]
    for e in range(by_site.starts[site], by_site.starts[site + 1]):
        point = np.uint32(by_site.points[np.uint64(e)])
        if cover.counts[point] == 0:
            n_uncovered -= 1
            last = cover.uncovered[n_uncovered]
            cover.uncovered[cover.places[point]], cover.places[last] = last, cover.places[point]
        elif cover.counts[point] == 1:
            cover.loss[cover.owners[point]] -= cover.penalties[point]
        cover.counts[point] += sign
        cover.owners[point] ^= center
        if cover.counts[point] == 0:
            cover.uncovered[n_uncovered], cover.places[point] = point, n_uncovered
            n_uncovered += 1
        elif cover.counts[point] == 1:
            cover.loss[cover.owners[point]] += cover.penalties[point]
    return n_uncovered


@step
def _loss(cover: Cover, center: int, tabu_from: int) -> int:
    is_tabu = cover.changed_at[np.uint32(cover.open_sites[center])] >= tabu_from and len(cover.loss) > 2
    return cover.loss[center] - cover.relief[center] + is_tabu * _TABU_LOSS


@step
def _best_swap(by_site: Neighbors, cover: Cover, site: int, cheapest: int, tabu_from: int) -> tuple[int, int]:
    """The gain of opening `site` and closing the centre that is then least missed; and that centre."""
    begin, end = by_site.starts[site], by_site.starts[site + 1]
    gain = 0
    # These loops multiply by their tests, as branches on them could not be predicted.
    for e in range(begin, end):
        point = np.uint32(by_site.points[np.uint64(e)])
        count, penalty = cover.counts[point], cover.penalties[point]
        gain += penalty * (count == 0)
        cover.relief[np.uint32(cover.owners[point] * (count == 1))] += penalty * (count == 1)
    closed, loss = cheapest, _loss(cover, cheapest, tabu_from)
    for e in range(begin, end):
        point = np.uint32(by_site.points[np.uint64(e)])
        owner = cover.owners[point] * (cover.counts[point] == 1)
        if cover.relief[np.uint32(owner)]:
            own_loss = _loss(cover, owner, tabu_from)
            if own_loss < loss:
                closed, loss = owner, own_loss
            cover.relief[np.uint32(owner)] = 0
    return gain - loss, closed


@kernel
def search_cover(
    by_site: Neighbors, by_point: Neighbors, cover: Cover, draw: int, now: int, last: int, work: int
) -> tuple[bool, int, int]:
    """Swap centres from step `now` until all is covered, or step `last`, or `work` is spent. Returns all three.

    Each step takes an uncovered point and makes the best swap that covers it, even a bad one (vertex weighting; Zhang
    et al., 2020). Sites that have just changed are tabu, so that the step is not undone. A step looks at a bounded
    number of sites, and of centres elsewhere.
    """
    k = len(cover.open_sites)
    cheapest = scanned = 0
    n_uncovered = 0
    for count in cover.counts:
        n_uncovered += count == 0
    if now == 0:
        for center in range(k):
            n_uncovered = _toggle(by_site, cover, center, 1, n_uncovered)
    while n_uncovered and now < last and work > 0:
        now += 1
        draw = next_draw(draw)  # separate bits of it make the three choices of a step
        point = cover.uncovered[(draw >> 33 & 0x7FFFFFFF) % n_uncovered]
        tabu_from = now - 1 - (draw >> 20 & 1)
        least = _loss(cover, cheapest, tabu_from)
        for _ in range(min(k, _MOST_SCANNED)):
            scanned = scanned + 1 if scanned + 1 < k else 0
            loss = _loss(cover, scanned, tabu_from)
            if loss < least:
                cheapest, least = scanned, loss
        best_site, best_center, best_gain = -1, -1, -_TABU_LOSS
        begin, end = by_point.starts[point], by_point.starts[point + 1]
        stride = (end - begin + _MOST_TRIED - 1) // _MOST_TRIED
        for f in range(begin + (draw >> 21 & 0xFFFFF) % stride, end, stride):
            site = by_point.points[f]
            if cover.changed_at[site] < tabu_from:
                gain, closed = _best_swap(by_site, cover, site, cheapest, tabu_from)
                work -= _PAIR_WORK * (by_site.starts[site + 1] - by_site.starts[site]) + _SITE_WORK
                if gain > best_gain or (gain == best_gain and cover.changed_at[site] < cover.changed_at[best_site]):
                    best_site, best_center, best_gain = site, closed, gain
        if best_site >= 0:
            n_uncovered = _toggle(by_site, cover, best_center, -1, n_uncovered)
            cover.changed_at[cover.open_sites[best_center]] = cover.changed_at[best_site] = now
            cover.open_sites[best_center] = best_site
            n_uncovered = _toggle(by_site, cover, best_center, 1, n_uncovered)
        for u in range(n_uncovered):
            cover.penalties[cover.uncovered[u]] += 1
        work -= n_uncovered + _STEP_WORK
    return n_uncovered == 0, now, work
