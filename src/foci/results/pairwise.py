"""Measuring points against clusters that have no centres.

A point's *load* in a cluster is what it would add to the cost there: its distance to the farthest member under
`diameter`, and else its weighted sum of distances, or of their squares, to the members.
"""

from collections.abc import Iterator

import numpy as np

from foci._support.arrays import Array, Floats, Ints, Labels, members_of
from foci.spaces.base import Space
from foci.spaces.objectives import Objective
from foci.spaces.pairs import Moments, is_by_means, loads


def loads_by_cluster(
    data: Space, rows: Ints, objective: Objective, weights: Floats, labels: Labels, new: Space
) -> Iterator[Floats]:
    """The loads of the new points in each cluster of these rows in turn."""
    k = int(labels.max()) + 1
    if is_by_means(data, objective):
        yield from Moments(data.take(rows), weights[rows], labels[rows], k).loads_by_cluster(new)
        return
    for places in members_of(labels[rows], k):
        members = rows[places]
        predictor = data.predictor(members)
        space = new if predictor.sites is None else new.with_sites(predictor.sites)
        yield loads(space, None, predictor.centers, weights[members] if objective.is_sum else None, objective.power)


def cheapest(loads_in_turn: Iterator[Floats]) -> tuple[Labels, Floats]:
    """Each point's cluster of least load, or -1 if it reaches none, and that load."""
    least = next(loads_in_turn)
    labels = np.where(least < np.inf, 0, -1).astype(np.int32)
    for cluster, here in enumerate(loads_in_turn, 1):
        labels[here < least] = cluster
        least = np.minimum(here, least)
    return labels, least


def loads_as_distances(objective: Objective, found: Floats, cluster_weights: Array) -> Floats:
    """The largest distance, the mean, or the root mean square."""
    if not objective.is_sum:
        return found
    return (found / cluster_weights) ** (1 / objective.power)
