"""Easier problems whose optimum is no higher, so that their bounds hold for the problem as posed."""

from dataclasses import dataclass

import numpy as np

from foci._support.arrays import Centers, Floats, Ints
from foci.problem.problem import Problem
from foci.spaces.rows import RowSpace
from foci.spaces.vectors import EARTH_RADIUS_KM, Vectors

MOST_BOX_DIMENSIONS = 3


@dataclass(frozen=True)
class Coordinates:
    """A space's points as dense rows, a few at a time. Under cosine and haversine they are unit vectors."""

    space: RowSpace

    def __len__(self) -> int:
        return len(self.space)

    @property
    def dimension(self) -> int:
        return self.space.table.width

    def dense(self, rows: Ints) -> Floats:
        return self.space.table.coordinates(self.space.rows[rows].astype(np.int64))


def coordinates_of(problem: Problem, centers: Centers) -> Floats:
    return centers if centers.ndim == 2 else problem.space.coordinates(centers)


def as_free_means(problem: Problem) -> tuple[Coordinates, Floats] | None:
    """The points and weights of Euclidean k-means with free centres, if that is a relaxation of the problem."""
    space, objective = problem.space, problem.objective
    if not isinstance(space, RowSpace) or not objective.is_sum:
        return None
    if (space.metric, objective.power) == ("cosine", 1):  # 1 − cos is half the squared distance of unit vectors
        return Coordinates(space), problem.weights / 2
    return (Coordinates(space), problem.weights) if (space.metric, objective.power) == ("euclidean", 2) else None


def as_free_medians(problem: Problem) -> Problem | None:
    """k-median with free centres under a norm in low dimension, if that is a relaxation of the problem."""
    space, objective = problem.space, problem.objective
    if not isinstance(space, Vectors) or not objective.is_sum or objective.power != 1 or space.metric == "cosine":
        return None
    if space.table.width > MOST_BOX_DIMENSIONS:
        return None
    # An arc is no shorter than its chord.
    metric, scale = ("euclidean", EARTH_RADIUS_KM) if space.metric == "haversine" else (space.metric, 1.0)
    points = Vectors(Coordinates(space).dense(np.arange(len(space))), metric)
    return Problem(points, objective, problem.k, scale * problem.weights, None, coordinates_of(problem, problem.fixed))


def has_points_as_sites(problem: Problem) -> bool:
    """Whether the triangle inequality lets points stand in for centres. Under cosine the chord obeys it."""
    space = problem.space
    return space.own_sites is not None and (space.is_metric or space.metric == "cosine")
