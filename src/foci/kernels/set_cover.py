"""Covering points with sites, on lists of which covers which. They know nothing of the space."""

from typing import NamedTuple

import numpy as np

from foci.arrays import Array, Ints, Labels
from foci.kernels.compile import kernel, step
from foci.kernels.lists import Neighbors


@kernel
def cover_greedily(by_site: Neighbors, by_point: Neighbors, gains: Ints, is_covered: Array, picks: Ints) -> int:
    """Open the site that covers the most uncovered points, until none covers any. `gains` starts as the list sizes."""
    count, level = 0, 0
    for gain in gains:
        level = max(level, gain)
    while level > 0:  # gains only fall, so one scan opens every site that has the top gain
        top, level = level, 0
        for site in range(len(gains)):
            if gains[site] == top:
                picks[count], count = site, count + 1
                for e in range(by_site.starts[site], by_site.starts[site + 1]):
                    point = by_site.points[e]
                    if not is_covered[point]:
                        is_covered[point] = True
                        for f in range(by_point.starts[point], by_point.starts[point + 1]):
                            gains[by_point.points[f]] -= 1
            level = max(level, gains[site])
    return count


@kernel
def drop_redundant(by_site: Neighbors, counts: Ints, order: Ints, is_kept: Array) -> None:
    """Close, in this order, each site whose points all have another. `counts` is how many sites cover each point."""
    for site in order:
        is_needed = False
        for e in range(by_site.starts[site], by_site.starts[site + 1]):
            is_needed |= counts[by_site.points[e]] == 1
        if not is_needed:
            is_kept[site] = False
            for e in range(by_site.starts[site], by_site.starts[site + 1]):
                counts[by_site.points[e]] -= 1


class Cover(NamedTuple):
    """The state of a search for k sites that cover every point."""

    open_sites: Ints
    penalties: Ints
    """For each point. It grows while the point is uncovered, so that hard points come first."""
    counts: Labels
    owners: Labels
    """The exclusive-or of the centres that cover the point: its owner, when there is one."""
    loss: Ints
    """For each centre, the penalties of the points that it alone covers."""
    uncovered: Labels
    places: Labels
    changed_at: Ints
    """For each site, the step at which it last opened or closed."""
    relief: Ints


@step
def _toggle(by_site: Neighbors, cover: Cover, center: int, sign: int, n_uncovered: int) -> int:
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


@kernel
def search_cover(by_site: Neighbors, by_point: Neighbors, cover: Cover, random: int, work: int) -> tuple[bool, int]:
    """Swap centres until every point is covered, or `work` entries have been read. Returns which, and the work left.

    Each step takes an uncovered point and makes the best swap that covers it, even a bad one (vertex weighting; Zhang
    et al., 2020). Sites that have just changed sit out, so that the step is not undone.
    """
    k, n_uncovered, now = len(cover.open_sites), len(cover.counts), 4
    for center in range(k):
        n_uncovered = _toggle(by_site, cover, center, 1, n_uncovered)
    while n_uncovered and work > 0:
        now, random = now + 1, random * 6364136223846793005 + 1442695040888963407
        point, resting = cover.uncovered[(random >> 33 & 0x7FFFFFFF) % n_uncovered], now - 1 - (random >> 20 & 1)
        cheapest, frozen = -1, 1 << 60
        for center in range(k):
            is_resting = cover.changed_at[cover.open_sites[center]] >= resting and k > 2
            cover.relief[center] = cover.loss[center] + is_resting * frozen
            if cheapest < 0 or cover.relief[center] < cover.relief[cheapest]:
                cheapest = center
        best_site, best_center, best_gain = -1, -1, -frozen
        for f in range(by_point.starts[point], by_point.starts[point + 1]):
            site = by_point.points[f]
            if cover.changed_at[site] >= resting:
                continue
            begin, end, gain, closed = by_site.starts[site], by_site.starts[site + 1], 0, cheapest
            for e in range(begin, end):
                other = np.uint32(by_site.points[np.uint64(e)])
                count, penalty = cover.counts[other], cover.penalties[other]
                gain += penalty * (count == 0)
                cover.relief[np.uint32(cover.owners[other] * (count == 1))] -= penalty * (count == 1)
            loss = cover.relief[cheapest]
            for e in range(begin, end):
                other = np.uint32(by_site.points[np.uint64(e)])
                is_owned = cover.counts[other] == 1
                owner = np.uint32(cover.owners[other] * is_owned)
                closed, loss = (np.int64(owner), cover.relief[owner]) if cover.relief[owner] < loss else (closed, loss)
                cover.relief[owner] += cover.penalties[other] * is_owned
            work -= 2 * (end - begin) + 4
            gain -= loss
            if gain > best_gain or (gain == best_gain and cover.changed_at[site] < cover.changed_at[best_site]):
                best_site, best_center, best_gain = site, closed, gain
        if best_site >= 0:
            n_uncovered = _toggle(by_site, cover, best_center, -1, n_uncovered)
            cover.changed_at[cover.open_sites[best_center]] = cover.changed_at[best_site] = now
            cover.open_sites[best_center] = best_site
            n_uncovered = _toggle(by_site, cover, best_center, 1, n_uncovered)
        for u in range(n_uncovered):
            cover.penalties[cover.uncovered[u]] += 1
        work -= k + n_uncovered + 50
    return n_uncovered == 0, work
