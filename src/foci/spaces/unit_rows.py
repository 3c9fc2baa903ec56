"""Rows as unit vectors, whose squared chord is the key under the cosine and haversine distances."""

from typing import Any

import numpy as np

from foci._support.arrays import Array, Floats
from foci._support.threads import run_slices
from foci.spaces.inputs.numbers import refuse_cell

_VANISHING = 1e-140  # a length whose square loses digits
_UNIT_ERROR = 1e-14  # how far from 1 the length of a unit row may be
_VALUES_AT_ONCE = 1 << 17
_PLACES_AT_ONCE = 1 << 14
_PLACE_WORK = 50  # nanoseconds


def directions(values: Array) -> Floats:
    unit_rows, row_lengths = np.empty(values.shape), np.empty(len(values))

    def normalize(part: slice) -> None:
        block = unit_rows[part]
        block[:] = values[part]
        lengths = np.sqrt(np.einsum("ij,ij->i", block, block))
        for row in np.flatnonzero(lengths < _VANISHING):
            if block[row].any():
                block[row] /= np.abs(block[row]).max()
                lengths[row] = np.linalg.norm(block[row])
        row_lengths[part] = lengths
        # A unit row stays as it is, so that a centre given back is recognised.
        block /= np.where((lengths > 0) & (np.abs(lengths - 1) > _UNIT_ERROR), lengths, 1)[:, None]

    run_slices(normalize, len(values), 2.0 * values.shape[1], longest=max(1, _VALUES_AT_ONCE // values.shape[1]))
    _refuse_zero_rows(row_lengths)
    return unit_rows


def sparse_directions(matrix: Any) -> Floats:
    """The entries of CSR rows, scaled to unit length."""
    counts, starts = np.diff(matrix.indptr), matrix.indptr[:-1]
    _refuse_zero_rows(counts)
    entries = matrix.data.astype(np.float64, copy=False)
    lengths = np.sqrt(np.add.reduceat(entries * entries, starts))
    if lengths.min() < _VANISHING:
        entries = entries / np.repeat(np.maximum.reduceat(np.abs(entries), starts), counts)
        lengths = np.sqrt(np.add.reduceat(entries * entries, starts))
    return entries / np.repeat(lengths, counts)


def _refuse_zero_rows(lengths: Array) -> None:
    if not lengths.all():
        row = int(np.argmin(lengths))
        raise ValueError(f"Row {row} is all zeros, so it has no direction under the cosine distance. Drop it.")


def checked_degrees(degrees: Array, columns: list[Any] | None, longitude_first: bool) -> Floats:
    """Latitude and longitude, in that order."""
    if degrees.shape[1] != 2:
        raise ValueError(f"haversine takes two columns, latitude and longitude, not {degrees.shape[1]}.")
    degrees = degrees.astype(np.float64, copy=False)
    north, east = (1, 0) if longitude_first else (0, 1)
    first = "Longitude" if longitude_first else "Latitude"
    for column, limit, advice in (
        (north, 90, f"A latitude is within ±90: are the columns swapped? {first} comes first."),
        (east, 360, "A longitude is within ±360."),
    ):
        if len(outside := np.flatnonzero(np.abs(degrees[:, column]) > limit)):
            refuse_cell((outside[0], column), f"{degrees[outside[0], column]:g}", advice, columns)
    return degrees[:, ::-1] if longitude_first else degrees


def on_globe(degrees: Floats) -> Floats:
    unit_rows = np.empty((len(degrees), 3))

    def place(part: slice) -> None:
        latitude, longitude = degrees[part].T
        # One place gets one vector, whichever way its longitude is written.
        longitude = np.radians(longitude + (360.0 * (longitude < -180) - 360.0 * (longitude >= 180)))
        ring = np.where(np.abs(latitude) == 90, 0, np.cos(np.radians(latitude)))
        unit_rows[part].T[:] = ring * np.cos(longitude), ring * np.sin(longitude), np.sin(np.radians(latitude))

    run_slices(place, len(degrees), _PLACE_WORK, longest=_PLACES_AT_ONCE)
    return unit_rows
