"""Where points, centres and radii go in a picture: on a map, a line, the data's own plane, or a projection."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from foci._support.arrays import Centers, Floats, Ints
from foci.problem.schema import Schema
from foci.results.profiles import counted_members
from foci.results.result import Result
from foci.spaces.base import Space
from foci.spaces.inputs.numbers import dense
from foci.spaces.listed import ListedSpace
from foci.spaces.metrics import EARTH_RADIUS_KM, METRICS
from foci.spaces.rows import RowSpace
from foci.spaces.vectors import Vectors

MOST_POINTS = 20_000
_MOST_ITEMS = 2000  # since each costs calls of a Python function
_LANDMARKS = 300
_EXPENSIVE_LANDMARKS = 50  # for a graph or a function
_MOST_CENTERS_AS_COLUMNS = 150  # where points are placed by their distances to sites
_MOST_SITES_AS_COLUMNS = 50
_MOST_ELONGATION = 8  # of the picture, beyond which its axes get different scales
_LEAST_EMPTY_DEGREES = 90  # of longitude, for a map to be cut there
_ANGLES = np.linspace(0, 2 * np.pi, 721)


class Picture(NamedTuple):
    kind: str
    """map, line, plane or projection."""
    rows: Ints
    """The rows that are drawn."""
    points: Floats
    centers: Floats | None
    axis_names: tuple[Any, Any]
    aspect: Any = 1.0
    outline: Callable[[int, float], Floats] | None = None
    """The places at some distance from a centre, where the picture can show that truly."""


def layout_of(result: Result, data: Any) -> Picture:
    """For points without columns, `data` is their space again, or else a table that says where they are."""
    schema = result._schema
    centers: Centers | None = result._solution
    if schema.has_coordinates or data is None or (isinstance(data, Space) and not isinstance(data, RowSpace)):
        space = result._space(data)
        has_own_distance = True
    else:
        space, schema = result._described(data)
        has_own_distance = False
    rows = _sample(result, _MOST_ITEMS if space.metric == "function" else MOST_POINTS)
    if not result.has_centers:
        centers = None
    elif not has_own_distance:
        centers = _innermost(result)
    has_true_picture = METRICS[space.metric].norm is not None or space.metric == "haversine"
    if not isinstance(space, Vectors) or schema.width > 2 or not has_true_picture:
        return _projection(space, rows, centers, result)
    points = _in_callers_units(space.point_rows(rows), schema)
    if centers is not None:
        centers = _in_callers_units(centers if centers.ndim == 2 else space.site_rows(centers), schema)
    if space.metric == "haversine":
        if schema.longitude_first:
            points = points[:, ::-1]
            centers = None if centers is None else centers[:, ::-1]
        layout = _map(rows, points, centers)
    elif schema.width == 1:
        layout = _line(rows, points, centers, schema, result)
    else:
        layout = _plane(rows, points, centers, schema)
    return layout if has_own_distance and centers is not None else layout._replace(outline=None)


def _sample(result: Result, size: int) -> Ints:
    """In random order, so that no cluster hides another. Each cluster's farthest row is there, to meet its radius."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(result._all_weights))
    if len(rows) <= size:
        return rows
    clusters = counted_members(result.labels, result._all_weights, result.k)
    farthest = np.array([members[result.distances[members].argmax()] for members in clusters if len(members)])[:size]
    return np.concatenate([rows[:size][~np.isin(rows[:size], farthest)], farthest])


def _innermost(result: Result) -> Ints:
    """For each centre, the nearest of its own rows, which stands in for it; row 0 if it serves none."""
    order = np.lexsort((result.distances, result.labels))
    firsts = np.searchsorted(result.labels[order], np.arange(result.k))
    return np.where(result.sizes > 0, order.take(firsts, mode="clip"), 0)


def _in_callers_units(rows: Any, schema: Schema) -> Floats:
    rows = dense(rows).astype(np.float64)
    return schema.scaling.undo(rows) if schema.scaling else rows


def _plane(rows: Ints, points: Floats, centers: Any, schema: Schema) -> Picture:
    spread = schema.scaling.spread if schema.scaling else np.ones(2)
    circle = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
    ball = circle / np.linalg.norm(circle, METRICS[schema.metric].norm, axis=1, keepdims=True) * spread
    # Equal distances look equal, unless that would flatten the picture to a line.
    width, height = np.ptp(points, axis=0) / spread
    aspect = spread[0] / spread[1] if width / _MOST_ELONGATION < height < _MOST_ELONGATION * width else "auto"
    names = schema.columns or ["column 0", "column 1"]
    return Picture("plane", rows, points, centers, (names[0], names[1]), aspect, lambda c, r: centers[c] + r * ball)


