"""Lists of (member, value) pairs, one list for each owner, stored end to end."""

from typing import NamedTuple

import numpy as np

from foci._support.arrays import Floats, Ints, Labels
from foci.kernels.compile import kernel


class Neighbors(NamedTuple):
    """The j-th site's points are points[starts[j]:starts[j + 1]], in no promised order."""

    starts: Ints
    points: Labels
    values: Floats
    """Each point's distance from the site, or in a search what it would cost there."""

    @property
    def n_sites(self) -> int:
        return len(self.starts) - 1

    def owners(self) -> Labels:
        """The list that each entry is in."""
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), np.diff(self.starts))

    def subset(self, owners: Ints) -> "Neighbors":
        starts = np.concatenate([[0], np.cumsum(self.starts[owners + 1] - self.starts[owners])])
        lists = Neighbors(starts, np.empty(starts[-1], np.int32), np.empty(starts[-1]))
        _copy_lists(self, owners, lists)
        return lists

    def transposed(self, n_points: int) -> "Neighbors":
        """For each point, its sites."""
        return grouped(self.points, self.owners(), self.values, n_points)


def grouped(owners: Labels, members: Labels, values: Floats, n_owners: int) -> Neighbors:
    """Sort entries into their owners' lists, keeping their order."""
    lists = Neighbors(np.zeros(n_owners + 2, np.int64), np.empty(len(owners), np.int32), np.empty(len(owners)))
    _counting_sort(owners, members, values, *lists)
    return lists._replace(starts=lists.starts[:-1])


def joined(parts: list[Neighbors]) -> Neighbors:
    if len(parts) == 1:
        return parts[0]
    offsets = np.cumsum([0] + [len(part.points) for part in parts])
    return Neighbors(
        np.concatenate([offsets[:1]] + [part.starts[1:] + offsets[j] for j, part in enumerate(parts)]),
        np.concatenate([np.empty(0, np.int32)] + [part.points for part in parts]),
        np.concatenate([np.empty(0)] + [part.values for part in parts]),
    )


@kernel
def _copy_lists(source: Neighbors, owners: Ints, target: Neighbors) -> None:
    for j in range(len(owners)):
        shift = source.starts[owners[j]] - target.starts[j]
        for e in range(target.starts[j], target.starts[j + 1]):
            to, of = np.uint64(e), np.uint64(e + shift)
            target.points[to], target.values[to] = source.points[of], source.values[of]


@kernel
def _counting_sort(
    owners: Labels, members: Labels, values: Floats, starts: Ints, sorted_members: Labels, sorted_values: Floats
) -> None:
    for e in range(len(owners)):
        starts[np.uint32(owners[e] + 2)] += 1
    for owner in range(2, len(starts)):
        starts[owner] += starts[owner - 1]
    for e in range(len(owners)):
        cursor = np.uint32(owners[e] + 1)
        at = np.uint64(starts[cursor])
        sorted_members[at], sorted_values[at] = members[e], values[e]
        starts[cursor] += 1
