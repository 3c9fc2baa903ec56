"""Spaces whose distances are expensive, and so are found only where they can matter: as neighbour lists."""

import numpy as np

from foci._support.arrays import Centers, Floats, Labels
from foci.kernels.distance.nearest import merge_list
from foci.spaces.assignment import Anchors
from foci.spaces.base import Space


class ListedSpace(Space):
    has_sites_as_points = True
    centers_at_once = 1
    """How many new centres may be listed against the same radii."""

    def merge(self, centers: Centers, first: int, labels: Labels, keys: Floats) -> None:
        for start in range(first, len(centers), self.centers_at_once):
            near = Anchors(centers[:start], labels[:, 0], keys[:, 0]) if start else None
            batch = centers[start : start + self.centers_at_once]
            starts, points, distances = self.neighbors(batch, np.ascontiguousarray(keys[:, -1]), near=near)
            for j in range(len(batch)):
                found = slice(starts[j], starts[j + 1])
                merge_list(points[found], distances[found], start + j, labels, keys)