def _line(rows: Ints, points: Floats, centers: Any, schema: Schema, result: Result) -> Picture:
    heights = result.labels[rows] + np.random.default_rng(0).uniform(-0.3, 0.3, len(rows))
    centers = None if centers is None else np.column_stack([centers, np.arange(result.k)])
    ends = np.array([[-1, 0], [1, 0]]) * (schema.scaling.spread if schema.scaling else 1)
    names = schema.columns[0] if schema.columns else "value", "cluster"
    return Picture(
        "line", rows, np.column_stack([points, heights]), centers, names, "auto", lambda c, r: centers[c] + r * ends
    )


def _map(rows: Ints, points: Floats, centers: Any) -> Picture:
    longitudes = np.sort((points[:, 1] + 180) % 360)
    gaps = np.diff(longitudes, append=longitudes[0] + 360)
    # A region is cut where it is empty, so that it may span the date line; the world is cut as usual.
    west = longitudes[gaps.argmax()] + gaps.max() / 2 - 180 if gaps.max() > _LEAST_EMPTY_DEGREES else -180

    def placed(degrees: Floats) -> Floats:
        return np.column_stack([west + (degrees[:, 1] - west) % 360, degrees[:, 0]])

    def outline(cluster: int, radius: float) -> Floats:
        latitude, longitude = np.radians(centers[cluster])
        arc = radius / EARTH_RADIUS_KM
        sines = np.sin(latitude) * np.cos(arc) + np.cos(latitude) * np.sin(arc) * np.cos(_ANGLES)
        turns = np.arctan2(np.sin(_ANGLES) * np.sin(arc) * np.cos(latitude), np.cos(arc) - np.sin(latitude) * sines)
        ring = placed(np.degrees(np.column_stack([np.arcsin(sines.clip(-1, 1)), longitude + turns])))
        return np.insert(ring, 1 + np.flatnonzero(np.abs(np.diff(ring[:, 0])) > 180), np.nan, axis=0)

    middle = np.radians((points[:, 0].min() + points[:, 0].max()) / 2)
    spots = None if centers is None else placed(centers)
    return Picture("map", rows, placed(points), spots, ("longitude", "latitude"), 1 / max(np.cos(middle), 0.2), outline)


def _projection(space: Space, rows: Ints, centers: Centers | None, result: Result) -> Picture:
    """Classical scaling on some landmarks, from which all else is placed by its distances to them.

    This is landmark MDS (de Silva and Tenenbaum, 2004). Under the Euclidean distance it gives principal components.
    """
    landmarks = rows[: _EXPENSIVE_LANDMARKS if isinstance(space, ListedSpace) else _LANDMARKS]
    if space.own_sites is not None:
        measuring, sites = space, space.own_sites[landmarks]
    elif isinstance(space, RowSpace):
        measuring, sites = space.with_sites(space.like(space.point_rows(landmarks))), np.arange(len(landmarks))
    else:  # points that have no distances between them are alike if they are as far from the same sites
        assert centers is not None
        drawn = np.concatenate([rows, _innermost(result)])
        sites = np.union1d(centers[:_MOST_CENTERS_AS_COLUMNS], np.arange(min(space.n_sites, _MOST_SITES_AS_COLUMNS)))
        alike = Vectors(_finite(space.distances(sites, drawn)))
        numbers = np.arange(len(drawn))
        return _projection(alike, numbers[: len(rows)], numbers[len(rows) :], result)._replace(rows=rows)
    distances = measuring.distances(sites, rows)
    if centers is not None:
        distances = np.vstack([distances, space.distances(centers, landmarks).T])
    # These three are already the squares of Euclidean distances.
    squares = _finite(distances) ** (1 if space.metric in ("cosine", "hamming", "tanimoto") else 2)
    offsets = squares - squares[: len(landmarks)].mean(axis=0)
    products = (offsets.mean(axis=1, keepdims=True) - offsets) / 2
    values, vectors = np.linalg.eigh(products[: len(landmarks)] + products[: len(landmarks)].T)
    values, vectors = values[:-3:-1] / 2, vectors[:, :-3:-1]  # the two largest
    places = np.zeros((len(products), 2))
    is_real = values > 1e-12 * values[0]
    places[:, : is_real.sum()] = products @ vectors[:, is_real] / np.sqrt(values[is_real])
    spots = None if centers is None else places[len(rows) :]
    return Picture(
        "projection", rows, places[: len(rows)], spots, ("projected to keep distances as well as a plane can", "")
    )


def _finite(distances: Floats) -> Floats:
    """On a scale from 0 to 1, with the unreachable somewhat beyond the rest."""
    farthest = np.max(distances, where=distances < np.inf, initial=0) or 1
    return np.minimum(distances / farthest, 1.5)
