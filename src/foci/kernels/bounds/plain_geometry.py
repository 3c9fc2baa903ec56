"""Coordinates and distances by the plainest loops. Unlike BLAS, they round alike on every machine."""

import numpy as np

from foci._support.arrays import Floats, Ints
from foci.kernels.compile import kernel


@kernel
def project(points: Floats, frame: Floats, along: Floats, lengths: Floats) -> None:
    """Distances from the origin frame[0], and coordinates along the axes frame[1:]."""
    for row in range(len(points)):
        for axis in range(len(frame)):
            total = 0.0
            for column in range(points.shape[1]):
                offset = points[row, column] - frame[0, column]
                total += offset * (frame[axis, column] if axis else offset)
            if axis:
                along[row, axis - 1] = total
            else:
                lengths[row] = np.sqrt(total)


@kernel
def find_nearest(points: Floats, centers: Floats, labels: Ints, squares: Floats) -> None:
    for row in range(len(points)):
        label, least = 0, np.inf
        for center in range(len(centers)):
            square = 0.0
            for column in range(points.shape[1]):
                offset = points[row, column] - centers[center, column]
                square += offset * offset
            if square < least:
                label, least = center, square
        labels[row], squares[row] = label, least
