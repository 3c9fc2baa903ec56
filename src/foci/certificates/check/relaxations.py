"""Easier problems whose optimum is no higher, so that their bounds hold for the problem as posed."""

from dataclasses import replace

import numpy as np

from foci._support.arrays import Centers, Floats
from foci.certificates.check.median_boxes import NORMS
from foci.certificates.check.rows import SpaceReader
from foci.problem.problem import Problem
from foci.spaces.metrics import EARTH_RADIUS_KM
from foci.spaces.rows import RowSpace
from foci.spaces.vectors import Vectors

MOST_BOX_DIMENSIONS = 3


def coordinates_of(problem: Problem, centers: Centers) -> Floats:
    return centers if centers.ndim == 2 else problem.space.coordinates(centers)


def relaxes_to_free_means(problem: Problem) -> bool:
    """Whether a problem with a sum of costs has Euclidean k-means with free centres as a relaxation."""
    is_squared = (problem.space.metric, problem.objective.power) in [("euclidean", 2), ("cosine", 1)]
    return is_squared and isinstance(problem.space, RowSpace)


def as_free_means(problem: Problem) -> tuple[SpaceReader, Floats]:
    """The points and weights of that relaxation. 1 − cos is half the squared distance of unit vectors."""
    assert isinstance(problem.space, RowSpace)
    weights = problem.weights / 2 if problem.space.metric == "cosine" else problem.weights
    return SpaceReader(problem.space), weights


def relaxes_to_free_medians(problem: Problem) -> bool:
    """Whether a problem with a sum of costs has free k-median under a norm in low dimension as a relaxation."""
    space = problem.space
    if not isinstance(space, Vectors) or space.metric not in (*NORMS, "haversine"):
        return False
    return problem.objective.power == 1 and space.table.width <= MOST_BOX_DIMENSIONS


def as_free_medians(problem: Problem) -> Problem:
    """That relaxation. Under haversine it measures chords, which are no longer than arcs."""
    space = problem.space
    assert isinstance(space, Vectors)
    metric, scale = ("euclidean", EARTH_RADIUS_KM) if space.metric == "haversine" else (space.metric, 1.0)
    return replace(
        problem,
        space=Vectors(SpaceReader(space).dense(np.arange(len(space))), metric),
        weights=scale * problem.weights,
        candidates=None,
        fixed=coordinates_of(problem, problem.fixed),
        weightless=problem.weightless[:0],
    )


def has_points_as_sites(problem: Problem) -> bool:
    """Whether the triangle inequality lets points stand in for centres. Under cosine the chord obeys it."""
    space = problem.space
    return space.own_sites is not None and (space.is_metric or space.metric == "cosine")
