"""The least distance between two centres."""

import numpy as np

from foci._support.arrays import Centers
from foci.spaces.base import Space
from foci.spaces.metrics import metric_for_real_rows
from foci.spaces.vectors import Vectors


def separation(space: Space, centers: Centers) -> float | None:
    """inf for a single centre; None if sites have no distances between them."""
    numbers = np.arange(len(centers))
    if centers.ndim == 2:
        among: Space = Vectors(centers, metric_for_real_rows(space.metric))
    elif (sites := space.predictor(centers).sites) is not None:
        among = sites
    elif space.own_sites is not None:
        among, numbers = space.take(centers), centers
    else:
        return None
    return float(among.nearest(numbers, 2)[1][:, 1].min())
